"""Tell a video from a photo without loading a decoder."""

import re
from pathlib import Path

from unglass.runtime.errors import UnglassError

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts")
_MP4_START = re.compile(rb"\0\0\0.ftyp(qt  |isom|iso[2-6]|mp4[12]|avc1|M4V )", re.DOTALL)
_PHOTO_START = re.compile(rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|II\*\0|MM\0\*|....ftyp(hei[cx]|mif1|avif)", re.DOTALL)
_MOTION_PHOTO_BYTES = 2**29  # several times a 200 MP JPEG with its movie


def is_video(path: Path) -> bool:
    """By its name, or else by its first bytes: an app's cache or a download may have lost the suffix."""
    return not path.is_dir() if path.suffix.lower() in VIDEO_SUFFIXES else bool(_MP4_START.match(_start(path)))


def is_photo(path: Path) -> bool:
    return bool(_PHOTO_START.match(_start(path)))


def embedded_movie(photo: Path) -> bytes:
    """An Android Motion Photo is a JPEG or HEIC with an MP4 after its pixels."""
    content = photo.read_bytes() if photo.stat().st_size <= _MOTION_PHOTO_BYTES else b""
    if not (found := _MP4_START.search(content)):
        raise UnglassError(f"{photo} is one photo, with no movie inside; a clip is a video or a folder of frames")
    return content[found.start() :]


def _start(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(12)
