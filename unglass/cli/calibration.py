"""`calibrate`: choose each layer's precision, and write the recipe."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from unglass.cli.terminal import (
    CalibrationOption,
    CheckpointArgument,
    OnlyOption,
    OverwriteOption,
    SamplerStepsOption,
    SizeOption,
    open_program,
    progress,
)
from unglass.runtime.atomic import check_recorded_directory, refuse_overwriting, replacing_recorded_directory
from unglass.runtime.errors import UnglassError


def calibrate(
    out: Annotated[Path, typer.Option(help="The recipe folder. An earlier recipe there is replaced.")],
    checkpoint: CheckpointArgument = None,
    precision: Annotated[
        Literal["int8", "int4", "mixed"], typer.Option(help="int8 also serves w8a8; mixed is Core ML's palettes.")
    ] = "int8",
    floor: Annotated[
        float | None, typer.Option(min=1, max=80, help="Each graph's least PSNR, dB.", show_default="the preset's")
    ] = None,
    max_mb: Annotated[float | None, typer.Option(min=0, help="Instead: the graphs' size together.")] = None,
    calibration: CalibrationOption = None,
    size: SizeOption = None,
    steps: SamplerStepsOption = None,
    only: OnlyOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Choose each layer's precision. The goal is a fidelity floor or a size budget."""
    if floor is not None and max_mb is not None:
        raise UnglassError("give --floor or --max-mb, not both")
    refuse_overwriting(out, [checkpoint, calibration])
    program = open_program(checkpoint, size, steps)
    from unglass.calibration.calibrate import calibrate
    from unglass.calibration.plot import plot_tradeoff
    from unglass.export.recipe import PLOT, recipe_files

    if not program.heavy(only or ()):
        raise UnglassError("those graphs always stay in fp32, so there is nothing to calibrate")
    check_recorded_directory(out, "recipe", recipe_files, (), overwrite)
    with progress() as report, replacing_recorded_directory(out, "recipe", recipe_files, overwrite) as draft:
        found = calibrate(program, precision, calibration, floor, max_mb and max_mb * 1e6, only or (), report)
        found.recipe.write(draft)
        plot_tradeoff(found, draft / PLOT)
    for name, graph in found.recipe.choices.graphs.items():
        forms = Counter(layer.form for layer in graph.layers.values()).most_common()
        counts = ", ".join(f"{count} {form}" for form, count in forms)
        print(f"{name:<13}{graph.measured_db:5.1f} dB{graph.bytes / 1e6:8.1f} MB   layers: {counts}")
    print(f"wrote {out}; export it with --recipe {out}")
