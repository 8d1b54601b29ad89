"""A folder of photos as a clip."""

import re
from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from unglass.clips.clip import Clip, check_length, shrunk
from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.framing import Size
from unglass.runtime.photos import FORMATS, Photo, load_photo
from unglass.runtime.photos.shot import read_shot
from unglass.runtime.progress import Report, silent

FRAMES_PER_SECOND = 30  # a folder states no rate
_SUFFIXES = {*FORMATS, ".mpo"}


class Burst(Clip):
    def __init__(self, path: Path, report: Report = silent) -> None:
        self.path, self._files = path, frame_files(path)
        if not self._files:
            raise UnglassError(f"{path} holds no frames: no JPEG, HEIC, AVIF, PNG, WebP or TIFF lies directly in it")
        check_length(len(self._files), path)
        self.seconds = np.arange(len(self._files)) / FRAMES_PER_SECOND
        self.size, by_stem = Size(*read_shot(self._files[0]).size), dict[str, Path]()
        for index, file in enumerate(self._files):
            report("reading", index, len(self))
            if (namesake := by_stem.setdefault(file.stem.casefold(), file)) != file:
                raise UnglassError(f"{path} holds both {namesake.name} and {file.name}; keep one")
            if (size := Size(*read_shot(file).size)) != self.size:
                first = self._files[0].name
                raise UnglassError(
                    f"the frames in {path} differ in size: {first} is {self.size}, {file.name} is {size}"
                )

    @property
    def files(self) -> list[Path]:
        return self._files

    def name(self, index: int) -> str:
        return self._files[index].stem

    def frames(self, longest_side: int, indices: Sequence[int] | None = None) -> Generator[np.ndarray]:
        size = shrunk(self.size, longest_side)
        for index in range(len(self)) if indices is None else indices:
            pixels = load_photo(self._files[index], at_least=min(size)).pixels
            yield np.array(pixels.resize(size, Image.Resampling.BOX))

    def photos(self, indices: Sequence[int]) -> list[Photo]:
        return [load_photo(self._files[index]) for index in indices]


def frame_files(folder: Path) -> list[Path]:
    """With numbers in their own order, so that 9 comes before 10."""
    with explained(f"cannot read {folder}", OSError):
        visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
    return sorted((path for path in visible if path.suffix.lower() in _SUFFIXES and path.is_file()), key=_natural)


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name
