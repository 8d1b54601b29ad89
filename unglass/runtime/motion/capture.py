"""capture.json: what a camera app knew at its two shutters. docs/poses.md describes it."""

from typing import Literal

from pydantic import ConfigDict, Field

from unglass.runtime.motion.samples import pose_between, pose_from_android_lenses, pose_from_ios_extrinsics
from unglass.runtime.pose import Pose
from unglass.runtime.versioned import Record

FORMAT_VERSION = 1
Vector = tuple[float, float, float]


class _Strict(Record):
    model_config = ConfigDict(extra="forbid")  # a misspelt key would silently lose the pose


class Quaternion(_Strict):
    x: float
    y: float
    z: float
    w: float

    @property
    def xyzw(self) -> list[float]:
        return [self.x, self.y, self.z, self.w]


class Lens(_Strict):
    rotation: Quaternion
    translation: Vector


class CapturedShot(_Strict):
    orientation: int = Field(ge=1, le=8)
    attitude: Quaternion | None = None
    position: Vector | None = None
    lens_pose: Lens | None = None


class Capture(_Strict):
    format_version: Literal[1]
    shots: tuple[CapturedShot, CapturedShot]
    axes: str = "device"
    front: bool = False
    extrinsic_matrix: tuple[Vector, Vector, Vector, Vector] | None = None

    def pose(self, orientation: int | None = None) -> Pose | None:
        """None if the phone had neither the sensor nor a calibration."""
        first, second = self.shots
        held = orientation or (first.orientation, second.orientation)
        if self.extrinsic_matrix:
            return pose_from_ios_extrinsics(self.extrinsic_matrix, orientation=held)
        if (one := first.lens_pose) and (two := second.lens_pose):
            rotations, translations = (one.rotation.xyzw, two.rotation.xyzw), (one.translation, two.translation)
            if one.translation != two.translation:  # equal ones are a phone's placeholders
                return pose_from_android_lenses(rotations, translations, orientation=held, front=self.front)
        if not (first.attitude and second.attitude):
            return None
        return pose_between(
            first.attitude.xyzw,
            second.attitude.xyzw,
            axes=self.axes,
            order="xyzw",
            positions=(first.position, second.position) if first.position and second.position else None,
            orientation=held,
            front=self.front,
        )
