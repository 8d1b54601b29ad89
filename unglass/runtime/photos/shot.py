"""What a photo's header says of how and when it was taken."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags

from unglass.runtime.errors import explained
from unglass.runtime.photos.formats import CODECS
from unglass.runtime.photos.metadata import Metadata, get_exif_ifd, update_metadata
from unglass.runtime.photos.opening import DECODING_ERRORS, check_size, read_photo_file


class Taken(NamedTuple):
    unix_seconds: float  # as if in UTC, unless zoned
    zoned: bool


class Shot(NamedTuple):
    size: tuple[int, int]  # upright
    orientation: int  # the EXIF tag
    front: bool
    taken: Taken | None


def read_shot(path: Path) -> Shot:
    with explained(f"cannot read the photo {path}", *DECODING_ERRORS):
        file_format, content = read_photo_file(path)
        header = CODECS[file_format].read_header(content)
        check_size(header.size, str(path))
        details = get_exif_ifd(update_metadata(Metadata(header.metadata.exif), 1, header.size).exif.to_pillow())
    orientation = header.metadata.exif.get_integer(ExifTags.Base.Orientation, header.orientation)
    is_front = "front" in str(details.get(ExifTags.Base.LensModel)).lower()
    return Shot(header.size, orientation, is_front, _taken(details))


def _taken(details: dict[int, Any]) -> Taken | None:
    """None without the fraction of a second: a phone turns too far in a whole one."""
    tags = (ExifTags.Base.DateTimeOriginal, ExifTags.Base.SubsecTimeOriginal, ExifTags.Base.OffsetTimeOriginal)
    date, fraction, zone = (str(details.get(tag, "")).strip("\0 ") for tag in tags)
    zoned = bool(re.fullmatch(r"[-+]\d\d:\d\d", zone))
    try:
        moment = datetime.strptime(f"{date}.{fraction[:6]}{zone if zoned else 'Z'}", "%Y:%m:%d %H:%M:%S.%f%z")
    except ValueError:
        return None
    return Taken(moment.timestamp(), zoned)
