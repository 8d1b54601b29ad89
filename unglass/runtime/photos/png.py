"""PNG: 8- and 16-bit pixels, and metadata in ancillary chunks."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from unglass.runtime.photos.colour import create_nclx, get_icc_profile, is_hdr
from unglass.runtime.photos.exif import parse_exif, serialize_exif
from unglass.runtime.photos.metadata import (
    CONTENT_CREDENTIALS,
    EMBEDDED_JPEG,
    FURTHER_IMAGES,
    IPTC_RESOURCE,
    Block,
    Header,
    Metadata,
    create_header,
    parse_resources,
    serialize_resources,
)
from unglass.runtime.photos.opening import open_image
from unglass.runtime.photos.orientation import orient_array, orient_image
from unglass.runtime.photos.samples import stack_channels, to_8_bit_image

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_IHDR_END = 33
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
# The chunks that stay valid although they are not marked safe to copy, and their labels in notes.
_COPIED_CHUNKS = dict.fromkeys((b"cICP", b"sRGB", b"pHYs", b"tIME", b"gAMA", b"cHRM"), "")
_COPIED_CHUNKS |= dict.fromkeys((b"mDCV", b"cLLI", b"mDCv", b"cLLi"), "HDR light levels")
_OMITTED_CHUNKS = {
    b"acTL": FURTHER_IMAGES,
    b"caBX": CONTENT_CREDENTIALS,
    b"gmAP": "HDR gain map",
    b"gdAT": "HDR gain map",
}
_XMP_KEYWORD, _RAW_PROFILE = b"XML:com.adobe.xmp", b"Raw profile type "
_MAX_TEXT_SIZE = 64 * 2**20


def read_header(content: bytes) -> Header:
    profiles, blocks, omitted = dict[bytes, bytes](), [], []
    icc_profile = nclx_profile = None
    for chunk_type, chunk in _iterate_chunks(content):
        if chunk_type in _PIXEL_CHUNKS:
            continue
        payload = bytes(chunk[8:-4])
        keyword = payload.partition(b"\0")[0]
        try:
            if chunk_type == b"eXIf":
                profiles[b"exif"] = payload
            elif chunk_type == b"iCCP":
                icc_profile = _decompress(payload[len(keyword) + 2 :])
            elif chunk_type in _OMITTED_CHUNKS:
                omitted.append(_OMITTED_CHUNKS[chunk_type])
            elif chunk_type in _TEXT_CHUNKS and keyword == _XMP_KEYWORD:
                profiles[b"xmp"] = _decode_text(chunk_type, payload)
            elif chunk_type in _TEXT_CHUNKS and keyword.startswith(_RAW_PROFILE):
                # ImageMagick's convention: the name, the size, and the bytes in hexadecimal.
                *_, digits = _decode_text(chunk_type, payload).split(maxsplit=2)
                profiles.setdefault(keyword.removeprefix(_RAW_PROFILE).lower(), bytes.fromhex(digits.decode()))
            elif chunk_type in _COPIED_CHUNKS or (chunk_type[3:].islower() and not EMBEDDED_JPEG.search(payload)):
                label = "PNG text" if chunk_type in _TEXT_CHUNKS else "private PNG chunks"
                blocks.append(Block("PNG", chunk_type, payload, _COPIED_CHUNKS.get(chunk_type, label)))
            if chunk_type == b"cICP":
                nclx_profile = create_nclx(*struct.unpack("4B", payload))
        except ValueError, zlib.error, struct.error:
            omitted.append(f"malformed {chunk_type.decode('latin-1')} chunk")
    resources = parse_resources(profiles.get(b"8bim", b""))
    if iptc := profiles.get(b"iptc"):
        resources |= parse_resources(iptc) or {IPTC_RESOURCE: (b"", iptc)}
    exif = parse_exif(profiles.get(b"exif") or profiles.get(b"app1", b""))
    metadata = Metadata(exif, profiles.get(b"xmp", b""), resources, tuple(blocks)).with_omitted(*omitted)
    width, height, bits = struct.unpack_from(">IIB", content, 16)
    colour = {"icc_profile": icc_profile or None, "nclx_profile": nclx_profile}
    return create_header((width, height), metadata, bits=max(bits, 8), **colour)


def decode_pixels(content: bytes, header: Header, at_least: int | None = None) -> Image.Image | np.ndarray:
    chunks = (chunk for chunk_type, chunk in _iterate_chunks(content) if chunk_type in _PIXEL_CHUNKS)
    content = b"".join((_SIGNATURE, *chunks))
    if header.bits == 16:  # Pillow would reduce colour to 8 bits
        import imagecodecs

        return orient_array(imagecodecs.png_decode(content), header.orientation)
    image = open_image(content, "PNG")
    image.load()
    return orient_image(image, header.orientation)


def encode_photo(photo: Photo, notes: list[str]) -> bytes:
    if photo.deep is None:
        to_8_bit_image(photo, with_alpha=True).save(encoded := io.BytesIO(), "PNG", compress_level=1, icc_profile=None)
        content = encoded.getvalue()
    else:
        import imagecodecs

        options = {"strategy": imagecodecs.PNG.STRATEGY.RLE, "filter": imagecodecs.PNG.FILTER.SUB}
        content = bytes(imagecodecs.png_encode(stack_channels(photo), 1, **options))  # type: ignore[arg-type]
    chunks = (
        struct.pack(">I4s", len(payload), chunk_type) + payload + zlib.crc32(chunk_type + payload).to_bytes(4)
        for chunk_type, payload in _create_metadata_chunks(photo)
    )
    return b"".join((content[:_IHDR_END], *chunks, content[_IHDR_END:]))


def _create_metadata_chunks(photo: Photo) -> Iterator[tuple[bytes, bytes]]:
    metadata, nclx = photo.metadata, photo.nclx_profile
    blocks = [(block.type, block.content) for block in metadata.get_blocks("PNG")]
    yield from blocks
    if b"cICP" in dict(blocks):
        profile = photo.icc_profile
    else:
        profile = get_icc_profile(photo)
        # cICP takes precedence over an ICC profile, and 2 means unspecified.
        codes = (nclx["color_primaries"], nclx["transfer_characteristics"]) if nclx else (2, 2)
        if is_hdr(nclx) or (not photo.icc_profile and 2 not in codes):
            yield b"cICP", bytes([*codes, 0, 1])  # RGB at full range
    if profile:
        yield b"iCCP", b"ICC Profile\0\0" + zlib.compress(profile)
    if metadata.exif:
        yield b"eXIf", serialize_exif(metadata.exif)
    if metadata.xmp:
        yield b"iTXt", _XMP_KEYWORD + bytes(5) + metadata.xmp
    resources = dict(metadata.resources)
    _, iptc = resources.pop(IPTC_RESOURCE, (b"", b""))
    for name, content in (("iptc", iptc), ("8bim", serialize_resources(resources))):
        if content:
            text = f"\n{name}\n{len(content):8}\n{content.hex('\n', -36)}\n"
            yield b"zTXt", _RAW_PROFILE + name.encode() + bytes(2) + zlib.compress(text.encode())


def _iterate_chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type, and the whole chunk. A truncated one is left for the decoder to report."""
    position, chunk_type = len(_SIGNATURE), b""
    while position + 8 <= len(content) and chunk_type != b"IEND":
        size, chunk_type = struct.unpack_from(">I4s", content, position)
        yield chunk_type, memoryview(content)[position : position + size + 12]
        position += size + 12


def _decode_text(chunk_type: bytes, payload: bytes) -> bytes:
    text = payload.partition(b"\0")[2]
    if chunk_type == b"iTXt":
        _language, _translated_keyword, body = text[2:].split(b"\0", 2)
        return _decompress(body) if text[0] else body
    return _decompress(text[1:]) if chunk_type == b"zTXt" else text


def _decompress(content: bytes) -> bytes:
    decompressor = zlib.decompressobj()
    result = decompressor.decompress(content, _MAX_TEXT_SIZE)
    if not decompressor.eof:
        raise ValueError(f"a compressed chunk is truncated or exceeds {_MAX_TEXT_SIZE} bytes")
    return result
