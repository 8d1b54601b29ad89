"""Random textures and opacity masks for the pair renderer's layers. Textures are float32 RGB in linear light."""

import string

import cv2
import numpy as np
from scipy.special import cosdg, sindg

from unglass.runtime.framing import Size
from unglass.training import optics

MARGIN = 0.1  # of the frame, on each side: what another camera may see beyond the first
_LETTERS = list(string.ascii_letters + string.digits + "  ")


def canvas_size(size: Size) -> Size:
    return Size(*(side + 2 * round(side * MARGIN) for side in size))


def random_crop(photo: np.ndarray, rng: np.random.Generator, size: Size) -> np.ndarray:
    """A canvas-sized crop of a uint8 photo. Some are rotated, as portrait photos are on their way in."""
    canvas = canvas_size(size)
    if rng.random() < 0.25:
        photo = cv2.rotate(photo, cv2.ROTATE_90_COUNTERCLOCKWISE)
    zoom = min(photo.shape[1] / canvas.width, photo.shape[0] / canvas.height) * rng.uniform(0.7, 1.0)
    width, height = (max(1, int(side * zoom)) for side in canvas)
    left, top = rng.integers(photo.shape[1] - width + 1), rng.integers(photo.shape[0] - height + 1)
    crop = photo[top : top + height, left : left + width]
    crop = cv2.resize(crop, canvas, interpolation=cv2.INTER_AREA if zoom > 1.5 else cv2.INTER_CUBIC)
    return optics.to_linear(cv2.flip(crop, 1) if rng.random() < 0.5 else crop)


def sample_scene_texture(photo: np.ndarray, rng: np.random.Generator, size: Size, flat_share: float) -> np.ndarray:
    """A crop of `photo`. With probability `flat_share` it has little contrast, like a wall, a table or the sky."""
    light = random_crop(photo, rng, size)
    if rng.random() < 0.25:
        light = paint_shapes(light, rng)
    if rng.random() < flat_share:
        contrast = sample_log_uniform(rng, 0.02, 0.6)
        level = light[::8, ::8].mean((0, 1)) * sample_log_uniform(rng, 0.2, 2.0)
        field = np.exp(rng.normal(0, rng.uniform(0.05, 0.4), (3, 3, 1))) * level
        light = cv2.addWeighted(light, contrast, _enlarge(field, canvas_size(size)), 1 - contrast, 0)
    if rng.random() < 0.15:  # or the model would learn that all lettering is reflected
        paint = (rng.random() ** 2 * rng.uniform(0.6, 1, 3)).astype(np.float32)
        coverage = draw_signs(rng, *light.shape[:2])
        light = cv2.blendLinear(np.full_like(light, paint), light, coverage, 1 - coverage)
    return light


def sample_reflection_texture(photo: np.ndarray, rng: np.random.Generator, size: Size) -> np.ndarray:
    """A crop of `photo`, often black but for its highlights or its lit part, and at times with luminous signs."""
    light = random_crop(photo, rng, size)
    if rng.random() < 0.2:
        light = paint_shapes(light, rng)
    if rng.random() < 0.3:  # a photo has compressed highlights, which a reflection shows at their true ratio
        light = cv2.multiply(light, light, scale=rng.uniform(1, 3))
    if rng.random() < 0.2:
        glow = (rng.uniform(0.4, 1.8) * rng.uniform(0.6, 1, 3)).astype(np.float32)
        signs = draw_signs(rng, *light.shape[:2])
        light = cv2.scaleAdd(light, rng.uniform(0.1, 1), cv2.merge([signs * level for level in glow]))
    if rng.random() < 0.45:
        lit = sample_smooth_noise(rng, canvas_size(size), int(rng.integers(2, 5))) * rng.uniform(0.3, 1.2) + 0.5
        light = multiply_channels(light, np.clip(lit, 0, 1))
    return light


