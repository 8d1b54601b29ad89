"""What the choice of frames is worth: clip_pairs.py PHOTOS

Renders hand-held sweeps of 4 to 60 cm from the folder PHOTOS, and cleans each with the frames that each rule picks.
The rule of `run` was chosen on other seeds, 1000 to 1119.
"""

import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from clip_scenes import Rendered, Scene
from PIL import Image

from unglass.clips.live import as_seen_by_still, moment_of
from unglass.clips.matching import Picture
from unglass.clips.pairing import candidates, choose_pair, included_model, short_list
from unglass.clips.search import unfit_because
from unglass.evaluation.scores import score
from unglass.runtime.framing import Size
from unglass.runtime.photos import load_photo

CLIPS, IDLE_CLIPS, FRAMES, RATE, SIZE = 30, 10, 25, 15, Size(512, 384)
MIDDLE, LAST = FRAMES // 2, FRAMES - 1


def render(photos: Path, seed: int, glass: bool = True) -> list[Rendered]:
    metres = float(np.exp(np.random.default_rng([seed, 1]).uniform(np.log(0.04), np.log(0.6))))
    scene = Scene(photos, seed, SIZE, LAST / RATE, metres, glass)
    return [scene.at(index / RATE) for index in range(FRAMES)]


def as_movie(frame: np.ndarray) -> Picture:
    """A Live Photo's movie is cropped for stabilising, smaller, and developed otherwise."""
    small = cv2.resize(frame[19:-19, 26:-26], (384, 288), interpolation=cv2.INTER_AREA)
    return Picture(np.rint(255 * (small / 255) ** 0.85 * (1, 0.96, 0.92)).astype(np.uint8))


def gains(clip: list[Rendered]) -> dict[str, float]:
    @cache
    def before(frame: int) -> float:
        return score(Image.fromarray(clip[frame].frame), Image.fromarray(clip[frame].clean)).matched_psnr

    def gain_with(frame: int, view2: object) -> float:
        cleaned = included_model().remove(clip[frame].frame, view2).image
        return score(cleaned, Image.fromarray(clip[frame].clean)).matched_psnr - before(frame)

    @cache
    def gain(frame: int, *partners: int) -> float:
        return gain_with(frame, [clip[partner].frame for partner in partners])

    stretch = {index: Picture(one.frame) for index, one in enumerate(clip)}
    choice = choose_pair(stretch)
    frame, further_view_count = choice.frame, included_model().max_view_count - 1
    chosen = gain(frame, *choice.partners[:further_view_count])
    movie, still = {index: as_movie(one.frame) for index, one in enumerate(clip)}, load_photo(clip[MIDDLE].frame)
    live = choose_pair(movie, moment_of(still, movie))
    live_partners = [movie[index] for index in live.partners[:further_view_count]]
    return {
        "the first frame, with the last": gain(0, LAST),
        "the middle frame, with its neighbour": gain(MIDDLE, MIDDLE + 1),
        "the middle frame, with the last": gain(MIDDLE, LAST),
        "the sharpest, with a partner by parallax alone": gain(frame, short_list(candidates(stretch, frame))[0]),
        "the sharpest, with the most confident partner alone": gain(frame, choice.partner),
        "run --no-detect": chosen,
        "run": 0 if unfit_because(choice, stretch, detect=True) else chosen,
        "the sharpest, with the best of 10 partners by the truth": max(
            gain(frame, choice.partner), *(gain(frame, other) for other in range(0, FRAMES, 3) if other != frame)
        ),
        "Live Photo: the movie's frames as they are": gain_with(MIDDLE, [partner.rgb for partner in live_partners]),
        "Live Photo: fitted to the still": gain_with(
            MIDDLE, [as_seen_by_still(still, movie[live.frame], partner) for partner in live_partners]
        ),
    }


def is_left_alone(clip: list[Rendered]) -> bool:
    stretch = {index: Picture(one.frame) for index, one in enumerate(clip)}
    choice = choose_pair(stretch)
    return bool(unfit_because(choice, stretch, detect=True)) or not choice.promising


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    photos, table = Path(sys.argv[1]), defaultdict(list)
    for seed in range(CLIPS):
        for rule, db in gains(render(photos, seed)).items():
            table[rule].append(db)
    print(f"{f'Matched PSNR gain in dB, {CLIPS} clips':<56}  mean  worst")
    for rule, dbs in table.items():
        print(f"{rule:<56}{np.mean(dbs):+6.2f} {min(dbs):+6.2f}")
    alone = sum(is_left_alone(render(photos, CLIPS + seed, glass=False)) for seed in range(IDLE_CLIPS))
    print(f"without glass, {alone} of {IDLE_CLIPS} clips are left unchanged")


if __name__ == "__main__":
    main()
