"""`detect` and `retime`: the commands for videos and bursts. Also how `run` knows that it was given one."""

from pathlib import Path
from typing import Annotated

import typer

import unglass
from unglass.cli.terminal import OverwriteOption, progress
from unglass.clips.kinds import is_video
from unglass.runtime.errors import UnglassError

ClipArgument = Annotated[Path, typer.Argument(help="A video, or a folder of its frames.")]
CombinationOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A detector from train-detector.", show_default="the shipped one")
]


def detect(
    clip: ClipArgument,
    out: Annotated[Path, typer.Option(help="A folder for the masks, the overlays and summary.json.")],
    combination: CombinationOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Find whether and where a clip shows a reflection. Either verdict exits with 0."""
    with progress() as report:
        summary = unglass.detect_clip(clip, out, combination=combination, overwrite=overwrite, report=report)
    print(f"verdict: {summary.verdict}; masks cover {summary.coverage:.0%} of {len(summary.frames)} frames")
    if summary.verdict == "reflection" and summary.best_pair:
        print(f"best pair: frame {summary.best_pair.frame}, with frame {summary.best_pair.partner}")
    print(f"wrote {out}")


def retime(
    clip: ClipArgument,
    out: Annotated[Path, typer.Option(help="An MP4, MOV or MKV to write.")],
    masks: Annotated[bool, typer.Option(help="Use coarser motion where a reflection is detected.")] = True,
    combination: CombinationOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Double a clip's frame rate."""
    if combination and not masks:
        raise UnglassError("--combination is the detector that makes the masks, and --no-masks uses none")
    with progress() as report:
        done = unglass.retime_clip(clip, out, masks=masks, combination=combination, overwrite=overwrite, report=report)
    cuts = (
        [f"a frame is repeated, not blended, at {done.cuts} {'cut' if done.cuts == 1 else 'cuts'}"] if done.cuts else []
    )
    print("; ".join([f"wrote {out}, {done.frames} frames at {done.rate:.4g} a second", *cuts, *done.notes]))


def clip_among(view1: Path, view2: Path | None, out: Path) -> Path | None:
    """A folder is a burst if it has no pairs."""
    from unglass.runtime.folders import find_pairs
    from unglass.runtime.photos import FORMATS

    if view2 is not None:
        if is_video(view1):
            raise UnglassError(f"{view1} is a video: give it alone, or after a Live Photo's still")
        return view2 if is_video(view2) and not view1.is_dir() else None
    if not view1.is_dir():
        return view1 if is_video(view1) else None
    if find_pairs(view1):
        return None
    if out.suffix.lower() not in FORMATS:
        why = "each is a folder with a photo named view1; for a burst, --out names one photo"
        raise UnglassError(f"{view1} holds no pairs: {why}")
    return view1
