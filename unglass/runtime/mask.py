"""A user's mask: the region of view 1 that may change."""

import numpy as np
from PIL import Image, ImageChops

from unglass.runtime.errors import UnglassError
from unglass.runtime.photos import Photo, View, load_photo

ASPECT_RATIO_TOLERANCE = 0.02


def load_mask(mask: View) -> Photo:
    """As `load_photo`, which takes no boolean array."""
    return load_photo(mask.astype(np.uint8) if isinstance(mask, np.ndarray) and mask.dtype == bool else mask)


def fit_mask(mask: Photo, size: tuple[int, int]) -> Image.Image:
    """An 8-bit grey image of `size`, which is view 1's: 255 is the whole change, and 0 or transparent is none.

    Raises:
        UnglassError: The mask has another aspect ratio than `size`, or selects no pixel.
    """
    width, height = mask.pixels.size
    if abs(width * size[1] / (height * size[0]) - 1) > ASPECT_RATIO_TOLERANCE:
        raise UnglassError(f"the mask is {width}x{height}; expected the aspect ratio of view 1, {size[0]}x{size[1]}")
    levels = np.asarray(mask.pixels.convert("L"))
    if mask.alpha is not None:
        levels = np.rint(levels * (mask.alpha / np.iinfo(mask.alpha.dtype).max)).astype(np.uint8)
    if not levels.any():
        raise UnglassError("the mask is entirely black or transparent; make it white where the photo may change")
    if levels.max() == 1:  # a label image of zeros and ones
        levels = levels * np.uint8(255)
    image = Image.fromarray(levels)
    if image.size == size:
        return image
    # Interpolation alone would spread the change over pixels that the mask excludes.
    return ImageChops.darker(
        image.resize(size, Image.Resampling.BILINEAR), image.resize(size, Image.Resampling.NEAREST)
    )
