"""Where pairs come from: rendered from a folder of photos, or read from a folder of captured pairs."""

from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from unglass.runtime.errors import UnglassError
from unglass.runtime.folders import find_pairs, find_photos, pair_files
from unglass.runtime.framing import Size
from unglass.runtime.photos import load_photo
from unglass.training.curriculum import reflection_intensity
from unglass.training.looks import developed, restyled
from unglass.training.pairs import Pair, read_pair
from unglass.training.synthesis import PHOTOS_IN_A_PAIR, synthesise
from unglass.training.textures import canvas_size

PHOTOS_IN_MEMORY = 512
DEVELOPED_SHARE = 0.6


class PairSource(Protocol):
    paths: list[Path]

    def draw(self, rng: np.random.Generator, stage: int, glass: float = 1.0) -> Pair:
        """`glass` scales a rendered reflection."""

    def check(self, path: Path) -> None: ...


def open_source(folder: Path, size: Size, for_training: bool) -> PairSource:
    """A folder with any `view1` photo in it holds captured pairs."""
    if pairs := find_pairs(folder):
        for pair in pairs if for_training else []:
            if "truth" not in pair_files(pair):
                raise UnglassError(f"{pair} has no truth photo, which training needs")
        return CapturedPairs(pairs)
    photos = find_photos(folder)
    if len(photos) < 2:
        raise UnglassError(f"{folder} needs two or more photos, and has {len(photos)}")
    return RenderedPairs(photos, size, varied=for_training)


class CapturedPairs:
    def __init__(self, folders: list[Path]) -> None:
        self.paths = folders

    def draw(self, rng: np.random.Generator, stage: int, glass: float = 1.0) -> Pair:
        return read_pair(self.paths[rng.integers(len(self.paths))])

    def check(self, path: Path) -> None:
        read_pair(path)


class RenderedPairs:
    """Each photo is read when first needed. Calibration is not `varied`: it should see the photos as they are."""

    def __init__(self, photos: list[Path], size: Size, varied: bool) -> None:
        self.paths, self.size, self.varied = photos, size, varied
        self._read = lru_cache(PHOTOS_IN_MEMORY)(self._read_small)

    def draw(self, rng: np.random.Generator, stage: int, glass: float = 1.0) -> Pair:
        chosen = rng.choice(len(self.paths), min(len(self.paths), PHOTOS_IN_A_PAIR), replace=False)
        photos = [self._read(self.paths[index]) for index in chosen]
        if self.varied:
            photos = [restyled(photo, rng, canvas_size(self.size)) for photo in photos]
        pair = synthesise(photos, rng, self.size, reflection_intensity(stage, rng) * glass, harsh=stage == 2)
        return developed(pair, rng) if self.varied and rng.random() < DEVELOPED_SHARE else pair

    def check(self, path: Path) -> None:
        self._read(path)

    def __reduce__(self) -> tuple[type, tuple[list[Path], Size, bool]]:
        """For workers that are spawned, as on macOS and Windows: the cache cannot go with it."""
        return RenderedPairs, (self.paths, self.size, self.varied)

    def _read_small(self, path: Path) -> np.ndarray:
        side = 2 * max(canvas_size(self.size))
        photo = load_photo(path, at_least=side).pixels
        photo.thumbnail((side, side))
        return np.asarray(photo)
