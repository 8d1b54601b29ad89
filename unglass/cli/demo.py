"""`demo`: the other commands, one after another, on a synthetic pair."""

from pathlib import Path
from typing import Annotated

import typer

from unglass.cli import bundles, parity, photos
from unglass.cli.terminal import OverwriteOption
from unglass.runtime.atomic import check_outputs
from unglass.runtime.ownership import allow_overwrite


def demo(
    out: Annotated[Path, typer.Option(help="A folder for the bundle and the pictures.")] = Path("demo"),
    overwrite: OverwriteOption = False,
) -> None:
    """Export, verify and run the shipped model. It cleans a synthetic pair, and draws the before and after."""
    bundle, html, picture = out / "bundle", out / "parity.html", out / "synthetic-before-after.jpg"
    first, second, cleaned = (out / f"synthetic-{name}.png" for name in ("view1", "view2", "cleaned"))
    check_outputs([html, first, second, cleaned, picture], [], overwrite)
    bundles.export(bundle)
    parity.verify(bundle, html=html, overwrite=overwrite)
    from unglass.parity.pictures import side_by_side
    from unglass.runtime.photos import load_photo
    from unglass.training.sample import sample_pair

    with allow_overwrite(overwrite):
        for view, path in zip(sample_pair().views, (first, second), strict=True):
            view.save(path)
    photos.run(first, cleaned, [second], bundle, overwrite=overwrite)
    panels = {"view 1 (synthetic)": first, "view 2 (synthetic)": second, "view 1, cleaned": cleaned}
    with allow_overwrite(overwrite):
        side_by_side({title: load_photo(path) for title, path in panels.items()}).save(picture)
    print(f"wrote {picture}")
