"""Clips with true masks, rendered from ordinary photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from unglass.detection.recording import record
from unglass.detection.staging import Route, random_outline, random_poses, random_texture, smooth_noise
from unglass.runtime.framing import Size

DEFAULT_SIZE = Size(384, 288)


class RenderedClip(NamedTuple):
    frames: list[np.ndarray]  # HxWx3 uint8 RGB
    masks: list[np.ndarray]  # HxW bool: where glass is seen


@dataclass(frozen=True)
class Sheet:
    """A moving texture, seen within an outline that may move otherwise."""

    texture: np.ndarray
    route: Route
    outline: np.ndarray
    outline_route: Route

    def view(self, frame: int, size: Size) -> tuple[np.ndarray, np.ndarray]:
        cover = self.outline_route.view(self.outline, frame, size, cv2.BORDER_REPLICATE)
        return self.route.view(self.texture, frame, size), np.clip(cover, 0, 1)


def render_clip(
    photos: Sequence[np.ndarray],
    seed: int,
    length: int = 9,
    size: Size = DEFAULT_SIZE,
    glass: bool = True,
    steady: bool = False,
) -> RenderedClip:
    """`photos` are uint8 RGB, and `size` is even. A `steady` clip has constant speeds and no repeated frames."""
    stage = _Stage(photos, np.random.default_rng(seed), length, Size(*size), steady)
    rng, size = stage.rng, stage.size
    backdrop = stage.texture()
    things = [stage.opaque_thing() for _ in range(rng.choice(4, p=[0.25, 0.4, 0.25, 0.1]))]
    behind = int(rng.binomial(len(things), 0.35))
    pane = stage.pane() if glass else None
    strength, linear = rng.uniform(0.12, 0.55), rng.random() < 0.4
    passed = 1 - strength * rng.choice([0.3, 0.6, 1, 1])
    lights, masks = [], []
    for frame in range(length):
        light, mask = stage.camera.view(backdrop, frame, size), np.zeros(size[::-1], bool)
        for sheet in [*things[:behind], *([pane] if pane else []), *things[behind:]]:
            front, cover = sheet.view(frame, size)
            if sheet is pane:
                front = _mixed(light, passed, front, strength, linear)
            light = cv2.blendLinear(front, light, cover, 1 - cover)
            mask = np.where(cover > 0.5, sheet is pane, mask)
        lights.append(light)
        masks.append(mask)
    if rng.random() < 0.03:
        lights = [cv2.transform(light, np.full((3, 3), 1 / 3)) for light in lights]
    frames, order = record(rng, lights), np.arange(length)
    if not steady and length > 6 and rng.random() < 0.08:
        order -= order % rng.integers(2, 6) == 1
    return RenderedClip([frames[index] for index in order], [masks[index] for index in order])


def _mixed(scene: np.ndarray, passed: float, reflection: np.ndarray, strength: float, linear: bool) -> np.ndarray:
    if linear:  # a gamma of 2 is near enough, and quick
        return cv2.sqrt(cv2.addWeighted(scene * scene, passed, reflection * reflection, strength * 0.8, 0))
    return cv2.addWeighted(scene, passed, reflection, strength, 0)


class _Stage:
    def __init__(
        self, photos: Sequence[np.ndarray], rng: np.random.Generator, length: int, size: Size, steady: bool
    ) -> None:
        self.photos, self.rng, self.length, self.size = photos, rng, length, size
        self.unused = rng.permutation(len(photos)).tolist()
        self.unsteadiness = 0 if steady else rng.choice([0, 0.05, 0.3, 0.9], p=[0.4, 0.25, 0.2, 0.15])
        self.shutter = np.full(length, rng.choice([0, 0.5, 1], p=[0.55, 0.25, 0.2]))
        if not steady and rng.random() < 0.25:  # shake blurs some frames and spares others
            self.shutter = rng.uniform(0, 2, length) * (rng.random(length) < 0.5)
        self.interpolation = int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
        self.still = Route(np.zeros((length, 6)), self.shutter)
        self.camera = self.route(0.3, 30) if rng.random() < 0.88 else self.still

    def route(self, slowest: float, fastest: float, beside: Route | None = None) -> Route:
        """Speeds are in pixels a frame at the default size, and relative to `beside`."""
        rng = self.rng
        speed = np.exp(rng.uniform(np.log(slowest), np.log(fastest))) * max(self.size) / max(DEFAULT_SIZE)
        poses = random_poses(rng, self.length, speed, self.unsteadiness, self.size) + (beside.poses if beside else 0)
        if rng.random() < 0.12:  # as cut from a photo by slicing
            poses = np.rint(poses) * [1, 1, 0, 0, 0, 0]
        relief = smooth_noise(rng, self.size) * rng.uniform(0, 0.15) if rng.random() < 0.3 else None
        return Route(poses, self.shutter, relief, self.interpolation)

    def texture(self) -> np.ndarray:
        index = self.unused.pop() if self.unused else int(self.rng.integers(len(self.photos)))
        texture = random_texture(self.rng, self.photos[index], self.size)
        if self.rng.random() < 0.15:  # haze, or dusk
            texture = texture * self.rng.uniform(0.4, 0.8) + self.rng.uniform(0, 0.2)
        return texture

    def opaque_thing(self) -> Sheet:
        rng = self.rng
        route = self.route(0.7, 24, self.camera if rng.random() < 0.5 else None)
        if rng.random() < 0.25:
            route = replace(route, shutter=np.full(self.length, rng.uniform(0.5, 1.5)))
        outline = random_outline(rng, self.size, rng.uniform(0.12, 0.5), 0.4)
        outline = cv2.GaussianBlur(np.pad(outline, 8), (0, 0), rng.choice([0.3, 0.7, 2]))
        texture = self.texture()
        if rng.random() < 0.15:
            texture = cv2.GaussianBlur(texture, (0, 0), rng.uniform(0.5, 3))
        elif rng.random() < 0.1:  # plain paint
            texture = np.tile(rng.random(3, np.float32), (*texture.shape[:2], 1))
        is_opening = rng.random() < 0.2  # a doorway or a screen: its content moves, and its edge does not
        return Sheet(texture, route, outline, [self.camera, self.still][rng.integers(2)] if is_opening else route)

    def pane(self) -> Sheet:
        rng, size = self.rng, self.size
        route = self.route(0.5, 14, self.camera)
        travel = np.abs(self.camera.poses[-1, :2] - self.camera.poses[0, :2]).max()
        if 3 < travel < 12 * self.length and rng.random() < 0.15:  # a camera that sees itself, or its own car
            route = self.still
        blur = rng.choice([0.01, 0.8, 1.5, 3.5], p=[0.35, 0.3, 0.2, 0.15]) * rng.uniform(0.5, 1.2)
        texture = cv2.GaussianBlur(self.texture(), (0, 0), blur * max(size) / max(DEFAULT_SIZE))
        if rng.random() < 0.25:
            return Sheet(texture, route, np.ones(size[::-1], np.float32), self.still)
        outline = random_outline(rng, size, rng.uniform(0.3, 0.9), 0.25)
        if rng.random() < 0.15:
            outline = np.maximum(outline, random_outline(rng, size, rng.uniform(0.2, 0.4), 0.4))
        outline = cv2.GaussianBlur(outline, (0, 0), rng.choice([0.3, 2, 6], p=[0.55, 0.3, 0.15]))
        carrier = [self.camera, self.still, route][rng.choice(3, p=[0.5, 0.42, 0.08])]
        return Sheet(texture, route, outline, carrier)
