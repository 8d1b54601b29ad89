"""Two pinhole cameras, and where a surface seen by the second one appears in the first."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from unglass.runtime.framing import FILM_DIAGONAL_MM, Size
from unglass.runtime.pose import Pose


@dataclass(frozen=True)
class Rig:
    size: Size
    focals_35mm: tuple[int, int]
    rotation: Rotation  # camera 2's axes in camera 1's
    step: np.ndarray  # camera 2's centre in metres

    def intrinsics(self, camera: int) -> np.ndarray:
        focal = self.focals_35mm[camera] / FILM_DIAGONAL_MM * math.hypot(*self.size)
        return np.array([[focal, 0, (self.size.width - 1) / 2], [0, focal, (self.size.height - 1) / 2], [0, 0, 1]])

    def seen_in_first(self, inverse_depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel of view 2, given its inverse depth, the x and y of the same point in view 1."""
        first = self.intrinsics(0)
        at_infinity = (first @ self.rotation.as_matrix() @ np.linalg.inv(self.intrinsics(1))).astype(np.float32)
        epipole = (first @ self.step).astype(np.float32)
        columns = np.arange(self.size.width, dtype=np.float32)
        rows = np.arange(self.size.height, dtype=np.float32)[:, None]
        x, y, z = (
            a * columns + (b * rows + c) + e * inverse_depth for (a, b, c), e in zip(at_infinity, epipole, strict=True)
        )
        return x / z, y / z

    def measured_pose(self, rng: np.random.Generator) -> Pose:
        """As an IMU reports it: a good rotation, and a rough direction or none."""
        rotation = self.rotation * Rotation.from_rotvec(rng.normal(0, rng.uniform(0, 0.5), 3), degrees=True)
        direction = self.step / np.linalg.norm(self.step) + rng.normal(0, 0.15, 3)
        return Pose(direction * (rng.random() > 0.3), rotation.as_quat(scalar_first=True))


def random_rig(rng: np.random.Generator, size: Size) -> Rig:
    """A hand's step of 2 to 14 cm, mostly sideways. One in ten changes the lens as well, and one in ten pans far."""
    angle = rng.uniform(0, 2 * np.pi)
    heading = np.array([np.cos(angle), 0.7 * np.sin(angle), rng.normal(0, 0.15)])
    focal = int(rng.integers(22, 36))
    second_focal = round(focal * np.exp(rng.uniform(-0.7, 0.4))) if rng.random() < 0.1 else focal
    shake = rng.normal(0, rng.uniform(0.3, 2.5), 3)
    shake[:2] += rng.uniform(-1, 1, 2) * (8, 12) * (rng.random() < 0.1)
    step = heading / np.linalg.norm(heading) * rng.uniform(0.02, 0.14)
    return Rig(size, (focal, second_focal), Rotation.from_rotvec(shake, degrees=True), step)
