"""What glass, a lens and a sensor do to linear light."""

import cv2
import numpy as np

GAMMA = 2.2
_TO_LINEAR = (np.arange(256, dtype=np.float32) / 255) ** GAMMA


def to_linear(pixels: np.ndarray) -> np.ndarray:
    return cv2.LUT(pixels, _TO_LINEAR)


def to_pixels(light: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(light, 1e-8) ** np.float32(1 / GAMMA), alpha=255)


def defocus(light: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(light, (0, 0), sigma) if sigma > 0.3 else light


def ghost(light: np.ndarray, offset: np.ndarray, share: float) -> np.ndarray:
    """A pane's second surface reflects a weaker, shifted copy."""
    shift = np.array([[1, 0, offset[0]], [0, 1, offset[1]]], np.float32)
    copy = cv2.warpAffine(light, shift, light.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    return cv2.addWeighted(light, 1 - share, copy, share, 0)


def chromatic_aberration(light: np.ndarray, spread: float) -> np.ndarray:
    """Magnify red and shrink blue about the centre."""
    height, width = light.shape[:2]
    channels = list(cv2.split(light))
    for index, scale in ((0, 1 + spread), (2, 1 - spread)):
        zoom = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), 0, scale)
        channels[index] = cv2.warpAffine(channels[index], zoom, (width, height), borderMode=cv2.BORDER_REFLECT)
    return cv2.merge(channels)


def shading(shape: tuple[int, ...], falloff: float) -> np.ndarray:
    """The share of light that reaches each pixel: the corners lose `falloff` of it."""
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in shape[:2])
    return (1 - np.float32(falloff / 2) * (x + y[:, None]))[..., None]


def record(pixels: np.ndarray, rng: np.random.Generator, noise: float, quality: int) -> np.ndarray:
    """Sensor noise, in 8-bit levels, then JPEG."""
    grain = rng.standard_normal((*pixels.shape[:2], 1), np.float32) * noise
    noisy = np.clip(pixels + (grain + 0.5), 0, 255).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(noisy, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
