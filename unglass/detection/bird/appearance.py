"""Measures of a batch of patches, each points x height x width in 8-bit levels."""

import cv2
import numpy as np
from scipy.fft import fft2

SSIM_WINDOW, SSIM_STABILISER = 7, (0.03 * 255) ** 2
GNGC_WINDOW = 5
BLUR_EXPONENT = 3.6


def structure_similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """SSIM without its luminance term."""
    of_first, of_second, shared = _local_moments(first, second, SSIM_WINDOW)
    return np.asarray(((2 * shared + SSIM_STABILISER) / (of_first + of_second + SSIM_STABILISER)).mean((1, 2)))


def generalised_correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Sarel and Irani's GNGC: squared local correlations, weighted by the local variances."""
    of_first, of_second, shared = _local_moments(first, second, GNGC_WINDOW)
    return np.asarray(((shared**2).sum((1, 2)) + 1e-3) / ((of_first * of_second).sum((1, 2)) + 1e-3))


def mean_gradient(greys: np.ndarray) -> np.ndarray:
    down, across = np.gradient(greys, axis=(1, 2))
    return np.asarray(np.sqrt(down * down + across * across).mean((1, 2)))


def sharpness(greys: np.ndarray) -> np.ndarray:
    """Ferzli and Karam's metric: the inverse of the edges' pooled widths, each over the just noticeable width."""
    slope = np.diff(greys, axis=2)
    size = np.abs(slope)
    turns = np.diff(np.sign(slope), axis=2, prepend=np.float32(2)) != 0
    runs = np.cumsum(turns.ravel())  # an edge is as wide as the rise or fall that it lies on
    is_edge = size > 2 * np.sqrt((size * size).mean((1, 2), keepdims=True))
    is_edge[..., 1:] &= size[..., 1:] > size[..., :-1]
    is_edge[..., :-1] &= size[..., :-1] >= size[..., 1:]
    edges = np.flatnonzero(is_edge)
    patch = edges // slope[0].size
    noticeable = np.where(np.ptp(greys, axis=(1, 2)) > 50, 3, 5)
    blur = np.bincount(patch, (np.bincount(runs)[runs[edges]] / noticeable[patch]) ** BLUR_EXPONENT, len(greys))
    return np.where(blur > 0, np.maximum(blur, 1e-9) ** (-1 / BLUR_EXPONENT), 0)


def autocorrelation_changes(greys: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """RMS differences from the patches indexed by `others`, of autocorrelations that each sum to 1."""
    lags = 2 * greys.shape[1]
    spectra = fft2(greys / (greys.sum((1, 2), keepdims=True) + 1e-6), (lags, lags))
    power = spectra.real**2 + spectra.imag**2
    return [np.sqrt(((power - power[other]) ** 2).sum((1, 2))) / lags**2 for other in others]  # by Parseval


def _local_moments(first: np.ndarray, second: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def mean(values: np.ndarray) -> np.ndarray:
        """The batch is filtered as one tall image, and the rims, which mix patches, are dropped."""
        tall, rim = cv2.blur(values.reshape(-1, values.shape[2]), (window, window)), window // 2
        return np.asarray(tall.reshape(values.shape)[:, rim:-rim, rim:-rim])

    a, b = mean(first), mean(second)
    return mean(first * first) - a * a, mean(second * second) - b * b, mean(first * second) - a * b
