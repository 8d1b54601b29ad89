"""A few seconds of a clip, held small in memory. A long clip is searched in such stretches, never whole."""

import math

import numpy as np

from unglass.clips.clip import Clip
from unglass.clips.matching import Picture
from unglass.detection.detector import WORKING_SIDE

Stretch = dict[int, Picture]  # by the frames' rising indices

SECONDS_EACH_WAY = 1.5  # a Live Photo's length
FRAMES_EACH_WAY = 24
MAX_STRETCHES = 5
_UNSEEN_SHARE = 0.25  # of a stretch: a clip that is only this much longer is not worth another


def read_stretch(clip: Clip, about: int) -> Stretch:
    """Evenly spaced frames, with `about` among them. At either end of the clip, it reaches further the other way."""
    reach = _reach(clip)
    first = max(0, min(about - reach, len(clip) - 1 - 2 * reach))
    last = min(len(clip) - 1, first + 2 * reach)
    stride = max(1, math.ceil((last - first) / (2 * FRAMES_EACH_WAY)))
    indices = range(first + (about - first) % stride, last + 1, stride)
    return dict(zip(indices, map(Picture, clip.frames(WORKING_SIDE, indices)), strict=True))


def stretch_centres(clip: Clip) -> list[int]:
    """Spread over the clip, from its middle outwards."""
    count = min(MAX_STRETCHES, math.ceil(len(clip) / (2 * _reach(clip) + 1) - _UNSEEN_SHARE))
    centres = [int((part + 0.5) * len(clip) / count) for part in range(count)] or [len(clip) // 2]
    return sorted(centres, key=lambda index: abs(index - len(clip) // 2))


def _reach(clip: Clip) -> int:
    interval = float(np.median(np.diff(clip.seconds)))
    return max(FRAMES_EACH_WAY, round(SECONDS_EACH_WAY / interval))
