"""XMP packets: reading properties, and updating the ones that describe the stored pixels."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from unglass.runtime.photos.orientation import orient_point, orient_size

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
HDRGM = "http://ns.adobe.com/hdr-gain-map/1.0/"
APPLE_GAIN_MAP = "http://ns.apple.com/HDRGainMap/1.0/"
GOOGLE_CONTAINER = "http://ns.google.com/photos/1.0/container/"
XMP_NOTE = "http://ns.adobe.com/xmp/note/"

_TIFF, _EXIF = "http://ns.adobe.com/tiff/1.0/", "http://ns.adobe.com/exif/1.0/"
_AREA, _DIMENSIONS = "http://ns.adobe.com/xmp/sType/Area#", "http://ns.adobe.com/xap/1.0/sType/Dimensions#"
_REGIONS = "http://www.metadataworkinggroup.com/schemas/regions/"
_XMLNS = "http://www.w3.org/2000/xmlns/"
# Namespace and name of the properties that describe the source file's layout, or data that is not written back.
_STALE_PROPERTY = re.compile(
    rf"{_TIFF}Orientation$|{XMP_NOTE}HasExtendedXMP$|{HDRGM}|{APPLE_GAIN_MAP}|{GOOGLE_CONTAINER}"
    r"|http://ns.adobe.com/xap/1.0/Thumbnails$|http://purl.org/dc/terms/provenance$"
    r"|http://ns.google.com/photos/(dd/|1.0/(image/|depthmap/|camera/(MotionPhoto|MicroVideo)))"
)
_BASE64_IMAGE = re.compile(r"""[>"']\s*(/9j/|iVBORw0KGgo)[\w+/]{16}""")


def create_description(namespaces: dict[str, str], attributes: dict[str, str], elements: str = "") -> str:
    pairs = {f"xmlns:{prefix}": uri for prefix, uri in namespaces.items()} | attributes
    joined = " ".join(f'{name}="{value}"' for name, value in pairs.items())
    return f'<rdf:Description rdf:about="" {joined}>{elements}</rdf:Description>'


def create_packet(description: str = "") -> bytes:
    rdf = f'<rdf:RDF xmlns:rdf="{RDF}">{description}</rdf:RDF>'
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{rdf}</x:xmpmeta>'.encode()


def find_orientation(packet: bytes) -> int:
    match = re.search(rb"""tiff:Orientation(?:=["']|>)([1-8])""", packet)
    return int(match[1]) if match else 1


def read_properties(packet: bytes, namespace: str) -> dict[str, list[str]]:
    """The top-level properties in `namespace`: one value for a simple property, and one an item for an array."""
    properties = {}
    for _, node in _iterate_properties(_parse_packet(packet)):
        if node.namespaceURI == namespace:
            items = node.getElementsByTagNameNS(RDF, "li") if node.nodeType == node.ELEMENT_NODE else []
            properties[node.localName] = [_get_text(item) for item in items or [node]]
    return properties


def merge_packets(packet: bytes, other: bytes) -> bytes:
    """Append the descriptions of `other` to `packet`, which may be empty."""
    if not packet:
        return other
    document = _parse_packet(packet)
    root, descriptions = _get_root(document), _get_descriptions(document)
    subject = descriptions[0].getAttributeNS(RDF, "about") if descriptions else ""
    for description in _get_descriptions(_parse_packet(other)):
        _declare_inherited_namespaces(description)
        description.setAttributeNS(RDF, f"{description.prefix}:about", subject)  # must be equal within a packet
        root.appendChild(document.importNode(description, True))
    return _serialize_document(document)


def update_packet(packet: bytes, orientation: int, upright_size: tuple[int, int]) -> bytes:
    """Remove stale properties and embedded images, and map sizes and face regions to the upright pixels."""
    document = _parse_packet(packet)
    width, height = upright_size
    sizes = {f"{_TIFF}ImageWidth": width, f"{_TIFF}ImageLength": height}
    sizes |= {f"{_EXIF}PixelXDimension": width, f"{_EXIF}PixelYDimension": height}
    for description, node in list(_iterate_properties(document)):
        name = f"{node.namespaceURI}{node.localName}"
        if _STALE_PROPERTY.match(name) or _BASE64_IMAGE.search(_serialize_property(node)):
            _remove_property(description, node)
        elif name in sizes and node.firstChild:
            _set_text(node, str(sizes[name]))
        elif name == f"{_REGIONS}Regions" and node.nodeType == node.ELEMENT_NODE and orientation != 1:
            _orient_regions(node, orientation)
    for description in _get_descriptions(document):
        _remove_unused_namespaces(description)
    return _serialize_document(document) if any(_iterate_properties(document)) else b""


