"""Cold time and peak memory of the commands for clips, and on a clip ten times as long: clip_speed.py PHOTOS

The clip is rendered from the folder PHOTOS, and played back and forth. Exits with 1 on a miss.
"""

import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

from clip_scenes import Scene
from commands import PROGRAM

from unglass.clips.colour import Colours, from_rgb
from unglass.clips.encoding import Encoding, video_writer
from unglass.clips.opening import open_clip
from unglass.detection.detector import WORKING_SIDE, Detector
from unglass.runtime.framing import Size

SIZE, RATE, FRAMES = Size(720, 576), 30, 60
COMMANDS = {"detect": "found", "run": "clean.jpg", "retime": "smooth.mp4"}
MIN_DETECT_RATE, MAX_GROWTH = 10, 1.2


def write_clips(photos: Path, paths: dict[int, Path]) -> None:
    scene = Scene(photos, 0, SIZE, FRAMES / RATE, 0.3)
    there = [from_rgb(scene.at(index / RATE).frame, SIZE, "yuv420p") for index in range(FRAMES)]
    loop = there + there[-2:0:-1]
    encoding = Encoding(SIZE, "yuv420p", Colours.for_rgb(1), Fraction(1, RATE), Fraction(RATE), crf=20)
    for length, path in paths.items():
        with video_writer(path, "mp4", encoding) as video:
            for index in range(length):
                video.write(loop[index % len(loop)], index, index + 1)


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", PROGRAM, *map(str, arguments)], capture_output=True, check=True)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 1024


def detector_alone(path: Path) -> float:
    frames, detector = list(open_clip(path).frames(WORKING_SIDE)), Detector()
    start = time.perf_counter()
    return sum(1 for _ in detector.detect(frames)) / (time.perf_counter() - start)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    missed = False
    with TemporaryDirectory() as folder:
        paths = {length: Path(folder, f"{length}.mp4") for length in (FRAMES, 10 * FRAMES)}
        write_clips(Path(sys.argv[1]), paths)
        print(f"at {SIZE}, the detector alone: {detector_alone(paths[FRAMES]):.1f} frames/s")
        for command, out in COMMANDS.items():
            rows = {length: measure(command, path, "--out", Path(folder, out)) for length, path in paths.items()}
            for length, (seconds, megabytes) in rows.items():
                print(
                    f"{command:<8}{length:4} frames{seconds:6.1f} s{length / seconds:6.1f} frames/s{megabytes:5.0f} MB"
                )
                missed |= command == "detect" and length / seconds < MIN_DETECT_RATE
            missed |= rows[10 * FRAMES][1] > MAX_GROWTH * rows[FRAMES][1]
    sys.exit(missed)


if __name__ == "__main__":
    main()
