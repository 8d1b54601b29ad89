"""Variety that a long run needs, or it learns its few photos and the renderer's one camera by heart."""

from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from unglass.runtime.framing import Size
from unglass.runtime.photos import Photo
from unglass.training.pairs import Pair

_LEVELS = np.linspace(0, 1, 256)
_LAPLACIAN = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32) / 8
_IDENTITY = np.pad(np.ones((1, 1), np.float32), 1)


def restyled(photo: np.ndarray, rng: np.random.Generator, canvas: Size) -> np.ndarray:
    """The photo in other colours and tones, and at times with its mirror images around it."""
    if rng.random() < 0.6:
        saturation = rng.uniform(0.3, 1.4)
        cast = rng.normal(0, 0.1, (3, 3))
        mix = saturation * np.eye(3) + (1 - saturation) / 3 + cast - cast.mean(1, keepdims=True)
        photo = cv2.LUT(cv2.transform(photo, mix), _tone_curve(rng, 0.25))
    if rng.random() < 0.4:  # a small photo would always be enlarged, and so be softer than a phone's
        across, down = (
            max(0, int(1.5 * side) - own) // 2 for side, own in zip(canvas, photo.shape[1::-1], strict=True)
        )
        photo = cv2.copyMakeBorder(photo, down, down, across, across, cv2.BORDER_REFLECT)
    return photo


def developed(pair: Pair, rng: np.random.Generator) -> Pair:
    """With a camera's own tone curve and sharpening, under which the layers no longer add exactly."""
    curve = _tone_curve(rng, 0.15)
    # Rendering resamples only the second view, which leaves it softer.
    amounts = rng.uniform(0, 0.6) + np.array([0, rng.uniform(0, 1.2)])

    def develop(photo: Photo | None, amount: float) -> Photo:
        assert photo is not None
        pixels = cv2.filter2D(cv2.LUT(np.asarray(photo.pixels), curve), -1, _IDENTITY + amount * _LAPLACIAN)
        return replace(photo, pixels=Image.fromarray(pixels))

    view1, view2, truth1, truth2 = map(develop, (*pair.views, *pair.truths), np.tile(amounts, 2), strict=True)
    return Pair((view1, view2), (truth1, truth2), pair.pose)


def _tone_curve(rng: np.random.Generator, spread: float) -> np.ndarray:
    """A table of 256 levels: a power, then more or less contrast in the middle."""
    levels = _LEVELS ** np.exp(rng.normal(0, spread))
    levels = levels - rng.uniform(-0.2, 0.5) * np.sin(2 * np.pi * levels) / (2 * np.pi)
    return np.rint(255 * levels).astype(np.uint8)
