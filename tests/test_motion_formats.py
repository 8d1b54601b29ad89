"""Gyroflow, EuRoC and OpenCamera Sensors logs, incomplete tables, and the memory that reading takes."""

import shutil
import tracemalloc
import zipfile
from itertools import pairwise, permutations, product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from simulated_phone import SHUTTERS, Phone, as_csv, as_json, as_text, assert_pose

from unglass import UnglassError, read_pose
from unglass.runtime.motion import recordings
from unglass.runtime.motion.tables import text_table

PHONE = Phone()
SAMPLES = Path(__file__).parents[2] / "shared" / "data" / "phone-files" / "logs"
GYROSCOPE = as_text([PHONE.t, PHONE.gyroscope], "time,gx,gy,gz", ",")


def write_log(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, newline="", encoding="utf-8")
    return path


def format_gcsv(rates, orientation="XYZ"):
    header = f"GYROFLOW IMU LOG\nversion,1.3\nid,test\norientation,{orientation}\nnote,2000 dps\n"
    header += "tscale,0.0025\ngscale,0.00002\nascale,0.00048828125\nt,gx,gy,gz,ax,ay,az"
    return as_text([PHONE.t * 400, np.round(rates * 50_000), PHONE.gravity], header, ",")


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample logs are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "expected"),
    [("gyroflow.gcsv", (0.999832, 0, -0.018325, 0)), ("imu0/data.csv", (0.999848, 0, -0.017452, 0))],
)
def test_the_sample_logs_give_their_expected_rotation(name, expected):
    assert read_pose(SAMPLES / name, (0, 1)).rotation_wxyz == pytest.approx(expected, abs=1e-6)


def test_gyroflow_orientation_yxz_is_right_up_and_backwards(tmp_path):
    """Gyroflow integrates (-g[1], g[0], g[2]) of the oriented rates as right, up, backwards: for YxZ, the columns."""
    speed = np.linalg.norm(PHONE.gyroscope, axis=1, keepdims=True) / np.linalg.norm([2.0, -1.5, 4.0])
    east_up_south = speed * (2.0, 4.0, 1.5)  # of a camera that looks north
    log = write_log(tmp_path / "clip.gcsv", format_gcsv(east_up_south, "YxZ"))
    assert_pose(read_pose(log, SHUTTERS, orientation=1), direction=False)


def test_every_gyroflow_orientation_gives_the_true_motion(tmp_path):
    for order, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        rates = np.empty_like(PHONE.gyroscope)
        rates[:, order] = PHONE.gyroscope * signs
        letters = "".join(("XYZ" if sign > 0 else "xyz")[column] for column, sign in zip(order, signs, strict=True))
        log = write_log(tmp_path / "clip.gcsv", format_gcsv(rates, letters))
        assert_pose(read_pose(log, SHUTTERS), direction=False)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("gscale,0.00002\n", "", "without its gscale line"),
        ("tscale,0.0025\n", "", "without its tscale line"),
        ("orientation,XYZ\n", "", "without its orientation line"),
        ("0.00002", "0", "gscale must be a positive number, not '0'"),
        ("0.0025", "fast", "tscale must be a positive number, not 'fast'"),
        ("XYZ", "XXZ", "orientation must have each of X, Y and Z once.*'XXZ'"),
    ],
)
def test_a_bad_gyroflow_field_is_named(tmp_path, old, new, cause):
    log = write_log(tmp_path / "clip.gcsv", format_gcsv(PHONE.gyroscope).replace(old, new, 1))
    with pytest.raises(UnglassError, match=cause):
        read_pose(log, SHUTTERS)


def get_recording_files(logger):
    """The motion log is first."""
    if logger == "gyroflow":
        return {"clip.gcsv": format_gcsv(PHONE.gyroscope).replace(",", ";").replace(".", ","), "clip.txt": "notes"}
    if logger == "euroc":
        titles = [f"w_RS_S_{axis} [rad s^-1]" for axis in "xyz"] + [f"a_RS_S_{axis} [m s^-2]" for axis in "xyz"]
        columns = dict(zip(titles, [*PHONE.gyroscope.T, *PHONE.gravity.T], strict=True))
        imu = as_csv({"#timestamp [ns]": PHONE.nanoseconds} | columns)
        return {"mav0/imu0/data.csv": imu, "mav0/cam0/data.csv": "#timestamp [ns],filename\n"}
    uptime = [round(4.2e12 + time * 1e9) for time in PHONE.t]
    return {
        f"VID_20240101_120000{sensor}.csv": "".join(
            f"{x},{y},{z},{time}\n" for (x, y, z), time in zip(values, uptime, strict=True)
        )
        for sensor, values in (("gyro", PHONE.gyroscope), ("accel", PHONE.gravity))
    }


@pytest.mark.parametrize("logger", ["gyroflow", "euroc", "opencamera"])
def test_a_log_is_read_alone_and_from_its_directory_or_zip(tmp_path, logger):
    directory = tmp_path / "recording"
    paths = [write_log(directory / name, text) for name, text in get_recording_files(logger).items()]
    for log in (paths[0], directory, shutil.make_archive(directory, "zip", directory)):
        assert_pose(read_pose(log, SHUTTERS), direction=False)


