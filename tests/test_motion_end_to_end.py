"""From a device's log to the motion in its pictures; and real logs against their own other sensors."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation
from simulated_phone import SHUTTERS, Phone
from skimage import data

from unglass import read_pose
from unglass.model.alignment.imaging import axes, project, sample
from unglass.model.alignment.planar import rotation_homography
from unglass.runtime.framing import Size, bundle_inputs
from unglass.runtime.motion.reader import read_track
from unglass.runtime.motion.recordings import folder_recording
from unglass.runtime.photos import load_photo

IMU = Path(__file__).parents[2] / "shared" / "data" / "imu"
real = pytest.mark.skipif(not IMU.is_dir(), reason="the real logs are not beside the checkout")


def photograph(attitude, tag, path):
    """A far wall to the north, on a landscape sensor whose rows run from the phone's top, right edge first."""
    focal = 30 / np.hypot(36, 24) * 400
    rows, columns = np.mgrid[:240, :320]
    rays = np.stack([119.5 - rows, 159.5 - columns, np.full(rows.shape, -focal)], -1)
    east, north, up = attitude.apply(rays.reshape(-1, 3)).T.reshape(3, 240, 320).astype(np.float32)
    wall = cv2.GaussianBlur(data.astronaut(), (0, 0), 1.5)
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: tag, ExifTags.IFD.Exif: {ExifTags.Base.FocalLengthIn35mmFilm: 30}})
    Image.fromarray(cv2.remap(wall, 256 + 300 * east / north, 256 - 300 * up / north, 1)).save(path, exif=exif)
    return path


@pytest.mark.parametrize("held", [(1, 1), (3, 3), (6, 6), (8, 8), (6, 1), (3, 8)])
def test_the_pose_from_a_log_predicts_how_the_picture_moved(tmp_path, held):
    attitudes = Rotation.concatenate([Phone(held[0]).attitude[0], Phone(held[1]).attitude[-1]])
    photos = [photograph(attitudes[i], held[i], tmp_path / f"{i}.png") for i in range(2)]
    assert np.mean(load_photo(photos[0]).pixels.resize((1, 2)), (1, 2)).argmax() == 0  # her pale face is at the top
    np.savetxt(tmp_path / "rv.txt", np.column_stack([SHUTTERS, attitudes.as_quat()]))
    inputs = bundle_inputs(*map(load_photo, photos), read_pose(tmp_path / "rv.txt", photos=photos), Size(256, 192))
    view1, view2, pose, focal = (torch.from_numpy(inputs[name]) for name in ("view1", "view2", "pose", "focal"))

    def error(rotation):
        moved = sample(view2, project(rotation_homography(rotation, focal), *axes(view1)))
        return (moved - view1)[..., 48:-48, 64:-64].abs().mean()

    assert error(pose[:, 3:]) < 0.005 and error(torch.tensor([[1.0, 0, 0, 0]])) > 0.1


@real
@pytest.mark.parametrize(
    ("attitude", "gyroscope"),
    [
        ("sensorlogger-ios/Orientation.csv", "Gyroscope.csv"),
        ("android-rotation-vector/game_rv.txt", "gyro.txt"),
    ],
)
def test_real_quaternions_agree_with_the_integrated_gyroscope(attitude, gyroscope):
    logs, largest = (IMU / attitude, (IMU / attitude).with_name(gyroscope)), 0
    for start in np.arange(0, 3, 0.5):
        first, second = (
            Rotation.from_quat(read_pose(log, (start, start + 0.9)).rotation_wxyz, scalar_first=True) for log in logs
        )
        assert np.degrees((first.inv() * second).magnitude()) < 0.5 + 0.05 * np.degrees(first.magnitude())
        largest = max(largest, np.degrees(first.magnitude()))
    assert largest > 2


@real
def test_a_real_resting_phone_disagrees_with_its_gyroscope_only_by_its_compass():
    """It stands upright, so the compass turns it about the photo's y."""
    for start in np.arange(0, 3, 0.5):
        logs = (IMU / "sensorlogger-android" / name for name in ("Orientation.csv", "Gyroscope.csv"))
        first, second = (read_pose(log, (start, start + 0.9)).rotation_wxyz[1:] for log in logs)
        assert (np.abs(np.degrees(np.subtract(first, second) * 2)) < (0.1, 1.5, 0.1)).all()


@real
@pytest.mark.parametrize(
    ("folder", "sign"), [("sensorlogger-ios", 1), ("sensorlogger-android", -1), ("android-rotation-vector", -1)]
)
def test_real_gravity_points_where_the_attitude_says(folder, sign):
    track = read_track(folder, folder_recording(IMU / folder), None, None)
    if "vector" in folder:
        measured = np.loadtxt(IMU / folder / "gravity.txt")[:, 1:]
    else:
        measured = np.loadtxt(IMU / folder / "Gravity.csv", delimiter=",", skiprows=1)[:, :1:-1]
    for row in range(0, 400, 40):
        np.testing.assert_allclose(track.down(track.series.seconds[row]), sign * measured[row] / 9.81, atol=0.03)


@real
@pytest.mark.parametrize("folder", ["arkit", "arcore"])
def test_real_tracking_logs_come_from_an_upright_phone_that_moves(folder):
    track = read_track(folder, folder_recording(IMU / folder), None, None)
    assert track.down(track.series.seconds[0])[1] < -0.8
    assert np.linalg.norm(read_pose(IMU / folder, (0.5, 1.5)).direction) == pytest.approx(1)


@real
def test_a_real_phyphox_log_is_integrated():
    rows = np.loadtxt(IMU / "phyphox/Gyroscope.csv", delimiter=",", skiprows=1)
    turn = np.trapezoid(rows[:, 1:], rows[:, 0], axis=0)
    pose = read_pose(IMU / "phyphox", (0, rows[-1, 0] - rows[0, 0]))
    np.testing.assert_allclose(np.multiply(pose.rotation_wxyz[1:], 2), turn * (1, -1, -1), rtol=0.02, atol=1e-5)
