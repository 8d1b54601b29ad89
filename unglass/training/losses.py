"""What a training step minimises."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unglass.model.correction import confidence_logit, fine_correction, get_pixel_estimates
from unglass.model.denoiser import Denoised
from unglass.model.sampler import Schedule
from unglass.training.drawing import Batch

ERROR_FLOOR = 1e-4  # 40 dB: the loss flattens out for photos that are better than this
SECOND_VIEW_WEIGHT = 0.1
CONFIDENCE_WEIGHT = 0.4
PRESENCE_WEIGHT, VARIANCE_WEIGHT = 0.2, 0.05
MATCHED_SHARE = 0.75  # a uniform veil has no parallax, and guessing at it darkens dim walls
VISIBLE_REFLECTION = 2 / 255
HARM_WEIGHT = 2.0  # added to the cost of making a photo worse, by the end of training
# The confidence is the chance of cutting the matched error by this share (0.1 dB), and by more than denoising would.
WORTHWHILE_SHARE, WORTHWHILE_ERROR = 0.023, 3e-5


def denoising_loss(
    model: Callable[..., Denoised],
    schedule: Schedule,
    batch: Batch,
    last_share: float,
    rng: np.random.Generator,
    caution: float = 1.0,
) -> Tensor:
    clean = batch["clean"]
    drawn = np.where(
        rng.random(len(clean)) < last_share, schedule.length - 1, rng.integers(schedule.length, size=len(clean))
    )
    noisy, target = noised(schedule, clean, drawn, rng)
    denoised = predict_on(model, batch, noisy, drawn)
    if "cues" in batch:
        return guided_loss(denoised, batch, caution)
    first, second = map(mean_square, (denoised.prediction - target).chunk(2, 1))
    return ((first + second * batch["second_known"]) / (1 + batch["second_known"])).mean()


def noised(schedule: Schedule, clean: Tensor, timesteps: np.ndarray, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The noisy latents, and what the U-Net should predict from them."""
    generator = torch.Generator(clean.device).manual_seed(int(rng.integers(2**63)))
    epsilon = torch.randn(clean.shape, generator=generator, device=clean.device)
    at = torch.from_numpy(timesteps).to(clean.device)
    return schedule.add_noise(clean, epsilon, at), schedule.target(clean, epsilon, at)


def predict_on(model: Callable[..., Denoised], batch: Batch, noisy: Tensor, timesteps: np.ndarray) -> Denoised:
    at = torch.from_numpy(timesteps).to(noisy.device)
    return model(noisy, batch["mixtures"], at, batch["pose"], batch["pose_known"], batch.get("cues"))


def guided_loss(denoised: Denoised, batch: Batch, caution: float) -> Tensor:
    """Each photo's log error, which is its PSNR: under plain MSE, harm to a nearly clean photo costs nothing.

    `caution`, from 0 to 1, phases in the extra cost of harm, which would keep a new model from trying anything.
    """
    (first, second), (truth, second_truth) = (denoised.prediction / 2).chunk(2, 1), (batch["clean"] / 2).chunk(2, 1)
    fine = mean_square(fine_correction(denoised.extras, batch["bands"]) - batch["detail"])
    matched = _matched_error(first, truth) + fine
    mixture = batch["mixtures"].chunk(2, 1)[0] / 2
    before = _matched_error(mixture, truth) + mean_square(batch["detail"])
    improved = matched < before * (1 - WORTHWHILE_SHARE) - WORTHWHILE_ERROR
    doubt = F.binary_cross_entropy_with_logits(confidence_logit(denoised.extras)[:, 0], improved.float())
    errors = (
        2 * torch.lerp(log_error(mean_square(first - truth) + fine), log_error(matched), MATCHED_SHARE)
        + caution * HARM_WEIGHT * (log_error(matched) - log_error(before)).relu()
        + SECOND_VIEW_WEIGHT * batch["second_known"] * log_error(mean_square(second - second_truth))
    )
    loss = errors.mean() / 2 + CONFIDENCE_WEIGHT * doubt
    if denoised.extras.shape[1] == batch["bands"].shape[1] + 1:  # a planar model has no pixel estimates
        return loss
    return loss + _compute_pixel_estimate_loss(denoised.extras, first.detach() - truth, mixture - truth)


def _compute_pixel_estimate_loss(extras: Tensor, error: Tensor, reflection: Tensor) -> Tensor:
    """Cross-entropy for the reflection's presence within two latent pixels, and the Gaussian likelihood of `error`."""
    presence_logit, log_variance = get_pixel_estimates(extras)
    present = F.max_pool2d(F.avg_pool2d(reflection.mean(1, keepdim=True), 3, 1, 1), 5, 1, 2) > VISIBLE_REFLECTION
    squared_error = (error - error.mean((2, 3), keepdim=True)).square().mean(1, keepdim=True) + ERROR_FLOOR / 10
    log_ratio = squared_error.log() - log_variance
    likelihood = log_ratio.clamp(max=2).exp() * (1 + (log_ratio - 2).relu()) - log_ratio  # linear for outliers
    presence = F.binary_cross_entropy_with_logits(presence_logit, present.float())
    return PRESENCE_WEIGHT * presence + VARIANCE_WEIGHT * likelihood.mean()


def _matched_error(image: Tensor, truth: Tensor) -> Tensor:
    """The error after the best gain and offset in each channel, so that darkening alone earns nothing."""
    image, truth = (part - part.mean((2, 3), keepdim=True) for part in (image, truth))
    gain = (image * truth).mean((2, 3), keepdim=True) / (image.square().mean((2, 3), keepdim=True) + 1e-8)
    return mean_square(gain * image - truth)


def mean_square(error: Tensor) -> Tensor:
    return error.square().mean((1, 2, 3))


def log_error(error: Tensor) -> Tensor:
    return torch.log1p(error / ERROR_FLOOR)
