import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from unglass import Pose, UnglassError, read_pose

# Camera 1 looks along the world's x. Camera 2 is 2 m further that way, and has turned back to look along z.
LOG = "# timestamp tx ty tz qx qy qz qw\n10.5 1 0 0 0 0.70710678 0 0.70710678\n12.5 3 0 0 0 0 0 1\n"


def write(tmp_path, text):
    (tmp_path / "poses.txt").write_text(text, newline="")
    return tmp_path / "poses.txt"


def numbers(pose):
    return pytest.approx([*pose.direction, *pose.rotation_wxyz], abs=1e-6)


def test_a_hand_worked_pose(cli, tmp_path):
    pose = json.loads(cli("pose", write(tmp_path, LOG)))
    assert pose["direction"] == pytest.approx([0, 0, 1], abs=1e-6)
    assert pose["rotation_wxyz"] == pytest.approx([0.5**0.5, 0, -(0.5**0.5), 0])


def test_times_are_interpolated(tmp_path):
    assert read_pose(write(tmp_path, LOG), (0, 1)).rotation_wxyz[0] == pytest.approx(np.cos(np.pi / 8))


@pytest.mark.parametrize("seed", range(10))
def test_the_world_frame_and_a_quaternions_sign_do_not_matter(tmp_path, seed):
    rng = np.random.default_rng(seed)
    world, turn, origin, step = Rotation.random(rng=rng), Rotation.random(rng=rng), *rng.normal(size=(2, 3))
    turn **= 0.5  # at most 90°, so that the photos can overlap
    rows = [[0, *origin, *world.as_quat()], [1, *origin + world.apply(step), *-(world * turn).as_quat()]]
    np.savetxt(tmp_path / "poses.txt", rows)
    expected = [*step / np.linalg.norm(step), *turn.as_quat(canonical=True, scalar_first=True)]
    assert expected == numbers(read_pose(tmp_path / "poses.txt"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LOG.replace("\n", "\r\n\r\n"),
        LOG.replace(" ", ","),
        LOG.replace(" ", ", "),
        LOG.replace(" ", ";").replace(".", ",") + ";;;;;;;\n",
        "Shop window\n" + LOG.removeprefix("# ").upper().replace(" ", "\t"),
    ],
)
def test_a_resaved_log_gives_the_same_pose(tmp_path, text):
    assert numbers(read_pose(write(tmp_path, text))) == [0, 0, 1, 0.5**0.5, 0, -(0.5**0.5), 0]


@pytest.mark.parametrize(
    ("text", "times", "cause"),
    [
        ("", None, "two rows"),
        (LOG, (0, 3), "within the 2 s"),
        (LOG + "13 0 0 0 0 0 0 1", None, "--times"),
        (LOG + "13 0 0 nan 0 0 0 1", None, "line 4"),
        (LOG + "13 0 0 0 0 0 0 2", None, "line 4.*unit"),
        (LOG + "11 0 0 0 0 0 0 1", None, "line 4.*increase"),
        (LOG.replace("qw", "qz"), None, "two columns for qz"),
        (LOG + "13 0 0 0 0 0 1", None, "line 4.*missing"),
    ],
)
def test_a_bad_log_is_refused(tmp_path, text, times, cause):
    with pytest.raises(UnglassError, match=cause):
        read_pose(write(tmp_path, text), times)


def test_columns_are_found_by_name(tmp_path):
    text = "QW,qx,Qy,qz,note,tz,ty,tx,Timestamp\n0.70710678,0,0.70710678,0,a,0,0,1,10.5\n1,0,0,0,b,0,0,3,12.5\n"
    assert numbers(read_pose(write(tmp_path, text))) == [0, 0, 1, 0.5**0.5, 0, -(0.5**0.5), 0]


@pytest.mark.parametrize("arguments", [((1, 0), (1, 0, 0, 0)), ((0, 0, 0), (0, 0, 0, 0)), ((np.nan, 0, 0),)])
def test_a_bad_pose_is_refused(arguments):
    with pytest.raises(UnglassError):
        Pose(*arguments)


@pytest.mark.parametrize("seed", range(5))
def test_inverting_a_pose_inverts_its_matrix(seed):
    rng, matrix = np.random.default_rng(seed), np.eye(4)
    rotation = Rotation.random(rng=rng)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), rng.normal(size=3)
    inverted, expected = Pose(matrix[:3, 3], rotation.as_quat(scalar_first=True)).inverted(), np.linalg.inv(matrix)
    np.testing.assert_allclose(inverted.direction, expected[:3, 3] / np.linalg.norm(expected[:3, 3]))
    np.testing.assert_allclose(
        Rotation.from_quat(inverted.rotation_wxyz, scalar_first=True).as_matrix(), expected[:3, :3]
    )
