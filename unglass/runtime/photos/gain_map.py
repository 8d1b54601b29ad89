"""An HDR gain map, and its three metadata encodings: ISO 21496-1, Ultra HDR's XMP, and Apple's."""

import math
import struct
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from PIL import ExifTags

from unglass.runtime.photos import xmp
from unglass.runtime.photos.exif import EXIF_IFD, SRATIONAL, Exif, parse_exif

APPLE_AUXILIARY_TYPE = b"urn:com:apple:photo:2020:aux:hdrgainmap"
ISO_VERSION = bytes(4)  # the minimum version and the writer's version
_MULTICHANNEL, _USE_BASE_COLOUR_SPACE = 0x80, 0x40
_BACKWARD_DIRECTION, _COMMON_DENOMINATOR = 0x04, 0x08  # draft flags, which libultrahdr has written
_DENOMINATOR = 1_000_000
_HDRGM_DEFAULTS = {"GainMapMin": 0, "GainMapMax": math.nan, "Gamma": 1, "OffsetSDR": 1 / 64, "OffsetHDR": 1 / 64}


class Channel(NamedTuple):
    min_log2_gain: float
    max_log2_gain: float
    gamma: float
    base_offset: float
    alternate_offset: float

    def swap_offsets(self) -> Channel:
        return self._replace(base_offset=self.alternate_offset, alternate_offset=self.base_offset)


@dataclass(frozen=True)
class Parameters:
    """As ISO 21496-1 defines them. Headrooms are in stops."""

    base_headroom: float
    alternate_headroom: float
    channels: tuple[Channel, ...]  # one or three
    use_base_colour_space: bool = True

    def __post_init__(self) -> None:
        headrooms = (self.base_headroom, self.alternate_headroom)
        in_range = all(abs(value) < 2000 for values in (headrooms, *self.channels) for value in values)
        if not in_range or min(headrooms) < 0 or min(channel.gamma for channel in self.channels) <= 0:
            raise ValueError("a gain map parameter is missing or out of range")

    @property
    def base_is_hdr(self) -> bool:
        return self.base_headroom > self.alternate_headroom

    def reverse_direction(self) -> Parameters:
        channels = tuple(channel.swap_offsets() for channel in self.channels)
        return Parameters(self.alternate_headroom, self.base_headroom, channels, self.use_base_colour_space)


@dataclass(frozen=True)
class GainMap:
    """Has `parameters`, `apple_xmp`, or both, as since iOS 18."""

    samples: np.ndarray  # upright, height x width x 1 or 3; uint8, or uint16 at full scale
    parameters: Parameters | None = None
    apple_xmp: bytes | None = None
    bits: int = 8
    alternate_icc_profile: bytes | None = None
    alternate_properties: tuple[tuple[bytes, bytes], ...] = ()  # HEIF properties of the HDR rendition


def parse_iso_parameters(content: bytes) -> Parameters:
    minimum_version, _, flags = struct.unpack_from(">HHB", content)
    if minimum_version != 0:
        raise ValueError(f"ISO 21496-1 version {minimum_version} is not supported")
    count = 2 + 5 * (3 if flags & _MULTICHANNEL else 1)
    signs = ("II" + "iiIii" * 3)[:count]
    if flags & _COMMON_DENOMINATOR:
        denominator, *numerators = struct.unpack_from(f">I{signs}", content, 5)
        denominators = [denominator] * count
    else:
        integers = struct.unpack_from(">" + "".join(f"{sign}I" for sign in signs), content, 5)
        numerators, denominators = list(integers[::2]), list(integers[1::2])
    if 0 in denominators:
        raise ValueError("a gain map parameter has the denominator 0")
    values = [numerator / denominator for numerator, denominator in zip(numerators, denominators, strict=True)]
    channels = tuple(Channel(*values[start : start + 5]) for start in range(2, count, 5))
    parameters = Parameters(values[0], values[1], channels, bool(flags & _USE_BASE_COLOUR_SPACE))
    return parameters.reverse_direction() if flags & _BACKWARD_DIRECTION and not parameters.base_is_hdr else parameters


def serialize_iso_parameters(parameters: Parameters) -> bytes:
    flags = _MULTICHANNEL * (len(parameters.channels) == 3) | _USE_BASE_COLOUR_SPACE * parameters.use_base_colour_space
    values = [parameters.base_headroom, parameters.alternate_headroom]
    values += [value for channel in parameters.channels for value in channel]
    fractions = b"".join(struct.pack(">iI", round(value * _DENOMINATOR), _DENOMINATOR) for value in values)
    return ISO_VERSION + bytes([flags]) + fractions


