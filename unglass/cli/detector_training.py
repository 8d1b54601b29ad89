"""`train-detector`: fit the reflection detector to clips rendered from photos."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from unglass.cli.terminal import OverwriteOption, progress
from unglass.runtime.atomic import check_outputs, write_file
from unglass.runtime.extras import need
from unglass.runtime.ownership import allow_overwrite

DEFAULT_CLIPS = {"two-motions": 4000, "bird": 120}


def train_detector(
    photos: Annotated[Path, typer.Argument(help="A folder of ordinary photos. One in six is held out.")],
    out: Annotated[Path, typer.Option(help="The JSON file to write.")] = Path("detector.json"),
    method: Annotated[Literal["two-motions", "bird"], typer.Option(help="bird is the paper's.")] = "two-motions",
    clips: Annotated[
        int | None, typer.Option(min=2, help="Clips to render.", show_default="as for the shipped file")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Train the reflection detector on clips rendered from photos."""
    need("training the detector", "sklearn")
    from unglass.detection import examples, training

    used, held_out = examples.split_photos(photos)
    check_outputs([out], [*used, *held_out], overwrite)
    train, clips = (
        training.train_bird if method == "bird" else training.train_two_motions,
        clips or DEFAULT_CLIPS[method],
    )
    with progress() as report:
        combination = train(examples.read_photos(used), clips, seed, report)
    with allow_overwrite(overwrite):
        write_file(out, combination.model_dump_json().encode() + b"\n")
    print(f"wrote {out}, from {clips} clips of {len(used)} photos")
