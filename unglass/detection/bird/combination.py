"""Weak detectors joined into a strong one, and the thresholds that hysteresis steps through."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from unglass.detection.bird.measures import measure
from unglass.detection.bird.priors import Priors
from unglass.detection.bird.tracks import MIN_LENGTH, Points, covered
from unglass.runtime.versioned import Record

SEGMENT = 20  # frames analysed together, which bounds the memory


class Stump(Record):
    detector: Annotated[int, Field(ge=2, le=8)]
    weight: float
    threshold: float
    flags_above: bool


class Rung(Record):
    """A point is flagged if D1 < t1, the strong detector > ts, and D9 > t9."""

    t1: float
    ts: float
    t9: float


class Boosted(Record):
    mask_score: ClassVar[float] = 0.5
    seed_score: ClassVar[float] = 0.5  # its scores have been through hysteresis already

    format_version: int = 1
    method: Literal["bird"] = "bird"
    stumps: Annotated[list[Stump], Field(min_length=1)]
    rungs: Annotated[list[Rung], Field(min_length=1)]  # strictest first; masks come from the middle one

    def scores(self, frames: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, int]]:
        """For each frame: the share of rungs that label each pixel, and the number of tracks."""
        held = list(islice(frames, SEGMENT + MIN_LENGTH))
        while held:
            count = SEGMENT if len(held) == SEGMENT + MIN_LENGTH else len(held)
            yield from self.segment_scores(held[:count], *measure(held[:count]))
            held = held[count:] + list(islice(frames, SEGMENT))

    def segment_scores(
        self, frames: Sequence[np.ndarray], points: Points, values: np.ndarray
    ) -> Iterator[tuple[np.ndarray, int]]:
        priors = Priors(frames, points)
        ladder = list(priors.labels(self.flags(values)))
        for frame, here in zip(frames, priors.in_frame, strict=True):
            masks = [covered(points.place[here[labels[here]]], frame.shape) for labels in ladder]
            yield np.array(masks).mean(axis=0, dtype=np.float32), len(here)

    def flags(self, values: np.ndarray) -> list[np.ndarray]:
        strong = strength(self.stumps, values)
        return [(values[:, 0] < rung.t1) & (strong > rung.ts) & (values[:, 8] > rung.t9) for rung in self.rungs]


def strength(stumps: list[Stump], values: np.ndarray) -> np.ndarray:
    votes = [
        stump.weight * ((values[:, stump.detector - 1] > stump.threshold) == stump.flags_above) for stump in stumps
    ]
    return np.asarray(np.sum(votes, axis=0))


def published() -> Boosted:
    """The paper's Table 1. Its rungs run from the high configuration to the low one, then as far again, for ROCs."""
    table = [(6, 1.31, 0.29), (8, 0.96, 6.76e-6), (5, 0.48, 0.04), (3, 0.52, 0.95), (2, 0.33, 0.61), (4, 0.32, 7)]
    stumps = [Stump(detector=d, weight=w, threshold=t, flags_above=d >= 6) for d, w, t in [*table, (7, 0.26, 2.17)]]
    # The high threshold is 5 in the paper, which lists only seven of its twenty weights. They sum to 4.18.
    ladder = np.linspace((-0.4, 4), (0.4, 2), 9)
    return Boosted(stumps=stumps, rungs=[Rung(t1=t1, ts=ts, t9=10) for t1, ts in ladder])
