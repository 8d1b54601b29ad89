"""Pairs made ready for the U-Net, in an order that depends on the seed and the step alone."""

import math
from collections.abc import Generator
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from unglass.model.alignment.aligner import Aligner, evidence, warp
from unglass.model.alignment.imaging import grey
from unglass.model.autoencoders import high_band
from unglass.model.dual_view import DualViewModel
from unglass.runtime.errors import UnglassError
from unglass.training.drawing import Batch, Lots
from unglass.training.variation import random_variations

# Each process keeps this many pairs for reuse, at 4.6 MB each for the mobile preset.
LEAST_KEPT, BATCHES_KEPT = 600, 32


@torch.no_grad()
def prepare(model: DualViewModel, pairs: Batch) -> Batch:
    """A guided model sees what its own aligner makes of each pair, failures included."""
    given = {name: value.to(model.denoiser.prompt.device, non_blocking=True) for name, value in pairs.items()}
    view1, view2, truth1, truth2 = (given["photos"] / 255).unbind(1)
    examples = {name: given[name] for name in ("pose", "pose_known", "second_known")}
    if model.aligner is not None:
        singly = (part[:, None] for part in (view1, view2, truth1, truth2, given["pose"], given["focal"]))
        view2, truth2, cues, bands = (part[:, 0] for part in torch.vmap(partial(_align, model.aligner))(*singly))
        examples |= {"cues": cues.half(), "bands": bands.half(), "detail": high_band(grey(truth1 - view1)).half()}
    examples["mixtures"] = torch.cat([model.encode(view1), model.encode(view2)], 1)
    examples["clean"] = torch.cat([model.encode(truth1), model.encode(truth2)], 1)
    return examples


def _align(
    aligner: Aligner, view1: Tensor, view2: Tensor, truth1: Tensor, truth2: Tensor, pose: Tensor, focal: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    motion = aligner.find_motion(view1, view2, pose, focal)
    aligned, cues, bands, _ = evidence(view1, view2, motion)
    flow = motion.dominant if motion.dense is None else motion.dense.flow
    return aligned, warp(motion, flow, truth2, truth1)[0], cues, bands


def batches(model: DualViewModel, lots: Lots, first_step: int, workers: int) -> Generator[Batch]:
    """Each step's batch, picked from the newest pairs. `workers` processes draw them; with none, this one does."""
    recipe, size = lots.recipe, lots.recipe.batch_size
    window = size if recipe.uses_per_pair == 1 else max(LEAST_KEPT, BATCHES_KEPT * size)
    places = (math.ceil(window / lots.size) + 1) * lots.size  # a ring of whole lots

    def end(step: int) -> int:
        return size + math.ceil(step * recipe.new_each_step)

    first_lot = max(0, end(first_step) - window) // lots.size
    loader = DataLoader(
        lots,
        batch_size=None,
        sampler=range(first_lot, math.ceil(end(recipe.steps - 1) / lots.size)),
        num_workers=workers,
        pin_memory=model.denoiser.prompt.is_cuda,
        worker_init_fn=_use_one_thread,
    )
    drawn, ready = iter(loader), first_lot * lots.size
    ring: Batch = {}
    for step in range(first_step, recipe.steps):
        while ready < end(step):
            if isinstance(pairs := next(drawn), UnglassError):
                raise pairs
            for name, value in prepare(model, pairs).items():
                if name not in ring:
                    ring[name] = value.new_empty(places, *value.shape[1:])
                ring[name][ready % places :][: lots.size] = value
            ready += lots.size
        rng = np.random.default_rng([recipe.seed, lots.process, 2, step])
        chosen = (end(step) - 1 - rng.choice(min(window, end(step)), size, replace=False)) % places
        at = torch.from_numpy(chosen).to(model.denoiser.prompt.device)
        batch = {name: kept[at] for name, kept in ring.items()}
        varied = random_variations(batch, rng) if model.config.guided else batch
        yield {name: value.float() for name, value in varied.items()}


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)
