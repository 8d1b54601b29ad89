"""Each command's cold time and peak memory, on a usual input and on ten times as much: commands.py PHOTOS [COMMAND...]

PHOTOS holds 300 photos or more. Logs and clips have scripts of their own. Exits with 1 on a miss.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from photo_speed import write_views

from unglass.runtime.folders import find_photos
from unglass.training.sample import sample_pair

# In an order in which each finds what it needs. {} is the row's folder, and SIZE its working size.
COMMANDS = {
    "--help": "--help",
    "run": "run {}/view1.jpg {}/view2.jpg --out {}/clean.jpg",
    "run a folder": "run {}/pairs --out {}/cleaned",
    "eval": "eval {}/pairs --out {}/scores",
    "init": "init mobile --out {}/start",
    "train": "train {}/photos --checkpoint {}/start --out {}/trained --steps STEPS",
    "distill": "distill {}/photos --checkpoint {}/trained --out {}/student --steps STEPS",
    "calibrate": "calibrate --size SIZE --out {}/recipe",
    "export": "export --size SIZE --recipe {}/recipe --out {}/bundle",
    "verify": "verify {}/bundle",
    "inspect": "inspect {}/bundle",
    "embed": "embed {}/bundle --into {}",
    "bench": "bench {}/bundle --repeats 3",
}
SIZES = {1: ((4032, 3024), "512x384"), 10: ((12736, 9552), "1600x1216")}  # photos, and the working size
UNSCALED = ("--help",)
MAX_SECONDS = {"--help": 0.2, "run": 1.5}  # the median of 7, on the usual input
# A child's rusage starts from its parent's, so each reads its own high-water mark.
PROGRAM = """
from unglass.cli.app import main
try:
    main()
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def prepare(folder: Path, scale: int, photos: list[Path]) -> None:
    sample = sample_pair()
    for number in range(5 * scale):
        for name, photo in zip(("view1", "view2", "truth"), (*sample.views, sample.truths[0]), strict=True):
            photo.save(folder / "pairs" / str(number) / f"{name}.jpg")
    (folder / "photos").mkdir()
    for photo in photos[: 30 * scale]:
        shutil.copy(photo, folder / "photos")
    write_views(folder, SIZES[scale][0])
    (folder / "settings.gradle.kts").touch()


def measure(command: str, folder: Path, scale: int) -> tuple[float, float]:
    words = command.replace("SIZE", SIZES[scale][1]).replace("STEPS", str(2 * scale)).split()
    start = time.perf_counter()
    arguments = [word.format(folder) for word in words]
    done = subprocess.run([sys.executable, "-c", PROGRAM, *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"unglass {command} failed: {done.stdout}{done.stderr}")
    return time.perf_counter() - start, int(done.stdout.split()[-1]) * 1024 / 1e6


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    missed = False
    with TemporaryDirectory() as scratch:
        folders = {scale: Path(scratch, str(scale)) for scale in SIZES}
        for scale, folder in folders.items():
            prepare(folder, scale, find_photos(Path(sys.argv[1])))
        for name in sys.argv[2:] or COMMANDS:
            print(f"{name:<14}", end="")
            for scale in [1] if name in UNSCALED else SIZES:
                limit = MAX_SECONDS.get(name) if scale == 1 else None
                runs = [measure(COMMANDS[name], folders[scale], scale) for _ in range(7 if limit else 1)]
                seconds, megabytes = map(median, zip(*runs, strict=True))
                miss = limit is not None and seconds >= limit
                print(f"{seconds:9.2f} s{megabytes:6.0f} MB{' MISSED' * miss}", end="", flush=True)
                missed |= miss
            print()
    sys.exit(missed)


if __name__ == "__main__":
    main()
