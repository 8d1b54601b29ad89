"""A photo's metadata, independent of its file format, and the updates that keep it true of the cleaned photo."""

import re
import struct
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from PIL import ExifTags, Image, TiffTags

from unglass.runtime.photos import exif as tiff_types
from unglass.runtime.photos.exif import EXIF_IFD, ROOT_IFD, Entry, Exif
from unglass.runtime.photos.orientation import orient_point, orient_size
from unglass.runtime.photos.xmp import find_orientation, update_packet

XMP_TAG, IPTC_TAG, PHOTOSHOP_TAG, ICC_TAG = 700, 33723, 34377, 34675
IPTC_RESOURCE = 0x0404
EMBEDDED_JPEG = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]")
FURTHER_IMAGES, CONTENT_CREDENTIALS = "further images", "C2PA content credentials"

# The tags that describe a TIFF's pixel layout, and those that hold or point to previews and layers.
_LAYOUT_TAGS = {*range(254, 267), 273, 274, *range(277, 282), 284, 288, 289, 292, 293, 297, 317, 320, *range(322, 326)}
_LAYOUT_TAGS |= {332, *range(338, 342), 347, *range(512, 522), 530, 32997, 32998}
_SUBJECT_TAGS = (0x9214, 0xA214)  # SubjectArea and SubjectLocation: x, y, then a diameter or a width and a height
_LAYERS_TAG = 37724
_PREVIEW_TAGS = {330, _LAYERS_TAG, 50740}
# Photoshop image resources: two thumbnails, and copies of the ICC profile, EXIF and XMP.
_STALE_RESOURCES = {0x0409, 0x040C, 0x040F, 0x0422, 0x0423, 0x0424}


class Block(NamedTuple):
    """A JPEG segment, PNG chunk or HEIF property that is copied verbatim, and so only into its own container."""

    container: str
    type: bytes
    content: bytes
    label: str  # for the note when another format omits it; empty if that needs no note


@dataclass(frozen=True)
class Metadata:
    exif: Exif = field(default_factory=Exif)
    xmp: bytes = b""
    resources: dict[int, tuple[bytes, bytes]] = field(default_factory=dict)  # Photoshop's, by ID: name and content
    blocks: tuple[Block, ...] = ()
    omitted: tuple[str, ...] = ()  # parts of the source file that no re-encoded output has

    def get_blocks(self, container: str) -> list[Block]:
        return [block for block in self.blocks if block.container == container]

    def with_omitted(self, *parts: str) -> Metadata:
        return replace(self, omitted=tuple(dict.fromkeys((*self.omitted, *parts))))


@dataclass(frozen=True)
class Header:
    """Everything that is known of a file before its pixels are decoded."""

    size: tuple[int, int]  # upright
    orientation: int  # of the stored pixels, as an EXIF value
    metadata: Metadata
    icc_profile: bytes | None = None
    nclx_profile: dict[str, Any] | None = None
    bits: int = 8
    more_frames: bool = False


def create_header(stored_size: tuple[int, int], metadata: Metadata, **fields: Any) -> Header:
    """For the formats whose orientation is in EXIF, or else in XMP."""
    orientation = metadata.exif.get_integer(ExifTags.Base.Orientation, 0) or find_orientation(metadata.xmp)
    return Header(orient_size(stored_size, orientation), orientation, metadata, **fields)


def get_exif_ifd(exif: Image.Exif) -> dict[int, Any]:
    """The camera's own directory. Asking Pillow for an absent one would add it."""
    return exif.get_ifd(ExifTags.IFD.Exif) if ExifTags.IFD.Exif in exif else {}


def parse_resources(content: bytes) -> dict[int, tuple[bytes, bytes]]:
    """Parse Photoshop image resources, which hold IPTC in JPEG and PNG."""
    resources, position = {}, 0
    while content.startswith(b"8BIM", position) and position + 12 <= len(content):
        identifier, name_size = struct.unpack_from(">HB", content, position + 4)
        start = position + 6 + (name_size + 2) // 2 * 2 + 4
        size = int.from_bytes(content[start - 4 : start])
        if start + size <= len(content):
            resources[identifier] = content[position + 7 : position + 7 + name_size], content[start : start + size]
        position = start + size + size % 2
    return resources


