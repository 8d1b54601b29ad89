import json
import re
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation
from simulated_phone import SHUTTERS, Phone, as_csv, as_json, as_text, assert_pose, write_recording

from unglass import Pose, UnglassError, read_pose
from unglass.runtime.motion import recordings

PHONE = Phone()
LOGS = PHONE.logs()
ORIENTATION = LOGS["Orientation.csv"][0]


def write(folder, text, name="Orientation.csv"):
    (folder / name).write_text(text, newline="", encoding="utf-8")
    return folder / name


def photo(path, size=(30, 40), tag=None, time=None, zone=None, lens=None):
    exif, base = Image.Exif(), ExifTags.Base
    date, _, fraction = (time or "").partition(".")
    details = {base.DateTimeOriginal: date, base.SubsecTimeOriginal: fraction, base.OffsetTimeOriginal: zone}
    exif[ExifTags.IFD.Exif] = {key: value for key, value in (details | {base.LensModel: lens}).items() if value}
    exif.update({base.Orientation: tag} if tag else {})
    Image.new("RGB", size).save(path, exif=exif.tobytes())
    return path


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
@pytest.mark.parametrize("name", LOGS)
def test_every_format_gives_the_true_motion_however_the_phone_is_held(tmp_path, name, orientation):
    text, has_direction = Phone(orientation).logs()[name]
    log = write(tmp_path, text, name)
    assert_pose(read_pose(log, SHUTTERS, orientation=orientation), has_direction)
    assert_pose(read_pose(log, SHUTTERS[::-1], orientation=orientation).inverted(), has_direction)


@pytest.mark.parametrize("ios", [False, True])
@pytest.mark.parametrize("kind", ["folder", "zip", "json"])
def test_a_whole_recording_also_gives_the_direction(cli, tmp_path, kind, ios):
    sensors = PHONE.sensor_logger(ios)
    log = write_recording(tmp_path / "walk", sensors)
    if kind == "zip":
        log = shutil.make_archive(tmp_path / "walk", "zip", tmp_path, "walk")
    if kind == "json":
        log = write(tmp_path, as_json(sensors), "walk.json")
    assert_pose(Pose(**json.loads(cli("pose", log, "--times", *SHUTTERS))))


@pytest.mark.parametrize("doubt", ["still moving", "no gravity", "shaken", "biased", "no move", "damaged"])
def test_a_doubtful_direction_is_left_unknown(tmp_path, doubt):
    sensors, times = PHONE.sensor_logger(), (0.5, 1.0) if doubt == "still moving" else SHUTTERS
    felt, noise = sensors["Accelerometer"], np.random.default_rng(0).normal(size=len(PHONE.t))
    felt["x"] = felt["x"] + {"shaken": noise, "biased": 0.25, "damaged": np.nan}.get(doubt, 0)
    if doubt == "no move":
        felt |= dict.fromkeys("xyz", noise / 50)
    if doubt == "no gravity":
        del sensors["Gravity"]
    assert read_pose(write_recording(tmp_path, sensors), times).direction == (0, 0, 0)


def test_standardised_ios_quaternions_are_not_trusted(tmp_path):
    sensors = PHONE.sensor_logger()
    sensors["Orientation"]["qx"] = -sensors["Orientation"]["qx"]
    write_recording(tmp_path, sensors | {"Metadata": {"platform": ["ios"], "standardisation": ["true"]}})
    assert_pose(read_pose(tmp_path, SHUTTERS), direction=False)
    with pytest.raises(UnglassError, match="Standardise"):
        read_pose(tmp_path / "Orientation.csv", SHUTTERS)


RESAVED = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "a typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "quoted decimal commas": lambda text: re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].replace(".", ",")}"', text),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: "Shop window, time 12:30, take 2,,,\n,,,,,,\n# exported 2024 1 2\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n,,,,,,\n\n"),
    "capitals": lambda text: text.upper(),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "reversed columns": lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
    "rounded clock": lambda text: re.sub(r"(?m)^\d{19}", "1.7E+18", text),
    "a repeated row": lambda text: text + text.splitlines()[-1],
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_resaved_log_gives_the_same_pose(tmp_path, way):
    assert_pose(read_pose(write(tmp_path, RESAVED[way](ORIENTATION), "copy.csv"), SHUTTERS), direction=False)


