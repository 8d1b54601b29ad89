"""The rendered clips that a combination is fitted to."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from unglass.detection.motion import shrunk
from unglass.detection.rendering import RenderedClip, render_clip
from unglass.runtime.errors import UnglassError
from unglass.runtime.folders import find_photos
from unglass.runtime.framing import Size
from unglass.runtime.photos import load_photo

PHOTO_SIDE = 1024
HELD_OUT = 6  # one photo in this many is kept for development
# Mostly short and small: many different clips teach more than many frames of each.
LENGTHS = (5, 5, 5, 7, 5, 5, 12)
SIZES = (Size(288, 192), Size(320, 176), Size(384, 288))


def read_photos(paths: Sequence[Path]) -> list[np.ndarray]:
    return [shrunk(np.asarray(load_photo(path, at_least=PHOTO_SIDE).pixels), PHOTO_SIDE) for path in paths]


def split_photos(folder: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those held out."""
    paths = find_photos(folder)
    if len(paths) < 3:
        raise UnglassError(f"{folder} needs three or more photos, and has {len(paths)}")
    return [path for index, path in enumerate(paths) if index % HELD_OUT], paths[::HELD_OUT]


def training_clips(
    photos: Sequence[np.ndarray], count: int, seed: int, sizes: Sequence[Size]
) -> Iterator[RenderedClip]:
    """Three clips in ten have no glass."""
    for index, clip_seed in enumerate(np.random.default_rng(seed).integers(2**62, size=count).tolist()):
        yield render_clip(
            photos, clip_seed, LENGTHS[index % len(LENGTHS)], sizes[index % len(sizes)], index % 10 % 3 != 1
        )
