"""Hold a bundle to its quality targets: quality.py DATA [BUNDLE]

DATA holds the measuring sets of docs/model-card.md, each a directory of pairs. Exits with 1 on a miss.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unglass import Remover, Result
from unglass.evaluation.pairs import evaluate, score_table
from unglass.evaluation.scores import score
from unglass.runtime.folders import find_pairs, get_further_views, pair_files
from unglass.runtime.photos import load_photo

MIN_WORST_GAIN, MIN_UNALTERED_PSNR = -0.5, 40


class Row(NamedTuple):
    title: str
    db: float
    target: float | None = None


def compute_matched_gain(result: Result, truth_path: Path) -> float:
    truth = load_photo(truth_path).pixels
    return score(result.image, truth).matched_psnr - score(result.original, truth).matched_psnr


def measure_pair_sets(remover: Remover, data: Path) -> Iterator[Row]:
    sets = [("rendered", True, 5), ("rendered", False, 4.3), ("mixed-stereo", True, 3), ("real-truth", True, 3.5)]
    for name, use_poses, target in [*sets, ("real-single", True, None)]:
        title = name if use_poses else f"{name}, no poses"
        outcomes = list(evaluate(remover, data / name, use_poses))
        unchanged_count = sum(outcome.unchanged_because is not None for outcome in outcomes)
        print(f"{title}: {unchanged_count} of {len(outcomes)} left unchanged")
        table = score_table(outcomes)
        gain, matched_gain = (table[:, 1, :2] - table[:, 0, :2]).T
        yield Row(f"{title}: PSNR gain", gain.mean())
        yield Row(f"{title}: matched gain", matched_gain.mean(), target)
        yield Row(f"{title}: worst matched gain", matched_gain.min(), MIN_WORST_GAIN)


def measure_bursts(remover: Remover, data: Path) -> Iterator[Row]:
    for burst in find_pairs(data / "real-bursts"):
        files = pair_files(burst)
        views = get_further_views(files, 8)
        gains = [compute_matched_gain(remover.remove(files["view1"], view), files["truth"]) for view in views]
        yield Row(f"{burst.name}, as pairs: matched gain", float(np.mean(gains)), 1.5)
        yield Row(f"{burst.name}, as pairs: worst matched gain", min(gains), MIN_WORST_GAIN)
        if remover.max_view_count > len(views):
            gain = compute_matched_gain(remover.remove(files["view1"], views), files["truth"])
            yield Row(f"{burst.name}, {len(views) + 1} views: matched gain", gain, 3.1)


def measure_photos_without_glass(remover: Remover, data: Path) -> Iterator[Row]:
    for name in ("no-glass", "stereo-no-glass"):
        outcomes = list(evaluate(remover, data / name))
        unchanged_count = sum(outcome.unchanged_because is not None for outcome in outcomes)
        print(f"{name}: {unchanged_count} of {len(outcomes)} left unchanged")
        yield Row(f"{name}: worst PSNR", score_table(outcomes)[:, 1, 0].min(), MIN_UNALTERED_PSNR)
    results = [remover.remove(pair_files(pair)["truth"]) for pair in find_pairs(data / "real-single")]
    worst = min(score(result.image, result.original).psnr for result in results)
    yield Row("real-single's truths as inputs: worst PSNR", worst, MIN_UNALTERED_PSNR)


def measure_wrong_second_views(remover: Remover, data: Path) -> Iterator[Row]:
    pairs = [pair_files(pair) for pair in find_pairs(data / "rendered")]
    for title, others in (("the same photo twice", pairs), ("an unrelated second photo", pairs[1:] + pairs[:1])):
        gains = [
            compute_matched_gain(remover.remove(files["view1"], other["view1"]), files["truth"])
            for files, other in zip(pairs, others, strict=True)
        ]
        yield Row(f"{title}: worst matched gain", min(gains), 0)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    data, remover = Path(sys.argv[1]), Remover(*sys.argv[2:])
    measures = measure_pair_sets, measure_bursts, measure_photos_without_glass, measure_wrong_second_views
    rows = [row for measure in measures for row in measure(remover, data)]
    for title, db, target in rows:
        verdict = "" if target is None else f"{target:7.1f}  {'ok' if db >= target else 'MISSED'}"
        print(f"{title:<48}{db:7.2f}{verdict}")
    sys.exit(any(target is not None and db < target for _, db, target in rows))


if __name__ == "__main__":
    main()