def paint_shapes(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Covers much of `light` with shaded boxes, ellipses and gratings: interiors have them, and landscapes do not."""
    size = Size(*light.shape[1::-1])
    paint, coverage = np.zeros(light.shape, np.uint8), np.zeros(light.shape[:2], np.uint8)
    saturation, slant = rng.random() ** 2, rng.normal(0, 6)
    for scale in np.sort(rng.uniform(0.25, 1.1, rng.integers(3, 30)) ** 3)[::-1]:
        colour = (rng.uniform(40, 250) * (1 - saturation * rng.random(3))).tolist()
        angle = rng.uniform(0, 180) if rng.random() < 0.2 else slant + 90 * rng.integers(2)
        centre, sides = rng.random(2) * size, size.width * scale * rng.uniform((0.15, 0.5), 1.3) + 2
        kind, shifts = rng.random(), np.zeros((1, 2))
        if kind < 0.2:  # repeated structure matches at several offsets
            period = rng.uniform(0.01, 0.06) * size.width
            sides[0] = period * rng.uniform(0.1, 0.6)
            shifts = np.outer(np.arange(rng.integers(3, 14)) * period, [cosdg(angle), sindg(angle)])
        for shift in shifts:
            box = (tuple(centre + shift), tuple(sides), float(angle))
            for image, value in ((paint, colour), (coverage, 255)):
                if kind > 0.75:
                    cv2.ellipse(image, box, value, cv2.FILLED, cv2.LINE_AA)
                else:
                    cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), value, cv2.LINE_AA)
    shading = np.exp(sample_smooth_noise(rng, size, int(rng.integers(2, 9))) * rng.uniform(0.1, 0.5) - 0.2)
    opacity = coverage * np.float32((1 - sample_log_uniform(rng, 0.01, 0.4)) / 255)
    painted = optics.defocus(multiply_channels(optics.to_linear(paint), shading), rng.uniform(0, 1))
    return cv2.blendLinear(painted, light, opacity, 1 - opacity)


def sample_object_mask(rng: np.random.Generator, texture: np.ndarray) -> np.ndarray:
    """Opacity in [0, 1], (height, width): a blob, boxes, thin bars, or a region that follows the texture's edges."""
    size, kind = Size(*texture.shape[1::-1]), rng.random()
    if kind < 0.4:
        mask = np.zeros(size[::-1], np.uint8)
        thin = kind < 0.12
        for _ in range(rng.integers(3, 12) if thin else rng.integers(1, 5)):
            sides = (rng.uniform((0.004, 0.3), (0.03, 1.0)) if thin else rng.uniform(0.08, 0.55, 2)) * size.width
            angle = rng.uniform(0, 180) if rng.random() < 0.4 else rng.normal(0, 3) + 90 * rng.integers(2)
            corners = cv2.boxPoints((tuple(rng.random(2) * size), tuple(sides), float(angle)))
            cv2.fillConvexPoly(mask, corners.astype(np.int32), 255, cv2.LINE_AA)
        return mask / np.float32(255)
    field = sample_smooth_noise(rng, size, int(rng.integers(3, 7) if rng.random() < 0.7 else rng.integers(7, 15)))
    if kind < 0.75:
        projection = cv2.transform(texture, rng.normal(0.3, 1, (1, 3)))
        projection = cv2.blur(projection, (size.width // 24 + 1,) * 2)
        field = cv2.scaleAdd(projection, rng.uniform(0.7, 2) / (float(projection[::8, ::8].std()) + 1e-3), field)
    threshold = float(np.quantile(field[::8, ::8], rng.uniform(0.55, 0.92)))
    return cv2.GaussianBlur((field > threshold).astype(np.float32), (3, 3), 0.7)


def sample_frame_mask(rng: np.random.Generator, size: Size) -> np.ndarray:
    """Opacity of the wall around a pane: 1 outside a random quadrilateral, (height, width)."""
    mask = np.full(size[::-1], 255, np.uint8)
    extents = rng.uniform(0.13, 0.55, 2) * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    corners = (rng.uniform(0.35, 0.65, 2) + extents + rng.normal(0, 0.02, (4, 2))) * size
    return cv2.fillConvexPoly(mask, corners.astype(np.int32), 0, cv2.LINE_AA) / np.float32(255)


def draw_signs(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Coverage in [0, 1] of lettering, frames and lamps, which shops have and landscape photos lack."""
    drawn, scale = np.zeros((height, width), np.uint8), width / 600
    for kind in rng.choice(["text", "frame", "lamp"], rng.integers(2, 9), p=[0.55, 0.25, 0.2]):
        corner, opposite = rng.integers((width, height), size=(2, 2)).tolist()
        level, size = int(rng.integers(130, 256)), rng.uniform(0.4, 2.2) * scale
        stroke = max(1, round(size * rng.uniform(1, 3.5)))
        if kind == "text":
            text = "".join(rng.choice(_LETTERS, rng.integers(3, 14)))
            cv2.putText(drawn, text, corner, int(rng.integers(5)), size, level, stroke, cv2.LINE_AA)
        elif kind == "frame":
            cv2.rectangle(drawn, corner, opposite, level, stroke, cv2.LINE_AA)
        else:
            radii = np.ceil(size * rng.uniform(2, (25, 8))).astype(int).tolist()
            cv2.ellipse(drawn, corner, radii, rng.uniform(0, 180), 0, 360, level, cv2.FILLED, cv2.LINE_AA)
    tilt = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 6) + 90 * (rng.random() < 0.25), 1)
    return cv2.warpAffine(drawn, tilt, (width, height)) / np.float32(255)


def sample_smooth_noise(rng: np.random.Generator, size: Size, cell_count: int) -> np.ndarray:
    """Standard normal noise on a square grid of `cell_count` cells a side, interpolated to (height, width)."""
    return _enlarge(rng.standard_normal((cell_count, cell_count), np.float32), size)


def sample_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def multiply_channels(image: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """`image` times a (3,) or (height, width) factor. NumPy is slow to broadcast over a last axis of 3."""
    return cv2.transform(image, np.diag(factor)) if factor.ndim == 1 else image * cv2.merge([factor] * 3)


def _enlarge(grid: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(grid.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
