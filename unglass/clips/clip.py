"""What a video and a folder of frames have in common."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np

from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size
from unglass.runtime.photos import Photo

MAX_FRAMES = 250_000  # over an hour at 60 frames a second
SRGB_PRIMARIES = 1  # the ITU-T H.273 code


class Clip(ABC):
    path: Path
    size: Size  # upright
    seconds: np.ndarray  # when each frame is shown, from the first
    primaries: int = SRGB_PRIMARIES  # of the RGB that it gives

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def files(self) -> list[Path]:
        return [self.path]

    @abstractmethod
    def name(self, index: int) -> str:
        """Unique in the clip, and fit for a file's stem."""

    @abstractmethod
    def frames(self, longest_side: int, indices: Sequence[int] | None = None) -> Generator[np.ndarray]:
        """Upright 8-bit RGB, shrunk to `longest_side` if larger. `indices` rise; by default, all are given."""

    @abstractmethod
    def photos(self, indices: Sequence[int]) -> list[Photo]:
        """At full size and depth, with their colour profile. `indices` rise."""

    def need_frames(self, least: int, purpose: str) -> None:
        if len(self) < least:
            count = "1 frame" if len(self) == 1 else f"{len(self)} frames"
            raise UnglassError(f"{self.path} is too short: it has {count}, and {purpose} takes {least} or more")


def check_length(count: int, path: Path) -> None:
    if count > MAX_FRAMES:
        raise UnglassError(f"{path} has more than {MAX_FRAMES:,} frames; cut it into parts")


def shrunk(size: Size, longest_side: int) -> Size:
    scale = min(1, longest_side / max(size))
    return Size(*(max(1, round(side * scale)) for side in size))