def test_opencamera_files_are_not_confused(tmp_path):
    gyroscope, accelerometer = (
        write_log(tmp_path / name, text) for name, text in get_recording_files("opencamera").items()
    )
    with pytest.raises(UnglassError, match="--log-format"):
        read_pose(accelerometer, SHUTTERS)
    shutil.copy(gyroscope, tmp_path / "VID_20240101_130000_gyro.csv")
    with pytest.raises(UnglassError, match="holds 2 gyroscope logs"):
        read_pose(tmp_path, SHUTTERS)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("header", ["time gx gy gz", "time x y z", "time qx qy qz qw"])
def test_a_missing_or_empty_column_is_named(tmp_path, header, separator):
    titles = header.split()
    values = PHONE.attitude.as_quat() if "qw" in titles else PHONE.gyroscope
    rows = np.column_stack([PHONE.t, values]).astype(str).astype(object)

    def assert_refused(titles, rows, cause):
        log = write_log(tmp_path / "gyro.csv", "\n".join(map(separator.join, [titles, *rows])))
        with pytest.raises(UnglassError, match=cause):
            read_pose(log, SHUTTERS)

    for index, title in enumerate(titles):
        assert_refused(np.delete(titles, index), np.delete(rows, index, 1), f"no column {title}$")
        for cell, problem in (("", "missing"), ("n/a", "missing or unreadable"), ("NaN", "NaN")):
            damaged = rows.copy()
            damaged[:, index] = cell
            assert_refused(titles, damaged, f"line 2: .*column {title} is {problem}")
    assert_refused(titles, [], "two rows, and has 0")


def test_an_incomplete_table_without_a_header_is_refused(tmp_path):
    text = GYROSCOPE.partition("\n")[2]
    with pytest.raises(UnglassError, match=r"line 1: .*column 1 is missing"):
        read_pose(write_log(tmp_path / "gyro.csv", text.removeprefix("0.0")), SHUTTERS)
    with pytest.raises(UnglassError, match=r"3 unnamed columns; a fourth.* is missing or empty"):
        read_pose(write_log(tmp_path / "gyro.csv", "0,1,2,\n1,1,2,\n"))


def test_a_column_missing_from_json_is_named(tmp_path):
    sensors = {"Gyroscope": PHONE.sensor_logger()["Gyroscope"]}
    del sensors["Gyroscope"]["y"]
    with pytest.raises(UnglassError, match=r"no column y$"):
        read_pose(write_log(tmp_path / "walk.json", as_json(sensors)), SHUTTERS)


@pytest.mark.parametrize("seed", range(12))
def test_rows_and_line_numbers_do_not_depend_on_chunk_boundaries(seed):
    rng = np.random.default_rng(seed)
    lines, expected_indices = ["\ufefftime,gx (°/s),gy,gz"], []
    for row in range(250):
        lines += rng.choice(["", " ", ",,,", "# 20 °C", "time,gx (°/s),gy,gz"], rng.integers(3) * (row > 0)).tolist()
        expected_indices.append(len(lines))
        lines.append(f"{row},\N{MINUS SIGN}1,0,0.5")
    content = ["\n", "\r\n", "\r"][seed % 3].join(lines).encode()
    boundaries = [0, *np.sort(rng.integers(30, len(content), 40)), len(content)]
    table = text_table("log", "log", (content[start:end] for start, end in pairwise(boundaries)))
    assert table.indices.tolist() == expected_indices
    assert table.read(range(4)).tolist() == [[row, -1, 0, 0.5] for row in range(250)]


@pytest.mark.parametrize(
    ("filler", "compression"),
    [
        ("\n", None),
        ("\n", zipfile.ZIP_DEFLATED),
        ("\r\n", zipfile.ZIP_ZSTANDARD),
        (",,,\n", None),
        ("# no data\n", zipfile.ZIP_DEFLATED),
        ("garbage\n", None),
    ],
)
def test_lines_without_data_take_no_memory(tmp_path, monkeypatch, filler, compression):
    monkeypatch.setattr(recordings, "CHUNK_BYTES", 2**14)
    rows = GYROSCOPE.splitlines(keepends=True)
    text = "".join([*rows[:100], filler * (8_000_000 // len(filler)), *rows[100:]])
    log = write_log(tmp_path / "gyro.csv", text)
    if compression:
        with zipfile.ZipFile(log := tmp_path / "gyro.zip", "w", compression) as archive:
            archive.writestr("gyro.csv", text)
    read_pose(write_log(tmp_path / "imports.csv", GYROSCOPE), SHUTTERS)
    arrow_bytes = pa.total_allocated_bytes()
    tracemalloc.start()
    try:
        table = recordings.open_recording(log).tables["gyro"]()
        used_bytes = tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes() - arrow_bytes
    finally:
        tracemalloc.stop()
    assert used_bytes < 2_000_000
    if filler == "garbage\n":
        with pytest.raises(UnglassError, match=r"line 101: .*'garbage'"):
            table.read(range(4))
    else:
        assert_pose(read_pose(log, SHUTTERS), direction=False)


def test_a_file_without_line_endings_is_refused(tmp_path):
    with pytest.raises(UnglassError, match=r"line 403 is over \d+ bytes long"):
        read_pose(write_log(tmp_path / "gyro.csv", GYROSCOPE + "0" * 2**21), SHUTTERS)
