"""A second way of rendering clips, which shares no drawing code with the one that trains the detector.

Frames are 720x576 and drawn with Pillow. Every clip has an occluder. A third of them have motion blur, from
averaged sub-frames, and a third have fast motion.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from unglass.detection.recording import through_h264
from unglass.detection.rendering import RenderedClip

SIZE = WIDTH, HEIGHT = 720, 576
SUB_FRAMES = (-0.3, -0.1, 0.1, 0.3)


def drawn_clip(photos: Sequence[np.ndarray], seed: int, length: int, glass: bool = True) -> RenderedClip:
    rng = np.random.default_rng([seed, 2])
    scene, reflected, thing = (enlarged(photos[index]) for index in rng.choice(len(photos), 3, replace=False))
    blurred, fast = seed % 3 == 1, seed % 3 == 2
    pan = velocity(rng, *((10, 22) if fast else (4, 9) if blurred else (0, 4)))
    slide = pan + velocity(rng, 1.5, 7)
    reflected = reflected.filter(ImageFilter.GaussianBlur(int(rng.choice([0, 1, 2, 4]))))
    share, shake = rng.uniform(0.2, 0.5), rng.normal(0, rng.choice([0, 0.7]), (length, 2))
    extent = rng.uniform(0.35, 0.8, 2) * SIZE
    corner = rng.random(2) * (SIZE - extent)
    pane_kind, pane_pan = rng.choice(["rectangle", "rectangle", "ellipse", "all"]), pan * rng.integers(2)
    walk, radii = velocity(rng, *((15, 35) if fast else (3, 12))), rng.uniform(45, 120, 2)
    middle = rng.uniform(0.2, 0.8, 2) * SIZE

    def draw(frame: int, moment: float) -> tuple[np.ndarray, np.ndarray]:
        time = frame + moment - (length - 1) / 2
        picture = window(scene, pan * time + shake[frame])
        pane = Image.new("L", SIZE, 255 * (glass and pane_kind == "all"))
        if glass and pane_kind != "all":
            getattr(ImageDraw.Draw(pane), pane_kind)(
                [*corner + pane_pan * time, *corner + pane_pan * time + extent], 255
            )
        if glass:
            picture.paste(Image.blend(picture, window(reflected, slide * time + shake[frame]), share), mask=pane)
        body, centre = Image.new("L", SIZE), middle + walk * time
        ImageDraw.Draw(body).rounded_rectangle([*np.rint(centre - radii), *np.rint(centre + radii)], 40, 255)
        picture.paste(window(thing, walk * time), mask=body)
        return np.asarray(picture), np.asarray(ImageChops.subtract(pane, body)) > 0

    frames, masks = [], []
    for frame in range(length):
        picture, mask = draw(frame, 0)
        if blurred:
            picture = np.mean([picture, *(draw(frame, moment)[0] for moment in SUB_FRAMES)], axis=0, dtype=np.float32)
        grain = rng.standard_normal(picture.shape, np.float32) * 2
        frames.append(np.clip(picture + grain + 0.5, 0, 255).astype(np.uint8))
        masks.append(mask)
    return RenderedClip(through_h264(frames, int(rng.integers(18, 27))), masks)


def velocity(rng: np.random.Generator, slowest: float, fastest: float) -> np.ndarray:
    heading = rng.uniform(0, 2 * np.pi)
    return rng.uniform(slowest, fastest) * np.array([np.cos(heading), np.sin(heading)])


def enlarged(photo: np.ndarray) -> Image.Image:
    """Somewhat larger than the frame, then mirrored outwards, for fast pans to run into."""
    scale = 1.15 * max(WIDTH / photo.shape[1], HEIGHT / photo.shape[0])
    large = Image.fromarray(photo).resize(
        [round(side * scale) for side in photo.shape[1::-1]], Image.Resampling.LANCZOS
    )
    return Image.fromarray(np.pad(np.asarray(large), ((500, 500), (500, 500), (0, 0)), mode="reflect"))


def window(picture: Image.Image, shift: np.ndarray) -> Image.Image:
    left, top = np.clip((np.array(picture.size) - SIZE) / 2 - shift, 0, np.array(picture.size) - SIZE)
    return picture.resize(SIZE, Image.Resampling.BICUBIC, (left, top, left + WIDTH, top + HEIGHT))
