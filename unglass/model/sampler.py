"""DDIM (Song et al., 2021) with eta 0, no clipping and trailing spacing: four coefficients a step."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from diffusers import DDIMScheduler
from torch import Tensor

from unglass.runtime.errors import UnglassError

_SCHEDULE_KEYS = (
    "num_train_timesteps",
    "beta_start",
    "beta_end",
    "beta_schedule",
    "trained_betas",
    "rescale_betas_zero_snr",
    "prediction_type",
)
_FIXED = {"clip_sample": False, "thresholding": False, "timestep_spacing": "trailing", "set_alpha_to_one": True}


class Step(NamedTuple):
    timestep: Tensor  # (1,)
    coefficients: Tensor  # (1, 4), for `advance`


class Schedule:
    """A noise schedule: noisy = signal * clean + noise * epsilon."""

    def __init__(self, config: dict[str, Any]) -> None:
        if "beta_schedule" not in config:
            name = config.get("_class_name", "this scheduler")
            raise UnglassError(f"{name} has no beta schedule, so the DDIM sampler cannot stand in for it")
        if config.get("clip_sample") or config.get("thresholding"):
            raise UnglassError("the scheduler clips or thresholds its samples, which the DDIM sampler here never does")
        self.scheduler = DDIMScheduler(**{key: config[key] for key in _SCHEDULE_KEYS if key in config}, **_FIXED)
        self.prediction_type: str = self.scheduler.config.prediction_type
        self.length: int = self.scheduler.config.num_train_timesteps
        self.signal: Tensor = self.scheduler.alphas_cumprod.sqrt()
        self.noise: Tensor = (1 - self.scheduler.alphas_cumprod).sqrt()
        if self.prediction_type not in ("epsilon", "v_prediction", "sample"):
            raise UnglassError(f"the prediction type {self.prediction_type!r} is not epsilon, v_prediction or sample")
        if self.prediction_type == "epsilon" and self.signal[-1] == 0:
            raise UnglassError("the schedule ends in pure noise, from which epsilon prediction recovers nothing")

    def add_noise(self, clean: Tensor, epsilon: Tensor, timesteps: Tensor) -> Tensor:
        return self.scheduler.add_noise(clean, epsilon, timesteps)

    def target(self, clean: Tensor, epsilon: Tensor, timesteps: Tensor) -> Tensor:
        """What the U-Net should predict."""
        if self.prediction_type == "v_prediction":
            return self.scheduler.get_velocity(clean, epsilon, timesteps)
        return epsilon if self.prediction_type == "epsilon" else clean

    def timesteps(self, count: int) -> np.ndarray:
        """Each step's timestep, then -1, which stands for the clean latent."""
        if not 1 <= count <= self.length:
            raise UnglassError(f"the number of steps must be from 1 to {self.length}, not {count}")
        return np.round(self.length * (count - np.arange(count + 1)) / count).astype(int) - 1

    def steps(self, count: int) -> list[Step]:
        timesteps = self.timesteps(count)[:, None]
        return [Step(torch.tensor(now), self.coefficients(now, then)) for now, then in pairwise(timesteps)]

    def coefficients(self, now: np.ndarray, then: np.ndarray) -> Tensor:
        """For `advance`: a row for each jump from a timestep in `now` to the one in `then`."""
        signals, noises = np.append(self.signal.double(), 1), np.append(self.noise.double(), 0)
        signal, noise = signals[now], noises[now]
        if self.prediction_type == "epsilon":
            to_clean = [1 / signal, -noise / signal]
        else:
            to_clean = [signal, -noise] if self.prediction_type == "v_prediction" else [0 * signal, 1 + 0 * signal]
        kept = np.divide(noises[then], noise, out=np.ones_like(noise), where=now != then)
        return torch.tensor(np.stack([*to_clean, kept, signals[then] - signal * kept], 1), dtype=torch.float32)


def advance(noisy: Tensor, prediction: Tensor, coefficients: Tensor) -> tuple[Tensor, Tensor]:
    """The next noisy latent, and the predicted clean one."""
    a, b, c, d = coefficients.view(-1, 4, 1, 1).split(1, 1)
    clean = a * noisy + b * prediction
    return c * noisy + d * clean, clean
