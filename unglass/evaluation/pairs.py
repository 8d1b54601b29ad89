"""Clean and score every pair in a folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from unglass.evaluation.scores import SSIM_WINDOW, Scores, score
from unglass.runtime.errors import UnglassError
from unglass.runtime.folders import get_further_views, named_pairs, pair_files, pair_pose
from unglass.runtime.photos import load_photo
from unglass.runtime.progress import Report, silent
from unglass.runtime.remover import Cleaner

THUMBNAIL = (384, 288)


@dataclass(frozen=True)
class Outcome:
    name: str
    confidence: float | None
    unchanged_because: str | None
    before: Scores | None  # None without a truth photo
    after: Scores | None
    thumbnails: dict[str, Image.Image]


def evaluate(cleaner: Cleaner, folder: Path, poses: bool = True, report: Report = silent) -> Iterator[Outcome]:
    """Each pair goes the way that `unglass run` takes it, and is scored at its own size."""
    pairs = named_pairs(folder)
    for number, (name, pair) in enumerate(pairs.items()):
        report(name, number, len(pairs))
        files = pair_files(pair)
        pose = pair_pose(files) if poses else None
        result = cleaner.remove(files["view1"], get_further_views(files, cleaner.max_view_count), pose)
        images = {"view 1": result.original, "cleaned": result.image}
        before = after = None
        if "truth" in files:
            truth = images["truth"] = load_photo(files["truth"]).pixels
            if truth.size != result.image.size or min(truth.size) < SSIM_WINDOW:
                raise UnglassError(f"{files['truth']} must have view 1's size, {SSIM_WINDOW} pixels or more a side")
            before, after = score(result.original, truth), score(result.image, truth)
        images["removed"] = result.reflection
        thumbnails = {title: ImageOps.pad(image, THUMBNAIL, color="white") for title, image in images.items()}
        yield Outcome(name, result.confidence, result.unchanged_because, before, after, thumbnails)


def score_table(outcomes: Sequence[Outcome]) -> np.ndarray:
    """By pair with a truth, then before and after, then the fields of `Scores`."""
    return np.array([(one.before, one.after) for one in outcomes if one.before]).reshape(-1, 2, len(Scores._fields))
