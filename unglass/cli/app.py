"""The `unglass` command. Each command imports what it needs when it runs, so that help is instant."""

import atexit
import gc
import logging
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable

import typer

from unglass.cli import apps, bundles, calibration, clips, demo, evaluation, importing, models, parity, photos, poses
from unglass.cli.detector_training import train_detector
from unglass.runtime.errors import UnglassError

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "run": photos.run,
    "pose": poses.pose,
    "detect": clips.detect,
    "retime": clips.retime,
    "calibrate": calibration.calibrate,
    "export": bundles.export,
    "verify": parity.verify,
    "inspect": parity.inspect,
    "bench": bundles.bench,
    "embed": apps.embed,
    "init": models.init,
    "import": importing.import_weights,
    "train": models.train,
    "distill": models.distill,
    "eval": evaluation.evaluate,
    "train-detector": train_detector,
}


def build_app(arguments: list[str]) -> typer.Typer:
    """Only a command that is named gets its options: setting up any takes as long as all the rest of `--help`."""
    app = typer.Typer(
        help="Remove window reflections with two photos: train, export, verify and run.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name, command in COMMANDS.items():
        app.command(name, help=command.__doc__)(command if name in arguments else lambda: None)
    return app


def main() -> None:
    if not os.environ.get("UNGLASS_DEBUG"):
        os.environ.setdefault("TQDM_DISABLE", "1")
        warnings.simplefilter("ignore")
        logging.disable(logging.CRITICAL)
    gc.set_threshold(100_000)  # importing torch and tracing graphs allocate millions of objects that stay alive
    # Collecting on the way out takes a tenth of a second. torch's extensions would report its absence as leaks.
    atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    try:
        build_app(sys.argv[1:])(prog_name="unglass")
    except (UnglassError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(2)  # Python's own 1 would read as "parity failed"
