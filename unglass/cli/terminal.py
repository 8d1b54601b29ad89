"""Progress bars, and the options that several commands share."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from unglass.runtime.errors import UnglassError
from unglass.runtime.extras import need_full_install
from unglass.runtime.progress import Report

if TYPE_CHECKING:
    from unglass.export.program import Program
    from unglass.model.dual_view import DualViewModel
    from unglass.runtime.framing import Size

BundleOption = Annotated[Path | None, typer.Option(help="A bundle folder.", show_default="the shipped one")]
CheckpointOption = Annotated[Path | None, typer.Option(help="A checkpoint folder.", show_default="the shipped model")]
SizeOption = Annotated[str | None, typer.Option(metavar="WxH", help="Working size.", show_default="the checkpoint's")]
CheckpointArgument = Annotated[Path | None, typer.Argument(help="Default: the shipped model.")]
SamplerStepsOption = Annotated[int | None, typer.Option(help="Sampler steps.", show_default="the checkpoint's")]
CalibrationOption = Annotated[
    Path | None, typer.Option(help="Photos or pairs to calibrate on.", show_default="built-in photos")
]
OnlyOption = Annotated[list[str] | None, typer.Option(metavar="GRAPH", help="Just this graph; may be repeated.")]
UnitsOption = Annotated[
    Literal["all", "cpu", "cpu-gpu", "cpu-ne"] | None,
    typer.Option(help="On macOS: where Core ML may compute.", show_default="all"),
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Also replace files that unglass did not write, or that were modified.")
]
SECONDS_BETWEEN_LINES = 10


class TargetName(StrEnum):
    onnx = "onnx"
    coreml = "coreml"


def parse_size(text: str) -> Size:
    from unglass.runtime.framing import Size

    if not (match := re.fullmatch(r"(\d{1,9})\s*x\s*(\d{1,9})", text.strip().lower())):
        raise UnglassError(f"the size {text!r} is not WIDTHxHEIGHT, such as 512x384")
    return Size(int(match[1]), int(match[2]))


def open_checkpoint(checkpoint: Path | None) -> DualViewModel:
    from unglass.model.config import read_config

    need_full_install()
    if checkpoint:
        read_config(checkpoint)  # a wrong path is refused before the seconds that torch takes to import
    from unglass.model.checkpoint import load_checkpoint

    return load_checkpoint(checkpoint)


def open_program(checkpoint: Path | None, size: str | None, steps: int | None) -> Program:
    wanted_size = parse_size(size) if size else None
    model = open_checkpoint(checkpoint)
    from unglass.cli.scratch import use_scratch_folder
    from unglass.export.program import Program

    use_scratch_folder()
    return Program(model, wanted_size or model.config.size, model.config.steps if steps is None else steps)


@contextmanager
def progress() -> Iterator[Report]:
    """A bar on a terminal; in a log, a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("starting", total=None)
            yield lambda what, done, total: bar.update(task, description=what, completed=done, total=total)
        return
    last_line = time.monotonic()

    def log(what: str, done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            print(f"[{done}/{total}] {what}", file=sys.stderr)
            last_line = time.monotonic()

    yield log
