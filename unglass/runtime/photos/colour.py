"""Colour spaces as ITU-T H.273 codes (HEIF's nclx, PNG's cICP), and the equivalent ICC profiles."""

import struct
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo

# By the ITU-T H.273 code: the name, and red, green and blue as XYZ under D50.
_PRIMARIES = {
    12: ("Display P3", (0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)),
    9: ("Rec. 2020", (0.67347, 0.27904, -0.00194), (0.16566, 0.67534, 0.02998), (0.12505, 0.04561, 0.79687)),
}
_SRGB_RED_X = 0.43607
_HDR_CURVES = (16, 18)  # PQ and HLG


def create_nclx(primaries: int, transfer: int, matrix: int = 2, full_range: int = 1) -> dict[str, Any]:
    """With pillow-heif's keys."""
    return {
        "color_primaries": primaries,
        "transfer_characteristics": transfer,
        "matrix_coefficients": matrix,
        "full_range_flag": full_range,
    }


def parse_nclx(heif_properties: Iterable[tuple[bytes, bytes]]) -> dict[str, Any] | None:
    for property_type, content in heif_properties:
        if property_type == b"colr" and content.startswith(b"nclx"):
            primaries, transfer, matrix, flags = struct.unpack_from(">3HB", content, 4)
            return create_nclx(primaries, transfer, matrix, flags >> 7)
    return None


def find_primaries(icc_profile: bytes | None) -> int:
    """The H.273 code whose red primary matches the profile's: 1 (sRGB) without a profile, 2 (unspecified) if none."""
    if not icc_profile:
        return 1
    entry = icc_profile.find(b"rXYZ")
    start = int.from_bytes(icc_profile[entry + 4 : entry + 8]) + 8
    red_x = int.from_bytes(icc_profile[start : start + 4]) / 65536
    candidates = {1: _SRGB_RED_X} | {code: red[0] for code, (_, red, _, _) in _PRIMARIES.items()}
    return next((code for code, expected in candidates.items() if abs(red_x - expected) < 0.005), 2)


def get_icc_profile(photo: Photo) -> bytes | None:
    """The photo's own, or else one for its SDR colour codes. An RGB profile is invalid for grey pixels."""
    return photo.icc_profile or (
        None if photo.grey or is_hdr(photo.nclx_profile) else icc_profile_for(photo.nclx_profile)
    )


def is_hdr(nclx: dict[str, Any] | None) -> bool:
    return bool(nclx and nclx["transfer_characteristics"] in _HDR_CURVES)


def icc_profile_for(nclx: dict[str, Any] | None) -> bytes | None:
    """sRGB's profile with other primaries. None for sRGB itself, which needs none."""
    if not nclx or nclx["color_primaries"] not in _PRIMARIES:
        return None
    from PIL import ImageCms

    name, *primaries = _PRIMARIES[nclx["color_primaries"]]
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), primaries, strict=True):
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(value * 65536) for value in xyz))
    profile = profile.replace(b"chrm", b"skip", 1)  # sRGB's primaries once more, in a tag that nothing needs
    old_name = "sRGB built-in"
    return bytes(profile.replace(old_name.encode("utf-16-be"), name.ljust(len(old_name)).encode("utf-16-be")))
