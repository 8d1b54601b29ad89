"""The whole model, of either preset."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from unglass.model.alignment.aligner import Aligner
from unglass.model.autoencoders import Autoencoder
from unglass.model.config import ModelConfig
from unglass.model.correction import (
    AUTOENCODER_NOISE_POWER,
    PixelEstimates,
    coarse_correction,
    confidence,
    detail_change,
    fine_correction,
)
from unglass.model.denoiser import Denoised, Denoiser
from unglass.model.fusion import compute_view_terms, fuse_views
from unglass.model.pose_mlp import PoseMLP
from unglass.model.sampler import Schedule, advance
from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size

MAX_SIDE = 2048
NOISE_SEED = 0


class Prediction(NamedTuple):
    correction: Tensor
    detail: Tensor
    confidence: Tensor | None


class DualViewModel(nn.Module):
    def __init__(
        self, config: ModelConfig, unet_config: dict[str, Any], autoencoder: Autoencoder, schedule: Schedule
    ) -> None:
        super().__init__()
        expected = unet_channels(autoencoder.channels, config)
        found = {key: unet_config.get(key) for key in expected}
        if found != expected:
            raise UnglassError(f"the U-Net does not fit the autoencoder: it has {found}, and needs {expected}")
        if config.guided and schedule.prediction_type != "sample":
            raise UnglassError(f"the {config.preset} preset predicts the sample, not {schedule.prediction_type}")
        self.config, self.schedule, self.autoencoder = config, schedule, autoencoder
        self.aligner = Aligner(config.aligner) if config.guided else None
        self.denoiser = Denoiser(config, unet_config)
        self.pose_mlp = PoseMLP(
            self.denoiser.unet.time_embedding.linear_2.out_features, config.pose_gamma, config.pose_inverted
        )

    @property
    def fuses_views(self) -> bool:
        return self.config.aligner == "dense"

    @property
    def size_unit(self) -> int:
        """A side that is no multiple of it would break a skip connection."""
        return int(self.autoencoder.reduction * 2**self.denoiser.unet.num_upsamplers)

    def check_size(self, size: Size) -> None:
        unit = self.size_unit
        if not all(unit <= side <= MAX_SIDE and side % unit == 0 for side in size):
            near = Size(*(min(max(math.ceil(side / unit), 1) * unit, MAX_SIDE) for side in size))
            raise UnglassError(f"the size {size} must be multiples of {unit}, up to {MAX_SIDE}; try {near}")

    def encode(self, view: Tensor) -> Tensor:
        """A [0, 1] image to a latent in the U-Net's scale."""
        return self.autoencoder.encode(view * 2 - 1) * self.autoencoder.scale

    def starting_noise(self, size: Size) -> Tensor:
        shape = (1, 2 * self.autoencoder.channels, *(side // self.autoencoder.reduction for side in size[::-1]))
        return torch.randn(shape, generator=torch.Generator().manual_seed(NOISE_SEED))

    def time_features(self, timesteps: Tensor) -> Tensor:
        return self.denoiser.time_features(timesteps, self.schedule.signal.to(timesteps.device)[timesteps])

    def forward(
        self, noisy: Tensor, mixtures: Tensor, timesteps: Tensor, pose: Tensor, pose_known: Tensor, cues: Tensor | None
    ) -> Denoised:
        """One denoising step, as trained."""
        return self.denoiser(noisy, mixtures, self.time_features(timesteps), self.pose_mlp(pose, pose_known), cues)

    @torch.no_grad()
    def predict(
        self, view1: Tensor, view2: Tensor, pose: Tensor, pose_known: Tensor, focal: Tensor, steps: int
    ) -> Prediction:
        """The whole job from a bundle's inputs, without stages: what their wiring is tested against.

        If the model `fuses_views`, all inputs but `view1` may have a row for each further view.
        """
        rows = list(zip(*(tensor.split(1) for tensor in (view2, pose, pose_known, focal)), strict=True))
        pairs = [self._predict_pair(steps, view1, *row) for row in rows]
        if self.fuses_views:
            parts = [compute_view_terms(view1, row[0], *pair) for row, pair in zip(rows, pairs, strict=True)]
            terms, totals = (torch.stack(part).sum(0) for part in zip(*parts, strict=True))
            return Prediction(*fuse_views(view1, terms, totals))
        ((correction, extras, match),) = pairs
        if self.aligner is None:
            return Prediction(correction, detail_change(correction, view1, AUTOENCODER_NOISE_POWER), None)
        return Prediction(correction, detail_change(correction, view1), confidence(extras, match))

    def _predict_pair(
        self, steps: int, view1: Tensor, view2: Tensor, pose: Tensor, pose_known: Tensor, focal: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The correction, the U-Net's extras and the aligner's match; the last two are empty without an aligner."""
        found = self.aligner(view1, view2, pose, focal) if self.aligner else None
        view2, cues = (found.aligned, found.cues) if found else (view2, None)
        mixtures = torch.cat([self.encode(view1), self.encode(view2)], 1)
        latents = self.starting_noise(Size(view1.shape[3], view1.shape[2])).to(view1.device)
        all_extras = []
        for timestep, coefficients in self.schedule.steps(steps):
            prediction, extras = self(latents, mixtures, timestep.to(view1.device), pose, pose_known, cues)
            latents, _ = advance(latents, prediction, coefficients.to(view1.device))
            all_extras.append(extras)
        first_views = (both[:, : self.autoencoder.channels] / self.autoencoder.scale for both in (latents, mixtures))
        correction = coarse_correction(*map(self.autoencoder.decode, first_views))
        if found is None:
            return correction, all_extras[0], torch.empty(0)
        # From the first step: later ones learned with part of the truth in their input, and are too sure of themselves.
        return correction + fine_correction(all_extras[0], found.bands), all_extras[0], found.match


def unet_channels(latent_channels: int, config: ModelConfig) -> dict[str, int]:
    """Two noisy latents and two mixtures in, two predictions out; with guidance, also cues in and extras out."""
    cue_count = extra_count = 0
    if config.guided:
        aligner = Aligner(config.aligner)
        cue_count = aligner.cue_channels
        extra_count = aligner.band_channels + len(PixelEstimates._fields) * (config.aligner == "dense") + 1
    return {"in_channels": 4 * latent_channels + cue_count, "out_channels": 2 * latent_channels + extra_count}