def serialize_resources(resources: dict[int, tuple[bytes, bytes]]) -> bytes:
    output = bytearray()
    for identifier, (name, content) in resources.items():
        output += b"8BIM" + struct.pack(">HB", identifier, len(name)) + name + bytes(1 - len(name) % 2)
        output += len(content).to_bytes(4) + content + bytes(len(content) % 2)
    return bytes(output)


def embed_resources(metadata: Metadata) -> Exif:
    """EXIF with IPTC and Photoshop's resources in their TIFF tags, for containers with no block of their own."""
    exif, resources = metadata.exif.copy(), dict(metadata.resources)
    if iptc := resources.pop(IPTC_RESOURCE, (b"", b""))[1]:
        exif.ifds[ROOT_IFD][IPTC_TAG] = Entry(tiff_types.UNDEFINED if len(iptc) % 4 else tiff_types.LONG, iptc)
    if resources:
        exif.ifds[ROOT_IFD][PHOTOSHOP_TAG] = Entry(tiff_types.BYTE, serialize_resources(resources))
    return exif


def update_metadata(metadata: Metadata, orientation: int, upright_size: tuple[int, int]) -> Metadata:
    """Return `metadata` without previews and layout tags, and with its sizes and coordinates upright."""
    exif, omitted = metadata.exif.copy(), []
    xmp = metadata.xmp or exif.get_bytes(XMP_TAG)
    resources = parse_resources(exif.get_bytes(PHOTOSHOP_TAG))
    resources |= {IPTC_RESOURCE: (b"", iptc)} if (iptc := exif.get_bytes(IPTC_TAG)) else {}
    resources = {key: value for key, value in (resources | metadata.resources).items() if key not in _STALE_RESOURCES}
    if _LAYERS_TAG in exif.ifds[ROOT_IFD]:
        omitted.append("Photoshop layers")
    if EMBEDDED_JPEG.search(exif.get_bytes(ExifTags.Base.MakerNote, EXIF_IFD)):
        omitted.append("maker note, which holds a preview")
    for key, ifd in exif.ifds.items():
        exif.ifds[key] = {tag: entry for tag, entry in ifd.items() if _is_kept(key, tag, entry)}
    _orient_exif(exif, orientation, upright_size)
    if b"MotionPhoto" in xmp or b"MicroVideo" in xmp:
        omitted.append("motion photo video")
    if b"ns.google.com/photos/dd/" in xmp or b"ns.google.com/photos/1.0/depthmap/" in xmp:
        omitted.append("depth map")
    try:
        xmp = xmp and update_packet(xmp, orientation, upright_size)
    except ValueError, RecursionError:
        xmp = b""
        omitted.append("malformed XMP")
    return replace(metadata, exif=exif, xmp=xmp, resources=resources).with_omitted(*omitted)


def _is_kept(ifd: int, tag: int, entry: Entry) -> bool:
    if entry.type in (*tiff_types.POINTER_TYPES, *tiff_types.BIGTIFF_TYPES) or EMBEDDED_JPEG.search(entry.value):
        return False
    if ifd != ROOT_IFD:
        return True
    is_numeric = TiffTags.lookup(tag).type in (tiff_types.SHORT, tiff_types.LONG, tiff_types.RATIONAL)
    is_malformed = is_numeric and entry.type == tiff_types.ASCII
    return not is_malformed and tag not in {*_LAYOUT_TAGS, *_PREVIEW_TAGS, XMP_TAG, IPTC_TAG, PHOTOSHOP_TAG, ICC_TAG}


def _orient_exif(exif: Exif, orientation: int, upright_size: tuple[int, int]) -> None:
    entries = exif.ifds.get(EXIF_IFD, {})
    for tag, side in zip((ExifTags.Base.ExifImageWidth, ExifTags.Base.ExifImageHeight), upright_size, strict=True):
        if tag in entries:
            is_short = entries[tag].type == tiff_types.SHORT and side < 2**16
            exif.set_integers(tag, tiff_types.SHORT if is_short else tiff_types.LONG, side, ifd=EXIF_IFD)
    for subject_tag in _SUBJECT_TAGS:
        values = exif.get_integers(subject_tag, EXIF_IFD)
        if len(values) >= 2 and orientation != 1:
            centre = orient_point((values[0], values[1]), orientation, upright_size)
            extent = orient_size((values[2], values[3]), orientation) if len(values) == 4 else values[2:]
            clamped = (min(max(int(value), 0), 2**16 - 1) for value in (*centre, *extent))
            exif.set_integers(subject_tag, tiff_types.SHORT, *clamped, ifd=EXIF_IFD)
