"""Conversions between a photo's sample arrays and what the codecs take."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from unglass.runtime.photos.photo import Photo


def rescale_samples(samples: np.ndarray, from_bits: int, to_bits: int) -> np.ndarray:
    if from_bits == to_bits:
        return samples
    table = np.rint(np.arange(2**from_bits) * ((2**to_bits - 1) / (2**from_bits - 1)))
    return table.astype(np.uint8 if to_bits <= 8 else np.uint16)[samples]


def reduce_to_8_bits(samples: np.ndarray) -> np.ndarray:
    return rescale_samples(samples, 8 * samples.itemsize, 8)


def stack_channels(photo: Photo) -> np.ndarray:
    """Height x width x 1 to 4 channels at the photo's depth, with alpha last."""
    colour = np.asarray(photo.pixels) if photo.deep is None else photo.deep
    colour = colour[..., 1:2] if photo.grey else colour
    return np.ascontiguousarray(colour if photo.alpha is None else np.dstack([colour, photo.alpha]))


def to_8_bit_image(photo: Photo, with_alpha: bool) -> Image.Image:
    image = photo.pixels.getchannel(1) if photo.grey else photo.pixels
    if with_alpha and photo.alpha is not None:
        return Image.merge(image.mode + "A", (*image.split(), Image.fromarray(reduce_to_8_bits(photo.alpha))))
    return image
