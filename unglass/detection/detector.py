"""Masks for a stream of frames, and a verdict on the whole clip."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from unglass.detection.combinations import SHIPPED, read_combination
from unglass.detection.motion import MIN_TRACKS, shrunk
from unglass.runtime.errors import UnglassError

MIN_FRAMES = 5
MIN_SIDE = 64
MAX_ASPECT = 6
WORKING_SIDE = 720  # larger frames are shrunk to this, so a reader may as well decode them no larger
SURE_SCORE, SURE_SHARE = 0.9, 0.01


class Detection(NamedTuple):
    mask: np.ndarray  # bool, the frame's HxW
    score: np.ndarray  # float32 in 0..1, at the detector's working size
    tracks: int


class Detector:
    def __init__(self, combination: Path | None = None) -> None:
        """`combination` is a file from `unglass train-detector`."""
        self._combination = read_combination(combination or SHIPPED)

    def detect(self, frames: Iterable[np.ndarray]) -> Iterator[Detection]:
        """One detection for each HxWx3 uint8 RGB frame, in order. That nothing could be tracked is known last."""
        frames = iter(frames)
        first = list(islice(frames, MIN_FRAMES))
        if len(first) < MIN_FRAMES:
            raise UnglassError(f"finding reflections needs {MIN_FRAMES} frames or more, and the clip has {len(first)}")
        shape = first[0].shape
        first = [_working(frame, shape) for frame in first]
        most_tracks = 0
        for score, tracks in self._combination.scores(chain(first, (_working(frame, shape) for frame in frames))):
            most_tracks = max(most_tracks, tracks)
            score = score * np.float32(tracks >= MIN_TRACKS)
            mask = hysteresis(score, self._combination.mask_score, self._combination.seed_score, shape[1::-1])
            yield Detection(mask, cv2.resize(score, first[0].shape[1::-1]), tracks)
        if most_tracks < MIN_TRACKS:
            raise UnglassError("the clip has nothing to track: its frames are blank or featureless")


class Tally:
    """Masks lean towards finding glass, so the verdict rests on the part of each frame that leaves little doubt."""

    def __init__(self) -> None:
        self._frames, self._masked, self._sure = 0, 0.0, 0.0

    def add(self, detection: Detection) -> None:
        self._frames += 1
        self._masked += np.count_nonzero(detection.mask) / detection.mask.size
        self._sure += np.count_nonzero(detection.score > SURE_SCORE) / detection.score.size

    @property
    def coverage(self) -> float:
        """The mean share of a frame that is masked."""
        return float(self._masked / max(self._frames, 1))

    @property
    def verdict(self) -> Literal["reflection", "none"]:
        return "reflection" if self._sure > SURE_SHARE * self._frames else "none"


def hysteresis(score: np.ndarray, low: float, high: float, size: tuple[int, ...]) -> np.ndarray:
    """The regions above `low` that somewhere pass `high`. Scores are enlarged to `size` first, for smooth outlines."""
    _, regions = cv2.connectedComponents((score > low).astype(np.uint8))
    is_dropped = (regions > 0) & ~np.isin(regions, regions[score > high])
    return np.asarray(cv2.resize(np.where(is_dropped, 0, score), size) > low)


def _working(frame: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if frame.ndim != 3 or frame.shape[2] != 3 or frame.dtype != np.uint8:
        raise UnglassError(f"frames must be HxWx3 uint8 RGB, and one is {frame.dtype} of shape {frame.shape}")
    height, width = frame.shape[:2]
    if frame.shape != shape:
        raise UnglassError(f"the frames change size, from {shape[1]}x{shape[0]} to {width}x{height}")
    if min(height, width) < (least := max(MIN_SIDE, max(height, width) // MAX_ASPECT)):
        raise UnglassError(f"the frames are too small: they are {width}x{height}, and each side needs {least} pixels")
    return shrunk(np.ascontiguousarray(frame), WORKING_SIDE)
