"""Write a photo in the format that its name ends in, and report what that file lacks."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from unglass.runtime.atomic import write_file
from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.photos.colour import is_hdr
from unglass.runtime.photos.exif import parse_exif
from unglass.runtime.photos.formats import CODECS, output_format

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo


def write_photo(photo: Photo, path: Path) -> list[str]:
    """Return a note for each part of the source that the written file lacks."""
    file_format = output_format(path)
    if photo.original_file and photo.original_file.format == file_format:
        content, notes = photo.original_file.content, list[str]()
    else:
        with explained(f"cannot write {path}", OSError, ValueError, RuntimeError, struct.error):
            content, notes = _encode_photo(photo, file_format, path)
    write_file(path, content)
    return notes


def _encode_photo(photo: Photo, file_format: str, path: Path) -> tuple[bytes, list[str]]:
    codec, metadata, notes = CODECS[file_format], photo.metadata, []
    if is_hdr(photo.nclx_profile) and not codec.supports_cicp:
        raise UnglassError(
            f"cannot write {path}: the photo's colours are HDR (PQ or HLG), which only .heic, .avif and .png keep"
        )
    if photo.gain_map and not codec.read_gain_map:
        notes.append(f"left out: its HDR gain map, because {path.suffix} cannot hold one (.jpg, .heic and .avif can)")
    foreign_labels = [block.label for block in metadata.blocks if block.container != codec.container and block.label]
    notes += [f"left out: its {part}" for part in dict.fromkeys((*metadata.omitted, *foreign_labels))]
    if photo.exif and not metadata.exif:
        photo = replace(photo, metadata=replace(metadata, exif=parse_exif(photo.exif.tobytes())))
    return codec.encode_photo(photo, notes), notes
