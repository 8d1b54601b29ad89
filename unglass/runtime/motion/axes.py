"""The axes that platforms use, and how each lies in the upright photo.

Device axes, on iOS and Android alike: x right, y to the top, z out of the screen.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from unglass.runtime.errors import UnglassError
from unglass.runtime.pose import Pose

X, Y, Z = np.eye(3)
# The upright photo's right and down in device axes, by the EXIF tag that the rear camera writes when held so.
HELD = {1: (-Y, -X), 6: (X, -Y), 3: (Y, X), 8: (-X, Y)}
UNMIRRORED = {2: 1, 5: 6, 4: 3, 7: 8}


class Axes(NamedTuple):
    in_device: np.ndarray | None  # a row an axis; None where the axes are already the upright photo's
    world_up: np.ndarray | None


AXES = {
    "device": Axes(np.eye(3), Z),  # Core Motion, Android's sensors
    "arcore-sensor": Axes(np.eye(3), Y),
    "arkit": Axes(np.array([-Y, X, Z]), Y),  # of the landscape sensor: x right, y up, looking along -z
    "arcore-camera": Axes(np.array([-Y, X, Z]), Y),
    "sensor": Axes(np.array([-Y, -X, -Z]), Y),  # of the landscape sensor: x right, y down, z forward
    "photo": Axes(None, None),
}


class Held(NamedTuple):
    orientation: int = 6
    front: bool = False

    def photo_axes(self) -> np.ndarray:
        """Rows right, down and forward, in device axes. Those of a mirrored photo are left-handed."""
        if self.orientation not in HELD and self.orientation not in UNMIRRORED:
            raise UnglassError(f"the orientation must be an EXIF tag from 1 to 8, not {self.orientation}")
        right, down = HELD[UNMIRRORED.get(self.orientation, self.orientation)]
        flipped = self.front != (self.orientation in UNMIRRORED)
        return np.array([-right if flipped else right, down, Z if self.front else -Z])


class Motion(NamedTuple):
    """The second camera in the first one's own axes, whichever those are."""

    rotation: Rotation
    step: np.ndarray  # zeros if unknown
    axes: Axes

    def in_photos(self, first: Held, second: Held) -> Pose:
        rotation, step = self.rotation, self.step
        if self.axes.in_device is not None:
            one, two = (held.photo_axes() @ self.axes.in_device.T for held in (first, second))
            if np.linalg.det(one @ two) < 0:
                raise UnglassError("one photo is mirrored and the other is not, so no pose relates them")
            rotation, step = Rotation.from_matrix(one @ rotation.as_matrix() @ two.T), one @ step
        return Pose((step + 0.0).tolist(), (rotation.as_quat(scalar_first=True) + 0.0).tolist())  # no -0.0


def named_axes(name: str) -> Axes:
    if name not in AXES:
        raise UnglassError(f"the axes {name!r} are not one of {', '.join(AXES)}")
    return AXES[name]


def relative_motion(first: Rotation, second: Rotation, world_step: ArrayLike, axes: Axes) -> Motion:
    """From two rotations to a common world."""
    return Motion(first.inv() * second, first.inv().apply(np.array(world_step, float)), axes)


def both_held(orientation: int | tuple[int, int], front: bool) -> tuple[Held, Held]:
    first, second = orientation if isinstance(orientation, tuple | list) else (orientation, orientation)
    return Held(first, front), Held(second, front)
