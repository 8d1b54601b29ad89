"""Mirror images and colour swaps of a guided model's examples, so that a reused pair is not learned by heart."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from unglass.model.alignment.aligner import COLOUR_CUE_CHANNELS

# What mirroring along a tensor's axis does to the signs of the direction and the quaternion.
_POSE_SIGNS = {3: (-1, 1, 1, 1, 1, -1, -1), 2: (1, -1, 1, 1, -1, 1, -1)}
_COLOUR_CHANNELS = {"mixtures": 6, "clean": 6, "cues": COLOUR_CUE_CHANNELS}


def random_variations(batch: dict[str, Tensor], rng: np.random.Generator) -> dict[str, Tensor]:
    """One for each quarter of the batch, as one for each example would keep a GPU waiting."""
    parts = []
    for values in zip(*(value.chunk(4) for value in batch.values()), strict=True):
        mirrored = [axis for axis in _POSE_SIGNS if rng.random() < 0.5]
        colours = rng.permutation(3).tolist() if rng.random() < 0.7 else (0, 1, 2)
        parts.append(variation(dict(zip(batch, values, strict=True)), mirrored, colours))
    return {name: torch.cat([part[name] for part in parts]) for name in batch}


def variation(example: dict[str, Tensor], mirrored: Sequence[int], colours: Sequence[int]) -> dict[str, Tensor]:
    """What the aligner would have made of the changed pair: none of its cues has a direction."""
    varied = {name: value.flip(tuple(mirrored)) if value.ndim == 4 else value for name, value in example.items()}
    for axis in mirrored:
        varied["pose"] = varied["pose"] * varied["pose"].new_tensor(_POSE_SIGNS[axis])
    for name, count in _COLOUR_CHANNELS.items():
        swapped = [first + colour for first in range(0, count, 3) for colour in colours]
        varied[name] = varied[name][:, [*swapped, *range(count, varied[name].shape[1])]]
    return varied
