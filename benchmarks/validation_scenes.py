"""Write validation bursts for `quality.py`, to select weights on: validation_scenes.py PHOTOS OUTPUT [COUNT]

PHOTOS must be held out from training. This renderer shares no code with training's: each layer is one photo whose
segments lie at different depths, and views are forward-splatted through a z-buffer. OUTPUT gets the sets `pairs`,
`bursts` (the same scenes, with five views) and `no-glass`.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage
from skimage.segmentation import felzenszwalb

from unglass.runtime.folders import find_photos

WIDTH, HEIGHT, BORDER = 512, 384, 48
SWEEP = (0, 1, -0.8, 0.45, 1.6)  # each view's position, in units of view 2's


class Layer:
    def __init__(self, path: Path, rng: np.random.Generator, disparity: float, disparity_range: float) -> None:
        """Disparities are in pixels between views 1 and 2."""
        photo = ImageOps.fit(Image.open(path).convert("RGB"), (WIDTH + 2 * BORDER, HEIGHT + 2 * BORDER))
        self.light = (np.asarray(photo, np.float32) / 255) ** 2.2
        segments = felzenszwalb(np.asarray(photo.reduce(2)), scale=350, sigma=1, min_size=500).repeat(2, 0).repeat(2, 1)
        rows = np.linspace(-0.5, 0.5, len(segments))[:, None]
        relief = rng.uniform(-0.35, 0.35, segments.max() + 1)[segments] + 0.4 * rows
        self.disparity = disparity + disparity_range * relief

    def render(self, position: np.ndarray, roll: float, shift: np.ndarray) -> np.ndarray:
        pixels, shape = np.indices(self.disparity.shape), self.disparity.shape
        targets = np.rint(pixels - position[:, None, None] * self.disparity).astype(int)
        depth_buffer = np.full(shape, -np.inf)
        np.maximum.at(
            depth_buffer, (targets[0].clip(0, shape[0] - 1), targets[1].clip(0, shape[1] - 1)), self.disparity
        )
        holes = np.isinf(depth_buffer)
        background = ndimage.minimum_filter(np.where(holes, self.disparity.max(), depth_buffer), 25)
        disparity = np.where(holes, background, depth_buffer)
        centre = np.reshape(shape, (2, 1, 1)) / 2
        rotation = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        rays = np.tensordot(rotation, pixels[:, BORDER:-BORDER, BORDER:-BORDER] - centre, 1) + centre
        rays += shift[:, None, None]
        sources = rays + position[:, None, None] * ndimage.map_coordinates(disparity, rays, order=0, mode="nearest")
        channels = np.moveaxis(self.light, 2, 0)
        return np.dstack([ndimage.map_coordinates(channel, sources, order=1, mode="mirror") for channel in channels])


def encode_srgb(light: np.ndarray, noise: np.ndarray | float = 0) -> Image.Image:
    light = light.clip(0, 1)
    levels = 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055) + noise
    return Image.fromarray(np.rint(levels).clip(0, 255).astype(np.uint8))


def write_scene(photos: list[Path], index: int, output_directory: Path) -> None:
    rng = np.random.default_rng(index)
    scene_photo, reflected_photo = (photos[choice] for choice in rng.choice(len(photos), 2, replace=False))
    scene = Layer(scene_photo, rng, 0, rng.choice([2, 12, 30]))
    reflection = Layer(reflected_photo, rng, rng.choice([-1, 1]) * rng.uniform(8, 35), rng.choice([2, 12]))
    scene.light *= rng.uniform(0.4, 0.9)
    sigma = rng.choice([0, 0.8, 2])
    reflection.light = ndimage.gaussian_filter(reflection.light, (sigma, sigma, 0))
    reflection.light *= rng.uniform(0.1, 0.5) * scene.light.mean() / reflection.light.mean()
    heading, images = rng.uniform(0, 2 * np.pi), {}
    for number, distance in enumerate(SWEEP, 1):
        angle = heading + rng.normal(0, 0.25) * (number > 2)
        camera = distance * np.array([np.sin(angle), np.cos(angle)]), rng.normal(0, 0.012), rng.normal(0, 7, 2)
        exposure, noise = np.exp(rng.normal(0, 0.04)), rng.normal(0, 1, (HEIGHT, WIDTH, 1))
        light = scene.render(*camera) * exposure
        images[number] = encode_srgb(light + reflection.render(*camera) * exposure, noise), encode_srgb(light, noise)
    for name, view_count, column in (("pairs", 2, 0), ("bursts", len(SWEEP), 0), ("no-glass", 2, 1)):
        directory = output_directory / name / f"{index:02}"
        directory.mkdir(parents=True)
        images[1][1].save(directory / "truth.png", compress_level=1)
        for number in range(1, view_count + 1):
            images[number][column].save(directory / f"view{number}.png", compress_level=1)


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    photos = find_photos(Path(sys.argv[1]))
    for index in range(int(sys.argv[3]) if len(sys.argv) == 4 else 40):
        write_scene(photos, index, Path(sys.argv[2]))


if __name__ == "__main__":
    main()
