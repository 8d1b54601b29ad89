"""TIFF image file directories (IFDs), parsed and serialized with each tag's type and bytes unchanged.

Pillow infers a tag's type from its value when it writes, and moves the maker note, which breaks the absolute offsets
inside many vendors' notes.
"""

import struct
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from PIL import ExifTags, Image

EXIF_PREFIX = b"Exif\0\0"
ROOT_IFD, EXIF_IFD, GPS_IFD, INTEROP_IFD = 0, 34665, 34853, 40965  # the last three are their pointer tags
BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, SRATIONAL = 1, 2, 3, 4, 5, 7, 10
POINTER_TYPES, BIGTIFF_TYPES = (13, 18), (16, 17, 18)

_CHILD_IFDS = {ROOT_IFD: (EXIF_IFD, GPS_IFD), EXIF_IFD: (INTEROP_IFD,)}
_TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_TYPE_SIZES[129] = 1  # UTF-8, from EXIF 3.0
_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 13: "I", 16: "Q", 18: "Q"}
_MAX_MAKER_NOTE_OFFSET = 2**16  # a larger one occurs only in a TIFF, and would need that much padding


class Entry(NamedTuple):
    type: int
    value: bytes  # in the byte order of its `Exif`


@dataclass
class Exif:
    byte_order: str = ">"
    ifds: dict[int, dict[int, Entry]] = field(default_factory=lambda: {ROOT_IFD: {}})
    maker_note_offset: int = 0
    has_next_ifd: bool = False  # a thumbnail in EXIF, another page in a TIFF

    def __bool__(self) -> bool:
        return any(self.ifds.values())

    def copy(self) -> Self:
        return type(self)(self.byte_order, {key: dict(ifd) for key, ifd in self.ifds.items()}, self.maker_note_offset)

    def get_bytes(self, tag: int, ifd: int = ROOT_IFD) -> bytes:
        entry = self.ifds.get(ifd, {}).get(tag)
        return entry.value if entry else b""

    def get_integers(self, tag: int, ifd: int = ROOT_IFD) -> tuple[int, ...]:
        """Empty if `tag` is absent or has another type."""
        entry = self.ifds.get(ifd, {}).get(tag)
        if entry is None or entry.type not in _INTEGER_CODES:
            return ()
        count = len(entry.value) // _TYPE_SIZES[entry.type]
        return struct.unpack(f"{self.byte_order}{count}{_INTEGER_CODES[entry.type]}", entry.value)

    def get_integer(self, tag: int, default: int) -> int:
        return next(iter(self.get_integers(tag)), default)

    def set_integers(self, tag: int, tag_type: int, *values: int, ifd: int = ROOT_IFD) -> None:
        value = struct.pack(f"{self.byte_order}{len(values)}{_INTEGER_CODES[tag_type]}", *values)
        self.ifds[ifd][tag] = Entry(tag_type, value)

    def to_pillow(self) -> Image.Exif:
        exif = Image.Exif()
        if self:
            exif.load(serialize_exif(self))
        return exif


