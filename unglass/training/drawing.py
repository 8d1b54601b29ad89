"""A run's pairs, numbered: each is a function of the seed, the process and its number, whichever worker draws it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size
from unglass.training.curriculum import FAINT, with_dropout
from unglass.training.pairs import Pair
from unglass.training.recipe import Recipe
from unglass.training.sources import PairSource

Batch = dict[str, Tensor]


def stacked(pairs: list[Pair], size: Size) -> Batch:
    """`photos` holds both views, then both truths, in bytes, as they are a quarter as much to hand to a GPU."""
    rows = []
    for pair in pairs:
        row = pair.inputs(size)
        views, truths = [row.pop("view1"), row.pop("view2")], pair.truths_at(size)
        known = [view if truth is None else truth for truth, view in zip(truths, views, strict=True)]
        row["photos"] = np.stack([np.rint(image * 255).astype(np.uint8) for image in (*views, *known)], 1)
        rows.append(row | {"second_known": np.array([truths[1] is not None], np.float32)})
    return {name: torch.from_numpy(np.concatenate([row[name] for row in rows])) for name in rows[0]}


@dataclass(frozen=True)
class Lots(Dataset[Batch | UnglassError]):
    """The pairs, `size` at a time. An error is returned, as the loader would bury a worker's in a traceback."""

    source: PairSource
    recipe: Recipe
    process: int
    size: int

    def __getitem__(self, lot: int) -> Batch | UnglassError:
        try:
            return stacked([self._draw(lot * self.size + offset) for offset in range(self.size)], self.recipe.size)
        except UnglassError as error:
            return error

    def _draw(self, number: int) -> Pair:
        recipe = self.recipe
        rng = np.random.default_rng([recipe.seed, self.process, 0, number])
        lone = rng.random() < recipe.faint_lone_share if recipe.faint_lone_share else None
        if lone:
            glass = FAINT * (rng.random() >= recipe.no_glass_share / 2)
            return with_dropout(self.source.draw(rng, 1, glass), rng, lone)
        stage = 1 if rng.random() < recipe.rehearsal_share else recipe.stage_at(int(number / recipe.new_each_step))
        return with_dropout(self.source.draw(rng, stage, glass=rng.random() >= recipe.no_glass_share), rng, lone)
