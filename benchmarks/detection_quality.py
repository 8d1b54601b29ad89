"""Score the detectors per pixel, and their verdicts, on clips rendered from photos that training did not use.

Exits with 1 if the default detector misses a target.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from detection_clips import SIZE, drawn_clip
from matplotlib.figure import Figure

from unglass.detection.bird.combination import published
from unglass.detection.bird.measures import measure
from unglass.detection.combinations import SHIPPED, SHIPPED_BIRD, read_combination
from unglass.detection.context import WIDE
from unglass.detection.detector import Detector, Tally
from unglass.detection.evidence import gather
from unglass.detection.examples import read_photos
from unglass.detection.rendering import RenderedClip, render_clip
from unglass.detection.scoring import Curve, blur_scores, difference_scores
from unglass.detection.two_motions import pool, score_of

STYLES = {
    "Held-out renderer": drawn_clip,
    "Training renderer": lambda photos, seed, length, glass: render_clip(photos, seed, length, SIZE, glass),
}
LENGTHS = (5, 8, 12, 20)
DETECTED, FALSE_ALARMS, RIGHT_VERDICTS = 0.9, 0.1, 19 / 20
DEFAULT, MASKS = "two motions (default)", "default masks"
PLOTTED = (DEFAULT, "BIRD, retrained", "BIRD, the paper's table", "displaced frame difference", "sharpness")


def rivals(frames: list[np.ndarray], combination: Path) -> Iterator[tuple[str, list[np.ndarray]]]:
    judge, evidence = read_combination(combination).judge, list(gather(frames))
    yield "  without spatial context", [score_of(pooled[..., WIDE]) for pooled, _ in pool(judge, evidence)]
    alone = [score_of(judge.log_odds(one.values)) for one in evidence[1:-1]]
    yield "  nor pooling over time", [alone[0], *alone, alone[-1]]
    retrained, (points, values) = read_combination(SHIPPED_BIRD), measure(frames)
    early = slice(np.isin(points.track, points.track[points.frame == 0]).sum())
    for name, boosted, kept in (
        (PLOTTED[1], retrained, slice(None)),
        ("  tracks from the first frame only", retrained, early),
        (PLOTTED[2], published(), slice(None)),
    ):
        yield name, [score for score, _ in boosted.segment_scores(frames, points[kept], values[kept])]
    yield PLOTTED[3], difference_scores(frames)
    yield PLOTTED[4], blur_scores(frames)


def judged(clip: RenderedClip, combination: Path, curves: dict[str, Curve] | None = None) -> Tally:
    tally = Tally()
    for detection, truth in zip(Detector(combination).detect(clip.frames), clip.masks, strict=True):
        tally.add(detection)
        if curves is not None:
            curves[DEFAULT].add(detection.score, truth)
            curves[MASKS].add(detection.mask, truth)
    return tally


def score_style(style: str, photos: list[np.ndarray], options: argparse.Namespace) -> tuple[dict[str, Curve], bool]:
    curves, found, clear = defaultdict(Curve), [], []
    for index in range(options.clips):
        length = LENGTHS[index % len(LENGTHS)]
        clip = STYLES[style](photos, 1000 + index, length, True)
        found.append(judged(clip, options.combination, curves).verdict == "reflection")
        clear.append(judged(STYLES[style](photos, 5000 + index, length, False), options.combination))
        for name, scores in () if options.default_only else rivals(clip.frames, options.combination):
            for score, truth in zip(scores, clip.masks, strict=True):
                curves[name].add(score, truth)
    false_alarms, detected = curves.pop(MASKS).rates()[:, 1]
    right = sum(tally.verdict == "none" for tally in clear)
    print(f"{style}: detected at {FALSE_ALARMS} false alarms")
    for name, curve in curves.items():
        print(f"  {name:<36}{curve.detected_at(FALSE_ALARMS):.3f}")
    print(f"  {MASKS}: {detected:.3f} detected, {false_alarms:.3f} false alarms")
    print(f"  with glass, 'reflection' for {sum(found)} of {len(found)}; with none, 'none' for {right} of {len(clear)}")
    print(f"  with none, {np.mean([tally.coverage for tally in clear]):.3f} of the pixels are masked")
    return curves, curves[DEFAULT].detected_at(FALSE_ALARMS) >= DETECTED and right >= RIGHT_VERDICTS * len(clear)


def plot(results: dict[str, dict[str, Curve]], path: Path) -> None:
    figure = Figure((10, 4.6), layout="constrained")
    for axes, (style, curves) in zip(figure.subplots(1, len(results)), results.items(), strict=True):
        for name in filter(curves.__contains__, PLOTTED):
            axes.plot(*curves[name].rates(), label=name)
        axes.plot(FALSE_ALARMS, DETECTED, "k+", markersize=10, label="target")
        axes.set(title=style, xlabel="false alarms", ylabel="detected", xlim=(0, 1), ylim=(0, 1))
        axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--clips", type=int, default=60, help="of each style, with glass and without")
    parser.add_argument("--combination", type=Path, default=SHIPPED, help="of the default method")
    parser.add_argument("--default-only", action="store_true", help="skip BIRD and the baselines")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    photos = read_photos(options.photos)
    results = {style: score_style(style, photos, options) for style in STYLES}
    if options.plot:
        plot({style: curves for style, (curves, _) in results.items()}, options.plot)
    sys.exit(not all(met for _, met in results.values()))


if __name__ == "__main__":
    main()
