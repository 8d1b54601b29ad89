"""`import`: a checkpoint from weights that were trained elsewhere."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from unglass.cli.terminal import progress
from unglass.runtime.extras import need_full_install


def import_weights(
    weights: Annotated[Path, typer.Argument(help="The U-Net and pose MLP: safetensors, or a PyTorch state dict.")],
    out: Annotated[Path, typer.Option(help="A new checkpoint folder.")],
    base: Annotated[str, typer.Option(help="The Stable Diffusion pipeline that it began from: a folder or hub name.")],
    channels: Annotated[str, typer.Option(help="The input's order, as noisy1,noisy2,mixture1,mixture2.")],
    prediction_type: Annotated[Literal["epsilon", "v_prediction", "sample"], typer.Option()],
    pose_order: Annotated[str, typer.Option(help="The pose's seven numbers, as tx,ty,tz,qw,qx,qy,qz.")],
    pose_axes: Annotated[Literal["opencv", "opengl"], typer.Option(help="y down and z forward, or y up and z back.")],
    pose_of: Annotated[Literal["camera2", "camera1"], typer.Option(help="Which camera, in the other's axes.")],
    pose_gamma: Annotated[float, typer.Option(min=0, max=1000, help="The pose embedding's weight.")] = 0.15,
    key_map: Annotated[Path | None, typer.Option(help="JSON: starts of keys to new ones, or to null to drop.")] = None,
    attention: Annotated[str | None, typer.Option(metavar="MODULE:CLASS", help="Your own attention module.")] = None,
    vae: Annotated[str | None, typer.Option(help="Another autoencoder than the base's.")] = None,
    prompt: Annotated[str, typer.Option(help="The constant prompt that it was trained with.")] = "",
) -> None:
    """Make a checkpoint from weights trained elsewhere. They must be a 16-channel dual-view U-Net's."""
    need_full_install()
    from unglass.importing.assembly import Declared, Misfits, assemble
    from unglass.importing.conventions import POSE_PARTS, STREAMS, positions
    from unglass.importing.state import read_key_map, read_state
    from unglass.model.checkpoint import check_free, save_checkpoint
    from unglass.model.own_attention import PERMISSION
    from unglass.model.presets import load_base

    streams, parts = positions(channels, STREAMS, "--channels"), positions(pose_order, POSE_PARTS, "--pose-order")
    declared = Declared(streams, prediction_type, parts, pose_axes, pose_of == "camera1", pose_gamma, attention)
    check_free(out)
    if attention:
        os.environ[PERMISSION] = attention
    with progress() as report:
        report("reading", 0, 2)
        renames, state = read_key_map(key_map) if key_map else {}, read_state(weights)
        try:
            model, dropped = assemble(state, renames, load_base(base, vae, prompt), declared)
        except Misfits as error:
            print(*error.lines, sep="\n")
            raise
        report("saving", 1, 2)
        save_checkpoint(model, out)
    for key in dropped:
        print(f"dropped, as the key map says: {key}")
    print(f"wrote {out}: {len(state) - len(dropped)} tensors")
    if attention:
        print(f"to use it, set {PERMISSION}={attention}")
