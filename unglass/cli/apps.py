"""`embed`: the command that serves the phone apps."""

from pathlib import Path
from typing import Annotated

import typer


def embed(
    into: Annotated[Path, typer.Option(help="android_demo, ios_demo, or a copy of one. Its bundle is replaced.")],
    bundle: Annotated[Path | None, typer.Argument(help="Default: the shipped bundle, which is for Android.")] = None,
    golden: Annotated[bool, typer.Option(help="Also copy the golden tensors, which the self-test reads.")] = True,
) -> None:
    """Copy a bundle into the Android or the iOS app."""
    from unglass.runtime.bundle import SHIPPED_BUNDLE, Bundle
    from unglass.runtime.embedding import embed_bundle

    opened = Bundle(bundle or SHIPPED_BUNDLE)
    home = embed_bundle(opened, into, golden)
    megabytes = sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 1e6
    note = "" if golden and opened.manifest.golden else ", without the golden tensors that the self-test needs"
    print(f"wrote {home}: {megabytes:.1f} MB{note}")
