"""The JSON files that hold a trained detector, of either method."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, Literal, Protocol

import numpy as np

from unglass.detection.two_motions import TwoMotions
from unglass.runtime.versioned import Record, read_record

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "shipped" / "detector.json"
SHIPPED_BIRD = SHIPPED.with_name("detector-bird.json")


class Combination(Protocol):
    mask_score: ClassVar[float]  # a mask is the regions above this,
    seed_score: ClassVar[float]  # less those that nowhere pass this

    def scores(self, frames: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, int]]:
        """For each frame: float32 scores in 0..1, at any size, and the number of tracks."""


class _Header(Record):
    format_version: int
    method: Literal["two-motions", "bird"]


def read_combination(path: Path) -> Combination:
    if read_record(_Header, path, FORMAT_VERSION).method == "two-motions":
        return read_record(TwoMotions, path, FORMAT_VERSION)
    from unglass.detection.bird.combination import Boosted  # SciPy is slow to import

    return read_record(Boosted, path, FORMAT_VERSION)
