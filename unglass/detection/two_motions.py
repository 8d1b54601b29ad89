"""The default detector: one network judges each cell's cues, and others revise that in the light of its context."""

from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from unglass.detection import context
from unglass.detection.evidence import Evidence, gather
from unglass.detection.network import Network
from unglass.detection.windows import windows
from unglass.runtime.versioned import Record


class TwoMotions(Record):
    mask_score: ClassVar[float] = 0.3
    seed_score: ClassVar[float] = 0.7

    format_version: int = 1
    method: Literal["two-motions"] = "two-motions"
    judge: Network
    revisers: Annotated[list[Network], Field(min_length=1)]

    def scores(self, frames: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, int]]:
        """For each frame: the score of each cell, and the number of tracks."""
        for pooled, tracks in pool(self.judge, gather(frames)):
            log_odds = None
            for reviser in self.revisers:
                log_odds = reviser.log_odds(context.over_space(pooled, log_odds))
            assert log_odds is not None
            yield score_of(log_odds), tracks


def score_of(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def pool(judge: Network, evidence: Iterable[Evidence]) -> Iterator[tuple[np.ndarray, int]]:
    judged = (
        one if one.values is None else one._replace(values=context.summary(judge.log_odds(one.values), one.values))
        for one in evidence
    )
    for window, place in windows(judged, context.REACH):
        yield context.over_time(window, place), window[place].tracks
