"""A phone that moves in a known way, and the logs that each platform would write of it."""

import json
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

# The world is x east, y north, z up. Upright, with its rear camera looking north, the phone's screen faces south.
FACING_NORTH = Rotation.from_matrix([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
# As its user sees it: for tag 1 the phone's top points left.
TURNED_LEFT = {6: 0, 1: 90, 8: 180, 3: 270}
TO_Y_UP = Rotation.from_euler("x", -90, degrees=True)
UNIX_START = 1_700_000_000.25
SHUTTERS = (0.503, 1.497)
STEP = np.array([0.08, 0.01, -0.03])  # metres east, north and up
TURN = np.radians([2.0, -1.5, 4.0])  # about the same axes


def in_photo(world):
    """For a camera that looks north: right is east, down is down, forward is north."""
    return np.array([world[0], -world[2], world[1]])


@dataclass
class Phone:
    """Rests, moves smoothly from 0.7 to 1.3 s, and rests again."""

    orientation: int = 6
    rate: int = 200

    def __post_init__(self):
        self.t = np.arange(2 * self.rate + 1) / self.rate
        phase = np.clip((self.t - 0.7) / 0.6, 0, 1)[:, None] * 2 * np.pi
        share, speed = (phase - np.sin(phase)) / (2 * np.pi), (1 - np.cos(phase)) / 0.6
        rest = FACING_NORTH * Rotation.from_euler("z", TURNED_LEFT[self.orientation], degrees=True)
        self.attitude = Rotation.from_rotvec(share * TURN) * rest
        self.position = share * STEP
        self.gyroscope = self.attitude.inv().apply(speed * TURN)
        self.acceleration = self.attitude.inv().apply(np.sin(phase) * 2 * np.pi / 0.36 * STEP)
        self.gravity = self.attitude.inv().apply([0, 0, 9.81])
        self.nanoseconds = [round(UNIX_START * 1e3) * 10**6 + round(time * 1e9) for time in self.t]

    def sensor_logger(self, ios=False):
        """Each sensor's columns."""
        sign, clock = -1 if ios else 1, {"time": self.nanoseconds, "seconds_elapsed": self.t + 0.76}
        vectors = {
            "Gyroscope": self.gyroscope,
            "Accelerometer": sign * self.acceleration,
            "Gravity": sign * self.gravity,
        }
        sensors = {name: clock | dict(zip("zyx", values.T[::-1], strict=True)) for name, values in vectors.items()}
        x, y, z, w = self.attitude.as_quat().T
        return sensors | {"Orientation": clock | {"yaw": x * 0, "qx": x, "qz": z, "qw": w, "qy": y}}

    def tracked(self, right, up):
        """In a world with y up, the pose of axes whose x and y lie along the given device axes."""
        own = Rotation.from_matrix(np.transpose([right, up, np.cross(right, up)]))
        return TO_Y_UP * self.attitude * own, TO_Y_UP.apply(self.position)

    def logs(self):
        """By file name: the text, and whether it tells the direction."""
        uptime = self.t * 1e9 + 4.2e12
        top, right = np.array([0, 1, 0]), np.array([1, 0, 0])
        camera, place = self.tracked(-top, right)  # x towards the home button
        matrices = np.concatenate([camera.as_matrix(), place[..., None]], 2).reshape(-1, 12)
        stray = [self.t + 900, np.arange(len(self.t)), place, (camera * Rotation.from_quat([1, 0, 0, 0])).as_quat()]
        names = "timestamp," + ",".join(f"attitude.quaternion.{axis}" for axis in "wxyz")
        phyphox = '"Time (s)",' + ",".join(f'"Gyroscope {axis} (rad/s)"' for axis in "xyz")
        return {
            "Orientation.csv": (as_csv(self.sensor_logger()["Orientation"]), False),
            "motion.csv": (as_text([self.t, self.attitude.as_quat(scalar_first=True)], names, ","), False),
            "game_rv.txt": (as_text([uptime, self.attitude.as_quat()]), False),
            "Raw Data.csv": (as_text([self.t, self.gyroscope], phyphox, ","), False),
            "rates.tsv": (as_text([self.t * 1e3, np.degrees(self.gyroscope)], "t_ms\tgx [deg/s]\tgy\tgz", "\t"), False),
            "ARKit_camera_pose.txt": (as_text([uptime, matrices]), True),
            "arkit.csv": (as_text([self.t, place, camera.as_quat()], "time,tx,ty,tz,qx,qy,qz,qw", ","), True),
            "ARCore_sensor_pose.txt": (as_text([uptime, self.tracked(right, top)[0].as_quat(), place]), True),
            "ARCore camera.txt": (as_text([uptime / 1e3, camera.as_quat(), place]), True),
            "odometry.csv": (as_text(stray, "timestamp, frame, x, y, z, qx, qy, qz, qw", ", "), True),
        }


def as_text(columns, header="# Created today", separator=" "):
    return "\n".join([header, *(separator.join(map(repr, row)) for row in np.column_stack(columns).tolist())]) + "\n"


def as_csv(columns):
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]) + "\n"


def as_json(sensors):
    return json.dumps(
        [
            {"sensor": name, **dict(zip(columns, map(str, row), strict=True))}
            for name, columns in sensors.items()
            for row in zip(*columns.values(), strict=True)
        ]
    )


def write_recording(folder, sensors):
    folder.mkdir(exist_ok=True)
    for name, columns in sensors.items():
        (folder / f"{name}.csv").write_text(as_csv(columns))
    return folder


def assert_pose(pose, direction=True, degrees=0.01):
    found = Rotation.from_quat(pose.rotation_wxyz, scalar_first=True).as_rotvec()
    np.testing.assert_allclose(found, in_photo(TURN), atol=np.radians(degrees))
    np.testing.assert_allclose(pose.direction, in_photo(STEP) / np.linalg.norm(STEP) * direction, atol=0.02)
