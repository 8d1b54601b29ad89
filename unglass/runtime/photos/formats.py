"""The supported file formats, and the functions that read and write each."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from unglass.runtime.errors import UnglassError
from unglass.runtime.photos import heif, jpeg, png, tiff, webp
from unglass.runtime.photos.gain_map import GainMap
from unglass.runtime.photos.metadata import Header

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo


class Codec(NamedTuple):
    container: str  # as in `Block.container`
    read_header: Callable[[bytes], Header]
    decode_pixels: Callable[[bytes, Header, int | None], Image.Image | np.ndarray]  # upright
    encode_photo: Callable[[Photo, list[str]], bytes]  # appends a note for what it omits
    read_gain_map: Callable[[bytes, Header], GainMap | None] | None = None  # None if the format has no gain maps
    supports_cicp: bool = False


CODECS = {
    "JPEG": Codec("JPEG", jpeg.read_header, jpeg.decode_pixels, jpeg.encode_photo, jpeg.read_gain_map),
    "HEIC": Codec("HEIF", heif.read_header, heif.decode_pixels, heif.encode_heic, heif.read_gain_map, True),
    "AVIF": Codec("HEIF", heif.read_header, heif.decode_pixels, heif.encode_avif, heif.read_gain_map, True),
    "PNG": Codec("PNG", png.read_header, png.decode_pixels, png.encode_photo, supports_cicp=True),
    "WEBP": Codec("WEBP", webp.read_header, webp.decode_pixels, webp.encode_photo),
    "TIFF": Codec("TIFF", tiff.read_header, tiff.decode_pixels, tiff.encode_photo),
}
FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg"), "JPEG"),
    **dict.fromkeys((".heic", ".heif"), "HEIC"),
    ".avif": "AVIF",
    ".png": "PNG",
    ".webp": "WEBP",
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
}


def output_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise UnglassError(f"cannot write {path}: the name must end in one of {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]
