"""What the frames around a cell, and the cells around it, have seen.

A featureless part of a reflection gives no evidence, so it is judged by what crossed it earlier or later, and by
what encloses it.
"""

import cv2
import numpy as np

from unglass.detection.cues import LEADING
from unglass.detection.evidence import Evidence
from unglass.detection.motion import warp

REACH = 6  # frames
MAX_LOG_ODDS = 7
WIDE = LEADING + 1  # the first channel of `over_time`'s wide means; the close ones come before
GUIDES = ((1, 0.01), (2, 0.3), (3, 0.3))  # among those: what is left unexplained, darkest, brightest; and their noise


def summary(log_odds: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """What is kept of a frame for those around it: a weight for each cell, then its values times that weight."""
    weight = cues[..., -1:].astype(np.float32) ** 2 + 0.01
    return weight * np.dstack([np.ones_like(log_odds), log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS), cues[..., :LEADING]])


def over_time(window: list[Evidence], place: int) -> np.ndarray:
    """Means of the summaries: close and wide along the dominant motion, and wide in place, as a pane may be."""
    motions = _motions(window, place)
    measured = {index: one.values for index, one in enumerate(window) if one.values is not None}
    fixed = np.stack(list(measured.values()))
    carried = np.stack([warp(values, motions[i], border=cv2.BORDER_CONSTANT) for i, values in measured.items()])
    carried += fixed / 100  # for cells that no other frame has seen
    gaps = np.array(list(measured)) - place
    close, wide = np.exp(-(gaps**2)), np.exp(-(gaps**2) / 32) * [window[index].step for index in measured]
    sums = [
        np.tensordot(weights.astype(np.float32), values, 1)
        for weights, values in ((close, carried), (wide, carried), (wide, fixed[..., :5]))
    ]
    return np.dstack([*(one[..., 1:] / one[..., :1] for one in sums), *(np.log(one[..., 0] + 0.1) for one in sums)])


def over_space(pooled: np.ndarray, log_odds: np.ndarray | None) -> np.ndarray:
    """The result of `over_time`, and the surroundings of each cell in the latest estimate, if there is one."""
    odds = (pooled[..., WIDE] if log_odds is None else log_odds).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
    smooth = cv2.GaussianBlur(odds, (0, 0), 1)
    votes = cv2.merge([odds, np.maximum(odds - 1, 0), np.maximum(-odds - 1, 0)])
    operations = cv2.MORPH_CLOSE, cv2.MORPH_OPEN, cv2.MORPH_DILATE, cv2.MORPH_ERODE
    return np.dstack(
        [
            pooled,
            odds,
            *(cv2.GaussianBlur(votes, (0, 0), sigma) for sigma in (1.2, 3, 7)),
            *(cv2.morphologyEx(smooth, one, np.ones((side, side), np.uint8)) for side in (5, 13) for one in operations),
            *enclosure(smooth),
            *(_guided(odds, pooled[..., WIDE + guide], side, noise) for guide, noise in GUIDES for side in (5, 11)),
            *(np.full_like(odds, value) for value in np.quantile(smooth, [0.1, 0.5, 0.9])),
        ]
    )


def enclosure(odds: np.ndarray) -> list[np.ndarray]:
    """The highest odds seen on all four sides, on two opposite sides, along both axes, and on any side."""
    both, either = [], []
    for axis in (0, 1):
        sides = np.maximum.accumulate(odds, axis), np.flip(np.maximum.accumulate(np.flip(odds, axis), axis), axis)
        both.append(np.minimum(*sides))
        either.append(np.maximum(*sides))
    return [np.minimum(*both), np.maximum(*both), np.minimum(*either), np.maximum(*either)]


def _guided(values: np.ndarray, guide: np.ndarray, side: int, noise: float) -> np.ndarray:
    """He's guided filter, which smooths up to the guide's edges. OpenCV has it only in its contrib package."""

    def mean(image: np.ndarray) -> np.ndarray:
        return np.asarray(cv2.blur(image, (side, side)))

    of_guide, of_values = mean(guide), mean(values)
    slope = (mean(guide * values) - of_guide * of_values) / (mean(guide * guide) - of_guide**2 + noise)
    return np.asarray(mean(slope) * guide + mean(of_values - slope * of_guide))


def _motions(window: list[Evidence], place: int) -> dict[int, np.ndarray]:
    """From this frame to each of the others. Of two frames side by side, one has always been linked to the other."""
    motions = {place: np.eye(3)}
    for index in range(place + 1, len(window)):
        motions[index] = _onward(window[index - 1], window[index]) @ motions[index - 1]
    for index in reversed(range(place)):
        motions[index] = np.linalg.inv(_onward(window[index], window[index + 1])) @ motions[index + 1]
    return motions


def _onward(earlier: Evidence, later: Evidence) -> np.ndarray:
    return earlier.links[1] if earlier.step == 1 else np.linalg.inv(later.links[0])
