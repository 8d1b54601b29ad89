"""`eval`: scores on pairs whose truth is known."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unglass.cli.terminal import BundleOption, OverwriteOption, progress
from unglass.runtime.atomic import check_outputs, write_file
from unglass.runtime.errors import UnglassError
from unglass.runtime.extras import need_full_install
from unglass.runtime.ownership import allow_overwrite

if TYPE_CHECKING:
    from unglass.evaluation.pairs import Outcome
    from unglass.runtime.remover import Cleaner


def evaluate(
    pairs: Annotated[Path, typer.Argument(help="A folder of pairs, each with view1, view2 and truth photos.")],
    out: Annotated[Path, typer.Option(help="A folder for scores.json and contact-sheet.jpg.")] = Path("eval"),
    bundle: BundleOption = None,
    checkpoint: Annotated[Path | None, typer.Option(help="Run this checkpoint in PyTorch instead.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="A checkpoint's sampler steps.")] = None,
    poses: Annotated[bool, typer.Option(help="Use each pair's log or capture file.")] = True,
    overwrite: OverwriteOption = False,
) -> None:
    """Score a bundle or a checkpoint on a folder of pairs. Also draw a contact sheet."""
    if bundle and checkpoint:
        raise UnglassError("give --bundle or --checkpoint, not both")
    if steps and not checkpoint:
        raise UnglassError("--steps is for a --checkpoint; a bundle's steps are fixed when it is exported")
    need_full_install()
    from unglass.runtime.folders import named_pairs, pair_files

    scores_path, sheet_path = out / "scores.json", out / "contact-sheet.jpg"
    inputs = [path for pair in named_pairs(pairs).values() for path in pair_files(pair).values()]
    check_outputs([scores_path, sheet_path], inputs, overwrite)
    from unglass.evaluation import pairs as evaluation
    from unglass.evaluation.contact_sheet import contact_sheet

    with progress() as report:
        outcomes = list(evaluation.evaluate(_cleaner(bundle, checkpoint, steps), pairs, poses, report))
    record = {"format_version": 1, "pairs": [_as_json(outcome) for outcome in outcomes]}
    with allow_overwrite(overwrite):
        contact_sheet(outcomes).save(sheet_path)
        write_file(scores_path, json.dumps(record, indent=1).encode())

    table = evaluation.score_table(outcomes)
    unchanged = sum(outcome.unchanged_because is not None for outcome in outcomes)
    print(f"{len(outcomes)} pairs, {len(table)} with a truth, {unchanged} left unchanged")
    if len(table):
        print(f"{'mean':<14}{'before':>8}{'after':>8}{'change':>8}{'worst':>8}")
        for name, digits, (before, after) in zip(("PSNR", "matched PSNR", "SSIM"), (2, 2, 3), table.T, strict=True):
            means = "".join(f"{values.mean():8.{digits}f}" for values in (before, after))
            print(f"{name:<14}{means}{(after - before).mean():+8.{digits}f}{(after - before).min():+8.{digits}f}")
    print(f"wrote {scores_path} and {sheet_path}")


def _cleaner(bundle: Path | None, checkpoint: Path | None, steps: int | None) -> Cleaner:
    if checkpoint is None:
        from unglass.runtime.remover import Remover

        return Remover(bundle)
    from unglass.evaluation.checkpoint_cleaner import CheckpointCleaner
    from unglass.model.checkpoint import load_checkpoint

    return CheckpointCleaner(load_checkpoint(checkpoint), steps)


def _as_json(outcome: Outcome) -> dict[str, object]:
    scores = {"before": outcome.before, "after": outcome.after}
    facts = {name: getattr(outcome, name) for name in ("name", "confidence", "unchanged_because")}
    return facts | {when: found and found._asdict() for when, found in scores.items()}
