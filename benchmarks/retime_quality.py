"""Interpolate dropped frames, with and without masks: retime_quality.py PHOTOS [VIDEO...]

Every second frame is dropped, the detector sees the rest, and each new frame's luma is compared with the dropped one's,
before encoding. "Inside" is the true mask of a clip rendered from the folder PHOTOS, and the detected mask of a VIDEO.
The settings were chosen on seeds 1000 to 1039.
"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from clip_scenes import some_photos

from unglass.clips.colour import from_rgb
from unglass.clips.interpolation import halfway, planes
from unglass.clips.opening import open_clip
from unglass.detection.detector import WORKING_SIDE, Detector
from unglass.detection.rendering import render_clip
from unglass.parity.metrics import psnr
from unglass.runtime.framing import Size

CLIPS, FRAMES, SIZE = 20, 13, Size(512, 384)
METHODS = ("a plain blend", "--no-masks", "with masks", "with masks, coarse throughout")
LEAST_PIXELS = 2000


def scores(frames: list[np.ndarray], true_masks: list[np.ndarray] | None = None) -> Iterator[np.ndarray]:
    """For each dropped frame: PSNR by method, inside and outside."""
    masks = [detection.mask.astype(np.uint8) for detection in Detector().detect(frames[::2])]
    stored = [from_rgb(frame, Size(*frame.shape[1::-1]), "yuv420p") for frame in frames]
    for kept in range(len(masks) - 1):
        (before, dropped, after), mask = stored[2 * kept : 2 * kept + 3], masks[kept] | masks[kept + 1]
        made = [halfway(before, after, None), halfway(before, after, mask), halfway(before, after, mask, math.inf)]
        lumas = [cv2.addWeighted(planes(before)[0], 0.5, planes(after)[0], 0.5, 0)]
        lumas += [planes(frame or before)[0] for frame in made]
        inside, truth = true_masks[2 * kept + 1] if true_masks else mask > 0, planes(dropped)[0]
        yield np.array(
            [
                [
                    psnr(luma[part], truth[part], 255) if part.sum() >= LEAST_PIXELS else np.nan
                    for part in (inside, ~inside)
                ]
                for luma in lumas
            ]
        )


def show(title: str, rows: list[np.ndarray]) -> None:
    table = np.array(rows)
    print(f"{f'{title}, {len(table)} frames':<40} inside  outside  better inside than --no-masks")
    for method, dbs in zip(METHODS, table.swapaxes(0, 1), strict=True):
        inside, outside = np.ma.masked_invalid(dbs).mean(0).filled(np.nan)
        better = f"{(dbs[:, 0] > table[:, 1, 0]).sum()} of {np.isfinite(dbs[:, 0]).sum()}"
        print(f"  {method:<38}{inside:7.2f}{outside:9.2f}  {better}")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    rows = []
    for seed in range(CLIPS):
        clip = render_clip(
            some_photos(Path(sys.argv[1]), np.random.default_rng(seed), 6), seed, FRAMES, SIZE, steady=True
        )
        rows += scores(clip.frames, clip.masks)
    show(f"{CLIPS} rendered clips", rows)
    for path in map(Path, sys.argv[2:]):
        show(path.name, list(scores(list(open_clip(path).frames(WORKING_SIDE)))))


if __name__ == "__main__":
    main()
