"""A photo's likeness to its truth."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity

from unglass.parity.metrics import psnr

SSIM_WINDOW = 7


class Scores(NamedTuple):
    psnr: float
    matched_psnr: float  # after the best gain and offset in each channel, so that darkening earns nothing
    ssim: float


def score(image: Image.Image, truth: Image.Image) -> Scores:
    actual, expected = np.asarray(image), np.asarray(truth)
    fitted = np.empty(actual.shape, np.float32)
    for channel in range(3):
        x, y = (pixels[..., channel].astype(np.float64) for pixels in (actual, expected))
        x -= x.mean()
        fitted[..., channel] = x * (np.vdot(x, y) / max(float(np.vdot(x, x)), 1e-9)) + y.mean()
    ssim = structural_similarity(
        actual.astype(np.float32), expected.astype(np.float32), win_size=SSIM_WINDOW, data_range=255, channel_axis=2
    )
    return Scores(psnr(actual, expected, 255), psnr(fitted, expected, 255), float(ssim))
