"""Poses from Python values, live streams, lens calibrations and capture files."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simulated_phone import SHUTTERS, Phone, assert_pose

from unglass import (
    PoseStream,
    UnglassError,
    pose_between,
    pose_from_android_lenses,
    pose_from_ios_extrinsics,
    read_pose,
)

PHONE = Phone(orientation=3)
ENDS = [0, -1]
# Camera 2 lies 14 mm along the landscape sensor's x, which points to the phone's bottom, and is turned 1° about y.
COS, SIN = np.cos(np.radians(1)), np.sin(np.radians(1))
EXTRINSICS = [[COS, 0, SIN], [0, 1, 0], [-SIN, 0, COS], [-14 * COS, 0, -14 * SIN]]
REAR_LENS = Rotation.from_quat([0.70710678, -0.70710678, 0, 0])


def named(rotation):
    return dict(zip("xyzw", rotation.as_quat(), strict=True))


def capture(tmp_path, shots, **rest):
    (tmp_path / "capture.json").write_text(json.dumps({"format_version": 1, "shots": shots, **rest}))
    return tmp_path / "capture.json"


def assert_lens_below(pose):
    """In an upright phone's photo, the sensor's x is down, and its y is left."""
    assert pose.direction == pytest.approx((0, 1, 0), abs=1e-6)
    turn = Rotation.from_quat(pose.rotation_wxyz, scalar_first=True).as_rotvec(degrees=True)
    assert turn == pytest.approx([-1, 0, 0], abs=1e-5)


def test_quaternions_and_matrices_give_one_pose():
    attitudes, places = PHONE.attitude[ENDS], PHONE.position[ENDS]
    device = {"axes": "device", "orientation": 3}
    assert_pose(pose_between(*attitudes.as_quat(), order="xyzw", **device), direction=False)
    assert_pose(pose_between(*-attitudes.as_quat(scalar_first=True), order="wxyz", positions=places, **device))
    assert_pose(pose_between(*attitudes.as_matrix(), **device), direction=False)
    camera, place = PHONE.tracked([0, -1, 0], [1, 0, 0])
    transforms = np.tile(np.eye(4), (2, 1, 1))
    transforms[:, :3, :3], transforms[:, :3, 3] = camera[ENDS].as_matrix(), place[ENDS] + 1
    for given in (transforms, transforms[:, :3], transforms.transpose(0, 2, 1).reshape(2, 16)):
        assert_pose(pose_between(*given, axes="arkit", orientation=3))
    with pytest.raises(UnglassError, match="transposed"):
        pose_between(*transforms.transpose(0, 2, 1), axes="arkit")


def test_a_phone_turned_between_two_upright_photos_has_not_rolled():
    first, second = Phone(6).attitude[0].as_matrix(), Phone(1).attitude[-1].as_matrix()
    assert_pose(pose_between(first, second, axes="device", orientation=(6, 1)), direction=False)


@pytest.mark.parametrize(
    ("sample", "options", "cause"),
    [
        ([0, 0, 0, 1], {}, "needs its order"),
        ([0, 0, 0, 2], {"order": "xyzw"}, "no unit quaternion"),
        (np.diag([1, 1, -1]), {}, "no rotation matrix"),
        ("north", {}, "must be numbers"),
        (np.eye(3), {"axes": "unity"}, "not one of"),
        (np.eye(3), {"orientation": 90}, "from 1 to 8"),
        (np.eye(3), {"orientation": (6, 5)}, "mirrored"),
    ],
)
def test_an_unclear_sample_is_refused(sample, options, cause):
    with pytest.raises(UnglassError, match=cause):
        pose_between(sample, sample, **{"axes": "device"} | options)


def test_a_stream_interpolates_and_forgets():
    attitudes, rates = PoseStream(axes="device", order="xyzw", keep_seconds=1.6), PoseStream(axes="device")
    for time, quaternion, rate in zip(PHONE.t, PHONE.attitude.as_quat(), PHONE.gyroscope, strict=True):
        attitudes.add(time, quaternion)
        rates.add_gyroscope(time, rate)
    for stream in (attitudes, rates):
        assert_pose(stream.pose(*SHUTTERS, orientation=3), direction=False)
    with pytest.raises(UnglassError, match="not within"):
        attitudes.pose(0.1, 1.5)
    with pytest.raises(UnglassError, match="not later"):
        rates.add_gyroscope(1, [0, 0, 0])


@pytest.mark.parametrize("mounting", [0, 180])
def test_both_platforms_lens_calibrations_agree(tmp_path, mounting):
    assert_lens_below(pose_from_ios_extrinsics(EXTRINSICS))
    assert_lens_below(read_pose(capture(tmp_path, [{"orientation": 6}] * 2, extrinsic_matrix=EXTRINSICS)))
    second = Rotation.from_euler("yz", [-1, mounting], degrees=True) * REAR_LENS
    lenses = [(REAR_LENS, (0.01, 0.05, 0)), (second, (0.01, 0.036, 0))]
    assert_lens_below(pose_from_android_lenses([r.as_quat() for r, _ in lenses], [t for _, t in lenses]))
    shots = [{"orientation": 6, "lens_pose": {"rotation": named(r), "translation": t}} for r, t in lenses]
    assert_lens_below(read_pose(capture(tmp_path, shots)))


def test_a_capture_file_says_how_the_phone_was_held(tmp_path, refused, cli, views):
    shots = [{"orientation": 3, "attitude": named(PHONE.attitude[end])} for end in ENDS]
    assert_pose(read_pose(capture(tmp_path, shots)), direction=False)
    assert "format version 2" in refused("pose", capture(tmp_path, shots, format_version=2))
    assert "extrinsics" in refused("pose", capture(tmp_path, shots, extrinsics=EXTRINSICS))
    placeholder = {"orientation": 6, "lens_pose": {"rotation": named(REAR_LENS), "translation": [0, 0, 0]}}
    assert "records neither" in refused("pose", log := capture(tmp_path, [placeholder] * 2, extrinsic_matrix=None))
    assert "wrote" in cli("run", *views, "--imu", log, "--out", tmp_path / "out.jpg")
