"""Multistep consistency distillation (Heek, Hoogeboom and Salimans, 2024).

The teacher's steps are split into a stretch for each of the student's. From anywhere in a stretch, the student learns
to jump to where the teacher's next step, followed by its own jump, would end.
"""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unglass.model.denoiser import Denoised
from unglass.model.dual_view import DualViewModel
from unglass.model.sampler import Schedule, advance
from unglass.runtime.errors import UnglassError
from unglass.training.drawing import Batch
from unglass.training.losses import guided_loss, log_error, mean_square, noised, predict_on

GUIDED_CONSISTENCY_WEIGHT = 0.1


class Sampler(NamedTuple):
    model: Callable[..., Denoised]
    schedule: Schedule
    steps: int

    def jump(self, batch: Batch, noisy: Tensor, now: np.ndarray, then: np.ndarray) -> Tensor:
        prediction = predict_on(self.model, batch, noisy, now.clip(0)).prediction
        return advance(noisy, prediction, self.schedule.coefficients(now, then).to(noisy.device))[0]


def new_student(teacher: DualViewModel, steps: int) -> DualViewModel:
    if teacher.config.steps == 1:
        raise UnglassError("the teacher already takes one step, so there is nothing to distil; export it as it is")
    if steps >= teacher.config.steps:
        raise UnglassError(f"the student needs fewer steps than the teacher's {teacher.config.steps}, not {steps}")
    student = copy.deepcopy(teacher)
    student.config = teacher.config.model_copy(update={"steps": steps})
    if teacher.schedule.prediction_type == "epsilon":  # in one step, it would multiply the U-Net's error by 15
        student.schedule = Schedule({**teacher.schedule.scheduler.config, "prediction_type": "v_prediction"})
    return student


@torch.no_grad()
def blend_with_teacher(student: DualViewModel, teacher: DualViewModel, share: float) -> None:
    """Averaging the weights (Wortsman et al., 2022) takes out the noise of a short run on small batches."""
    for own, taught in zip(student.parameters(), teacher.parameters(), strict=True):
        own.lerp_(taught.to(own.device), share)


def distillation_loss(
    student: Sampler, teacher: Sampler, batch: Batch, last_share: float, rng: np.random.Generator
) -> Tensor:
    stretch = math.ceil(teacher.steps / student.steps)
    timesteps = teacher.schedule.timesteps(stretch * student.steps)
    count = len(batch["clean"])
    index = rng.integers(len(timesteps) - 1, size=count) * (rng.random(count) >= last_share)
    now, following, end = timesteps[index], timesteps[index + 1], timesteps[(index // stretch + 1) * stretch]
    noisy, target = noised(teacher.schedule, batch["clean"], now, rng)
    with torch.no_grad():
        goal = student.jump(batch, teacher.jump(batch, noisy, now, following), following, end)

    denoised = predict_on(student.model, batch, noisy, now)
    coefficients = student.schedule.coefficients(now, end).to(noisy.device)
    reached, _ = advance(noisy, denoised.prediction, coefficients)
    # The miss in units of the U-Net's own output, so that short and long jumps count alike.
    miss = mean_square(reached - goal) / (coefficients[:, 1] * coefficients[:, 3]) ** 2
    if "cues" not in batch:
        return miss.mean()
    # The teacher's steps say nothing of fine detail or confidence, so a guided student also answers to the truth.
    # A small teacher's steps can stray, so it is followed only where it is nearer the truth (Chen et al., 2017).
    ideal, _ = advance(noisy, target, coefficients)
    ahead = mean_square(goal - ideal) < mean_square(reached - ideal)
    return guided_loss(denoised, batch, caution=1) + GUIDED_CONSISTENCY_WEIGHT * (ahead * log_error(miss / 4)).mean()
