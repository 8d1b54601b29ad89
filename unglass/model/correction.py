"""From decoded images to the change that is added to the photo."""

from typing import NamedTuple

import torch
from torch import Tensor

from unglass.model.alignment.imaging import blur, grey, wide_blur
from unglass.model.autoencoders import enlarge

# By aligner. On benchmarks/validation_scenes.py, the dense model's gain is nearly constant up to its threshold.
MIN_CONFIDENCES = {"planar": 0.5, "dense": 0.8}
NOISE_POWER = 1e-5  # of detail that is too faint to tell whose it is
AUTOENCODER_NOISE_POWER = 1.6e-3  # the same after SD's autoencoder, whose own round trip holds only 28 dB
ABSENT_PROBABILITY, PRESENT_PROBABILITY = 0.15, 0.45
TYPICAL_LOG_VARIANCE = -7.0
UNRELATED_MATCH, RELATED_MATCH = 0.2, 0.35  # synthetic pairs match at 0.4 or more, unrelated photos below 0.2


def coarse_correction(decoded_scene: Tensor, decoded_mixture: Tensor) -> Tensor:
    """Both images went through the autoencoder, so most of its error cancels. In units of the [0, 1] photo."""
    return (decoded_scene - decoded_mixture) / 2


class PixelEstimates(NamedTuple):
    """A dense model's extras between the band weights and the confidence, each (N, 1, h, w)."""

    presence_logit: Tensor  # that there is a reflection here
    log_variance: Tensor  # of the corrected latent's error, in units of the [0, 1] photo


def get_pixel_estimates(extras: Tensor) -> PixelEstimates:
    return PixelEstimates(4 * extras[:, -3:-2], 2 * extras[:, -2:-1] + TYPICAL_LOG_VARIANCE)


def compute_presence_gate(extras: Tensor) -> Tensor:
    """From 0 to 1 at working size. It is exactly 0 where a reflection is unlikely, so those pixels stay as they are."""
    probability = get_pixel_estimates(extras).presence_logit.sigmoid()
    return enlarge(((probability - ABSENT_PROBABILITY) / (PRESENT_PROBABILITY - ABSENT_PROBABILITY)).clamp(0, 1))


def fine_correction(extras: Tensor, bands: Tensor) -> Tensor:
    """Grey detail finer than the latent: the aligner's bands, each weighted by a map from the U-Net."""
    return (enlarge(extras[:, : bands.shape[1]]) * bands).sum(1, keepdim=True)


def detail_change(correction: Tensor, view: Tensor, noise_power: float = NOISE_POWER) -> Tensor:
    """How the correction scales the view's finest detail: -1 where it is all reflection. (He et al.'s guided filter.)

    Detail beyond the working size is scaled alike, or a sharp reflection would leave its outline behind.
    """
    changed, finest = ((level := grey(image)) - blur(level, 3) for image in (correction, view))
    shared, power = wide_blur(torch.cat([changed * finest, finest * finest], 1), 2).split(1, 1)
    return (shared / (power + noise_power)).clamp(-1.0, 0.5)


def confidence_logit(extras: Tensor) -> Tensor:
    """The log-odds that the correction improves the photo: (N, 1)."""
    return extras[:, -1:].mean((2, 3))


def confidence(extras: Tensor, match: Tensor) -> Tensor:
    """The U-Net's own estimate, which means nothing for views of different scenes, and so fades with their match."""
    related = (match - UNRELATED_MATCH) / (RELATED_MATCH - UNRELATED_MATCH)
    return confidence_logit(extras).sigmoid() * related.clamp(0, 1)
