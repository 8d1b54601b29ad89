"""From a file, a Pillow image or an array to an upright photo."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unglass.runtime.errors import UnglassError, explained, first_line
from unglass.runtime.photos import heif
from unglass.runtime.photos.exif import parse_exif
from unglass.runtime.photos.formats import CODECS
from unglass.runtime.photos.metadata import Header, Metadata, create_header, update_metadata
from unglass.runtime.photos.opening import DECODING_ERRORS, check_size, open_image, read_photo_file
from unglass.runtime.photos.orientation import orient_image
from unglass.runtime.photos.photo import Photo
from unglass.runtime.photos.samples import reduce_to_8_bits

View = str | os.PathLike[str] | Image.Image | np.ndarray | Photo

_GAIN_MAP_MARKS = (b"hdr-gain-map", b"HDRGainMap", b"hdrgainmap", b"urn:iso:std:iso:ts:21496")
_AUXILIARY_MARKS = (*_GAIN_MAP_MARKS, b"AuxiliaryImageType", b"depthData")
_MIN_STEREO_WIDTH = 0.4  # of the main image's: an iPhone's two eyes are smaller than it, and previews smaller still


def load_photo(view: View, at_least: int | None = None) -> Photo:
    """With `at_least`, only pixels and EXIF are needed, and a JPEG may be decoded down to that many pixels a side."""
    if isinstance(view, Photo):
        return view
    if isinstance(view, np.ndarray):
        return _from_array(view)
    if isinstance(view, Image.Image):
        with explained("cannot read the image", OSError, ValueError):
            return _from_open_image(view)
    if not isinstance(view, str | os.PathLike):
        raise UnglassError(f"a view is a path, a Pillow image or an array, not a {type(view).__name__}")
    with explained(f"cannot read the photo {Path(view)}", *DECODING_ERRORS):
        return _from_file(Path(view), at_least)


def second_view_in(photo: Photo) -> Photo | None:
    """The other eye of a stereo MPO or HEIC. A preview, a gain map or a depth map is none."""
    if not photo.more_frames or photo.source is None:
        return None
    with explained(f"cannot read the photo {photo.source}", *DECODING_ERRORS):
        file_format, content = photo.original_file or read_photo_file(photo.source)
        frames = _read_other_mpo_frames(content) if file_format == "JPEG" else _read_other_heic_frames(content)
    width, height = photo.pixels.size
    views = [
        frame
        for frame in frames
        if frame.grey == photo.grey
        and frame.pixels.width >= _MIN_STEREO_WIDTH * width
        and abs(frame.pixels.width * height / (frame.pixels.height * width) - 1) < 0.02
    ]

    def measure_difference(other: Photo) -> float:
        main, eye = (np.asarray(one.pixels.resize((256, 256)), float) for one in (photo, other))
        return np.abs(main - eye).mean()

    # Of a main image and two eyes, one eye saw what the main image did.
    return replace(max(views, key=measure_difference), source=photo.source) if views else None


def _from_file(path: Path, at_least: int | None) -> Photo:
    file = read_photo_file(path)
    codec = CODECS[file.format]
    header = codec.read_header(file.content)
    check_size(header.size, str(path))
    if at_least:
        header = replace(header, metadata=Metadata(header.metadata.exif))
    photo = replace(_create_photo(codec.decode_pixels(file.content, header, at_least), header, str(path)), source=path)
    if at_least:
        return photo
    try:
        photo = replace(photo, gain_map=codec.read_gain_map(file.content, header) if codec.read_gain_map else None)
    except (*DECODING_ERRORS, UnglassError) as error:
        photo = replace(photo, metadata=photo.metadata.with_omitted(f"unreadable HDR gain map ({first_line(error)})"))
    return photo.with_original_file(file)


def _from_open_image(view: Image.Image) -> Photo:
    image, source = view.copy(), getattr(view, "filename", None)
    header = _create_header_from_info(
        image.size, image.info | {"exif": image.info.get("exif") or _serialize_exif(image)}
    )
    photo = _create_photo(orient_image(image, header.orientation), header, "the image")
    if _has_mark(view, (*_GAIN_MAP_MARKS, b"\0AMPF")):
        metadata = photo.metadata.with_omitted("HDR gain map, which is read only from a path")
        photo = replace(photo, metadata=metadata)
    return replace(photo, source=Path(source) if source else None)


def _serialize_exif(image: Image.Image) -> bytes:
    return exif.tobytes() if (exif := image.getexif()) else b""


def _create_header_from_info(stored_size: tuple[int, int], info: dict[Any, Any]) -> Header:
    """From the `info` dictionary of a Pillow or pillow-heif image."""
    packet = info.get("xmp") or b""
    resources = {key: (b"", value) for key, value in info.get("photoshop", {}).items() if isinstance(value, bytes)}
    exif = parse_exif(info.get("exif") or b"")
    metadata = Metadata(exif, packet.encode() if isinstance(packet, str) else packet, resources)
    colour = {"icc_profile": info.get("icc_profile"), "nclx_profile": info.get("nclx_profile")}
    return create_header(stored_size, metadata, bits=info.get("bit_depth", 16), **colour)


def _read_other_mpo_frames(content: bytes) -> list[Photo]:
    image: Any = open_image(content, "JPEG")
    frames, size = [], image.size
    orientation = _create_header_from_info(size, image.info).orientation  # later frames may not repeat it
    for index, entry in enumerate(image.mpinfo[0xB002][1:], 1):
        if "Thumbnail" not in entry["Attribute"]["MPType"]:
            image.seek(index)
            if image.size == size and not _has_mark(image, _AUXILIARY_MARKS):
                header = replace(_create_header_from_info(size, image.info), orientation=orientation)
                frames.append(_create_photo(orient_image(image.copy(), orientation), header, "the second frame"))
    return frames


def _read_other_heic_frames(content: bytes) -> list[Photo]:
    frames = []
    for frame in [frame for frame in heif.open_heic(content) if not frame.info["primary"]][:2]:
        check_size(frame.size, "a further image in the HEIC")
        header = _create_header_from_info(frame.size, frame.info)
        frames.append(_create_photo(np.asarray(frame), header, "a further image in the HEIC"))
    return frames


def _has_mark(image: Image.Image, marks: tuple[bytes, ...]) -> bool:
    segments = [content for _, content in getattr(image, "applist", ())]
    return any(mark in segment for segment in segments for mark in marks)


def _create_photo(upright: Image.Image | np.ndarray, header: Header, name: str) -> Photo:
    photo = _from_array(upright) if isinstance(upright, np.ndarray) else _from_pillow(upright, name)
    is_converted = isinstance(upright, Image.Image) and upright.mode in ("CMYK", "LAB")
    metadata = update_metadata(header.metadata, header.orientation, photo.pixels.size)
    return replace(
        photo,
        exif=metadata.exif.to_pillow(),
        metadata=metadata,
        icc_profile=None if is_converted else header.icc_profile,
        nclx_profile=header.nclx_profile,
        bits=8 if photo.deep is None else header.bits,
        more_frames=header.more_frames,
    )


def _from_array(array: np.ndarray) -> Photo:
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 2, 3, 4))):
        raise UnglassError(f"an array must be height x width, with 1 to 4 channels last if any, not {array.shape}")
    check_size((array.shape[1], array.shape[0]), "the array")
    if array.dtype.kind == "f" and ((array >= 0) & (array <= 1)).all():
        array = np.rint(array * 255).astype(np.uint8)
    if array.dtype not in (np.uint8, np.uint16):
        raise UnglassError(f"an array must be uint8, uint16, or floats from 0 to 1; this {array.dtype} array is not")
    array = np.atleast_3d(array)
    grey, alpha = array.shape[2] < 3, None if array.shape[2] % 2 else array[..., -1].copy()
    colour = array[..., :1].repeat(3, 2) if grey else array[..., :3]
    if array.dtype == np.uint8:
        return Photo(Image.fromarray(colour), alpha, grey=grey)
    return Photo(Image.fromarray(reduce_to_8_bits(colour)), alpha, deep=colour, bits=16, grey=grey)


def _from_pillow(image: Image.Image, name: str) -> Photo:
    check_size(image.size, name)
    if image.mode in ("I", "F"):
        raise UnglassError(f"{name} has 32-bit pixels, whose range is unknown; save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):
        return _from_array(np.asarray(image).astype(np.uint16))
    alpha = np.asarray(image.convert("RGBA").getchannel("A")) if image.has_transparency_data else None
    pixels = image if image.mode == "RGB" else image.convert("RGB")
    for key in ("exif", "xmp", "XML:com.adobe.xmp", "Raw profile type exif", "transparency"):
        pixels.info.pop(key, None)  # or Pillow would apply the orientation or the transparency a second time
    return Photo(pixels, alpha, grey=image.mode in ("1", "L", "LA"))
