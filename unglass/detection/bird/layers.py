"""Two ways to pull a batch of patches apart into layers."""

import cv2
import numpy as np
from scipy.fft import dctn, idctn

SHARES = np.linspace(0, 1.5, 16, dtype=np.float32)  # of one channel, taken from the other
MIN_VARIANCE = 2
HARRIS_WINDOW = 5


def separate(red: np.ndarray, blue: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By colour independence: red - a * blue and blue - b * red, each with the least cornerness that keeps texture."""
    (red_y, red_x), (blue_y, blue_x) = np.gradient(red, axis=(1, 2)), np.gradient(blue, axis=(1, 2))
    # A layer's structure tensor and variance are quadratic in the share, so the pixels are visited once.
    of_red = _windowed(red_x * red_x, red_y * red_y, red_x * red_y)
    of_blue = _windowed(blue_x * blue_x, blue_y * blue_y, blue_x * blue_y)
    crossed = _windowed(2 * red_x * blue_x, 2 * red_y * blue_y, red_x * blue_y + red_y * blue_x)
    centred_red, centred_blue = (channel - channel.mean((1, 2), keepdims=True) for channel in (red, blue))
    covariance = (centred_red * centred_blue).mean((1, 2))

    def layer(kept: np.ndarray, taken: np.ndarray, of_kept: np.ndarray, of_taken: np.ndarray) -> np.ndarray:
        shares = SHARES[:, None, None, None]
        xx, yy, xy = (of_kept - shares * crossed + shares**2 * of_taken).swapaxes(0, 1)
        cornerness = ((xx * yy - xy * xy) / (np.abs(xx + yy) + 1e-3)).sum(axis=2)  # Noble's form: zero on plain edges
        variance = kept.var((1, 2)) - 2 * SHARES[:, None] * covariance + SHARES[:, None] ** 2 * taken.var((1, 2))
        best = np.where(variance >= MIN_VARIANCE, cornerness, np.inf).argmin(axis=0)
        return np.asarray(kept - SHARES[best, None, None] * taken)

    return layer(red, blue, of_red, of_blue), layer(blue, red, of_blue, of_red)


def intrinsic(greys: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Weiss's image for each track: the one whose gradients are the medians of its patches' gradients."""
    divergence = np.zeros((len(starts), *greys.shape[1:]), np.float32)
    for axis in (1, 2):
        medians = np.stack([np.median(one, axis=0) for one in np.split(np.diff(greys, axis=axis), starts[1:])])
        divergence += np.diff(medians, axis=axis, prepend=0, append=0)
    down, across = (2 * np.cos(np.pi * np.arange(side) / side) - 2 for side in greys.shape[1:])
    laplacian = down[:, None] + across
    laplacian[0, 0] = np.inf  # gradients do not fix the mean
    return np.asarray(idctn(dctn(divergence, axes=(1, 2)) / laplacian, axes=(1, 2)), np.float32)


def _windowed(*products: np.ndarray) -> np.ndarray:
    count, _, width = products[0].shape
    scale = 1 / HARRIS_WINDOW
    means = [cv2.resize(p.reshape(-1, width), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for p in products]
    return np.stack(means).reshape(len(products), count, -1)