@pytest.mark.parametrize("seed", range(12))
def test_any_column_order_unit_world_and_sign_give_the_same_pose(tmp_path, seed):
    rng = np.random.default_rng(seed)
    phone = Phone(rate=int(rng.choice([30, 100, 400])))
    quaternions = (Rotation.random(rng=rng) * phone.attitude).as_quat() * rng.choice([-1, 1], (len(phone.t), 1))
    columns = {"time": (phone.t + rng.choice([0, 4200, 1.7e9])) * 1000.0 ** (seed % 4)}
    columns |= dict(zip(("qx", "qy", "qz", "qw"), quaternions.T, strict=True))
    log = write(tmp_path, as_csv({name: columns[name] for name in rng.permutation(list(columns))}), "log.csv")
    assert_pose(read_pose(log, SHUTTERS), direction=False)


def test_what_a_log_leaves_open_is_asked_for(cli, refused, tmp_path):
    def pose(log, *options):
        return Pose(**json.loads(cli("pose", log, "--times", *SHUTTERS, *options)))

    for name, wanted in {"game_rv.txt": "android-rotation-vector", "ARKit_camera_pose.txt": "arkit-matrix"}.items():
        log = write(tmp_path, LOGS[name][0], "log.txt")
        assert re.search(f"{wanted}.*--log-format", refused("pose", log, "--times", *SHUTTERS))
        assert_pose(pose(log, "--log-format", wanted), LOGS[name][1])
    for name in ("arcore.txt", "log.txt"):
        assert "--log-format" in refused("pose", write(tmp_path, LOGS["ARCore camera.txt"][0], name))
    assert "--log-format" in refused("pose", write(tmp_path, as_csv(PHONE.sensor_logger()["Gravity"]), "Gravity.csv"))
    partial = write(tmp_path, "timestamp,frame,x,y,z,qx,qy,qz\n0,0,0,0,0,0,0,0\n1,1,1,0,0,0,0,0\n", "odometry.csv")
    assert "no column qw" in refused("pose", partial)
    fast = Phone(rate=1000)
    log = write(tmp_path, as_text([fast.t * 1000, fast.attitude.as_quat()]), "rv.txt")
    assert "s or ms" in refused("pose", log, "--times", *SHUTTERS)
    assert_pose(pose(log, "--time-unit=ms"), direction=False)


def with_line(number, change):
    lines = ORIENTATION.splitlines()
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "times", "cause"),
    [
        (ORIENTATION, (0.5, 2.1), "line 402: the time 2.1 s is not within the 2 s"),
        (ORIENTATION, (-0.1, 1), "line 2: .*not within"),
        (ORIENTATION, (np.nan, 1), "not within"),
        (with_line(9, lambda line: line.rpartition(",")[0] + ",NaN"), SHUTTERS, "line 9: .*NaN"),
        (with_line(9, lambda line: line.rpartition(",")[0] + ","), SHUTTERS, "line 9: .*missing"),
        (with_line(300, lambda line: line.rpartition(",")[0] + ",0.9"), SHUTTERS, "line 300: .*unit"),
        (with_line(402, lambda line: line[:30]), SHUTTERS, "line 402: .*missing"),
        ("\n".join(np.delete(ORIENTATION.splitlines(), range(60, 160))), SHUTTERS, "line 61: a gap of 0.505 s"),
        ("time,roll,pitch,yaw\n0,0,0,0\n1,0,0,0\n", None, "needs a time, and qx"),
        ("\x89PNG\r\n\x1a\n\0\0", None, "no motion log"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) and "\0" not in value else "",
)
def test_a_bad_log_is_refused_with_its_row(tmp_path, text, times, cause):
    with pytest.raises(UnglassError, match=cause):
        read_pose(write(tmp_path, text), times)


@pytest.mark.parametrize("cell", ["", "#DIV/0!", "#N/A"])
@pytest.mark.parametrize("line", [2, 9])
def test_a_row_without_its_time_is_not_taken_for_a_title_or_a_comment(tmp_path, cell, line):
    lines = LOGS["Raw Data.csv"][0].splitlines()
    lines[line - 1] = f"{cell},{lines[line - 1].partition(',')[2]}"
    with pytest.raises(UnglassError, match=f"line {line}: .*missing"):
        read_pose(write(tmp_path, "\n".join(lines), "rates.csv"), SHUTTERS)


