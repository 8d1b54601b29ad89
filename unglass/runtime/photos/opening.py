"""Identify a photo's format, and refuse what cannot be cleaned before any pixel is decoded."""

import io
import math
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from unglass.runtime.errors import UnglassError
from unglass.runtime.photos.exif import ROOT_IFD, parse_exif

MAX_PIXELS = 210_000_000  # a "200 MP" phone takes 16384x12288
DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, struct.error)

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "HEIC": rb"....ftyp(....){0,16}?(hei[cxms]|hev[cx]|mif[12]|msf1|avi[fs])",
}
_RAW_SIGNATURES = {
    "CR2": rb"II\*\0....CR\x02",
    "CR3": rb"....ftypcrx ",
    "CRW": rb"II....HEAPCCDR",
    "ORF": rb"IIR[OS]|MMOR",
    "RAF": rb"FUJIFILMCCD-RAW",
    "RW2": rb"IIU\0",
    "X3F": rb"FOVb",
}
_RAW_SUFFIXES = (
    "3FR",
    "ARW",
    "DCR",
    "DNG",
    "ERF",
    "FFF",
    "IIQ",
    "KDC",
    "MEF",
    "MOS",
    "NEF",
    "NRW",
    "PEF",
    "SR2",
    "SRW",
)
_RAW_PHOTOMETRICS = (32803, 34892)  # colour filter array, linear raw
_pillow_limit = threading.Lock()


class PhotoFile(NamedTuple):
    format: str
    content: bytes


def read_photo_file(path: Path) -> PhotoFile:
    """The file is read once, so everything that is derived from it is consistent even if it changes later."""
    with path.open("rb") as file:
        head = file.read(128)
        file_format = _match_signature(head, _SIGNATURES)
        if raw_format := _match_signature(head, _RAW_SIGNATURES):
            raise _create_raw_error(raw_format)
        if file_format is None:
            raise ValueError("it is not a JPEG, HEIC, AVIF, PNG, WebP or TIFF")
        file.seek(0)
        content = file.read()
    if file_format == "TIFF":
        _refuse_raw_tiff(content, path.suffix[1:].upper())
    return PhotoFile("AVIF" if is_avif(content) else file_format, content)


def is_avif(content: bytes) -> bool:
    return content[4:8] == b"ftyp" and bool(re.search(rb"avi[fs]", content[8 : int.from_bytes(content[:4])]))


def open_image(content: bytes, pillow_format: str) -> Image.Image:
    try:
        with lift_pillow_size_limit():
            image = Image.open(io.BytesIO(content), formats=(pillow_format,))
    except Image.UnidentifiedImageError:
        raise ValueError(f"its {pillow_format} header is damaged or describes unsupported pixels") from None
    if math.prod(image.size) > MAX_PIXELS:
        raise ValueError(_describe_size_limit(image.size, "it"))
    return image


def check_size(size: tuple[int, int], name: str) -> None:
    if not 0 < math.prod(size) <= MAX_PIXELS:
        raise UnglassError(_describe_size_limit(size, name))


@contextmanager
def lift_pillow_size_limit() -> Iterator[None]:
    """Pillow's own is lower than a phone's photo, and is shared with the rest of the program, so it is restored."""
    with _pillow_limit:
        previous, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = previous


def _describe_size_limit(size: tuple[int, int], name: str) -> str:
    return f"{name} is {size[0]}x{size[1]}; a photo has 1 to {MAX_PIXELS:,} pixels"


def _match_signature(head: bytes, signatures: dict[str, bytes]) -> str | None:
    return next((name for name, pattern in signatures.items() if re.match(pattern, head, re.DOTALL)), None)


def _refuse_raw_tiff(content: bytes, suffix: str) -> None:
    """Most raw formats are TIFFs whose first IFD is a thumbnail, which a TIFF decoder would return as the photo."""
    root = parse_exif(content)
    if ExifTags.Base.DNGVersion in root.ifds[ROOT_IFD]:
        raise _create_raw_error("DNG")
    if suffix in _RAW_SUFFIXES:
        raise _create_raw_error(suffix)
    ifds = [root, *(parse_exif(content, offset) for offset in root.get_integers(ExifTags.Base.SubIFDs)[:8])]
    if any(ifd.get_integer(ExifTags.Base.PhotometricInterpretation, 0) in _RAW_PHOTOMETRICS for ifd in ifds):
        raise _create_raw_error("TIFF-based")
    if root.get_integer(ExifTags.Base.NewSubfileType, 0) & 1:
        raise ValueError("its first image is only a thumbnail, as in a camera raw file; export the full-size image")


def _create_raw_error(raw_format: str) -> ValueError:
    return ValueError(f"it is a camera raw file ({raw_format}); develop it to a 16-bit TIFF or a JPEG first")
