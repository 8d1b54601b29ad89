"""HEIC and AVIF: libheif and libavif code the pixels, and metadata and gain maps are further items."""

import io
import os
import struct
from typing import TYPE_CHECKING, Any

import numpy as np

from unglass.runtime.photos import gain_map as gain_maps
from unglass.runtime.photos.colour import create_nclx, find_primaries, parse_nclx
from unglass.runtime.photos.exif import EXIF_PREFIX, parse_exif, serialize_exif
from unglass.runtime.photos.gain_map import GainMap
from unglass.runtime.photos.heif_container import Container, Item, Property, parse_container, serialize_container
from unglass.runtime.photos.metadata import (
    CONTENT_CREDENTIALS,
    FURTHER_IMAGES,
    Block,
    Header,
    Metadata,
    embed_resources,
)
from unglass.runtime.photos.opening import check_size, is_avif
from unglass.runtime.photos.orientation import orient_array, orient_size
from unglass.runtime.photos.samples import rescale_samples, stack_channels

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo

_HEIC_QUALITY, _AVIF_QUALITY = 75, 90  # about as faithful as the JPEG
_XMP_CONTENT_TYPE = b"application/rdf+xml"
_IMAGE_TYPES = (b"hvc1", b"av01", b"grid")
_TRANSFORMS = (b"irot", b"imir")
_LIGHT_LEVELS = (b"clli", b"mdcv", b"cclv", b"amve", b"reve", b"ndwt")
_ALPHA_TYPES = (b"urn:mpeg:hevc:2015:auxid:1", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha")
_UNSPECIFIED, _SRGB_TRANSFER, _PQ_TRANSFER, _BT601_MATRIX = 2, 13, 16, 6
_REVERSIBLE_MATRICES = (1, 5, 6, 9)  # those that both encoders support with subsampled chroma


def read_header(content: bytes) -> Header:
    container = parse_container(content)
    primary, orientation = container.primary, _get_orientation(container.primary)
    described_by = container.find_referrers(b"cdsc", container.primary_id).values()
    exif = next((item.content for item in described_by if item.type == b"Exif"), b"")
    # A grid may have its colour properties on the tiles only.
    properties = [(one.type, one.content) for item in (primary, _get_coded_item(container)) for one in item.properties]
    blocks = [
        Block("HEIF", key, value, "HDR light levels") for key, value in dict(properties).items() if key in _LIGHT_LEVELS
    ]
    omitted = _list_omitted_items(container)
    metadata = Metadata(
        parse_exif(exif[4 + int.from_bytes(exif[:4]) :]) or parse_exif(exif[4:]),
        _find_xmp(container, container.primary_id),
        blocks=tuple(blocks),
    ).with_omitted(*omitted)
    _, _, width, height = _get_crop(primary)
    size, bits = orient_size((width, height), orientation), _get_bit_depth(_get_coded_item(container))
    profiles = _find_icc_profile(properties), parse_nclx(properties)
    return Header(size, orientation, metadata, *profiles, bits, FURTHER_IMAGES in omitted and not is_avif(content))


def decode_pixels(content: bytes, header: Header, at_least: int | None = None) -> np.ndarray:
    container = parse_container(content)
    if not is_avif(content):
        image = open_heic(content)
        check_size(image.size, "the HEIC's primary image")  # libheif picks another if the declared one is invalid
        samples = np.atleast_3d(image)  # libheif crops and rotates
        configuration = _get_coded_item(container).find_property(b"hvcC")
        is_monochrome = configuration is not None and configuration[16] & 3 == 0
        return samples[..., [0, 3]] if is_monochrome and samples.shape[2] == 4 else samples  # grey with alpha is RGBA
    import imagecodecs

    samples = imagecodecs.avif_decode(content, index=0, numthreads=os.process_cpu_count())
    left, top, width, height = _get_crop(container.primary)
    samples = orient_array(samples[top : top + height, left : left + width], header.orientation)
    return samples if samples.dtype == np.uint8 else rescale_samples(samples, header.bits, 16)


def open_heic(content: bytes) -> Any:
    import pillow_heif

    return pillow_heif.open_heif(io.BytesIO(content), convert_hdr_to_8bit=False)


def read_gain_map(content: bytes, header: Header) -> GainMap | None:
    container = parse_container(content)
    tone_map, image_id = _find_gain_map(container)
    if image_id is None:
        return None
    extracted = container.extract_image(image_id)
    if not any(one.type in _TRANSFORMS for one in extracted.primary.properties):
        extracted.primary.properties += [one for one in container.primary.properties if one.type in _TRANSFORMS]
    image = serialize_container(extracted)
    image_header = read_header(image)
    check_size(image_header.size, "the gain map")
    samples = np.atleast_3d(decode_pixels(image, image_header))
    is_apple = _get_auxiliary_type(container.items[image_id]) == gain_maps.APPLE_AUXILIARY_TYPE
    apple_xmp = _find_xmp(container, image_id) if is_apple else None
    samples = samples[..., :1] if is_apple else samples
    if tone_map is None:
        return GainMap(samples, None, apple_xmp, image_header.bits)
    if tone_map.content[:1] != b"\0":
        raise ValueError("the tmap item has an unsupported version")
    parameters = gain_maps.parse_iso_parameters(tone_map.content[1:])
    properties = tuple(one[:2] for one in tone_map.properties if one.type in (b"colr", b"pixi", *_LIGHT_LEVELS))
    return GainMap(samples, parameters, apple_xmp, image_header.bits, _find_icc_profile(properties), properties)


def encode_heic(photo: Photo, notes: list[str]) -> bytes:
    return _encode_photo(photo, photo.gain_map, as_avif=False)


def encode_avif(photo: Photo, notes: list[str]) -> bytes:
    gain_map = photo.gain_map and gain_maps.convert_to_iso(photo.gain_map, photo.metadata.exif)
    if photo.gain_map and not gain_map:
        notes.append("left out: its HDR gain map, because AVIF needs a headroom that the photo does not state")
    return _encode_photo(photo, gain_map, as_avif=True)


def _encode_photo(photo: Photo, gain_map: GainMap | None, as_avif: bool) -> bytes:
    nclx = photo.nclx_profile or (create_nclx(_UNSPECIFIED, _UNSPECIFIED) if photo.icc_profile else create_nclx(1, 13))
    matrix = nclx["matrix_coefficients"] if nclx["matrix_coefficients"] in _REVERSIBLE_MATRICES else _BT601_MATRIX
    nclx = create_nclx(nclx["color_primaries"], nclx["transfer_characteristics"], matrix)
    container = _encode_image(stack_channels(photo), photo.bits, nclx, photo.icc_profile, as_avif, chroma=420)
    # Descriptive properties must precede transformative ones.
    container.primary.properties[1:1] = [Property(one.type, one.content) for one in photo.metadata.get_blocks("HEIF")]
    if exif := embed_resources(photo.metadata):
        content = len(EXIF_PREFIX).to_bytes(4) + EXIF_PREFIX + serialize_exif(exif)
        container.add_item(Item(b"Exif", content, references={b"cdsc": [container.primary_id]}))
    _add_xmp(container, container.primary_id, photo.metadata.xmp)
    if gain_map:
        _add_gain_map(container, photo, gain_map, as_avif)
    return serialize_container(container)


def _encode_image(
    samples: np.ndarray, bits: int, nclx: dict[str, Any], icc_profile: bytes | None, as_avif: bool, chroma: int
) -> Container:
    bits = 8 if samples.dtype == np.uint8 else 10 if bits <= 10 else 12
    height, width, channel_count = samples.shape
    if as_avif:
        import imagecodecs

        encoded = imagecodecs.avif_encode(
            np.ascontiguousarray(rescale_samples(samples, 8 * samples.itemsize, bits)),
            _AVIF_QUALITY,
            speed=9,
            bitspersample=bits,
            pixelformat=f"yuv{chroma if channel_count > 2 else 400}",
            primaries=nclx["color_primaries"],
            transfer=nclx["transfer_characteristics"],
            matrix=nclx["matrix_coefficients"],
            iccprofile=icc_profile,
            numthreads=os.process_cpu_count(),
        )
        return parse_container(bytes(encoded))
    import pillow_heif

    mode = ("L", "LA", "RGB", "RGBA")[channel_count - 1] + ("" if bits == 8 else ";16")
    options = {"quality": _HEIC_QUALITY, "enc_params": {"preset": "superfast"}, "chroma": chroma, "bit_depth": bits}
    output = io.BytesIO()
    pillow_heif.encode(mode, (width, height), samples.tobytes(), output, icc_profile=icc_profile, **options, **nclx)
    return parse_container(output.getvalue())


def _add_xmp(container: Container, image_id: int, packet: bytes) -> None:
    if packet:
        info = b"\0" + _XMP_CONTENT_TYPE + b"\0"
        container.add_item(Item(b"mime", packet, references={b"cdsc": [image_id]}, info=info))


def _add_gain_map(container: Container, photo: Photo, gain_map: GainMap, as_avif: bool) -> None:
    """Apple's is an auxiliary image; ISO 21496-1's is the second input of a `tmap` item. One image can be both."""
    nclx = create_nclx(_UNSPECIFIED, _UNSPECIFIED, _BT601_MATRIX)
    encoded = _encode_image(gain_map.samples, gain_map.bits, nclx, None, as_avif, chroma=444)
    image, image_id = encoded.primary, container.add_item(encoded.primary)
    image.is_hidden = True
    if tile_ids := image.references.get(b"dimg"):
        image.references = {b"dimg": [container.add_item(encoded.items[key]) for key in tile_ids]}
    if gain_map.apple_xmp is not None:
        image.properties.insert(1, Property(b"auxC", bytes(4) + gain_maps.APPLE_AUXILIARY_TYPE + b"\0", True))
        image.references[b"auxl"] = [container.primary_id]
        _add_xmp(container, image_id, gain_map.apple_xmp)
    if gain_map.parameters:
        properties = [Property(b"ispe", struct.pack(">4xII", *photo.pixels.size))]
        properties += [
            Property(*pair) for pair in gain_map.alternate_properties or _describe_alternate(photo, gain_map)
        ]
        content = b"\0" + gain_maps.serialize_iso_parameters(gain_map.parameters)
        tone_map_id = container.add_item(
            Item(b"tmap", content, properties, {b"dimg": [container.primary_id, image_id]})
        )
        container.alternatives = [tone_map_id, container.primary_id]
        container.brands.append(b"tmap")


def _describe_alternate(photo: Photo, gain_map: GainMap) -> list[tuple[bytes, bytes]]:
    """The colour property that a `tmap` item must have, for a gain map that comes from a JPEG."""
    if gain_map.alternate_icc_profile:
        return [(b"colr", b"prof" + gain_map.alternate_icc_profile)]
    transfer = _SRGB_TRANSFER if gain_map.parameters and gain_map.parameters.base_is_hdr else _PQ_TRANSFER
    return [
        (b"colr", struct.pack(">4sHHHB", b"nclx", find_primaries(photo.icc_profile), transfer, _BT601_MATRIX, 0x80))
    ]


def _find_gain_map(container: Container) -> tuple[Item | None, int | None]:
    """The `tmap` item, if any, and the ID of the gain map image."""
    for item in container.find_referrers(b"dimg", container.primary_id).values():
        if item.type == b"tmap" and item.references[b"dimg"][:-1] == [container.primary_id]:
            return item, item.references[b"dimg"][1]
    auxiliaries = container.find_referrers(b"auxl", container.primary_id).items()
    return None, next(
        (key for key, item in auxiliaries if _get_auxiliary_type(item) == gain_maps.APPLE_AUXILIARY_TYPE), None
    )


def _list_omitted_items(container: Container) -> list[str]:
    _, gain_map_id = _find_gain_map(container)
    inputs = {key for item in container.items.values() for key in item.references.get(b"dimg", ())}
    omitted = [FURTHER_IMAGES] if {b"avis", b"msf1"} & set(container.brands) else []
    for key, item in container.items.items():
        if key in (container.primary_id, gain_map_id) or key in inputs or b"thmb" in item.references:
            continue
        if b"auxl" in item.references:
            omitted += [] if _get_auxiliary_type(item) in _ALPHA_TYPES else ["depth map and other auxiliary images"]
        elif item.type in _IMAGE_TYPES:
            omitted.append(FURTHER_IMAGES)
        elif item.type == b"uri ":
            omitted.append(CONTENT_CREDENTIALS if b"c2pa" in item.info else "vendor metadata items")
    return omitted


def _find_xmp(container: Container, image_id: int) -> bytes:
    items = container.find_referrers(b"cdsc", image_id).values()
    return next((item.content for item in items if item.type == b"mime" and _XMP_CONTENT_TYPE in item.info), b"")


def _find_icc_profile(properties: Any) -> bytes | None:
    return next((value[4:] for key, value in properties if key == b"colr" and value[:4] in (b"prof", b"rICC")), None)


def _get_auxiliary_type(item: Item) -> bytes:
    return (item.find_property(b"auxC") or b"")[4:].partition(b"\0")[0]


def _get_coded_item(container: Container) -> Item:
    """The primary item, or its first tile if it is a grid."""
    tile_ids = container.primary.references.get(b"dimg")
    return container.items[tile_ids[0]] if tile_ids else container.primary


def _get_bit_depth(coded: Item) -> int:
    if configuration := coded.find_property(b"av1C"):
        return {0x40: 10, 0x60: 12}.get(configuration[2] & 0x60, 8)
    configuration = coded.find_property(b"hvcC")
    return 8 + (configuration[17] & 7) if configuration else 8


def _get_crop(item: Item) -> tuple[int, int, int, int]:
    """The left, top, width and height of the clean aperture, in stored pixels."""
    full_width, full_height = struct.unpack(">4xII", item.find_property(b"ispe") or b"")
    if not (aperture := item.find_property(b"clap")):
        return 0, 0, full_width, full_height
    integers = struct.unpack(">4IiIiI", aperture)
    width, height, x, y = (integers[index] / (integers[index + 1] or 1) for index in range(0, 8, 2))
    left, top = round((full_width - width) / 2 + x), round((full_height - height) / 2 + y)
    return max(left, 0), max(top, 0), round(width), round(height)


def _get_orientation(item: Item) -> int:
    """The EXIF orientation that equals the item's rotation and mirroring, which readers apply instead of the tag."""
    transformed = probe = np.arange(6).reshape(2, 3)
    for one in item.properties:
        if one.type == b"irot":
            transformed = np.rot90(transformed, one.content[0] & 3)
        elif one.type == b"imir":
            transformed = np.flip(transformed, one.content[0] & 1)
    return next(value for value in range(1, 9) if np.array_equal(orient_array(probe, value), transformed))
