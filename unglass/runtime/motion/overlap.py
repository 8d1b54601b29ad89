"""Rejects a rotation that two overlapping photos cannot have, which usually indicates a wrong unit."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion.series import Series
from unglass.runtime.pose import Pose

MAX_AXIS_DEGREES = 110  # between the optical axes; a 13 mm ultra-wide camera's horizontal field of view is 108°
MAX_ASSUMED_DEGREES = 90  # about any axis, if rad/s is only assumed
MAX_HOLD_CHANGE_DEGREES = 180  # the roll between two ways to hold the phone, which upright photos do not show
TYPICAL_DEGREES = 45  # a unit is suggested if it gives less than this
_SUGGESTED_UNITS = {"deg/s": math.pi / 180, "mrad/s": 1e-3, "mdps": math.pi / 180_000}


def check_overlap(source: str, pose: Pose, series: Series, shutters: tuple[float, float]) -> None:
    """`pose` is between the upright photos, taken at `shutters` on the clock of `series`."""
    rotation = Rotation.from_quat(pose.rotation_wxyz, scalar_first=True)
    degrees = math.degrees(rotation.magnitude())
    is_disjoint = rotation.as_matrix()[2, 2] < math.cos(math.radians(MAX_AXIS_DEGREES))
    remedy = "check --times and --time-unit"
    if "rate" in series.values:
        ticks = series.ticks(*sorted(shutters))
        # Unlike the pose's angle, the integral of the rates does not wrap around at 360°.
        unwrapped = math.degrees(np.linalg.norm(np.trapezoid(series.at("rate", ticks), ticks, axis=0)))
        unit = series.rate_unit
        if unit is None:
            is_disjoint |= degrees > MAX_ASSUMED_DEGREES or unwrapped > MAX_ASSUMED_DEGREES + MAX_HOLD_CHANGE_DEGREES
        degrees = max(degrees, unwrapped)
        angles = {name: unwrapped * scale / (unit.scale if unit else 1) for name, scale in _SUGGESTED_UNITS.items()}
        if name := next((name for name, angle in angles.items() if angle < min(TYPICAL_DEGREES, unwrapped)), None):
            remedy = f"in {name} it is {angles[name]:.3g}°, so give --gyro-unit {name}, or {remedy}"
        remedy = f"the rates were read as {unit.text if unit else 'rad/s'}; {remedy}"
    if is_disjoint:
        problem = f"the camera rotates by {degrees:.1f}° between the shutters, too far for the photos to overlap"
        raise UnglassError(f"{source}: {problem}; {remedy}")
