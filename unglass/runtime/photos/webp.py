"""WebP, whose metadata chunks Pillow reads and writes verbatim."""

import io
from typing import TYPE_CHECKING

from PIL import Image

from unglass.runtime.photos.colour import get_icc_profile
from unglass.runtime.photos.exif import parse_exif, serialize_exif
from unglass.runtime.photos.metadata import FURTHER_IMAGES, Header, Metadata, create_header, embed_resources
from unglass.runtime.photos.opening import open_image
from unglass.runtime.photos.orientation import orient_image
from unglass.runtime.photos.samples import to_8_bit_image

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo

_QUALITY = 95


def read_header(content: bytes) -> Header:
    image = open_image(content, "WEBP")
    omitted = (FURTHER_IMAGES,) if getattr(image, "is_animated", False) else ()
    metadata = Metadata(parse_exif(image.info.get("exif", b"")), image.info.get("xmp", b""), omitted=omitted)
    return create_header(image.size, metadata, icc_profile=image.info.get("icc_profile"))


def decode_pixels(content: bytes, header: Header, at_least: int | None = None) -> Image.Image:
    image = open_image(content, "WEBP")
    image.load()
    return orient_image(image, header.orientation)


def encode_photo(photo: Photo, notes: list[str]) -> bytes:
    exif, encoded = embed_resources(photo.metadata), io.BytesIO()
    to_8_bit_image(photo, with_alpha=True).save(
        encoded,
        "WEBP",
        quality=_QUALITY,
        exif=serialize_exif(exif) if exif else b"",
        xmp=photo.metadata.xmp,
        icc_profile=None if photo.grey else get_icc_profile(photo),  # WebP has only colour pixels
    )
    return encoded.getvalue()
