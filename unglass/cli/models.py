"""`init`, `train` and `distill`: the commands that write checkpoints."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from unglass.cli.terminal import CheckpointOption, SizeOption, open_checkpoint, parse_size, progress
from unglass.runtime.atomic import refuse_overwriting
from unglass.runtime.errors import UnglassError
from unglass.runtime.extras import need_full_install

PRESETS_OWN = "the preset's"
DataArgument = Annotated[Path, typer.Argument(help="A folder of photos, or of captured pairs.")]
RunOption = Annotated[Path, typer.Option(help="The checkpoint to write. An unfinished run there is resumed.")]
StepsOption = Annotated[int | None, typer.Option(min=1, help="Optimiser steps.", show_default=PRESETS_OWN)]
BatchOption = Annotated[int | None, typer.Option(min=1, help="In each process.", show_default=PRESETS_OWN)]
RateOption = Annotated[float | None, typer.Option(min=1e-12, max=1, show_default=PRESETS_OWN)]
SeedOption = Annotated[int | None, typer.Option(min=0, show_default="0 to train, 1 to distil")]
ReuseOption = Annotated[int | None, typer.Option(min=1, help="Uses of each pair.", show_default=PRESETS_OWN)]
SaveOption = Annotated[float, typer.Option(min=0, help="Seconds between saves.")]


def init(
    preset: Literal["sd21", "mobile"],
    out: Annotated[Path, typer.Option(help="A new checkpoint folder.")],
    base: Annotated[
        str | None,
        typer.Option(help="sd21: a Stable Diffusion 2.1 folder or hub name. mobile: a checkpoint to start from."),
    ] = None,
    vae: Annotated[
        str | None, typer.Option(help="sd21: an AutoencoderKL or AutoencoderTiny folder or hub name.")
    ] = None,
    random_unet: Annotated[bool, typer.Option("--random-unet", help="sd21: random weights, for measuring.")] = False,
    wide: Annotated[bool, typer.Option("--wide", help="mobile: a U-Net of twice the width, for a GPU.")] = False,
) -> None:
    """Make an untrained checkpoint."""
    if preset == "mobile" and (vae or random_unet):
        raise UnglassError("--vae and --random-unet are for sd21; mobile has no learned autoencoder")
    if wide and (base or preset != "mobile"):
        raise UnglassError("--wide is for mobile without --base: a base checkpoint sets the width itself")
    need_full_install()
    import torch

    from unglass.model.checkpoint import check_free, save_checkpoint
    from unglass.model.presets import new_mobile, new_sd21

    check_free(out)
    torch.manual_seed(0)
    with progress() as report:
        report("building the model", 0, 2)
        if preset == "mobile":
            model = new_mobile(open_checkpoint(Path(base)) if base else None, wide)
        else:
            model = new_sd21(base, vae, random_unet)
        report("saving", 1, 2)
        save_checkpoint(model, out)
    print(f"wrote {out}: {preset}, {sum(weight.numel() for weight in model.parameters()):,} parameters")


def train(
    data: DataArgument,
    out: RunOption,
    checkpoint: CheckpointOption = None,
    steps: StepsOption = None,
    batch_size: BatchOption = None,
    learning_rate: RateOption = None,
    size: SizeOption = None,
    seed: SeedOption = None,
    reuse: ReuseOption = None,
    save_every: SaveOption = 300,
    keep: Annotated[float, typer.Option(min=0, max=1, help="The starting weights' share in the result.")] = 0,
) -> None:
    """Train a checkpoint further, with the two-stage curriculum."""
    chosen = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate, "seed": seed}
    _run(data, out, checkpoint, size, save_every, chosen | {"uses_per_pair": reuse, "teacher_share": keep})


def distill(
    data: DataArgument,
    out: RunOption,
    checkpoint: Annotated[Path, typer.Option(help="The teacher's checkpoint folder.")],
    to_steps: Annotated[int, typer.Option(min=1, help="The student's sampler steps, such as 4, 2 or 1.")] = 1,
    steps: StepsOption = None,
    batch_size: BatchOption = None,
    learning_rate: RateOption = None,
    size: SizeOption = None,
    seed: SeedOption = None,
    reuse: ReuseOption = None,
    save_every: SaveOption = 300,
) -> None:
    """Teach a copy of a checkpoint to need fewer sampler steps."""
    chosen = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate, "seed": seed}
    _run(data, out, checkpoint, size, save_every, chosen | {"uses_per_pair": reuse}, to_steps)


def _run(
    data: Path,
    out: Path,
    checkpoint: Path | None,
    size: str | None,
    save_every: float,
    chosen: dict[str, float | None],
    student_steps: int | None = None,
) -> None:
    refuse_overwriting(out, [data, checkpoint])
    model = open_checkpoint(checkpoint)
    from unglass.training import trainer
    from unglass.training.recipe import default_recipe, distillation_recipe

    recipe = default_recipe(model.config.preset, parse_size(size) if size else model.config.size)
    if student_steps:
        recipe = distillation_recipe(model.config.preset, recipe.size, student_steps)
    recipe = recipe.model_copy(update={name: value for name, value in chosen.items() if value is not None})
    with progress() as report:
        trainer.train(model, data, out, recipe, save_every, report)
    if os.environ.get("RANK", "0") == "0":
        print(f"{out} is {'distilled' if student_steps else 'trained'}: {recipe.steps} optimiser steps")