def test_degrees_are_never_taken_for_radians(tmp_path):
    def log(header, encoding="utf-8"):
        (tmp_path / "rates.csv").write_text(as_text([PHONE.t, np.degrees(PHONE.gyroscope)], header, ","), encoding)
        return tmp_path / "rates.csv"

    for header in ("time,gx (°/s),gy,gz", "time,gx,gy,gz\ns,deg/s,deg/s,deg/s", "time,gx,gy,gz\n,[°/s],[°/s],[°/s]"):
        assert_pose(read_pose(log(header), SHUTTERS), direction=False)
    with pytest.raises(UnglassError, match="unreadable unit"):
        read_pose(log("time,gx (°/s),gy,gz", "cp1252"), SHUTTERS)


def test_a_gap_between_the_shutters_matters_only_to_a_gyroscope(tmp_path):
    def holed(name):
        return write(tmp_path, "\n".join(np.delete(LOGS[name][0].splitlines(), range(150, 250))), name)

    assert_pose(read_pose(holed("Orientation.csv"), SHUTTERS), direction=False)
    with pytest.raises(UnglassError, match="line 151: a gap"):
        read_pose(holed("Raw Data.csv"), SHUTTERS)


def test_bad_containers_are_refused(refused, tmp_path, monkeypatch):
    assert "cannot unpack" in refused("pose", write(tmp_path, "text", "a.zip"))
    assert "cannot read" in refused("pose", write(tmp_path, '[{"sensor"', "a.json"))
    assert "format_version" in refused("pose", write(tmp_path, "{}", "a.json"))
    assert "holds no motion log" in refused("pose", tmp_path)
    archive = shutil.make_archive(tmp_path / "b", "zip", write_recording(tmp_path / "b", PHONE.sensor_logger()))
    monkeypatch.setattr(recordings, "MAX_BYTES", 1000)
    assert "larger than the limit" in refused("pose", archive)


@pytest.mark.parametrize(("hour", "zone"), [("22:13", "+00:00"), ("17:13", "-05:00"), ("23:58", None)])
def test_shutter_times_come_from_exif(tmp_path, hour, zone):
    """The log starts at 22:13:20.25 UTC."""
    photos = [photo(tmp_path / f"{at}.jpg", time=f"2023:11:14 {hour}:{at}", zone=zone) for at in ("20.753", "21.75")]
    assert_pose(read_pose(write(tmp_path, ORIENTATION), photos=photos), direction=False)


@pytest.mark.parametrize(
    ("name", "second", "cause"),
    [
        ("Orientation.csv", "21", "fraction of a second"),
        ("Orientation.csv", "41.5", "outside"),
        ("motion.csv", "21.5", "no wall clock"),
    ],
)
def test_exif_times_that_do_not_serve_are_refused(tmp_path, name, second, cause):
    photos = [photo(tmp_path / f"{at}.jpg", time=f"2023:11:14 22:13:{at}") for at in ("20.753", second)]
    with pytest.raises(UnglassError, match=f"{cause}.*--times"):
        read_pose(write(tmp_path, LOGS[name][0], name), photos=photos)


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_how_the_phone_was_held_comes_from_gravity_and_then_from_exif(tmp_path, orientation):
    logs = Phone(orientation).logs()
    turned = photo(tmp_path / "turned.jpg", (30, 40) if orientation > 4 else (40, 30), tag=1)
    for name in ("Orientation.csv", "odometry.csv", "ARKit_camera_pose.txt", "ARCore_sensor_pose.txt"):
        assert_pose(read_pose(write(tmp_path, logs[name][0], name), SHUTTERS, photos=(turned, turned)), logs[name][1])
    for suffix in ("jpg", "tif"):
        tagged, gyroscope = photo(tmp_path / f"a.{suffix}", (40, 30), orientation), logs["Raw Data.csv"][0]
        assert_pose(read_pose(write(tmp_path, gyroscope, "g.csv"), SHUTTERS, photos=(tagged, tagged)), direction=False)


def test_a_selfie_looks_the_other_way_and_a_mirrored_one_keeps_its_right(tmp_path):
    log = write(tmp_path, LOGS["odometry.csv"][0], "odometry.csv")
    rear = read_pose(log, SHUTTERS)
    for tag, flips, turns in ((6, (-1, 1, -1), (1, -1, 1, -1)), (5, (1, 1, -1), (1, -1, -1, 1))):
        selfie = photo(tmp_path / "a.jpg", (40, 30), tag, lens="iPhone front camera 2.7mm")
        front = read_pose(log, SHUTTERS, photos=(selfie, selfie))
        np.testing.assert_allclose(front.direction, np.multiply(rear.direction, flips))
        np.testing.assert_allclose(front.rotation_wxyz, np.multiply(rear.rotation_wxyz, turns))
