"""The metadata block of Gyroflow's .gcsv: scale factors and the IMU's orientation."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion.units import Unit, UnitOverrides

_SIGNATURE = re.compile(r"\W*(GYROFLOW|CAMERA) IMU LOG", re.IGNORECASE)
_FIELD = re.compile(r'\W*(tscale|gscale|orientation)\b[\s",;=]*(.*?)[\s",;]*', re.IGNORECASE)


@dataclass(frozen=True)
class GyroflowHeader:
    units: UnitOverrides
    to_device: np.ndarray  # a signed permutation, from the columns gx, gy, gz to device axes


def parse_gyroflow_header(source: str, comments: Sequence[str], overrides: UnitOverrides) -> GyroflowHeader | None:
    """None if `comments` are not those of a .gcsv. A scale factor is needed unless `overrides` replaces it."""
    fields = {match[1].lower(): match[2] for line in comments if (match := _FIELD.fullmatch(line))}
    if fields.keys() <= {"orientation"} and not any(map(_SIGNATURE.match, comments)):
        return None

    def get_field(name: str) -> str:
        if name not in fields:
            raise UnglassError(f"{source} is a Gyroflow log without its {name} line")
        return fields[name]

    def parse_scale(name: str, base_unit: str) -> Unit:
        text = get_field(name)
        try:
            scale = float(text.replace(",", "."))
        except ValueError:
            scale = math.nan
        if not 0 < scale < math.inf:
            raise UnglassError(f"{source}: {name} must be a positive number, not {text!r}")
        return Unit(f"{scale:g} {base_unit}", scale)

    units = UnitOverrides(
        overrides.time or parse_scale("tscale", "s"), overrides.rate or parse_scale("gscale", "rad/s")
    )
    return GyroflowHeader(units, _parse_orientation(source, get_field("orientation")))


def _parse_orientation(source: str, letters: str) -> np.ndarray:
    """Letter i names the column that gives axis i, negated if it is lower case.

    Gyroflow's resulting axes are the landscape image's up, left and backwards, which are a phone's device axes.
    """
    if sorted(letters.lower()) != ["x", "y", "z"]:
        raise UnglassError(f"{source}: orientation must have each of X, Y and Z once, as in YxZ, not {letters!r}")
    return np.array([np.eye(3)["xyz".index(letter.lower())] * (1 if letter.isupper() else -1) for letter in letters])
