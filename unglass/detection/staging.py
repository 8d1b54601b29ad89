"""The moving parts of a rendered clip: textures, outlines, and the paths that they follow."""

from dataclasses import dataclass

import cv2
import numpy as np

from unglass.runtime.framing import Size

SHUTTER_SAMPLES = 24


@dataclass(frozen=True)
class Route:
    poses: np.ndarray  # for each frame: right and down in pixels, turn, zoom, and two tilts
    shutter: np.ndarray  # for each frame: the share of a step that smears it
    relief: np.ndarray | None = None  # for each pixel: how much further than the rest it travels
    interpolation: int = cv2.INTER_LINEAR

    def view(self, texture: np.ndarray, frame: int, size: Size, border: int = cv2.BORDER_REFLECT) -> np.ndarray:
        right, down, turn, zoom, tilt_x, tilt_y = self.poses[frame]
        cos, sin = np.exp(zoom) * np.cos(turn), np.exp(zoom) * np.sin(turn)
        about_centre = np.array([[cos, -sin, 0], [sin, cos, 0], [tilt_x, tilt_y, 1]])
        to_texture = _shift(texture.shape[1] / 2, texture.shape[0] / 2) @ about_centre
        to_texture = to_texture @ _shift(-size.width / 2 - right, -size.height / 2 - down)
        if self.relief is None:
            flags = self.interpolation | cv2.WARP_INVERSE_MAP
            seen = cv2.warpPerspective(texture, to_texture, size, flags=flags, borderMode=border)
        else:
            x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size))
            places = cv2.merge([x - self.relief * float(right), y - self.relief * float(down)])
            places = cv2.perspectiveTransform(places, to_texture)
            seen = cv2.remap(texture, places, None, self.interpolation, borderMode=border)
        return motion_blur(seen, np.gradient(self.poses[:, :2], axis=0)[frame] * self.shutter[frame])


def random_poses(rng: np.random.Generator, length: int, speed: float, unsteadiness: float, size: Size) -> np.ndarray:
    """`speed` is in pixels a frame. At an `unsteadiness` of 1, each step owes little to the last."""
    heading, reach = rng.uniform(0, 2 * np.pi), max(size) / 2
    twist = rng.choice([0, 0.15, 0.5]) / reach * np.array([1, 1, 0.3 / reach, 0.3 / reach]) * min(1, 6 / (speed + 1e-9))
    time = np.arange(length)[:, None]
    sway = np.sin(time * rng.uniform(0.1, 0.7, 6) + rng.uniform(0, 2 * np.pi, 6)) * rng.choice([0, 0.3, 0.8])
    drift = np.array([np.cos(heading), np.sin(heading), *rng.normal(0, 1, 4)])
    steps = drift + sway * (unsteadiness > 0) + rng.normal(0, unsteadiness, (length, 6))
    poses = np.cumsum(steps * speed * np.array([1, 1, *twist]), axis=0)
    poses -= poses[length // 2]
    limits = np.array([np.inf, np.inf, np.inf, 0.5, 0.2 / reach, 0.2 / reach])  # long clips must not fold over
    return np.clip(poses, -limits, limits)


def random_texture(rng: np.random.Generator, photo: np.ndarray, size: Size) -> np.ndarray:
    """Float32 in 0..1, somewhat larger than the frame."""
    canvas = Size(*(round(side * 1.3) for side in size))
    photo = np.rot90(photo, int(rng.integers(4)) if rng.random() < 0.3 else 0)
    zoom = min(photo.shape[1] / canvas.width, photo.shape[0] / canvas.height) * min(1, rng.uniform(0.5, 1.4))
    width, height = (max(1, int(side * zoom)) for side in canvas)
    left, top = rng.integers(photo.shape[1] - width + 1), rng.integers(photo.shape[0] - height + 1)
    crop = np.ascontiguousarray(photo[top : top + height, left : left + width][:, :: rng.choice([-1, 1])])
    return cv2.resize(crop, canvas, interpolation=cv2.INTER_AREA if zoom > 1.2 else cv2.INTER_CUBIC) / np.float32(255)


def random_outline(rng: np.random.Generator, size: Size, extent: float, spread: float) -> np.ndarray:
    """A box, an ellipse or a polygon about `extent` of the frame across, up to `spread` from its centre."""
    centre = np.array(size) * (0.5 + rng.uniform(-spread, spread, 2))
    radii = np.array(size) * extent / 2 * np.exp(rng.normal(0, 0.25) * np.array([1, -1]))
    kind = rng.choice(["box", "ellipse", "polygon"], p=[0.5, 0.3, 0.2])
    if kind == "box":
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) + rng.normal(0, rng.choice([0, 0.15]), (4, 2))
    else:
        angles = np.linspace(0, 2 * np.pi, 48 if kind == "ellipse" else 9, endpoint=False)
        corners = np.c_[np.cos(angles), np.sin(angles)] * (1.1 if kind == "ellipse" else rng.uniform(0.5, 1.5, (9, 1)))
    outline = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(outline, [np.rint(centre + corners * radii).astype(np.int32)], 255, cv2.LINE_AA)
    return outline / np.float32(255)


def smooth_noise(rng: np.random.Generator, size: Size) -> np.ndarray:
    cells = int(rng.integers(2, 7))
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)


def _shift(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def motion_blur(image: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """Average along `travel` pixels, centred so that nothing moves."""
    if np.abs(travel).max() < 1:
        return image
    reach = int(np.abs(travel).max() / 2) + 1
    x, y = (np.rint(np.linspace(-0.5, 0.5, SHUTTER_SAMPLES)[:, None] * travel).astype(int) + reach).T
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    np.add.at(kernel, (y, x), 1 / SHUTTER_SAMPLES)
    return cv2.filter2D(image, -1, kernel)
