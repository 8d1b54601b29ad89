"""Time whole photos through the Python API and the command, beside Pillow merely decoding both and encoding one.

Exits with 1 if a 12 MP photo misses a target.
"""

import io
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import unglass
from unglass.training.sample import sample_pair

SIZES = [(640, 480), (4032, 3024), (3024, 4032), (8064, 6048)]
REPEATS = 7
MAX_TIMES_PILLOW, MAX_MEGABYTES = 3, 600  # at 12 MP
# Linux's own high-water mark: a child's rusage starts from its parent's.
MEMORY_PROGRAM = """
import re, sys, unglass
remover = unglass.Remover()
for _ in range(3):
    remover.remove(*sys.argv[1:3]).save(sys.argv[3])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def write_views(folder: Path, size: tuple[int, int]) -> list[Path]:
    """The sample pair enlarged, with grain so that its JPEGs weigh what a phone's do."""
    paths = [folder / "view1.jpg", folder / "view2.jpg"]
    for seed, (view, path) in enumerate(zip(sample_pair().views, paths, strict=True)):
        grain = np.random.default_rng(seed).integers(-5, 6, (*size[::-1], 1), np.int16)
        pixels = np.clip(np.asarray(view.pixels.resize(size)) + grain, 0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(path, quality=92)
    return paths


def time_photo(remover: unglass.Remover, views: list[Path], out: Path) -> list[float]:
    def pillow() -> None:
        Image.open(views[1]).load()
        Image.open(views[0]).save(io.BytesIO(), "JPEG", quality=95)

    command = [sys.executable, "-m", "unglass", "run", *map(str, views), "--out", str(out)]
    jobs: list[Callable[[], object]] = [
        pillow,
        lambda: remover.remove(*views).save(out),
        lambda: subprocess.run(command, check=True, capture_output=True),
    ]
    if reason := remover.remove(*views).unchanged_because:
        sys.exit(f"the photo was left unchanged, so its time would flatter: {reason}")
    rounds = [[seconds(job) for job in jobs] for _ in range(REPEATS)]
    return [median(column) for column in zip(*rounds, strict=True)]


def peak_megabytes(views: list[Path], out: Path) -> float:
    return int(subprocess.check_output([sys.executable, "-c", MEMORY_PROGRAM, *views, out])) * 1024 / 1e6


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main() -> None:
    remover, missed = unglass.Remover(), False
    print(f"{'ms':<10}{'Pillow':>8}{'warm Remover':>14}{'cold command':>14}{'peak MB':>9}")
    with TemporaryDirectory() as scratch:
        for size in SIZES:
            views, out = write_views(Path(scratch), size), Path(scratch, "out.jpg")
            (pillow, warm, cold), memory = time_photo(remover, views, out), peak_megabytes(views, out)
            missed |= max(size) == 4032 and (warm > MAX_TIMES_PILLOW * pillow or memory > MAX_MEGABYTES)
            print(
                f"{f'{size[0]}x{size[1]}':<10}{pillow * 1000:8.0f}{warm * 1000:14.0f}{cold * 1000:14.0f}{memory:9.0f}"
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
