"""Time the detectors on decoded 720x576 frames, and compare their peak memory on a short and a long clip.

Exits with 1 if the default detector misses a target.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from detection_clips import drawn_clip
from skimage import data

from unglass.detection.combinations import SHIPPED, SHIPPED_BIRD

LENGTHS = (40, 400)
MIN_FRAMES_A_SECOND, MAX_GROWTH = 10, 1.1
# Each run has its own process, for Linux's high-water mark. The clip is played forwards and backwards.
PROGRAM = """
import itertools, pathlib, re, sys, time, numpy
from unglass.detection.detector import Detector
frames, length = list(numpy.load(sys.argv[1])), int(sys.argv[2])
stream = (frame.copy() for frame in itertools.islice(itertools.cycle(frames + frames[-2:0:-1]), length))
detector, start = Detector(pathlib.Path(sys.argv[3])), time.perf_counter()
count = sum(1 for _ in detector.detect(stream))
print(count / (time.perf_counter() - start))
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6)
"""


def run(clip: Path, length: int, combination: Path) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM, clip, str(length), combination])
    return [float(figure) for figure in printed.split()]


def main() -> None:
    missed = False
    print(f"{'':<20}{'frames':>8}{'a second':>10}{'peak MB':>9}")
    with TemporaryDirectory() as scratch:
        clip = Path(scratch, "clip.npy")
        np.save(clip, drawn_clip([data.astronaut(), data.coffee(), data.chelsea()], 0, 20).frames)
        for combination in (SHIPPED, SHIPPED_BIRD):
            speeds, peaks = zip(*(run(clip, length, combination) for length in LENGTHS), strict=True)
            for length, speed, peak in zip(LENGTHS, speeds, peaks, strict=True):
                print(f"{combination.name:<20}{length:8}{speed:10.1f}{peak:9.0f}")
            missed |= combination == SHIPPED and (min(speeds) < MIN_FRAMES_A_SECOND or peaks[1] > MAX_GROWTH * peaks[0])
    sys.exit(missed)


if __name__ == "__main__":
    main()
