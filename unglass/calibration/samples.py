"""Synthetic pairs from the public-domain and CC0 photos that scikit-image ships, or pairs from a user's folder."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from skimage import data

from unglass.runtime.framing import Size, Tensors
from unglass.training.curriculum import reflection_intensity, with_dropout
from unglass.training.sources import open_source
from unglass.training.synthesis import synthesise

# Not the sample pair's two photos: a bundle is verified on what calibration has not seen.
CALIBRATION_PHOTOS = (
    "rocket",
    "chelsea",
    "immunohistochemistry",
    "hubble_deep_field",
    "camera",
    "retina",
    "brick",
    "grass",
)
HELD_OUT_EVERY = 4


def calibration_inputs(
    size: Size, folder: Path | None, numbers: Iterable[int], held_out: bool = False
) -> list[Tensors]:
    """Both stages of the curriculum, with lone views, unknown poses and pairs without glass.

    Held-out pairs come from photos or pairs of their own, if the folder has enough.
    """
    source = open_source(folder, size, for_training=False) if folder else None
    if source and len(source.paths) >= 2 * HELD_OUT_EVERY:
        source.paths = _share(source.paths, held_out)
    inputs = []
    for number in numbers:
        rng, stage, glass = np.random.default_rng([held_out, number]), 1 + number % 2, number % 8 != 7
        if source:
            pair = source.draw(rng, stage, glass)
        else:
            photos = [_built_in(name) for name in _share(CALIBRATION_PHOTOS, held_out)]
            pair = synthesise(photos, rng, size, reflection_intensity(stage, rng) * glass, stage == 2)
        inputs.append(with_dropout(pair, rng, lone=number % 4 == 2).inputs(size))
    return inputs


def _share[Item](items: Sequence[Item], held_out: bool) -> list[Item]:
    return [item for index, item in enumerate(items) if (index % HELD_OUT_EVERY == 0) == held_out]


@cache
def _built_in(name: str) -> np.ndarray:
    photo = getattr(data, name)()
    return photo if photo.ndim == 3 else np.dstack([photo] * 3)
