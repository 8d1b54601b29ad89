"""JPEG: metadata in marker segments, and a gain map as a second JPEG that a Multi-Picture Format index points to."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from unglass.runtime.photos import gain_map as gain_maps
from unglass.runtime.photos import xmp
from unglass.runtime.photos.colour import get_icc_profile, icc_profile_for, parse_nclx
from unglass.runtime.photos.exif import EXIF_PREFIX, LONG, ROOT_IFD, UNDEFINED, Entry, Exif, parse_exif, serialize_exif
from unglass.runtime.photos.gain_map import GainMap
from unglass.runtime.photos.metadata import (
    CONTENT_CREDENTIALS,
    EMBEDDED_JPEG,
    FURTHER_IMAGES,
    Block,
    Header,
    Metadata,
    create_header,
    parse_resources,
    serialize_resources,
)
from unglass.runtime.photos.opening import open_image
from unglass.runtime.photos.orientation import orient_array, orient_image
from unglass.runtime.photos.samples import reduce_to_8_bits, to_8_bit_image

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo

type Segment = tuple[int, bytes]

_QUALITY = 95
_MAX_PAYLOAD = 65533
_APP0, _APP1, _APP2, _APP11, _APP13, _APP14, _COMMENT, _START_OF_SCAN = 0xE0, 0xE1, 0xE2, 0xEB, 0xED, 0xEE, 0xFE, 0xDA
_START_OF_IMAGE = b"\xff\xd8"
_JFIF, _MPF, _PHOTOSHOP = b"JFIF\0", b"MPF\0", b"Photoshop 3.0\0"
_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_ISO_GAIN_MAP = b"urn:iso:std:iso:ts:21496:-1\0"
_MP_VERSION_TAG, _IMAGE_COUNT_TAG, _MP_ENTRY_TAG, _PRIMARY_IMAGE_TYPE = 0xB000, 0xB001, 0xB002, 0x030000


def read_header(content: bytes) -> Header:
    image, (segments, scan_offset) = open_image(content, "JPEG"), _parse_segments(content)
    metadata = Metadata(
        exif=parse_exif(b"".join(_find_payloads(segments, _APP1, EXIF_PREFIX))),
        xmp=_join_xmp(segments),
        resources=parse_resources(b"".join(_find_payloads(segments, _APP13, _PHOTOSHOP))),
        blocks=tuple(_collect_blocks(segments)),
    )
    if any(marker == _APP11 and b"c2pa" in payload for marker, payload in segments):
        metadata = metadata.with_omitted(CONTENT_CREDENTIALS)
    if _count_further_images(segments) > (_find_gain_map(content, segments, scan_offset) is not None):
        metadata = metadata.with_omitted(FURTHER_IMAGES)
    profile = image.info.get("icc_profile")
    return create_header(image.size, metadata, icc_profile=profile, more_frames=image.format == "MPO")


def decode_pixels(content: bytes, header: Header, at_least: int | None = None) -> Image.Image:
    image = open_image(content, "JPEG")
    if at_least:
        image.draft("RGB", (at_least, at_least))
    image.load()
    return orient_image(image, header.orientation)


def read_gain_map(content: bytes, header: Header) -> GainMap | None:
    primary_segments, scan_offset = _parse_segments(content)
    offset = _find_gain_map(content, primary_segments, scan_offset)
    if offset is None:
        if xmp.HDRGM.encode() in header.metadata.xmp or _find_payloads(primary_segments, _APP2, _ISO_GAIN_MAP):
            raise ValueError("the file does not contain the gain map that it declares")
        return None
    segments, _ = _parse_segments(content, offset)
    packet, parameters = _join_xmp(segments), None
    if iso_payloads := _find_payloads(segments, _APP2, _ISO_GAIN_MAP):
        parameters = gain_maps.parse_iso_parameters(iso_payloads[0])
    elif b"GainMapMax" in packet or gain_maps.APPLE_AUXILIARY_TYPE not in packet:
        parameters = gain_maps.parse_hdrgm_parameters(packet)
    image = open_image(content[offset:], "JPEG")
    samples = orient_array(np.atleast_3d(image.convert("L" if image.mode == "L" else "RGB")), header.orientation)
    apple_xmp = packet if gain_maps.APPLE_AUXILIARY_TYPE in packet else None
    return GainMap(samples, parameters, apple_xmp, alternate_icc_profile=image.info.get("icc_profile"))


def encode_photo(photo: Photo, notes: list[str]) -> bytes:
    metadata, gain_map = photo.metadata, photo.gain_map
    default_jfif, body = _encode_image(to_8_bit_image(photo, with_alpha=False), get_icc_profile(photo))
    blocks = [(block.type[0], block.content) for block in metadata.get_blocks("JPEG")]
    jfif = next((payload for marker, payload in blocks if marker == _APP0), default_jfif)
    segments = [(_APP0, jfif + (b"AMPF" if gain_map and gain_map.apple_xmp is not None else b""))]
    if metadata.exif:
        segments.append((_APP1, EXIF_PREFIX + _fit_exif(metadata.exif, notes)))
    packet, secondary = metadata.xmp, _encode_gain_map(gain_map) if gain_map else b""
    if gain_map and gain_map.apple_xmp is None:
        packet = xmp.merge_packets(packet, _create_container_directory(len(secondary)))
    segments += _split_xmp(packet)
    resources = serialize_resources(metadata.resources)
    segments += [(_APP13, _PHOTOSHOP + part) for _, part in _split_payload(resources, len(_PHOTOSHOP))]
    segments += [segment for segment in blocks if segment[0] != _APP0]
    if gain_map and gain_map.parameters:
        segments.append((_APP2, _ISO_GAIN_MAP + gain_maps.ISO_VERSION))
    head = _START_OF_IMAGE + _serialize_segments(segments)
    index = _create_mpf_segment(len(head), len(body), len(secondary)) if secondary else b""
    return b"".join((head, index, body, secondary))


def _parse_segments(content: bytes, offset: int = 0) -> tuple[list[Segment], int]:
    """The segments of the JPEG at `offset` that precede its first scan, and the offset of that scan."""
    segments, position = list[Segment](), offset + 2
    while 0 <= (position := content.find(b"\xff", position)) < len(content) - 3:
        marker = content[position + 1]
        if marker == _START_OF_SCAN:
            return segments, position
        if marker == 0xFF or marker < 0xC0 or 0xD0 <= marker <= 0xD9:  # padding, or a marker with no length
            position += 1
            continue
        end = position + 2 + int.from_bytes(content[position + 2 : position + 4])
        segments.append((marker, content[position + 4 : end]))
        position = end
    return segments, len(content)


def _serialize_segments(segments: list[Segment]) -> bytes:
    if any(len(payload) > _MAX_PAYLOAD for _, payload in segments):
        raise ValueError(f"a metadata block exceeds JPEG's limit of {_MAX_PAYLOAD} bytes")
    return b"".join(struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload for marker, payload in segments)


def _find_payloads(segments: list[Segment], marker: int, prefix: bytes) -> list[bytes]:
    return [payload[len(prefix) :] for found, payload in segments if found == marker and payload.startswith(prefix)]


def _split_payload(content: bytes, prefix_size: int) -> list[tuple[int, bytes]]:
    step = _MAX_PAYLOAD - prefix_size
    return [(offset, content[offset : offset + step]) for offset in range(0, len(content), step)]


def _collect_blocks(segments: list[Segment]) -> Iterator[Block]:
    """Comments, the pixel density, and vendor segments. A preview may span several segments with one marker."""
    preview_markers = {marker for marker, payload in segments if EMBEDDED_JPEG.search(payload)}
    for marker, payload in segments:
        is_vendor = _APP2 < marker <= 0xEF and marker not in (_APP11, _APP13, _APP14, *preview_markers)
        if marker == _APP0 and payload.startswith(_JFIF) and len(payload) >= 12:
            yield Block("JPEG", bytes([marker]), payload[:12] + bytes(2), "")  # with a 0x0 thumbnail
        elif marker == _COMMENT or is_vendor:
            yield Block("JPEG", bytes([marker]), payload, "vendor segments" if is_vendor else "JPEG comment")


def _join_xmp(segments: list[Segment]) -> bytes:
    packet = next(iter(_find_payloads(segments, _APP1, _XMP)), b"")
    # Each part has a 32-byte GUID, the total size, its offset, and its data.
    parts = sorted(part for part in _find_payloads(segments, _APP1, _EXTENDED_XMP) if part[:32] in packet)
    with suppress(ValueError, RecursionError):
        return xmp.merge_packets(packet, b"".join(part[40:] for part in parts)) if parts else packet
    return packet


def _split_xmp(packet: bytes) -> list[Segment]:
    standard, extension, guid = xmp.split_packet(packet, _MAX_PAYLOAD - len(_XMP))
    prefix = _EXTENDED_XMP + guid + len(extension).to_bytes(4)
    parts = [(_APP1, prefix + offset.to_bytes(4) + part) for offset, part in _split_payload(extension, len(prefix) + 4)]
    return [(_APP1, _XMP + standard), *parts] if standard else []


def _fit_exif(exif: Exif, notes: list[str]) -> bytes:
    """Other formats allow more EXIF than one segment holds, so the largest tags may have to be omitted."""
    exif = exif.copy()
    while len(content := serialize_exif(exif)) > _MAX_PAYLOAD - len(EXIF_PREFIX):
        _, key, tag = max((len(entry.value), key, tag) for key, ifd in exif.ifds.items() for tag, entry in ifd.items())
        del exif.ifds[key][tag]
        notes.append(f"left out: its EXIF tag {tag:#06x}, because JPEG limits EXIF to 64 KB")
    return content


def _count_further_images(segments: list[Segment]) -> int:
    """The entries of the MPF index, without the primary image and previews (class 1)."""
    index = parse_exif(next(iter(_find_payloads(segments, _APP2, _MPF)), b""))
    entries = index.get_bytes(_MP_ENTRY_TAG)
    offsets = range(16, len(entries) - 15, 16)
    return sum(struct.unpack_from(f"{index.byte_order}I", entries, offset)[0] >> 16 & 0xFF != 1 for offset in offsets)


def _find_gain_map(content: bytes, primary_segments: list[Segment], scan_offset: int) -> int | None:
    """Search for start markers, which cannot occur in a scan: metadata editors leave stale offsets in the MPF index."""
    if not any(payload.startswith(_MPF) or xmp.HDRGM.encode() in payload for _, payload in primary_segments):
        return None
    position = scan_offset
    while match := EMBEDDED_JPEG.search(content, position):
        segments, position = _parse_segments(content, match.start())
        packet = b"".join(_find_payloads(segments, _APP1, _XMP))
        iso_size = len(b"".join(_find_payloads(segments, _APP2, _ISO_GAIN_MAP)))
        has_hdrgm = xmp.HDRGM.encode() in packet and xmp.GOOGLE_CONTAINER.encode() not in packet  # else a base image
        if iso_size > len(gain_maps.ISO_VERSION) or has_hdrgm or gain_maps.APPLE_AUXILIARY_TYPE in packet:
            return match.start()
    return None


def _encode_image(image: Image.Image, icc_profile: bytes | None, subsampling: int = -1) -> tuple[bytes, bytes]:
    """Return the payload of the JFIF segment, and everything after that segment."""
    encoded = io.BytesIO()
    image.save(
        encoded, "JPEG", quality=_QUALITY, icc_profile=icc_profile, subsampling=subsampling, comment=b"", xmp=b""
    )
    content = encoded.getvalue()
    end = 4 + int.from_bytes(content[4:6])
    return content[6:end], content[end:]


def _encode_gain_map(gain_map: GainMap) -> bytes:
    samples, parameters = reduce_to_8_bits(gain_map.samples), gain_map.parameters
    profile = gain_map.alternate_icc_profile
    if parameters and not parameters.use_base_colour_space:
        profile = profile or icc_profile_for(parse_nclx(gain_map.alternate_properties))
    image = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
    jfif, body = _encode_image(image, profile, subsampling=0)
    if gain_map.apple_xmp is None and parameters:
        packet = gain_maps.serialize_hdrgm_parameters(parameters)
    else:
        packet = gain_map.apple_xmp or b""
        if gain_maps.APPLE_AUXILIARY_TYPE not in packet:  # a HEIC has the type in a property instead
            element = f"<apdi:AuxiliaryImageType>{gain_maps.APPLE_AUXILIARY_TYPE.decode()}</apdi:AuxiliaryImageType>"
            description = xmp.create_description({"apdi": "http://ns.apple.com/pixeldatainfo/1.0/"}, {}, element)
            packet = xmp.merge_packets(packet, xmp.create_packet(description))
    segments = [(_APP0, jfif), (_APP1, _XMP + packet)]
    segments += [(_APP2, _ISO_GAIN_MAP + gain_maps.serialize_iso_parameters(parameters))] if parameters else []
    return _START_OF_IMAGE + _serialize_segments(segments) + body


def _create_container_directory(gain_map_size: int) -> bytes:
    items = "".join(
        f'<rdf:li rdf:parseType="Resource"><Container:Item Item:Mime="image/jpeg" {attributes}/></rdf:li>'
        for attributes in ('Item:Semantic="Primary"', f'Item:Semantic="GainMap" Item:Length="{gain_map_size}"')
    )
    namespaces = {"hdrgm": xmp.HDRGM, "Container": xmp.GOOGLE_CONTAINER, "Item": f"{xmp.GOOGLE_CONTAINER}item/"}
    directory = f"<Container:Directory><rdf:Seq>{items}</rdf:Seq></Container:Directory>"
    return xmp.create_packet(xmp.create_description(namespaces, {"hdrgm:Version": "1.0"}, directory))


def _create_mpf_segment(size_before: int, size_after: int, secondary_size: int) -> bytes:
    """The index of two images, for a primary image with `size_before` and `size_after` bytes around this segment."""

    def serialize_index(entries: bytes) -> bytes:
        index = Exif()
        index.ifds[ROOT_IFD] = {_MP_VERSION_TAG: Entry(UNDEFINED, b"0100"), _MP_ENTRY_TAG: Entry(UNDEFINED, entries)}
        index.set_integers(_IMAGE_COUNT_TAG, LONG, 2)
        return _serialize_segments([(_APP2, _MPF + serialize_exif(index))])

    primary_size = size_before + len(serialize_index(bytes(32))) + size_after
    secondary_offset = primary_size - (size_before + 4 + len(_MPF))  # relative to the index's TIFF header
    return serialize_index(
        struct.pack(">3I4x3I4x", _PRIMARY_IMAGE_TYPE, primary_size, 0, 0, secondary_size, secondary_offset)
    )
