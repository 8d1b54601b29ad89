"""Which frame to clean, and with which others.

The sharpest frame is cleaned. Parallax draws up a short list of partners, and the included model tries each: its
confidence tells good pairs from bad better than any geometry that was tried (benchmarks/clip_pairs.py).
"""

import math
from functools import cache
from typing import NamedTuple

from unglass.clips.matching import Comparison, compare
from unglass.clips.stretch import Stretch
from unglass.runtime.remover import Remover

# In pixels of a frame 512 long.
BEST_PARALLAX, TOO_MUCH_PARALLAX = 16, 48
LEAST_MOTION = 2
SHORT_LIST = 4
_SHARP_FRAMES = 3  # the sharpest may match no other: a flash, or the far side of a cut
_GAPS = (1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 25, 31, 39)


class Choice(NamedTuple):
    frame: int
    partners: list[int]  # by falling confidence
    confidence: float  # the included model's, for the first partner
    moved: bool  # whether the camera did, between `frame` and any other

    @property
    def partner(self) -> int:
        return self.partners[0]

    @property
    def promising(self) -> bool:
        return self.confidence >= included_model().min_confidence


@cache
def included_model() -> Remover:
    """Judges pairs for every bundle: it is quick, and it has a confidence."""
    return Remover()


def choose_pair(stretch: Stretch, frame: int | None = None) -> Choice | None:
    """None if no frames match."""
    frames = sorted(stretch, key=lambda index: -stretch[index].sharpness)[:_SHARP_FRAMES] if frame is None else [frame]
    for index in frames:
        if found := candidates(stretch, index):
            confidences = {other: _confidence(stretch, index, other) for other in short_list(found)}
            best, *others = sorted(confidences, key=lambda other: -confidences[other])
            # A confidence of 0 marks a copy of the frame, or another scene.
            partners = [best, *(other for other in others if confidences[other] > 0)]
            moved = any(comparison.shift >= LEAST_MOTION for comparison in found.values())
            return Choice(index, partners, confidences[best], moved)
    return None


def candidates(stretch: Stretch, frame: int) -> dict[int, Comparison]:
    """Frames on each side, ever further apart, until they show too much parallax."""
    indices, found = list(stretch), {}
    place = indices.index(frame)
    for side in (indices[place + 1 :], indices[:place][::-1]):
        for gap in [gap for gap in _GAPS if gap < len(side)] + [len(side)] * bool(side):
            if comparison := compare(stretch[frame], stretch[side[gap - 1]]):
                found[side[gap - 1]] = comparison
                if comparison.parallax > TOO_MUCH_PARALLAX:
                    break
    return found


def short_list(found: dict[int, Comparison]) -> list[int]:
    """The most likely first."""
    return sorted(found, key=lambda other: abs(math.log((found[other].parallax + 1e-3) / BEST_PARALLAX)))[:SHORT_LIST]


def _confidence(stretch: Stretch, frame: int, partner: int) -> float:
    return included_model().remove(stretch[frame].rgb, stretch[partner].rgb).confidence or 0.0
