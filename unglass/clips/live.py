"""A Live Photo: find the still's moment in its movie, and make another frame look as if the still's camera took it."""

import cv2
import numpy as np
from PIL import Image

from unglass.clips.clip import shrunk
from unglass.clips.matching import Picture, compare, warped
from unglass.clips.stretch import Stretch
from unglass.detection.detector import WORKING_SIDE
from unglass.runtime.framing import Size
from unglass.runtime.photos import Photo, load_photo

_COARSE_STRIDE = 4
_TONE_BLUR = 3  # pixels: the movie is softer than the still, and not aligned with it to the last pixel


def moment_of(still: Photo, stretch: Stretch) -> int | None:
    """The frame that is most like the still, if any shows its scene."""
    picture, indices, likeness = _small(still), list(stretch), dict[int, float]()

    def best(places: range) -> int | None:
        for place in set(places) & set(range(len(indices))) - set(likeness):
            found = compare(picture, stretch[indices[place]])
            likeness[place] = -np.inf if found is None else found.likeness
        place = max(likeness, key=lambda place: likeness[place])
        return place if np.isfinite(likeness[place]) else None

    near = best(range(0, len(indices), _COARSE_STRIDE))
    place = best(range(len(indices)) if near is None else range(near - _COARSE_STRIDE, near + _COARSE_STRIDE))
    return None if place is None else indices[place]


def as_seen_by_still(still: Photo, twin: Picture, partner: Picture) -> Photo:
    """`twin` is the movie's frame at the still's moment, so all that differs between those two is crop and tone."""
    picture = _small(still)
    crop, step = _between(picture, twin), _between(twin, partner)
    same_moment, covered = warped(twin.rgb, crop, picture.rgb)
    other_moment, _ = warped(partner.rgb, crop, picture.rgb)
    toned = _tone_terms(other_moment) @ _tone_curves(same_moment, picture.rgb, covered)
    # Beyond the movie's narrower crop, the still itself stands in, moved as the scene did.
    margins, _ = warped(picture.rgb, np.linalg.inv(crop) @ np.linalg.inv(step) @ crop, picture.rgb)
    return load_photo(np.where(covered[..., None], np.rint(toned.clip(0, 255)).astype(np.uint8), margins))


def _small(still: Photo) -> Picture:
    size = shrunk(Size(*still.pixels.size), WORKING_SIDE)
    return Picture(np.asarray(still.pixels.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)))


def _between(first: Picture, second: Picture) -> np.ndarray:
    """From the first's RGB pixels to the second's."""
    found = compare(first, second)
    assert found is not None  # or neither would have been chosen
    return np.linalg.inv(second.to_grey) @ found.homography @ first.to_grey


def _tone_terms(rgb: np.ndarray) -> np.ndarray:
    """A cubic in each channel follows a tone curve, and mixing the channels follows a change of primaries."""
    level = rgb.astype(np.float32) / 128 - 1
    return np.concatenate([np.ones_like(level[..., :1]), level, level * level, level * level * level], -1)


def _tone_curves(movie: np.ndarray, still: np.ndarray, covered: np.ndarray) -> np.ndarray:
    given, wanted = (cv2.GaussianBlur(rgb, (0, 0), _TONE_BLUR)[::4, ::4][covered[::4, ::4]] for rgb in (movie, still))
    terms = _tone_terms(given).astype(float)
    # A light pull towards no change keeps colours that the twin lacks from being guessed wildly.
    unchanged, pull = np.vstack([np.full(3, 128), 128 * np.eye(3), np.zeros((6, 3))]), 1e-4 * len(terms) * np.eye(10)
    return np.linalg.solve(terms.T @ terms + pull, terms.T @ wanted + pull @ unchanged).astype(np.float32)
