"""The eight EXIF orientations, applied to pixels, sizes and coordinates."""

import numpy as np
from PIL import Image

_TRANSPOSED, _FLIPPED_X, _FLIPPED_Y = (5, 6, 7, 8), (2, 3, 6, 7), (3, 4, 7, 8)
_PILLOW_METHODS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def orient_array(array: np.ndarray, orientation: int) -> np.ndarray:
    array = array.swapaxes(0, 1) if orientation in _TRANSPOSED else array
    return array[:: -1 if orientation in _FLIPPED_Y else 1, :: -1 if orientation in _FLIPPED_X else 1]


def orient_image(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_PILLOW_METHODS[orientation]) if orientation in _PILLOW_METHODS else image


def orient_size[T](size: tuple[T, T], orientation: int) -> tuple[T, T]:
    return (size[1], size[0]) if orientation in _TRANSPOSED else size


def orient_point(point: tuple[float, float], orientation: int, upright_size: tuple[int, int]) -> tuple[float, float]:
    """Map stored coordinates to upright ones. `upright_size` is (1, 1) for normalized coordinates."""
    (x, y), (width, height) = orient_size(point, orientation), upright_size
    return width - x if orientation in _FLIPPED_X else x, height - y if orientation in _FLIPPED_Y else y
