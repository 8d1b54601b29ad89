"""A decoded photo, and what must be written back with it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from unglass.runtime.photos.gain_map import GainMap
from unglass.runtime.photos.metadata import Metadata, get_exif_ifd
from unglass.runtime.photos.opening import PhotoFile
from unglass.runtime.photos.writing import write_photo


@dataclass(frozen=True)
class Photo:
    pixels: Image.Image  # upright, 8-bit RGB
    alpha: np.ndarray | None = None  # as deep as the photo
    exif: Image.Exif = field(default_factory=Image.Exif)  # for lookups; written only if `metadata` has no EXIF
    icc_profile: bytes | None = None
    source: Path | None = None
    deep: np.ndarray | None = None  # the same pixels in uint16, if the photo has more than 8 bits
    bits: int = 8
    grey: bool = False
    nclx_profile: dict[str, Any] | None = None  # the colour space as ITU-T H.273 codes, from HEIC, AVIF or PNG
    more_frames: bool = False
    metadata: Metadata = field(default_factory=Metadata, repr=False)
    gain_map: GainMap | None = field(default=None, repr=False)
    # Not an init field, so `dataclasses.replace` resets it and an edited photo is never saved as a copy of its source.
    original_file: PhotoFile | None = field(default=None, init=False, repr=False)

    @property
    def focal_35mm(self) -> float | None:
        value = get_exif_ifd(self.exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
        return float(value) if isinstance(value, int) and value > 0 else None

    def with_original_file(self, original_file: PhotoFile) -> Photo:
        photo = replace(self)
        object.__setattr__(photo, "original_file", original_file)
        return photo

    def save(self, path: Path) -> list[str]:
        """Return a note for each part of the source that the written file lacks."""
        return write_photo(self, path)
