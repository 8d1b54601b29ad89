"""Compare the gain on 12 MP renders with the gain on the same pairs at working size: full_size.py PHOTOS [PICTURE]

Scenes get a fine texture, and reflections sharp lettering and bars, both drawn at full size. Exits with 1 on a miss.
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

from unglass import Remover
from unglass.evaluation.scores import score
from unglass.parity.pictures import side_by_side
from unglass.runtime.folders import find_photos
from unglass.runtime.framing import Size
from unglass.runtime.photos import Photo, load_photo
from unglass.training.pairs import Pair
from unglass.training.synthesis import random_setting, render
from unglass.training.textures import random_crop

SIZE = Size(4032, 3024)
PAIRS = 8
MAX_LOSS_DB = 1


def sharp_pair(photos: list[np.ndarray], rng: np.random.Generator) -> Pair:
    setting = random_setting(photos, rng, SIZE, intensity=0.5)
    back, *objects = setting.scene
    height, width = back.texture.shape[:2]
    grain = np.pad(data.gravel(), ((0, height - 512), (0, width - 512)), "symmetric") / np.float32(255)
    back = replace(back, texture=back.texture * (0.75 + grain[..., None] / 2))
    signs = np.zeros((height, width), np.uint8)
    for _ in range(6):
        corner, scale = rng.integers((width * 3 // 4, height)).tolist(), int(rng.integers(3, 14))
        cv2.putText(signs, "OPEN 9 to 5", corner, cv2.FONT_HERSHEY_DUPLEX, scale, 255, 3 * scale, cv2.LINE_AA)
    for _ in range(2):
        cv2.rectangle(signs, *rng.integers((width, height), size=(2, 2)).tolist(), 255, int(rng.integers(8, 50)))
    light = 0.15 * random_crop(photos[rng.integers(len(photos))], rng, SIZE) + signs[..., None] * np.float32(0.15 / 255)
    reflection = [replace(setting.reflection[0], texture=light)]
    return render(replace(setting, scene=[back, *objects], reflection=reflection), rng)


def clean(remover: Remover, pair: Pair, size: Size) -> tuple[np.ndarray, dict[str, Image.Image]]:
    assert pair.truths[0] is not None
    first, second, truth = (
        photo.pixels.resize(size, Image.Resampling.BILINEAR) for photo in (*pair.views, pair.truths[0])
    )
    for image, view in zip((first, second), pair.views, strict=True):
        image.info["exif"] = view.exif.tobytes()
    cleaned = remover.remove(first, second, pair.pose).image
    gain = np.subtract(score(cleaned, truth), score(first, truth))[:2]
    return gain, {"view 1": first, "cleaned": cleaned, "truth": truth}


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    paths = find_photos(Path(sys.argv[1]))
    photos = [np.asarray(load_photo(path).pixels) for path in [p for p in paths if p.stem == "truth"] or paths]
    remover, gains, rows = Remover(), [], []
    print(f"{'gain, dB':<10}{'PSNR':>8}{'matched':>8}{'12 MP':>8}{'matched':>8}")
    for seed in range(PAIRS):
        pair = sharp_pair(photos, np.random.default_rng(seed))
        (small, _), (full, images) = clean(remover, pair, remover.size), clean(remover, pair, SIZE)
        gains.append([*small, *full])
        print(f"{seed:<10}" + "".join(f"{db:8.2f}" for db in gains[-1]), flush=True)
        rows.append(np.asarray(side_by_side(busiest_crops(images)).pixels))
    means = np.mean(gains, 0)
    print(f"{'mean':<10}" + "".join(f"{db:8.2f}" for db in means))
    if len(sys.argv) == 3:
        Image.fromarray(np.vstack(rows)).save(sys.argv[2])
    sys.exit(bool((means[:2] - means[2:]).max() > MAX_LOSS_DB))


def busiest_crops(images: dict[str, Image.Image], side: int = 504) -> dict[str, Photo]:
    """Pixel for pixel, the tile where the reflection varies most."""
    reflection = np.subtract(*(np.asarray(images[name].convert("L"), np.float32) for name in ("view 1", "truth")))
    spread = reflection.reshape(SIZE.height // side, side, -1, side).std((1, 3))
    top, left = np.multiply(np.unravel_index(spread.argmax(), spread.shape), side).tolist()
    return {name: Photo(image.crop((left, top, left + side, top + side))) for name, image in images.items()}


if __name__ == "__main__":
    main()
