"""Cues for every frame of a clip, from near and far neighbours in turn."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from unglass.detection.cues import measure
from unglass.detection.motion import dominant_motion, shrunk_motion
from unglass.detection.view import CELL, View
from unglass.detection.windows import windows

# One frame in two is compared with those beside it. The others look further, to see slow reflections move.
STEPS = (4, 1, 2, 1)
MIN_AGREEING, MAX_TRAVEL = 20, 0.1  # or the step is halved: corners that share the motion, and a share of the side


class Evidence(NamedTuple):
    values: np.ndarray | None  # for each cell; none in the first and last frames, which lack a neighbour
    step: int
    links: list[np.ndarray]  # the dominant motion, in cells, to the frames `step` before and after
    tracks: int


def gather(frames: Iterable[np.ndarray]) -> Iterator[Evidence]:
    for index, (views, place) in enumerate(windows(map(View.of, frames), max(STEPS))):
        step, view = min(STEPS[index % len(STEPS)], place, len(views) - 1 - place), views[place]
        if not step:
            yield Evidence(None, 0, [], dominant_motion(view.grey, [views[abs(place - 1)].grey]).tracks)
            continue
        while True:
            before, after = views[place - step], views[place + step]
            dominant = dominant_motion(view.grey, [before.grey, after.grey])
            travel = max(np.abs(homography[:2, 2]).max() for homography in dominant.homographies)
            if step == 1 or (dominant.agreeing >= MIN_AGREEING and travel <= MAX_TRAVEL * max(view.grey.shape)):
                break
            step //= 2
        links = [shrunk_motion(homography, CELL) for homography in dominant.homographies]
        yield Evidence(measure(before, view, after, dominant.homographies), step, links, dominant.tracks)
