"""Per-pixel ROC curves, and the paper's two baselines."""

from collections.abc import Sequence

import cv2
import numpy as np

from unglass.detection.bird.appearance import sharpness
from unglass.detection.bird.measures import adjacent, displaced_difference
from unglass.detection.bird.tracks import PATCH

LEVELS = 4096


class Curve:
    """Counts of pixels by score, so that any number of frames may be added."""

    def __init__(self) -> None:
        self.counts = np.zeros((2, LEVELS), np.int64)

    def add(self, score: np.ndarray, truth: np.ndarray) -> None:
        """`score` is in 0..1, and is stretched to the size of `truth`."""
        levels = (cv2.resize(score.astype(np.float32), truth.shape[::-1]) * (LEVELS - 1)).astype(np.int32)
        self.counts += np.bincount((levels + LEVELS * truth).ravel(), minlength=2 * LEVELS).reshape(2, LEVELS)

    def rates(self) -> np.ndarray:
        """False alarms and detections, as the threshold falls."""
        above = np.cumsum(np.pad(self.counts[:, ::-1], ((0, 0), (1, 0))), axis=1)
        return np.asarray(above / np.maximum(above[:, -1:], 1))

    def detected_at(self, false_alarms: float) -> float:
        return float(np.interp(false_alarms, *self.rates()))


def difference_scores(frames: Sequence[np.ndarray]) -> list[np.ndarray]:
    """High where the displaced frame difference is, over 50x50 pixels, to the better of the two neighbours."""
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    scores = []
    for index, grey in enumerate(greys):
        sides = [displaced_difference(grey, greys[other])[0] for other in adjacent(index, len(greys))]
        least = np.min([cv2.blur(side, (PATCH, PATCH)) for side in sides], axis=0)
        scores.append(least / (least + 4))
    return scores


def blur_scores(frames: Sequence[np.ndarray]) -> list[np.ndarray]:
    """High in the 50x50 blocks whose sharpness is low."""
    scores = []
    for frame in frames:
        rows, columns = (round(side / PATCH) for side in frame.shape[:2])
        grey = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (columns * PATCH, rows * PATCH)).astype(np.float32)
        blocks = grey.reshape(rows, PATCH, columns, PATCH).swapaxes(1, 2).reshape(-1, PATCH, PATCH)
        scores.append(1 / (1 + 25 * sharpness(blocks).reshape(rows, columns)))
    return scores
