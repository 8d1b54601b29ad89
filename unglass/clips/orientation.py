"""How a video's stored pixels are turned and mirrored for display."""

from typing import NamedTuple

import av
import cv2
import numpy as np

from unglass.runtime.framing import Size

_EXIF_TAGS = (1, 4, 2, 3, 5, 8, 6, 7)  # by the three flags, read as a binary number


class Orientation(NamedTuple):
    """In this order."""

    transposed: bool = False
    mirrored: bool = False  # left to right
    flipped: bool = False  # top to bottom

    @property
    def exif_tag(self) -> int:
        return _EXIF_TAGS[4 * self.transposed + 2 * self.mirrored + self.flipped]

    def size(self, size: Size) -> Size:
        """Stored to upright, or back."""
        return Size(size.height, size.width) if self.transposed else size

    def upright(self, stored: np.ndarray) -> np.ndarray:
        return self._reversed(cv2.transpose(stored) if self.transposed else stored)

    def stored(self, upright: np.ndarray) -> np.ndarray:
        return cv2.transpose(self._reversed(upright)) if self.transposed else self._reversed(upright)

    def _reversed(self, pixels: np.ndarray) -> np.ndarray:
        pixels = cv2.flip(pixels, 1) if self.mirrored else pixels
        return cv2.flip(pixels, 0) if self.flipped else np.ascontiguousarray(pixels)


def display_matrix(frame: av.VideoFrame) -> list[int] | None:
    data = frame.side_data.get("DISPLAYMATRIX")
    return None if data is None else np.frombuffer(bytes(data), np.int32).tolist()


def orientation_of(matrix: list[int] | None) -> Orientation:
    """The matrix shows (x, y) at (ax + cy, bx + dy). Other angles are taken to the nearest quarter turn."""
    if matrix is None:
        return Orientation()
    a, b, _, c, d = matrix[:5]
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