def split_packet(packet: bytes, max_size: int) -> tuple[bytes, bytes, bytes]:
    """Move the largest properties to JPEG's extended XMP. Returns the standard packet, the extension and its GUID."""
    if len(packet) <= max_size:
        return packet, b"", b""
    standard, extended = _parse_packet(packet), _parse_packet(packet)
    pairs = list(zip(_iterate_properties(standard), _iterate_properties(extended), strict=True))
    for description in _get_descriptions(standard):
        for node in [node for node in description.childNodes if node.nodeType == node.TEXT_NODE]:
            description.removeChild(node)
    excess = len(_serialize_document(standard)) - max_size + 256  # reserved for HasExtendedXMP
    for in_standard, in_extended in sorted(pairs, key=lambda pair: -len(_serialize_property(pair[0][1]))):
        # Ultra HDR readers look for the container directory in the standard packet only.
        is_moved = excess > 0 and in_standard[1].namespaceURI not in (HDRGM, GOOGLE_CONTAINER)
        excess -= len(_serialize_property(in_standard[1]).encode()) if is_moved else 0
        _remove_property(*(in_standard if is_moved else in_extended))
    extension = extended.documentElement.toxml().encode()
    guid = hashlib.md5(extension, usedforsecurity=False).hexdigest().upper()
    reference = create_packet(create_description({"xmpNote": XMP_NOTE}, {"xmpNote:HasExtendedXMP": guid}))
    return merge_packets(_serialize_document(standard), reference), extension, guid.encode()


def _parse_packet(packet: bytes) -> Any:
    """minidom, unlike ElementTree, preserves namespace prefixes, which many readers match literally."""
    from xml.dom import minidom
    from xml.parsers.expat import ExpatError

    if b"<!DOCTYPE" in packet:
        raise ValueError("the XMP packet has a DOCTYPE")
    if b"\0" not in packet.rstrip(b"\0"):  # not UTF-16
        try:
            packet.decode()
        except UnicodeDecodeError:
            packet = packet.decode("latin-1").encode()  # some writers ignore that XMP requires Unicode
    try:
        return minidom.parseString(packet.strip(b"\0 \r\n"))
    except (ExpatError, LookupError) as error:
        raise ValueError(f"the XMP packet is not well-formed: {error}") from error


def _serialize_document(document: Any) -> bytes:
    body = document.documentElement.toxml()
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{body}<?xpacket end="w"?>'.encode()


def _get_root(document: Any) -> Any:
    if not (roots := document.getElementsByTagNameNS(RDF, "RDF")):
        raise ValueError("the XMP packet has no rdf:RDF element")
    return roots[0]


def _get_descriptions(document: Any) -> list[Any]:
    return [node for node in _get_root(document).childNodes if node.nodeType == node.ELEMENT_NODE]


def _get_fields(element: Any) -> list[Any]:
    """RDF writes a property either as an attribute or as a child element."""
    attributes = [node for node in element.attributes.values() if node.namespaceURI not in (RDF, _XMLNS, None)]
    return attributes + [node for node in element.childNodes if node.nodeType == node.ELEMENT_NODE]


def _iterate_properties(document: Any) -> Iterator[tuple[Any, Any]]:
    return ((description, node) for description in _get_descriptions(document) for node in _get_fields(description))


def _get_text(node: Any) -> str:
    return "".join(child.data for child in node.childNodes if child.nodeType == child.TEXT_NODE).strip()


def _set_text(node: Any, text: str) -> None:
    if node.nodeType == node.ATTRIBUTE_NODE:
        node.value = text
    else:
        node.firstChild.data = text


def _serialize_property(node: Any) -> str:
    return f'{node.name}="{node.value}"' if node.nodeType == node.ATTRIBUTE_NODE else node.toxml()


def _remove_property(description: Any, node: Any) -> None:
    if node.nodeType == node.ATTRIBUTE_NODE:
        description.removeAttributeNode(node)
    else:
        description.removeChild(node)


def _declare_inherited_namespaces(description: Any) -> None:
    ancestor = description
    while (ancestor := ancestor.parentNode).nodeType == ancestor.ELEMENT_NODE:
        for node in ancestor.attributes.values():
            if node.namespaceURI == _XMLNS and not description.hasAttribute(node.name):
                description.setAttributeNS(_XMLNS, node.name, node.value)


def _remove_unused_namespaces(description: Any) -> None:
    """Some readers detect a gain map or a depth map by its namespace URI alone."""
    elements = [description, *description.getElementsByTagName("*")]
    used = {node.namespaceURI for element in elements for node in (element, *element.attributes.values())}
    for node in list(description.attributes.values()):
        if node.namespaceURI == _XMLNS and node.value not in used:
            description.removeAttributeNode(node)


def _orient_regions(regions: Any, orientation: int) -> None:
    """Metadata Working Group regions have normalized coordinates in the stored image."""
    for element in regions.getElementsByTagName("*"):
        nodes = {node.localName: node for node in _get_fields(element) if node.namespaceURI in (_AREA, _DIMENSIONS)}
        values = {name: _get_text(node) for name, node in nodes.items()}
        if values.get("w") and values.get("h"):
            for name, value in zip("wh", orient_size((values["w"], values["h"]), orientation), strict=True):
                _set_text(nodes[name], value)
        with suppress(KeyError, ValueError):
            centre = orient_point((float(values["x"]), float(values["y"])), orientation, (1, 1))
            for name, coordinate in zip("xy", centre, strict=True):
                _set_text(nodes[name], f"{coordinate:.6f}")