def parse_exif(content: bytes, root_offset: int | None = None) -> Exif:
    """Parse an EXIF block, a TIFF or a BigTIFF. Entries and IFDs that lie outside `content` are skipped."""
    while content.startswith(EXIF_PREFIX):
        content = content.removeprefix(EXIF_PREFIX)
    if len(content) < 16 or content[:2] not in (b"II", b"MM"):
        return Exif()
    exif = Exif("<" if content.startswith(b"II") else ">")
    is_bigtiff = b"+" in content[2:4]
    offset_size, count_size = (8, 8) if is_bigtiff else (4, 2)
    entry_size = 4 + 2 * offset_size
    remaining_bytes = 2 * len(content)  # bounds the memory that overlapping values can take

    def read_integer(offset: int, size: int) -> int:
        return int.from_bytes(content[offset : offset + size], "little" if exif.byte_order == "<" else "big")

    def read_ifd(key: int, offset: int) -> None:
        nonlocal remaining_bytes
        entries = exif.ifds[key] = {}
        start = offset + count_size
        end = min(start + read_integer(offset, count_size) * entry_size, len(content) - entry_size + 1)
        for position in range(start, end, entry_size):
            tag, tag_type = read_integer(position, 2), read_integer(position + 2, 2)
            size = read_integer(position + 4, offset_size) * _TYPE_SIZES.get(tag_type, 0)
            value_offset = position + 4 + offset_size
            if size > offset_size:
                value_offset = read_integer(value_offset, offset_size)
            if tag_type in _TYPE_SIZES and size <= min(len(content) - value_offset, remaining_bytes):
                entries[tag] = Entry(tag_type, content[value_offset : value_offset + size])
                remaining_bytes -= size
                if (key, tag) == (EXIF_IFD, ExifTags.Base.MakerNote):
                    exif.maker_note_offset = value_offset
        if key == ROOT_IFD:
            exif.has_next_ifd = read_integer(end, offset_size) > 0
        for child in (EXIF_IFD, GPS_IFD, INTEROP_IFD):
            pointer = exif.get_integers(child, key)
            entries.pop(child, None)
            if pointer and pointer[0] and child in _CHILD_IFDS.get(key, ()):
                read_ifd(child, pointer[0])

    read_ifd(ROOT_IFD, root_offset or read_integer(offset_size, offset_size))
    return exif


def serialize_exif(exif: Exif) -> bytes:
    """A classic TIFF structure without the `Exif` prefix. The maker note stays at its original offset."""
    order, maker_note = exif.byte_order, exif.get_bytes(ExifTags.Base.MakerNote, EXIF_IFD)
    is_pinned = len(maker_note) > 4 and 8 <= exif.maker_note_offset < _MAX_MAKER_NOTE_OFFSET
    output = bytearray(exif.maker_note_offset) + maker_note if is_pinned else bytearray(8)
    gap_start, gap_end = 8, exif.maker_note_offset if is_pinned else 8

    def allocate(value: bytes) -> int:
        """Store `value` at an even offset: before the maker note if it fits there, otherwise at the end."""
        nonlocal gap_start
        if gap_start + len(value) <= gap_end:
            offset, gap_start = gap_start, gap_start + len(value) + len(value) % 2
        else:
            output.extend(bytes(len(output) % 2))
            offset = len(output)
        output[offset : offset + len(value)] = value
        return offset

    def has_entries(key: int) -> bool:
        return bool(exif.ifds.get(key)) or any(map(has_entries, _CHILD_IFDS.get(key, ())))

    def write_ifd(key: int) -> int:
        entries, children = exif.ifds.get(key, {}), list(filter(has_entries, _CHILD_IFDS.get(key, ())))
        count = len(entries) + len(children)
        offset = allocate(struct.pack(f"{order}H", count) + bytes(12 * count + 4))
        fields = {}
        for tag, (tag_type, value) in sorted(entries.items()):
            value_count = len(value) // _TYPE_SIZES[tag_type]
            if is_pinned and (key, tag) == (EXIF_IFD, ExifTags.Base.MakerNote):
                value = struct.pack(f"{order}I", exif.maker_note_offset)
            elif len(value) > 4:
                value = struct.pack(f"{order}I", allocate(value))
            fields[tag] = tag_type, value_count, value
        fields |= {child: (LONG, 1, struct.pack(f"{order}I", write_ifd(child))) for child in children}
        for index, tag in enumerate(sorted(fields)):
            struct.pack_into(f"{order}HHI4s", output, offset + 2 + 12 * index, tag, *fields[tag])
        return offset

    root_offset = write_ifd(ROOT_IFD)
    struct.pack_into(f"{order}2sHI", output, 0, b"II" if order == "<" else b"MM", 42, root_offset)
    return bytes(output)
