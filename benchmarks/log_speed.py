"""Time an hour's motion log at 200 Hz, in each layout, through Python and the command. Exits with 1 on a miss."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
from scipy.spatial.transform import Rotation

import unglass

ROWS = 3600 * 200
TIMES = (1800.0, 1801.0)
MAX_SECONDS = 2


def write_logs(folder: Path) -> list[Path]:
    """Sensor Logger writes 16 digits a number, and the others 6."""
    seconds, rng = np.arange(ROWS) / 200, np.random.default_rng(0)
    attitude = Rotation.from_rotvec(rng.normal(0, 0.001, (ROWS, 3)).cumsum(0))
    quaternions, vectors = attitude.as_quat(), rng.normal(size=(ROWS, 3))
    clock = [(1.7e9 + seconds) * 1e9, seconds]
    (folder / "recording").mkdir()

    def write(name: str, columns: list[np.ndarray], header: str, digits: str, separator: str = ",") -> Path:
        rows = np.column_stack(columns)
        np.savetxt(
            folder / name, rows, ["%.0f", *[digits] * (rows.shape[1] - 1)], separator, header=header, comments=""
        )
        return folder / name

    titles = "time,seconds_elapsed,qx,qy,qz,qw,roll,pitch,yaw"
    orientation = write("recording/Orientation.csv", [*clock, quaternions, vectors], titles, "%.16g")
    gravity = write("recording/Gravity.csv", [*clock, vectors], "time,seconds_elapsed,z,y,x", "%.16g")
    shutil.copy(gravity, gravity.with_stem("Accelerometer"))
    matrices = np.concatenate([attitude.as_matrix(), vectors[..., None]], 2).reshape(ROWS, 12)
    lines = orientation.read_text().splitlines()[1:]
    records = [dict(zip(titles.split(","), line.split(","), strict=True), sensor="Orientation") for line in lines]
    (folder / "recording.json").write_text(json.dumps(records))
    (folder / "semicolons.csv").write_text(orientation.read_text().replace(",", ";").replace(".", ","))
    return [
        orientation,
        folder / "semicolons.csv",
        write("game_rv.txt", [clock[0], quaternions], "#", "%.6f", " "),
        write("Gyroscope.csv", [clock[0], vectors], "time,x,y,z", "%.6f"),
        write("ARKit.txt", [clock[0], matrices], "#", "%.6f", " "),
        orientation.parent,
        Path(shutil.make_archive(str(folder / "recording"), "zip", orientation.parent)),
        folder / "recording.json",
    ]


def time_log(log: Path) -> tuple[float, float]:
    command = [sys.executable, "-m", "unglass", "pose", str(log), "--times", *map(str, TIMES)]
    warm = repeat(lambda: unglass.read_pose(log, TIMES), number=1, repeat=2)
    cold = repeat(lambda: subprocess.run(command, check=True, capture_output=True), number=1, repeat=2)
    return min(warm), min(cold)


def main() -> None:
    missed = False
    print(f"{'seconds':<18}{'read_pose':>10}{'command':>10}")
    with TemporaryDirectory() as scratch:
        for log in write_logs(Path(scratch)):
            warm, cold = time_log(log)
            missed |= cold > MAX_SECONDS
            print(f"{log.name:<18}{warm:10.2f}{cold:10.2f}  {'MISSED' if cold > MAX_SECONDS else 'ok'}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
