"""`verify` and `inspect`: what to know of a bundle before it reaches a phone."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from unglass.cli.terminal import OverwriteOption, TargetName, UnitsOption, progress
from unglass.runtime.atomic import check_outputs, write_file
from unglass.runtime.errors import UnglassError
from unglass.runtime.ownership import allow_overwrite

TargetsOption = Annotated[list[TargetName] | None, typer.Option(help="May be repeated.", show_default="the bundle's")]
JsonOption = Annotated[Path | None, typer.Option("--json", help="Also write everything here, as JSON.")]


def verify(
    bundle: Path,
    checkpoint: Annotated[Path | None, typer.Option(help="Run this checkpoint in place of the golden tensors.")] = None,
    pairs: Annotated[Path | None, typer.Option(help="Compare with the checkpoint on this folder of pairs.")] = None,
    target: TargetsOption = None,
    compute_units: UnitsOption = None,
    json_file: JsonOption = None,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML here.")] = None,
    html: Annotated[Path | None, typer.Option(help="Also write a page with pictures here.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Compare a bundle with PyTorch. Exits 0 on a pass, 1 if parity fails, 2 if it could not run."""
    from unglass.parity.html_report import html_report
    from unglass.parity.junit import junit_xml
    from unglass.parity.verify import verify as verify_bundle

    _check_reports([json_file, junit, html], [bundle, checkpoint, pairs], overwrite)
    with progress() as report:
        verdict = verify_bundle(bundle, checkpoint, pairs, [name.value for name in target or ()], compute_units, report)
    if verdict.targets:
        print(verdict.as_text())
    with allow_overwrite(overwrite):
        if json_file:
            write_file(json_file, json.dumps(verdict.as_json(), indent=1).encode())
        if junit:
            write_file(junit, junit_xml(verdict))
        if html:
            write_file(html, html_report(verdict))
    for error in verdict.errors:
        print(f"error: {error}", file=sys.stderr)
    if verdict.exit_code:
        raise typer.Exit(verdict.exit_code)


def inspect(
    bundle: Annotated[Path | None, typer.Argument(help="Default: the shipped int8 bundle.")] = None,
    target: TargetsOption = None,
    json_file: JsonOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Show each graph's size, work and memory. Also list what would leave a phone's accelerator."""
    from unglass.inspection.summary import as_json, as_text, summarise
    from unglass.runtime.bundle import SHIPPED_BUNDLE, Bundle

    opened = Bundle(bundle or SHIPPED_BUNDLE)
    _check_reports([json_file], [opened.folder], overwrite)
    with progress() as report:
        summaries = summarise(opened, [name.value for name in target or ()], report)
    print(as_text(summaries))
    if json_file:
        with allow_overwrite(overwrite):
            write_file(json_file, json.dumps(as_json(summaries), indent=1).encode())


def _check_reports(reports: list[Path | None], folders: list[Path | None], overwrite: bool) -> None:
    for path in filter(None, reports):
        if any(path.resolve().is_relative_to(folder.resolve()) for folder in folders if folder):
            raise UnglassError(f"the output {path} is inside an input; choose another folder")
    if any(reports):  # an input directory's symbolic links may lead to files outside it
        check_outputs(reports, (path for folder in filter(None, folders) for path in folder.rglob("*")), overwrite)
