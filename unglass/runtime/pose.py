"""Where the second camera is, seen from the first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from unglass.runtime.errors import UnglassError

UNIT_TOLERANCE = 0.02


@dataclass(frozen=True)
class Pose:
    """Camera 2 in camera 1's axes: x right, y down, z forward, of the upright photo.

    `direction` points to camera 2's centre; it is scaled to unit length, and zeros mean unknown.
    """

    direction: Sequence[float] = (0.0, 0.0, 0.0)
    rotation_wxyz: Sequence[float] = (1.0, 0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        direction, rotation = [float(v) for v in self.direction], [float(v) for v in self.rotation_wxyz]
        if len(direction) != 3 or len(rotation) != 4 or not all(map(math.isfinite, direction + rotation)):
            raise UnglassError(f"a pose needs 3 + 4 finite numbers, not {direction} and {rotation}")
        length = math.hypot(*rotation)
        if abs(length - 1) > UNIT_TOLERANCE:
            raise UnglassError(f"the rotation {rotation} is no unit quaternion: its length is {length:.3g}")
        distance = math.hypot(*direction) or 1.0
        length = math.copysign(length, rotation[0])
        object.__setattr__(self, "direction", tuple(v / distance for v in direction))
        object.__setattr__(self, "rotation_wxyz", tuple(v / length for v in rotation))

    def inverted(self) -> Pose:
        """Camera 1 in camera 2's axes."""
        from scipy.spatial.transform import Rotation  # slow to import, and few runs need it

        back = Rotation.from_quat(self.rotation_wxyz, scalar_first=True).inv()
        return Pose(-back.apply(list(self.direction)), back.as_quat(scalar_first=True))

    def turned_left(self) -> Pose:
        """The same pose after both photos are turned a quarter counter-clockwise."""
        right, down, forward = self.direction
        w, x, y, z = self.rotation_wxyz
        return Pose((down, -right, forward), (w, y, -x, z))
