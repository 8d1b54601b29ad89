"""TIFF: 8- and 16-bit pixels in any layout, with metadata in the same IFD."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image

from unglass.runtime.photos.colour import get_icc_profile
from unglass.runtime.photos.exif import BYTE, LONG, ROOT_IFD, SHORT, UNDEFINED, Entry, Exif, parse_exif, serialize_exif
from unglass.runtime.photos.metadata import (
    FURTHER_IMAGES,
    ICC_TAG,
    XMP_TAG,
    Header,
    Metadata,
    create_header,
    embed_resources,
)
from unglass.runtime.photos.opening import lift_pillow_size_limit, open_image
from unglass.runtime.photos.orientation import orient_array
from unglass.runtime.photos.samples import rescale_samples, stack_channels

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo

_Tag = ExifTags.Base
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_ASSOCIATED_ALPHA, _UNASSOCIATED_ALPHA = 1, 2
_PLANAR = 2


def read_header(content: bytes) -> Header:
    tags = parse_exif(content)
    if not {_Tag.ImageWidth, _Tag.ImageLength} <= tags.ifds[ROOT_IFD].keys():
        raise ValueError("its first IFD is truncated or has no image size")
    bits = tags.get_integer(_Tag.BitsPerSample, 1)
    if bits > 16 or tags.get_integer(_Tag.SampleFormat, 1) not in (1, 4):
        kind = f"{bits}-bit" if bits > 16 else "signed or floating-point"
        raise ValueError(f"it has {kind} pixels, whose range is unknown; save it with 8 or 16 bits, unsigned")
    metadata = Metadata(tags, tags.get_bytes(XMP_TAG), omitted=(FURTHER_IMAGES,) if tags.has_next_ifd else ())
    size = tags.get_integer(_Tag.ImageWidth, 0), tags.get_integer(_Tag.ImageLength, 0)
    return create_header(size, metadata, icc_profile=tags.get_bytes(ICC_TAG) or None, bits=16 if bits > 8 else 8)


def decode_pixels(content: bytes, header: Header, at_least: int | None = None) -> Image.Image | np.ndarray:
    """Pillow reduces 16-bit colour to 8 bits and misreads some planar layouts, so libtiff decodes those."""
    tags = header.metadata.exif
    bits, photometric = tags.get_integer(_Tag.BitsPerSample, 1), tags.get_integer(_Tag.PhotometricInterpretation, -1)
    is_planar = (
        tags.get_integer(_Tag.PlanarConfiguration, 1) == _PLANAR and tags.get_integer(_Tag.SamplesPerPixel, 1) > 1
    )
    if photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB) and (bits == 16 or (is_planar and bits == 8)):
        return orient_array(_decode_with_libtiff(content, tags, is_planar), header.orientation)
    if is_planar and bits != 8:
        raise ValueError(f"planar {bits}-bit pixels with PhotometricInterpretation {photometric} are not supported")
    image = open_image(content, "TIFF")
    with lift_pillow_size_limit():
        image.load()  # applies the orientation
    if image.mode.startswith("I;16"):
        return rescale_samples(np.asarray(image), bits, 16)
    return image.copy()  # without the source's tags


def encode_photo(photo: Photo, notes: list[str]) -> bytes:
    """One uncompressed strip after the IFDs. No library writes both 16-bit colour and EXIF's nested IFDs."""
    samples, tags = stack_channels(photo), embed_resources(photo.metadata)
    height, width, channel_count = samples.shape
    tags.set_integers(_Tag.ImageWidth, LONG, width)
    tags.set_integers(_Tag.ImageLength, LONG, height)
    tags.set_integers(_Tag.BitsPerSample, SHORT, *[8 * samples.itemsize] * channel_count)
    tags.set_integers(_Tag.Compression, SHORT, 1)
    tags.set_integers(_Tag.PhotometricInterpretation, SHORT, _BLACK_IS_ZERO if photo.grey else _RGB)
    tags.set_integers(_Tag.SamplesPerPixel, SHORT, channel_count)
    tags.set_integers(_Tag.RowsPerStrip, LONG, height)
    tags.set_integers(_Tag.StripByteCounts, LONG, samples.nbytes)
    if photo.alpha is not None:
        tags.set_integers(_Tag.ExtraSamples, SHORT, _UNASSOCIATED_ALPHA)
    if profile := get_icc_profile(photo):
        tags.ifds[ROOT_IFD][ICC_TAG] = Entry(UNDEFINED, profile)
    if photo.metadata.xmp:
        tags.ifds[ROOT_IFD][XMP_TAG] = Entry(BYTE, photo.metadata.xmp)
    tags.set_integers(_Tag.StripOffsets, LONG, 0)
    strip_offset = (len(serialize_exif(tags)) + 1) // 2 * 2
    tags.set_integers(_Tag.StripOffsets, LONG, strip_offset)
    strip = samples.astype(samples.dtype.newbyteorder("<" if tags.byte_order == "<" else ">"), copy=False)
    return b"".join((serialize_exif(tags).ljust(strip_offset, b"\0"), strip.data))


def _decode_with_libtiff(content: bytes, tags: Exif, is_planar: bool) -> np.ndarray:
    import imagecodecs

    offsets = tags.get_integers(_Tag.StripOffsets) or tags.get_integers(_Tag.TileOffsets)
    sizes = tags.get_integers(_Tag.StripByteCounts) or tags.get_integers(_Tag.TileByteCounts)
    if max(map(sum, zip(offsets, sizes, strict=False)), default=0) > len(content):
        raise ValueError("the file is truncated")
    samples = imagecodecs.tiff_decode(content, index=0)
    samples = np.moveaxis(samples, 0, -1) if is_planar else np.atleast_3d(samples)
    photometric, white = tags.get_integer(_Tag.PhotometricInterpretation, -1), np.iinfo(samples.dtype).max
    colour_count, extra_type = 3 if photometric == _RGB else 1, tags.get_integer(_Tag.ExtraSamples, _UNASSOCIATED_ALPHA)
    colour, alpha = samples[..., :colour_count], samples[..., colour_count : colour_count + 1]
    colour = white - colour if photometric == _WHITE_IS_ZERO else colour
    if not alpha.size or extra_type not in (_ASSOCIATED_ALPHA, _UNASSOCIATED_ALPHA):
        return colour
    if extra_type == _ASSOCIATED_ALPHA:
        colour = np.rint(colour * (np.float32(white) / np.maximum(alpha, 1))).clip(0, white).astype(samples.dtype)
    return np.dstack([colour, alpha])
