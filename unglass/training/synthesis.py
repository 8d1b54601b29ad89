"""Views with true parallax, rendered from ordinary photos.

The scene is a stack of opaque layers, each with its own depth map. The reflection is a second such stack, a virtual
scene behind the glass, and is added in linear light. Inverse depths are in 1/m.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import ExifTags, Image

from unglass.detection.staging import motion_blur
from unglass.runtime.framing import Size
from unglass.runtime.photos import Photo
from unglass.training import optics, textures
from unglass.training.pairs import Pair
from unglass.training.rig import Rig, random_rig
from unglass.training.textures import canvas_size, multiply_channels, sample_log_uniform, sample_smooth_noise

PHOTOS_IN_A_PAIR = 4  # the backdrop, the reflection, and two that the other layers are cut from
MAX_OBJECT_COUNT = 5
MAX_DISPARITY_RANGE = 0.14  # of the frame's width, within one stack


@dataclass(frozen=True)
class Surface:
    texture: np.ndarray  # linear light as camera 1 sees it, centred on its frame and larger than it
    inverse_depth: np.ndarray  # at each pixel of the other view
    opacity: np.ndarray | None = None  # the size of the texture
    drift: tuple[float | np.ndarray, ...] = (0, 0)  # x and y pixels that it moved by itself between the shots

    def project(self, size: Size, rig: Rig | None) -> list[np.ndarray]:
        """The texture, then the opacity if there is one, as the rig's second camera sees them; None is camera 1."""
        maps = [self.texture] if self.opacity is None else [self.texture, self.opacity]
        left, top = (self.texture.shape[1] - size.width) // 2, (self.texture.shape[0] - size.height) // 2
        if rig is None:
            return [values[top : top + size.height, left : left + size.width] for values in maps]
        x, y = rig.seen_in_first(self.inverse_depth)
        x, y = x + (left - self.drift[0]), y + (top - self.drift[1])
        return [cv2.remap(values, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for values in maps]


@dataclass(frozen=True)
class Setting:
    rig: Rig
    scene: list[Surface]  # back to front
    reflection: list[Surface]  # back to front; empty without glass
    frame: Surface | None = None  # the wall around the pane: part of the scene, with no reflection over it
    gloss: float = 0  # the standard deviation of the scene's relative change in brightness between views

    def compose(self, rig: Rig | None) -> tuple[np.ndarray, np.ndarray | None]:
        """The scene's light and the reflection's, as the rig's second camera sees them; None is camera 1."""
        size = self.rig.size
        scene = _compose_stack(self.scene, size, rig)
        reflection = _compose_stack(self.reflection, size, rig) if self.reflection else None
        if self.frame is None:
            return scene, reflection
        wall, opacity = self.frame.project(size, rig)
        scene = cv2.blendLinear(wall, scene, opacity, 1 - opacity)
        return scene, None if reflection is None else multiply_channels(reflection, 1 - opacity)


def synthesise(
    photos: Sequence[np.ndarray], rng: np.random.Generator, size: Size, intensity: float, harsh: bool = False
) -> Pair:
    """`intensity` scales the reflected photo's pixel values. `harsh` adds the curriculum's second-stage defects."""
    return render(random_setting(photos, rng, size, intensity, harsh), rng, harsh)


def random_setting(
    photos: Sequence[np.ndarray], rng: np.random.Generator, size: Size, intensity: float, harsh: bool = False
) -> Setting:
    """The scene and the cameras do not depend on `intensity`, so nothing but the reflection reveals the glass."""
    indices = rng.choice(len(photos), PHOTOS_IN_A_PAIR, replace=len(photos) < PHOTOS_IN_A_PAIR)
    chosen = [photos[int(index)] for index in indices]
    rig = random_rig(rng, size)
    exposure = (sample_log_uniform(rng, 0.3, 1.2) * rng.uniform(0.85, 1.0, 3)).astype(np.float32)
    farthest = rng.uniform(0.03, 0.7)
    depth_range = rng.choice(rng.uniform((0, 0.15, 0.8), (0.1, 0.8, 2.2)), p=[0.3, 0.4, 0.3])  # flat, a room, close up
    disparity_scale = rig.intrinsics(0)[0, 0] * np.linalg.norm(rig.step) / size.width
    depth_range = float(min(depth_range, MAX_DISPARITY_RANGE / disparity_scale))
    scene = _sample_scene([chosen[0], *chosen[2:]], rng, size, farthest, depth_range)
    frame = None
    if rng.random() < 0.18:
        wall = textures.sample_scene_texture(chosen[3], rng, size, flat_share=0.5) * rng.uniform(0.5, 1.2)
        depth = _sample_inverse_depth(rng, size, farthest + depth_range * rng.uniform(0.8, 1.2), 0.03)
        frame = Surface(wall, depth, textures.sample_frame_mask(rng, canvas_size(size)))
    gloss = sample_log_uniform(rng, 0.002, 0.05)
    scene = [replace(layer, texture=multiply_channels(layer.texture, exposure)) for layer in scene]

    (reflection_rng,) = rng.spawn(1)
    reflection = []
    if intensity > 0:
        brightness = intensity**optics.GAMMA * float(exposure.mean() / 0.6)
        depth_limits = farthest, farthest + depth_range
        reflection = _sample_reflection(chosen[1:3], reflection_rng, size, brightness, depth_limits, harsh)
    return Setting(rig, scene, reflection, frame, gloss)


def render(setting: Setting, rng: np.random.Generator, harsh: bool = False) -> Pair:
    return render_burst(setting, [setting.rig], rng, harsh)[0]


def render_burst(setting: Setting, rigs: Sequence[Rig], rng: np.random.Generator, harsh: bool = False) -> list[Pair]:
    """One pair for each rig. The pairs share view 1, so the rigs must share its size and focal length."""
    size = setting.rig.size
    change = rng.choice([0.0, 0.05, 0.15, 0.3], p=[0.35, 0.35, 0.23, 0.07])  # of exposure, white balance and shading
    vignetting = rng.uniform(0, 0.3) * (rng.random() < 0.5)
    aberration = rng.uniform(0, 0.002) if harsh else 0
    noise, quality = 2.5 * rng.random() ** 2, int(rng.integers(75, 101))

    def render_view(rig: Rig | None) -> tuple[Photo, Photo]:
        scene, reflection = setting.compose(rig)
        balance, falloff = np.ones(3), vignetting
        if rig is not None:
            balance = np.exp(rng.normal(0, change) + rng.normal(0, change / 8, 3))
            falloff += rng.normal(0, change / 3)
            scene = multiply_channels(scene, _sample_view_shading(rng, size, setting.gloss))
        gain = cv2.merge([optics.shading(scene.shape, falloff)[..., 0]] * 3)
        lights = [scene] if reflection is None else [scene + reflection, scene]
        lights = [multiply_channels(light * gain, balance) for light in lights]
        if harsh and rng.random() < 0.3:
            travel = rng.normal(0, size.width / 256, 2)
            lights = [motion_blur(light, travel) for light in lights]
        if harsh:
            lights = [optics.chromatic_aberration(light, aberration) for light in lights]
        images = [optics.to_pixels(light) for light in lights]
        focal = rig.focals_35mm[1] if rig else setting.rig.focals_35mm[0]
        return _create_photo(optics.record(images[0], rng, noise, quality), focal), _create_photo(images[-1], focal)

    first, *others = (render_view(rig) for rig in (None, *rigs))
    return [
        Pair((first[0], view), (first[1], truth), rig.measured_pose(rng))
        for (view, truth), rig in zip(others, rigs, strict=True)
    ]


def _compose_stack(layers: Sequence[Surface], size: Size, rig: Rig | None) -> np.ndarray:
    (light,) = layers[0].project(size, rig)
    for layer in layers[1:]:
        front, opacity = layer.project(size, rig)
        light = cv2.blendLinear(front, light, opacity, 1 - opacity)
    return light


def _sample_scene(
    photos: Sequence[np.ndarray], rng: np.random.Generator, size: Size, farthest: float, depth_range: float
) -> list[Surface]:
    """A backdrop from `photos[0]`, and objects in front of it, within `depth_range` of the inverse depth `farthest`."""
    backdrop = textures.sample_scene_texture(photos[0], rng, size, flat_share=0.25)
    if rng.random() < 0.12:  # a print of a double exposure has no parallax, and must stay
        backdrop = cv2.scaleAdd(textures.random_crop(photos[1], rng, size), rng.uniform(0.05, 0.4), backdrop)
    elif rng.random() < 0.3:  # haze and flare lift the blacks without any glass
        backdrop = backdrop + np.float32(sample_log_uniform(rng, 0.005, 0.12))
    drift: tuple[float | np.ndarray, ...] = (0, 0)
    if rng.random() < 0.1:  # water, or leaves in the wind
        amplitude = sample_smooth_noise(rng, size, 3).clip(0, 1) * (rng.uniform(1, 5) * size.width / 512)
        drift = tuple(amplitude * sample_smooth_noise(rng, size, int(rng.integers(15, 60))) for _ in range(2))
    slope = 0.1 * farthest + 0.25 * depth_range
    backdrop_depth = _sample_inverse_depth(rng, size, farthest + slope, slope * rng.uniform(0.2, 1))
    layers = [Surface(backdrop, backdrop_depth, None, drift)]
    object_count = int(rng.integers(1, MAX_OBJECT_COUNT + 1) if depth_range > 0.1 else rng.random() < 0.2)
    is_uniform = rng.random() < 0.25  # objects then resemble the backdrop, and their outlines are faint
    for offset in np.sort(rng.uniform(0.3, 1, object_count)):
        photo = photos[0 if is_uniform else int(rng.integers(len(photos)))]
        texture = textures.sample_scene_texture(photo, rng, size, flat_share=0.2)
        depth = _sample_inverse_depth(rng, size, farthest + offset * depth_range, 0.6 * slope)
        drift = tuple((rng.normal(0, size.width / 50, 2) * (rng.random() < 0.08)).tolist())
        layers.append(Surface(texture, depth, textures.sample_object_mask(rng, texture), drift))
    return layers


def _sample_reflection(
    photos: Sequence[np.ndarray],
    rng: np.random.Generator,
    size: Size,
    brightness: float,
    scene_limits: tuple[float, float],
    harsh: bool,
) -> list[Surface]:
    """Mostly nearer or farther than the scene, whose inverse depths span `scene_limits`."""
    scale, gap = size.width / 512, rng.uniform(0.1, 0.9)
    relief = gap * rng.uniform(0.3, 1) if rng.random() < 0.65 else max(gap, scene_limits[1] - scene_limits[0]) * 1.3
    if rng.random() < 0.25:
        inverse_depth = float(rng.uniform(*scene_limits) + rng.choice([-0.6, 0.4]) * gap)
    else:  # only differences of inverse depth show, so a negative one stands for a scene that is nearer as a whole
        inverse_depth = scene_limits[0] - gap if rng.random() < 0.55 else scene_limits[1] + gap
    if rng.random() < 0.3:
        brightness *= sample_log_uniform(rng, 0.12, 1)
    tint = (brightness * rng.uniform(0.8, 1.2, 3)).astype(np.float32)
    blur_sigma = rng.choice([0, 0, 0, 1.5, 3, 6]) * rng.uniform(0.3, 1) * scale
    ghost_offset = rng.normal(0, 4 * scale, 2) if harsh and rng.random() < 0.5 else None
    layers: list[Surface] = []
    for index in range(int(rng.choice([1, 2, 3], p=[0.45, 0.33, 0.22]))):
        light = textures.sample_reflection_texture(photos[index % len(photos)], rng, size)
        opacity = optics.defocus(textures.sample_object_mask(rng, light), blur_sigma) if index else None
        light = optics.defocus(light, blur_sigma)
        if ghost_offset is not None:
            light = optics.ghost(light, ghost_offset, rng.uniform(0.2, 0.5))
        depth = _sample_inverse_depth(rng, size, inverse_depth, relief * rng.uniform(0.03, 0.2))
        layers.append(Surface(multiply_channels(light, tint), depth, opacity))
        inverse_depth += relief * rng.uniform(0.1, 0.45)
    return layers


def _sample_inverse_depth(rng: np.random.Generator, size: Size, mean: float, slope: float) -> np.ndarray:
    """A slanted plane that half the time is also curved. `slope` is the standard deviation from centre to edge."""
    across, down = (np.linspace(-1, 1, side, dtype=np.float32) * float(rng.normal(0, slope)) for side in size)
    plane = across + (down[:, None] + float(mean))
    if rng.random() < 0.5:
        return plane
    return plane + sample_smooth_noise(rng, size, int(rng.integers(3, 8))) * float(rng.uniform(0, 0.5) * slope)


def _sample_view_shading(rng: np.random.Generator, size: Size, gloss: float) -> np.ndarray:
    """A factor at each pixel: glossy surfaces change brightness with the viewpoint, and some have small highlights."""
    factor = 1 + gloss * (sample_smooth_noise(rng, size, 4) + sample_smooth_noise(rng, size, 14) / 2)
    if gloss > 0.02:
        highlights = sample_smooth_noise(rng, size, 40) + sample_smooth_noise(rng, size, 4) - 2.4
        factor *= np.exp(highlights.clip(0, 1) * float(rng.normal(0, 0.7)))
    return factor


def _create_photo(pixels: np.ndarray, focal_35mm: int) -> Photo:
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: focal_35mm}
    stored = Image.Exif()
    stored.load(exif.tobytes())  # Pillow reads nested directories only from bytes
    return Photo(Image.fromarray(pixels), exif=stored)
