"""The full-size bundle's export, size, memory and whole-job times: sd21_bundle.py CHECKPOINT RECIPE WORK [PART...]

The parts are export, palette and run, which needs the first. All are at 512x512. Exits with 1 on a miss.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from unglass.runtime.bundle import Bundle

Row = tuple[str, float, float | None]  # what, the figure, and the most that meets the target


def measured(*arguments: object) -> tuple[float, float]:
    """An unglass command's seconds and peak GB. Call it while this process is small: a child starts from its peak."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "unglass", *map(str, arguments)])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"unglass {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def megabytes(folder: Path, target: str) -> float:
    """With the golden tensors, and all else but the other target."""
    other = "coreml/" if target == "onnx" else "onnx/"
    return (
        sum((folder / name).stat().st_size for name in Bundle(folder).manifest.files if not name.startswith(other))
        / 1e6
    )


def export(checkpoint: Path, recipe: Path, work: Path) -> Iterator[Row]:
    seconds, peak = measured(
        "export", checkpoint, "--out", work / "int8", "--recipe", recipe, "--size=512x512", "--steps=1"
    )
    yield "exporting both targets, minutes", seconds / 60, 20
    yield "exporting both targets, GB", peak, 12
    for target in ("onnx", "coreml"):
        yield f"{target} int8, MB", megabytes(work / "int8", target), 1050


def palette(checkpoint: Path, recipe: Path, work: Path) -> Iterator[Row]:
    seconds, peak = measured(
        "export", checkpoint, "--out", work / "6", "--precision=palette6", "--size=512x512", "--steps=1"
    )
    yield "exporting palette6, minutes", seconds / 60, None
    yield "exporting palette6, GB", peak, None
    yield "coreml palette6, MB", megabytes(work / "6", "coreml"), 800


def run(checkpoint: Path, recipe: Path, work: Path) -> Iterator[Row]:
    views = [Path(__file__).parents[1] / "docs" / "synthetic-before-after.jpg"]
    seconds, peak = measured("run", *views, "--bundle", work / "int8", "--low-memory", "--out", work / "clean.jpg")
    yield "a cold run with --low-memory, seconds", seconds, None
    yield "a cold run with --low-memory, GB", peak, 2

    from unglass.export.program import Program
    from unglass.model.checkpoint import load_checkpoint
    from unglass.runtime.onnx_engine import OnnxEngine
    from unglass.runtime.stages import run_stages
    from unglass.training.sample import sample_pair

    bundle, model = Bundle(work / "int8"), load_checkpoint(checkpoint)
    engine, inputs = OnnxEngine(bundle), sample_pair().inputs(bundle.manifest.size)
    for steps in (50, 4, 1):  # the graphs are the same for any number of steps
        program, start = Program(model, bundle.manifest.size, steps), time.perf_counter()
        run_stages(program.stages, engine, inputs | program.constants)
        yield f"all stages at {steps} steps, seconds", time.perf_counter() - start, None


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    parts, missed = {part.__name__: part for part in (export, palette, run)}, False
    for name in sys.argv[4:] or parts:
        for what, figure, most in parts[name](*map(Path, sys.argv[1:4])):
            miss = most is not None and figure > most
            print(
                f"{what:<42}{figure:8.2f}" + ("" if most is None else f"{most:7}  {'MISSED' if miss else 'ok'}"),
                flush=True,
            )
            missed |= miss
    sys.exit(missed)


if __name__ == "__main__":
    main()
