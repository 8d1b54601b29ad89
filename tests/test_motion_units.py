"""Units in headers, unit rows, comments and options, and rotations that reveal a wrong one."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simulated_phone import SHUTTERS, Phone, as_csv, as_text, assert_pose, write_recording

from unglass import ClipLog, Pose, UnglassError, read_pose
from unglass.clips.opening import open_clip

PHONE = Phone()
# What 1 rad/s measures in each unit.
RATE_UNITS = {
    "rad/s": 1,
    "rad s^-1": 1,
    "rad·s⁻¹": 1,
    "mrad/s": 1000,
    "deg/s": 57.29578,
    "°/s": 57.29578,
    "º/sec": 57.29578,
    "degrees per second": 57.29578,
    "DPS": 57.29578,
    "mdps": 57295.78,
    "mdeg/s": 57295.78,
    "rpm": 9.549297,
    "rev/s": 0.1591549,
    "deg/h": 206264.8,
    "0.01 deg/s": 5729.578,
}
TIME_UNITS = {"s": 1, "seconds": 1, "ms": 1e3, "msec": 1e3, "µs": 1e6, "microseconds": 1e6, "ns": 1e9}
HEADERS = {
    "brackets": "time [{time}],gx ({rate}),gy ({rate}),gz ({rate})",
    "suffix": "time_{time},gyro_x_{rate},gyro_y_{rate},gyro_z_{rate}",
    "first axis": "time ({time}),gx ({rate}),gy,gz",
    "unit row": "time,gx,gy,gz\n\n{time},{rate},{rate},{rate}",
    "comment": "# time in {time}, gyro in {rate}\ntime,gx,gy,gz",
    "title": "Timestamps: {time}\nAngular rate unit: {rate}\ntime,gx,gy,gz",
    "no header": "# time unit is {time}\n# units: {rate}",
}


def write_gyroscope(directory, header, rate_factor=1, time_factor=1, phone=PHONE):
    path = directory / "gyro.csv"
    path.write_text(as_text([phone.t * time_factor, phone.gyroscope * rate_factor], header, ","), "utf-8")
    return path


def write_steady_turn(directory, rates, header="time (s),gx,gy,gz"):
    path = directory / "gyro.csv"
    path.write_text(as_text([np.arange(51) / 50, np.tile(rates, (51, 1))], header, ","))
    return path


@pytest.mark.parametrize("style", HEADERS)
def test_every_unit_is_converted_wherever_it_is_stated(tmp_path, style):
    """At 1 kHz, the intervals alone do not determine the time unit."""
    rng, phone = np.random.default_rng(len(style)), Phone(rate=1000)
    for rate, rate_factor in RATE_UNITS.items():
        time = rng.choice(list(TIME_UNITS))
        header = HEADERS[style].format(time=time, rate=rate)
        log = write_gyroscope(tmp_path, header, rate_factor, TIME_UNITS[time], phone)
        assert_pose(read_pose(log, SHUTTERS), direction=False)


@pytest.mark.parametrize(
    ("header", "rate_factor", "time_factor"),
    [
        ("time (min),gx (deg/s),gy (rad/s),gz (rpm)", (57.29578, 1, 9.549297), 1 / 60),
        ("time,gx,gy,gz\n# ms,deg/s,deg/s,deg/s", 57.29578, 1000),
        ("# gyroscope in degrees\ntime,gx,gy,gz", 57.29578, 1),
        ("# accelerometer: LSB; gyroscope: dps\ntime,gx,gy,gz", 57.29578, 1),
        ("# the sensor reports deg/s\ntime,gx (rad/s),gy,gz", 1, 1),
        ("# converted from deg/s to rad/s\ntime,gx,gy,gz", 1, 1),
        ("# gyro: ±2000 dps, range (dps): 2000, noise 0.1 deg/s\n# exposure time in ms: 8\ntime,gx,gy,gz", 1, 1),
        ("# turntable at 33 rpm, sample time 5 ms, rate: 200 Hz\ntime,gx,gy,gz", 1, 1),
        ("# Units: SI\ntime (UTC),gx (calibrated) (rad/s),gy,gz", 1, 1),
        ("time (ms since boot),gx,gy,gz\n---,---,---,---", 1, 1000),
    ],
)
def test_only_the_units_of_the_columns_apply(tmp_path, header, rate_factor, time_factor):
    log = write_gyroscope(tmp_path, header, np.array(rate_factor), time_factor)
    assert_pose(read_pose(log, SHUTTERS), direction=False)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("time,gx (LSB),gy (LSB),gz (LSB)", "column gx has the unknown rate unit 'LSB'.*--gyro-unit"),
        ("time,gx (rad/s),gy (rad/s),gz (m/s^2)", "column gz has the unknown rate unit"),
        ("time,gx (deg/s x 100),gy,gz", "unknown rate unit"),
        ("time,gx (rps),gy,gz", "unknown rate unit 'rps'"),
        ("time,gx_counts,gy_counts,gz_counts", "unknown rate unit 'counts'"),
        ("time,gx,gy,gz\ns,mV,mV,mV", "unknown rate unit 'mV'"),
        ("# gyro in raw counts\ntime,gx,gy,gz", "comment has the unknown rate unit 'raw counts'"),
        ("# gyro in grad/s\ntime,gx,gy,gz", "unknown rate unit 'grad/s'"),
        ("# gyro unit: volts\ntime,gx,gy,gz", "unknown rate unit 'volts'"),
        ("# 16.4 LSB/(deg/s)\ntime,gx,gy,gz", "unknown rate unit 'lsb'"),
        ("# deg/s or rad/s\ntime,gx,gy,gz", "both 'deg/s' and 'rad/s'.*--gyro-unit"),
        ("time,gx (deg/s),gy (rad/s),gz", "both 'deg/s' and 'rad/s'"),
        ("time (ticks),gx,gy,gz", "column time has the unknown time unit 'ticks'.*--time-unit"),
        ("# time in ticks\ntime,gx,gy,gz", "unknown time unit 'ticks'"),
    ],
)
def test_an_unknown_unit_is_refused_until_an_option_states_it(tmp_path, header, cause):
    log = write_gyroscope(tmp_path, header, 57.29578 / 0.061)
    with pytest.raises(UnglassError, match=cause):
        read_pose(log, SHUTTERS, gyro_unit="0.061 deg/s" if "time unit" in cause else None)
    assert_pose(read_pose(log, SHUTTERS, gyro_unit="0.061 deg/s", time_unit="s"), direction=False)


def test_a_comment_below_the_rows_states_the_unit(tmp_path):
    log = write_gyroscope(tmp_path, "time,gx,gy,gz", 57.29578)
    log.write_text(log.read_text() + "# rates in deg/s\n")
    assert_pose(read_pose(log, SHUTTERS), direction=False)


def test_the_gyro_unit_option_reaches_every_entry_point(cli, refused, views, tmp_path):
    log = write_gyroscope(tmp_path, "time,gx,gy,gz", 57295.78)
    assert "--gyro-unit" in refused("pose", log, "--times", *SHUTTERS)
    assert_pose(Pose(**json.loads(cli("pose", log, "--times", *SHUTTERS, "--gyro-unit", "mdps"))), direction=False)
    options = ("--imu", log, "--gyro-unit", "knots", "--out", tmp_path / "out.png")
    assert "--gyro-unit has the unknown rate unit 'knots'" in refused("run", *views, *options)
    (tmp_path / "burst").mkdir()
    for view in views:
        (tmp_path / "burst" / view.name).write_bytes(view.read_bytes())
    clip_log = ClipLog(log, times=SHUTTERS, orientation=6, gyro_unit="mdps")
    assert_pose(clip_log.pose(open_clip(tmp_path / "burst"), 0, 1), direction=False)
    (tmp_path / "Orientation.csv").write_text(as_csv(PHONE.sensor_logger()["Orientation"]))
    assert "holds attitudes" in refused("pose", tmp_path / "Orientation.csv", "--gyro-unit", "deg/s")


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("degrees", [1.7, 2, 4, 6.3, 12.6, 30])
def test_unlabelled_degrees_are_refused_with_their_unit(tmp_path, axis, degrees):
    """Read as radians, 6.3 and 12.6 wrap around to under 2°."""
    log = write_steady_turn(tmp_path, np.eye(3)[axis] * degrees)
    with pytest.raises(UnglassError, match=f"overlap.* in deg/s it is {degrees}°, so give --gyro-unit deg/s"):
        read_pose(log, (0, 1))
    pose = read_pose(log, (0, 1), gyro_unit="deg/s")
    assert pose.rotation_wxyz[0] == pytest.approx(np.cos(np.radians(degrees / 2)))


def test_only_rotations_without_overlap_are_refused(tmp_path):
    labelled = "time (s),gx (rad/s),gy,gz"
    for rates, header in (((0, 1.5, 0), "time (s),gx,gy,gz"), ((0, 0, 3), labelled)):
        pose = read_pose(write_steady_turn(tmp_path, rates, header), (0, 1))
        assert pose.rotation_wxyz[0] == pytest.approx(np.cos(max(rates) / 2))
    with pytest.raises(UnglassError, match=r"114\.6°.*--gyro-unit deg/s"):
        read_pose(write_steady_turn(tmp_path, (0, 2, 0), labelled), (0, 1))
    attitudes = Rotation.from_euler("y", [[0], [150]], degrees=True).as_quat()
    np.savetxt(tmp_path / "rv.txt", np.column_stack([(0, 1), attitudes]))
    with pytest.raises(UnglassError, match=r"150\.0°.*check --times"):
        read_pose(tmp_path / "rv.txt")


def test_two_gyroscope_rows_need_a_time_unit(tmp_path):
    (tmp_path / "gyro.csv").write_text("time,gx,gy,gz\n0,0,0.1,0\n10,0,0.1,0\n")
    with pytest.raises(UnglassError, match="s or ms"):
        read_pose(tmp_path / "gyro.csv")


@pytest.mark.parametrize(("unit", "factor"), [("g", 1 / 9.80665), ("mg", 1000 / 9.80665), ("cm/s²", 100)])
@pytest.mark.parametrize("in_comment", [False, True])
def test_acceleration_units_are_converted(tmp_path, unit, factor, in_comment):
    write_recording(tmp_path, PHONE.sensor_logger())
    header = f"# acceleration in {unit}\nseconds_elapsed,x,y,z" if in_comment else f"seconds_elapsed,x ({unit}),y,z"
    for name, values in (("Accelerometer", PHONE.acceleration), ("Gravity", PHONE.gravity)):
        (tmp_path / f"{name}.csv").write_text(as_text([PHONE.t + 0.76, values * factor], header, ","), "utf-8")
    assert_pose(read_pose(tmp_path, SHUTTERS))
    (tmp_path / "Gravity.csv").write_text(as_text([PHONE.t + 0.76, PHONE.gravity], "seconds_elapsed,x (LSB),y,z", ","))
    with pytest.raises(UnglassError, match=r"Gravity\.csv: the column x has the unknown acceleration unit 'LSB'"):
        read_pose(tmp_path, SHUTTERS)
