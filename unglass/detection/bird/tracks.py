"""KLT tracks, and the patches along them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from unglass.detection.motion import find_corners, follow

PATCH = 50
MIN_LENGTH = 5
POINTS_PER_FRAME = 150
SPACING = 25


@dataclass(frozen=True)
class Points:
    """Every point of every track, ordered by track and then by frame."""

    track: np.ndarray
    frame: np.ndarray
    place: np.ndarray  # x and y

    def __getitem__(self, chosen: slice) -> Points:
        return Points(self.track[chosen], self.frame[chosen], self.place[chosen])

    def starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.track, prepend=-1))

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The points before and after each. At a track's ends, its one neighbour serves as both."""
        index = np.arange(len(self.track))
        first, last = np.diff(self.track, prepend=-1) != 0, np.diff(self.track, append=-1) != 0
        return np.where(first, index + 1, index - 1), np.where(last, index - 1, index + 1)


def track(greys: Sequence[np.ndarray]) -> Points:
    """Lost tracks are replaced by new ones, in any frame."""
    places, names, named, rows = np.empty((0, 2), np.float32), np.empty(0, int), 0, []
    for index, grey in enumerate(greys):
        if index:
            places, found = follow(greys[index - 1], grey, places)
            found &= ((places >= 0) & (places < grey.shape[::-1])).all(axis=1)
            places, names = places[found], names[found]
        fresh = find_corners(grey, POINTS_PER_FRAME, SPACING)
        is_clear = (np.linalg.norm(fresh[:, None] - places, axis=2) >= SPACING).all(axis=1)
        fresh = fresh[is_clear][: POINTS_PER_FRAME - len(places)]
        places, names = np.concatenate([places, fresh]), np.concatenate([names, named + np.arange(len(fresh))])
        named += len(fresh)
        rows.append((names, np.full(len(names), index), places))
    names, frames, places = map(np.concatenate, zip(*rows, strict=True))
    order = np.argsort(names, kind="stable")
    order = order[np.bincount(names)[names[order]] >= MIN_LENGTH]
    return Points(np.unique(names[order], return_inverse=True)[1], frames[order], places[order])


def patches(frames: Sequence[np.ndarray], points: Points) -> np.ndarray:
    """Points x 50 x 50 x 3, float32."""
    cut = (
        cv2.getRectSubPix(frames[frame], (PATCH, PATCH), place.tolist(), patchType=cv2.CV_32F)
        for frame, place in zip(points.frame, points.place, strict=True)
    )
    return np.stack(list(cut))


def covered(places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The dense mask of the patches around these places."""
    mask = np.zeros(shape[:2], bool)
    for x, y in np.rint(places).astype(int) - PATCH // 2:
        mask[max(y, 0) : y + PATCH, max(x, 0) : x + PATCH] = True
    return mask
