"""Poses from quaternions, matrices and lens calibrations, as the platforms hand them over."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.motion.axes import AXES, Motion, both_held, named_axes, relative_motion
from unglass.runtime.pose import UNIT_TOLERANCE, Pose

Order = Literal["xyzw", "wxyz"]
Orientation = int | tuple[int, int]


def pose_between(
    first: ArrayLike,
    second: ArrayLike,
    *,
    axes: str,
    order: Order | None = None,
    positions: tuple[ArrayLike, ArrayLike] | None = None,
    orientation: Orientation = 6,
    front: bool = False,
) -> Pose:
    """From two rotations to the world: quaternions in the given `order`, or matrices, which may hold the positions."""
    (one, start), (two, end) = (read_sample(sample, order) for sample in (first, second))
    if positions is not None:
        start, end = (read_numbers(position, "a position", (3,)) for position in positions)
    step = np.zeros(3) if start is None or end is None else end - start
    return relative_motion(one, two, step, named_axes(axes)).in_photos(*both_held(orientation, front))


def pose_from_ios_extrinsics(columns: ArrayLike, *, orientation: Orientation = 6) -> Pose:
    """From the four columns of `AVCaptureDevice.extrinsicMatrix(from: camera1, to: camera2)`."""
    matrix = read_numbers(columns, "an extrinsic matrix, as four columns,", (4, 3), (12,)).reshape(4, 3).T
    back = _rotation_of(matrix[:, :3]).inv()  # the matrix takes points from camera 1's axes to camera 2's
    return Motion(back, -back.apply(matrix[:, 3]), AXES["sensor"]).in_photos(*both_held(orientation, False))


def pose_from_android_lenses(
    rotations: tuple[ArrayLike, ArrayLike],
    translations: tuple[ArrayLike, ArrayLike],
    *,
    orientation: Orientation = 6,
    front: bool = False,
) -> Pose:
    """From both cameras' `LENS_POSE_ROTATION` and `LENS_POSE_TRANSLATION`."""
    right_angles, tilts = Rotation.create_group("O"), []
    for quaternion in rotations:
        to_device = read_sample(read_numbers(quaternion, "a lens's rotation", (4,)), "xyzw")[0].inv()
        # Sensors may be mounted a quarter or half turn apart, which making each photo upright undoes.
        candidates = to_device * right_angles
        tilts.append(candidates[int(np.argmin(candidates.magnitude()))])
    start, end = (read_numbers(position, "a lens's translation", (3,)) for position in translations)
    return relative_motion(tilts[0], tilts[1], end - start, AXES["device"]).in_photos(*both_held(orientation, front))


def read_sample(sample: ArrayLike, order: Order | None) -> tuple[Rotation, np.ndarray | None]:
    """Sixteen numbers in a row are column by column, as ARKit and ARCore keep them."""
    values = read_numbers(sample, "a quaternion or matrix", (4,), (3, 3), (3, 4), (4, 4), (16,))
    if values.shape == (4,):
        if order not in ("xyzw", "wxyz"):
            raise UnglassError('a quaternion needs its order: "xyzw" or "wxyz"')
        if abs(np.linalg.norm(values) - 1) > UNIT_TOLERANCE:
            raise UnglassError(f"{values.tolist()} is no unit quaternion")
        return Rotation.from_quat(values, scalar_first=order == "wxyz"), None
    matrix = values.reshape(4, 4).T if values.ndim == 1 else values
    if len(matrix) == 4 and not np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-4):
        raise UnglassError(f"a 4x4 pose ends in the row 0, 0, 0, 1, not {matrix[3].tolist()}; is it transposed?")
    return _rotation_of(matrix[:3, :3]), matrix[:3, 3] if matrix.shape[1] == 4 else None


def read_numbers(given: ArrayLike, what: str, *shapes: tuple[int, ...]) -> np.ndarray:
    with explained(f"{what} must be numbers", TypeError, ValueError):
        values = np.array(given, float)
    if values.shape not in shapes or not np.isfinite(values).all():
        wanted = " or ".join("x".join(map(str, shape)) for shape in shapes)
        raise UnglassError(f"{what} must be {wanted} finite numbers, not {values.tolist()!s:.100}")
    return values


def are_rotations(matrices: np.ndarray) -> np.ndarray:
    right, down, forward = np.moveaxis(matrices, -2, 0)
    errors = [np.cross(right, down) - forward, np.cross(down, forward) - right, np.square(matrices).sum(-1) - 1]
    return np.abs(errors).max((0, -1)) < 2 * UNIT_TOLERANCE


def _rotation_of(matrix: np.ndarray) -> Rotation:
    if not are_rotations(matrix):
        raise UnglassError(f"{matrix.round(3).tolist()} is no rotation matrix")
    return Rotation.from_matrix(matrix)
