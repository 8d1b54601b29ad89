"""HLG and PQ (ITU-R BT.2100) to sRGB. FFmpeg's own conversion clips the highlights, and takes seconds to set up."""

from functools import cache

import cv2
import numpy as np

WHITE_NITS, HLG_PEAK_NITS = 203, 1000  # of paper, and of the reference display (BT.2408)
KNEE = 0.6  # of white: below it light is kept as it is, and above it highlights roll off
_HLG_GAMMA = 1.2
_LUMA = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_BT2020_TO_SRGB = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_TOP = 2**16 - 1
_ROWS_AT_ONCE = 16  # keeps a strip of a 4K frame in the cache


def to_sdr(signal: np.ndarray, hlg: bool, from_bt2020: bool, deep: bool) -> np.ndarray:
    """From 16-bit RGB to 8 bits, or to 16 if `deep`."""
    result = np.empty(signal.shape, np.uint16 if deep else np.uint8)
    for top in range(0, len(signal), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        result[rows] = _srgb_table(deep).take(_sdr_light(signal[rows], hlg, from_bt2020))
    return result


def _sdr_light(signal: np.ndarray, hlg: bool, from_bt2020: bool) -> np.ndarray:
    light = _light_table(hlg).take(signal)
    if hlg:
        light *= cv2.pow(cv2.transform(light, _LUMA), _HLG_GAMMA - 1)[..., None] * (HLG_PEAK_NITS / WHITE_NITS)
    if from_bt2020:
        light = np.maximum(cv2.transform(light, _BT2020_TO_SRGB), 0)
    # All three channels are scaled as the brightest is, which keeps the hue.
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], KNEE))
    rolled = 1 - (1 - KNEE) ** 2 / (brightest + (1 - 2 * KNEE))
    light *= (rolled / brightest * _TOP)[..., None]
    return (light + 0.5).astype(np.uint16)


@cache
def _light_table(hlg: bool) -> np.ndarray:
    """For HLG, the scene's light up to 1; for PQ, the display's, with white at 1."""
    signal = np.arange(_TOP + 1) / _TOP
    if hlg:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        root = signal ** (32 / 2523)
        light = (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305) * 1e4 / WHITE_NITS
    return light.astype(np.float32)


@cache
def _srgb_table(deep: bool) -> np.ndarray:
    light = np.arange(_TOP + 1) / _TOP
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(signal * _TOP).astype(np.uint16) if deep else np.rint(signal * 255).astype(np.uint8)
