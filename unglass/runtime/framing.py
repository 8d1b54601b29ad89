"""From full-size photos and a pose to a bundle's inputs, at its fixed working size."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from PIL import Image

from unglass.runtime.photos import Photo
from unglass.runtime.pose import Pose

Tensors = dict[str, np.ndarray]

DEFAULT_FOCAL_35MM = 26.0  # a phone's main camera
FILM_DIAGONAL_MM = math.hypot(36, 24)


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def needs_turning(photo: Image.Image, size: Size) -> bool:
    return (photo.width - photo.height) * (size.width - size.height) < 0


def to_working_size(photo: Image.Image, size: Size, turn: bool) -> np.ndarray:
    """Stretch with a triangle filter, and turn a quarter counter-clockwise if asked: (1, 3, H, W) in [0, 1]."""
    small = np.asarray(photo.resize(size[::-1] if turn else size, Image.Resampling.BILINEAR))
    return np.ascontiguousarray(np.rot90(small, int(turn)).transpose(2, 0, 1)[None], np.float32) / 255


def bundle_inputs(first: Photo, second: Photo | None, pose: Pose | None, size: Size) -> Tensors:
    """A lone photo is paired with itself at the identity pose, as in training."""
    return build_burst_inputs(first, [(first, Pose()) if second is None else (second, pose)], size)[0]


def build_burst_inputs(first: Photo, others: Sequence[tuple[Photo, Pose | None]], size: Size) -> list[Tensors]:
    """A bundle's inputs for `first` with each other view and its pose. `first` is downscaled once."""
    turn = needs_turning(first.pixels, size)
    with ThreadPoolExecutor(1) as helper:
        shrinking = [
            None if photo is first else helper.submit(to_working_size, photo.pixels, size, turn) for photo, _ in others
        ]
        view1 = to_working_size(first.pixels, size, turn)
    return [
        {"view1": view1, "view2": job.result() if job else view1.copy()} | _build_camera_inputs(first, *other, turn)
        for other, job in zip(others, shrinking, strict=True)
    ]


def _build_camera_inputs(first: Photo, second: Photo, pose: Pose | None, turn: bool) -> Tensors:
    focal: list[float] = []
    for photo, other in ((first, second), (second, first)):
        millimetres = photo.focal_35mm or other.focal_35mm or DEFAULT_FOCAL_35MM
        pixels = millimetres / FILM_DIAGONAL_MM * math.hypot(*photo.pixels.size)
        focal += [pixels / side for side in (photo.pixels.size[::-1] if turn else photo.pixels.size)]
    given = pose or Pose()
    given = given.turned_left() if turn else given
    return {
        "pose": np.array([[*given.direction, *given.rotation_wxyz]], np.float32),
        "pose_known": np.array([[pose is not None]], np.float32),
        "focal": np.array([focal], np.float32),
    }
