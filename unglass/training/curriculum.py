"""The paper's two stages: moderate reflections to learn parallax, then strong ones with lens defects."""

from dataclasses import replace

import numpy as np

from unglass.runtime.pose import Pose
from unglass.training.pairs import Pair

VIEW_DROPOUT = 0.15  # for each view
POSE_DROPOUT = 0.25
FAINT = 0.75  # of the first stage's intensity: one view alone cannot tell a stronger reflection from the scene


def reflection_intensity(stage: int, rng: np.random.Generator) -> float:
    return rng.uniform(0.3, 0.7) if stage == 1 else float(np.clip(rng.normal(0.8, 0.2), 0.4, 1.2))


def with_dropout(pair: Pair, rng: np.random.Generator, lone: bool | None = None) -> Pair:
    """A dropped view is replaced by the other one, at the identity pose. One view always stays.

    `lone` settles whether a view is dropped.
    """
    drop_first, drop_second = rng.random(2) < VIEW_DROPOUT
    if (drop_first or drop_second) if lone is None else lone:
        kept = 0 if drop_second or pair.truths[1] is None else 1
        pair = Pair((pair.views[kept],) * 2, (pair.truths[kept],) * 2, Pose())
    return replace(pair, pose=None) if rng.random() < POSE_DROPOUT else pair