def parse_hdrgm_parameters(packet: bytes) -> Parameters:
    properties = xmp.read_properties(packet, xmp.HDRGM)
    columns = [[float(value) for value in properties.get(name, [default])] for name, default in _HDRGM_DEFAULTS.items()]
    count = 3 if any(len(column) == 3 for column in columns) else 1
    channels = tuple(Channel(*(column[index % len(column)] for column in columns)) for index in range(count))
    minimum = float(properties.get("HDRCapacityMin", ["0"])[0])
    maximum = float(properties.get("HDRCapacityMax", [max(columns[1])])[0])
    parameters = Parameters(minimum, maximum, channels)
    return parameters.reverse_direction() if properties.get("BaseRenditionIsHDR") == ["True"] else parameters


def serialize_hdrgm_parameters(parameters: Parameters) -> bytes:
    forward = parameters.reverse_direction() if parameters.base_is_hdr else parameters
    attributes = {
        "hdrgm:Version": "1.0",
        "hdrgm:HDRCapacityMin": f"{forward.base_headroom:.6f}",
        "hdrgm:HDRCapacityMax": f"{forward.alternate_headroom:.6f}",
        "hdrgm:BaseRenditionIsHDR": str(parameters.base_is_hdr),
    }
    elements = ""
    for name, values in zip(_HDRGM_DEFAULTS, zip(*forward.channels, strict=True), strict=True):
        if len(set(values)) == 1:
            attributes[f"hdrgm:{name}"] = f"{values[0]:.6f}"
        else:
            items = "".join(f"<rdf:li>{value:.6f}</rdf:li>" for value in values)
            elements += f"<hdrgm:{name}><rdf:Seq>{items}</rdf:Seq></hdrgm:{name}>"
    return xmp.create_packet(xmp.create_description({"hdrgm": xmp.HDRGM}, attributes, elements))


def convert_to_iso(gain_map: GainMap, exif: Exif) -> GainMap | None:
    """Re-encode an Apple gain map with ISO 21496-1 parameters. None if its headroom is unknown."""
    if gain_map.parameters:
        return replace(gain_map, apple_xmp=None)
    headroom = _find_apple_headroom(gain_map.apple_xmp or b"", exif)
    if headroom is None or not 1 < headroom < 2**16:
        return None
    white = np.iinfo(gain_map.samples.dtype).max
    encoded = np.arange(white + 1) / white
    linear = np.where(encoded < 0.081, encoded / 4.5, ((encoded + 0.099) / 1.099) ** (1 / 0.45))  # Rec. 709
    stops = math.log2(headroom)
    table = np.rint(np.log2(1 + (headroom - 1) * linear) / stops * white).astype(gain_map.samples.dtype)
    return GainMap(table[gain_map.samples], Parameters(0, stops, (Channel(0, stops, 1, 0, 0),)), bits=gain_map.bits)


def _find_apple_headroom(packet: bytes, exif: Exif) -> float | None:
    """From the XMP, or else from maker note tags 33 and 48, as in "Applying Apple HDR effect to your photos"."""
    try:
        return float(xmp.read_properties(packet, xmp.APPLE_GAIN_MAP)["HDRGainMapHeadroom"][0])
    except KeyError, ValueError:
        note = exif.get_bytes(ExifTags.Base.MakerNote, EXIF_IFD)
    if not note.startswith(b"Apple iOS\0"):
        return None
    entries = parse_exif(b"MM\0*" + note[4:], root_offset=14).ifds[0]  # offsets count from the note's first byte
    values = []
    for entry in (entries.get(33), entries.get(48)):
        if entry is None or entry.type != SRATIONAL or len(entry.value) != 8 or not any(entry.value[4:]):
            return None
        numerator, denominator = struct.unpack(">ii", entry.value)
        values.append(numerator / denominator)
    tag33, tag48 = values
    if tag33 < 1:
        stops = 1.8 - 20 * tag48 if tag48 <= 0.01 else 1.601 - 0.101 * tag48
    else:
        stops = 3 - 70 * tag48 if tag48 <= 0.01 else 2.303 - 0.303 * tag48
    return 2 ** min(max(stops, 0), 16)
