"""The item structure that HEIC and AVIF share (ISO/IEC 23008-12). No codec library here can add a gain map to it."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple


class Property(NamedTuple):
    type: bytes
    content: bytes
    is_essential: bool = False


@dataclass
class Item:
    type: bytes
    content: bytes = b""
    properties: list[Property] = field(default_factory=list)
    references: dict[bytes, list[int]] = field(default_factory=dict)  # the target item IDs, by reference type
    is_hidden: bool = False
    info: bytes = b"\0"  # the null-terminated name, and for a `mime` item the content type

    def find_property(self, property_type: bytes, prefix: bytes = b"") -> bytes | None:
        matches = (one.content for one in self.properties if one.type == property_type)
        return next((content for content in matches if content.startswith(prefix)), None)


@dataclass
class Container:
    brands: list[bytes]  # the major brand first
    primary_id: int
    items: dict[int, Item]
    alternatives: list[int] = field(default_factory=list)  # an `altr` group to write, in order of preference

    @property
    def primary(self) -> Item:
        return self.items[self.primary_id]

    def add_item(self, item: Item) -> int:
        item_id = max(self.items) + 1
        self.items[item_id] = item
        return item_id

    def find_referrers(self, reference_type: bytes, target_id: int) -> dict[int, Item]:
        return {key: item for key, item in self.items.items() if target_id in item.references.get(reference_type, ())}

    def extract_image(self, item_id: int) -> Container:
        """A container whose primary item is the image `item_id`, with its tiles if it is a grid."""
        source = self.items[item_id]
        tile_ids = source.references.get(b"dimg", [])
        properties = [one for one in source.properties if one.type != b"auxC"]
        image = replace(source, properties=properties, references={b"dimg": tile_ids} if tile_ids else {})
        image.is_hidden = False
        brands = [brand for brand in self.brands if brand != b"tmap"]
        return Container(brands, item_id, {key: self.items[key] for key in tile_ids} | {item_id: image})


class _Reader(io.BytesIO):
    def read_bytes(self, size: int) -> bytes:
        if len(content := self.read(size)) < size:
            raise ValueError("a HEIF box is truncated")
        return content

    def read_integer(self, size: int) -> int:
        return int.from_bytes(self.read_bytes(size))

    def read_version_and_flags(self) -> tuple[int, int]:
        return self.read_integer(1), self.read_integer(3)


def parse_container(content: bytes) -> Container:
    top_level = {}
    for box_type, payload in _iterate_boxes(memoryview(content)):
        top_level[box_type] = payload
        if box_type == b"meta":  # data that is not a box may follow, such as a motion photo's video
            break
    try:
        boxes = {box_type: bytes(payload) for box_type, payload in _iterate_boxes(top_level[b"meta"][4:])}
        items = dict(_parse_item_infos(boxes[b"iinf"]))
        _read_item_contents(boxes[b"iloc"], items, content, boxes.get(b"idat", b""))
        _read_properties(boxes[b"iprp"], items)
        _read_references(boxes.get(b"iref", bytes(4)), items)
        file_type, primary_id = bytes(top_level[b"ftyp"]), int.from_bytes(boxes[b"pitm"][4:])
    except LookupError as error:
        raise ValueError(f"a HEIF box, item or property is missing ({error})") from error
    if primary_id not in items:
        raise ValueError(f"the primary item {primary_id} is missing")
    brands = [file_type[offset : offset + 4] for offset in (0, *range(8, len(file_type), 4))]
    return Container(brands, primary_id, items)


def serialize_container(container: Container) -> bytes:
    items = dict(sorted(container.items.items()))
    file_type = _create_box(b"ftyp", container.brands[0], bytes(4), *container.brands[1:])
    infos, references = [], []
    for item_id, item in items.items():
        infos.append(_create_box(b"infe", struct.pack(">BxxBHxx", 2, item.is_hidden, item_id), item.type, item.info))
        for reference_type, targets in item.references.items():
            references.append(_create_box(reference_type, _pack_shorts(item_id, len(targets), *targets)))
    boxes = [
        _create_box(b"iinf", bytes(4), _pack_shorts(len(items)), *infos),
        _create_box(b"iref", bytes(4), *references) if references else b"",
        _serialize_properties(items),
    ]
    if entities := container.alternatives:
        group = struct.pack(f">4x{2 + len(entities)}I", max(items) + 1, len(entities), *entities)
        boxes.append(_create_box(b"grpl", _create_box(b"altr", group)))
    # Metadata precedes the pixels, so that a streaming reader gets it first.
    stored_ids = sorted(items, key=lambda item_id: items[item_id].type not in (b"Exif", b"mime", b"tmap"))

    def serialize_meta(offset: int) -> bytes:
        locations = {}
        for item_id in stored_ids:
            locations[item_id] = struct.pack(">HxxHII", item_id, 1, offset, len(items[item_id].content))
            offset += len(items[item_id].content)
        return _create_box(
            b"meta",
            bytes(4),
            _create_box(b"hdlr", bytes(8), b"pict", bytes(13)),
            _create_box(b"pitm", bytes(4), _pack_shorts(container.primary_id)),
            _create_box(b"iloc", bytes(4), _pack_shorts(0x4400, len(items)), *(locations[key] for key in items)),
            *boxes,
        )

    meta = serialize_meta(len(file_type) + len(serialize_meta(0)) + 8)
    return file_type + meta + _create_box(b"mdat", *(items[item_id].content for item_id in stored_ids))


def _iterate_boxes(content: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    view, position = memoryview(content), 0
    while position + 8 <= len(view):
        (size, box_type), header_size = struct.unpack_from(">I4s", view, position), 8
        if size == 1:
            size, header_size = int.from_bytes(view[position + 8 : position + 16]), 16
        size = size or len(view) - position
        if not header_size <= size <= len(view) - position:
            raise ValueError("a HEIF box is truncated")
        yield box_type, view[position + header_size : position + size]
        position += size


def _parse_item_infos(payload: bytes) -> Iterator[tuple[int, Item]]:
    for _, entry in _iterate_boxes(payload[8 if payload[0] else 6 :]):
        reader = _Reader(entry)
        version, flags = reader.read_version_and_flags()
        item_id, _protection_index = reader.read_integer(4 if version > 2 else 2), reader.read_integer(2)
        yield item_id, Item(reader.read_bytes(4), is_hidden=bool(flags & 1), info=reader.read() or b"\0")


def _read_item_contents(payload: bytes, items: dict[int, Item], content: bytes, item_data: bytes) -> None:
    reader, remaining_bytes = _Reader(payload), 4 * len(content)  # bounds the memory of overlapping extents
    version, _ = reader.read_version_and_flags()
    offset_size, length_size = divmod(reader.read_integer(1), 16)
    base_offset_size, index_size = divmod(reader.read_integer(1), 16)
    id_size = 4 if version == 2 else 2
    for _ in range(reader.read_integer(id_size)):
        item = items.get(reader.read_integer(id_size), Item(b""))  # an unknown ID is ignored, as in libheif
        source = item_data if version and reader.read_integer(2) & 15 == 1 else content
        _data_reference, base_offset = reader.read_integer(2), reader.read_integer(base_offset_size)
        extents = []
        for _ in range(reader.read_integer(2)):
            reader.read_integer(index_size if version else 0)
            start = base_offset + reader.read_integer(offset_size)
            length = reader.read_integer(length_size) or len(source) - start
            extents.append(source[start : start + length])  # a truncated item fails only if it is decoded
            remaining_bytes -= len(extents[-1])
            if remaining_bytes < 0:
                raise ValueError("its HEIF items overlap, and total more than 4 times the file size")
        item.content = b"".join(extents)


def _read_properties(payload: bytes, items: dict[int, Item]) -> None:
    boxes = list(_iterate_boxes(payload))
    properties = [(box_type, bytes(content)) for box_type, content in _iterate_boxes(dict(boxes)[b"ipco"])]
    for reader in (_Reader(content) for box_type, content in boxes if box_type == b"ipma"):
        version, flags = reader.read_version_and_flags()
        for _ in range(reader.read_integer(4)):
            item = items.get(reader.read_integer(4 if version else 2), Item(b""))
            for _ in range(reader.read_integer(1)):
                is_essential, index = divmod(reader.read_integer(1 + (flags & 1)), 0x8000 if flags & 1 else 0x80)
                if index:
                    item.properties.append(Property(*properties[index - 1], bool(is_essential)))


def _read_references(payload: bytes, items: dict[int, Item]) -> None:
    id_size = 4 if payload[0] else 2
    for reference_type, content in _iterate_boxes(payload[4:]):
        reader = _Reader(content)
        source = items.get(reader.read_integer(id_size), Item(b""))
        targets = [reader.read_integer(id_size) for _ in range(reader.read_integer(2))]
        source.references.setdefault(reference_type, []).extend(target for target in targets if target in items)


def _serialize_properties(items: dict[int, Item]) -> bytes:
    indices, associations = dict[bytes, int](), []
    for item_id, item in items.items():
        entries = bytes(
            indices.setdefault(_create_box(one.type, one.content), len(indices) + 1) | 0x80 * one.is_essential
            for one in item.properties
        )
        associations += [struct.pack(">HB", item_id, len(entries)) + entries] if entries else []
    if len(indices) >= 0x80:
        raise ValueError(f"the image has {len(indices)} distinct HEIF properties; the limit is 127")
    association_box = _create_box(b"ipma", bytes(4), len(associations).to_bytes(4), *associations)
    return _create_box(b"iprp", _create_box(b"ipco", *indices), association_box)


def _create_box(box_type: bytes, *parts: bytes) -> bytes:
    return b"".join(((8 + sum(map(len, parts))).to_bytes(4), box_type, *parts))


def _pack_shorts(*values: int) -> bytes:
    return struct.pack(f">{len(values)}H", *values)
