"""Agreement in decibels. NaN, infinity or another shape gives minus infinity, which no floor lets pass."""

import math

import numpy as np

IDENTICAL_DB = 200.0


def psnr(actual: np.ndarray, expected: np.ndarray, peak: float | None = None) -> float:
    """The default peak is the span of the expected values, zero included."""
    if peak is None:
        peak = float(expected.max(initial=0) - expected.min(initial=0))
    if actual.shape != expected.shape or not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        return -math.inf
    error = rms(actual.astype(np.float64) - expected)
    if error == 0:
        return IDENTICAL_DB
    return min(20 * math.log10(peak / error), IDENTICAL_DB) if peak > 0 else -math.inf


def snr(actual: np.ndarray, expected: np.ndarray) -> float:
    """Against the expected values' own power: all zeros score 0 dB."""
    return psnr(actual, expected, rms(expected))


def gain_db(actual: np.ndarray, expected: np.ndarray) -> float:
    """How nearly `actual` holds exactly one times `expected`, whatever unrelated noise it adds: none scores 0 dB."""
    if not np.isfinite(actual).all():
        return -math.inf
    wanted = expected.astype(np.float64)
    return psnr(np.array([np.vdot(actual, wanted) / np.vdot(wanted, wanted)]), np.ones(1), peak=1)


def rms(values: np.ndarray) -> float:
    return math.sqrt(np.mean(np.square(values, dtype=np.float64)))
