"""`export` and `bench`: the commands that make and time bundles."""

from pathlib import Path
from typing import Annotated

import typer

from unglass.cli.terminal import (
    CalibrationOption,
    CheckpointArgument,
    CheckpointOption,
    OnlyOption,
    SamplerStepsOption,
    SizeOption,
    TargetName,
    open_program,
    progress,
)
from unglass.runtime.atomic import refuse_overwriting
from unglass.runtime.errors import UnglassError
from unglass.runtime.extras import need_full_install
from unglass.runtime.precision import Precision


def export(
    out: Annotated[Path, typer.Option(help="The bundle folder. An earlier bundle there is replaced.")],
    checkpoint: CheckpointArgument = None,
    target: Annotated[list[TargetName] | None, typer.Option(help="May be repeated.", show_default="both")] = None,
    size: SizeOption = None,
    steps: SamplerStepsOption = None,
    precision: Annotated[
        Precision | None, typer.Option(show_default="the recipe's, or int8 for ONNX and fp16 for Core ML")
    ] = None,
    recipe: Annotated[Path | None, typer.Option(help="What `calibrate` wrote.", show_default="calibrate now")] = None,
    calibration: CalibrationOption = None,
    only: OnlyOption = None,
    golden: Annotated[bool, typer.Option(help="Store PyTorch's tensors, which verify reads.")] = True,
) -> None:
    """Export a checkpoint to ONNX and Core ML."""
    refuse_overwriting(out, [checkpoint, calibration, recipe])
    program = open_program(checkpoint, size, steps)
    from unglass.calibration.calibrate import EFFORTS, calibrate
    from unglass.calibration.samples import calibration_inputs
    from unglass.export.bundle_writer import check_bundle_folder, export_bundle
    from unglass.export.precisions import choose_precisions, recipe_kind
    from unglass.export.recipe import read_recipe
    from unglass.training.sample import sample_pair

    check_bundle_folder(out)
    chosen = read_recipe(recipe) if recipe else None
    precisions = choose_precisions(precision or (chosen.choices.precision if chosen else None), target or ())
    kind, for_qnn = recipe_kind(precisions), precision == "w8a16"
    if chosen and precision and kind != chosen.choices.precision:
        raise UnglassError(f"the recipe is for {chosen.choices.precision}, and this export does not use such a one")
    if calibration and (chosen or not (kind or for_qnn)):
        raise UnglassError(
            "--calibration is unused here: it is for int8 ONNX, w8a8, w8a16, int4 or mixed, without a recipe"
        )
    with progress() as report:
        if kind and not chosen and program.heavy(only or ()):
            chosen = calibrate(program, kind, calibration, only=only or (), report=report).recipe
        count = EFFORTS[program.model.config.preset].observed * 2 * for_qnn
        sample, pairs = sample_pair().inputs(program.size), calibration_inputs(program.size, calibration, range(count))
        export_bundle(program, out, precisions, sample, chosen, pairs, only or (), golden, report)
    targets = ", ".join(f"{name} {width}" for name, width in precisions.items())
    print(f"wrote {out}: {program.size}, {program.steps} step{'s' * (program.steps > 1)}, {targets}")


def bench(
    bundle: Annotated[Path | None, typer.Argument(help="Default: the shipped int8 bundle.")] = None,
    checkpoint: CheckpointOption = None,
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs of each engine.")] = 15,
) -> None:
    """Time a bundle beside PyTorch and the fp32 graphs, in one run."""
    need_full_install()
    from unglass.cli.scratch import use_scratch_folder
    from unglass.parity.reference import program_of
    from unglass.parity.timing import time_engines
    from unglass.runtime.bundle import SHIPPED_BUNDLE, Bundle
    from unglass.runtime.onnx_engine import usable_cores

    opened = Bundle(bundle or SHIPPED_BUNDLE)
    program = program_of(opened, checkpoint)
    use_scratch_folder()
    with progress() as report:
        seconds = time_engines(opened, program, repeats, report)
    print(f"Milliseconds a photo at {program.size}, median of {repeats}, on this machine's {usable_cores()} CPU cores")
    print(f"{'graph':<13}" + "".join(f"{engine:>14}" for engine in seconds))
    for graph in next(iter(seconds.values())):
        print(f"{graph:<13}" + "".join(f"{times[graph] * 1000:14.1f}" for times in seconds.values()))
