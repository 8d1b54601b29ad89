"""The logs that can be read, as data: what columns are called, and what each format's numbers mean."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import NamedTuple

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion.units import is_unit

# Patterns for a column's name in lower case, less its unit and punctuation. The first group is the axis.
COLUMN_NAMES = {
    "time": r"(?:t|ts|time|timestamp|stamp|unixtime|epoch|motiontimestampsincereboot)()",
    "elapsed": r"(?:secondselapsed)()",
    "frame": r"(?:frame)()",
    "q": r"(?:q|quat|quaternion|attitude|attitudequaternion|motionquaternion|rotationvector|rv|orientation)([xyzw])",
    "t": r"(?:t)([xyz])",
    "p": r"(?:p|pos|position|translation)([xyz])",
    "g": r"(?:g|w|wrss|gyr|gyro|gyroscope|omega|alpha|rotationrate|motionrotationrate|angularvelocity)([xyz])",
    "": r"([xyz])",
}
MAX_TITLE_LENGTH = 100
QUATERNION, MATRIX = "qx qy qz qw", "r11 r12 r13 r21 r22 r23 r31 r32 r33"


class Format(NamedTuple):
    axes: str
    needs: Mapping[str, tuple[str, ...]]  # for each quantity, the sets of columns that can give it
    unnamed: tuple[str, ...] = ()  # the columns of files that do not name them
    file_name: str = "$^"  # a pattern for names that tell the format
    evident: str | None = None  # or else the columns that do


_ATTITUDE = {"quaternion": (QUATERNION,)}
_POSE = _ATTITUDE | {"position": ("tx ty tz", "px py pz", "x y z")}
_ARCORE = ("time qx qy qz qw tx ty tz",)
_ARKIT = ("time r11 r12 r13 tx r21 r22 r23 ty r31 r32 r33 tz",)
FORMATS = {
    "stray": Format("sensor", _POSE, evident="frame x y z"),
    "arkit": Format("arkit", _POSE, file_name="arkit"),
    "arkit-matrix": Format("arkit", {"matrix": (MATRIX,), "position": ("tx ty tz",)}, _ARKIT, "arkit"),
    "arcore-sensor": Format("arcore-sensor", _POSE, _ARCORE, "arcore(?!.*camera)"),
    "arcore-camera": Format("arcore-camera", _POSE, _ARCORE, "arcore(?!.*sensor)"),
    "tum": Format("photo", _POSE, ("time tx ty tz qx qy qz qw",), evident="tx ty tz"),
    "attitude": Format("device", _ATTITUDE, evident=QUATERNION),
    "android-rotation-vector": Format(
        "device", _ATTITUDE, ("time qx qy qz qw", "time qx qy qz qw accuracy"), r"\brv\b|rotation ?vector"
    ),
    "attitude-wxyz": Format("device", _ATTITUDE, ("time qw qx qy qz",)),
    "gyroscope": Format("device", {"rate": ("gx gy gz", "x y z")}, ("time x y z",), "gyro", "gx gy gz"),
}
VECTORS = Format("device", {"xyz": ("x y z",)}, ("time x y z",))  # a recording's gravity and acceleration

# A recording's files or sensors, by `plain_name`, the best first.
MOTION_FILES = (
    "odometry",
    "poses",
    "game orientation",
    "game rv",
    "orientation",
    "rv",
    "gyroscope",
    "gyro",
    "raw data",
    "imu0",
)
MOTION_SUFFIXES = (" pose", "gyro", " gcsv")  # of names that start with a date or a video's name
ACCELERATION_FILES = ("accelerometer", "linacce")  # Sensor Logger's Accelerometer has no gravity in it
GRAVITY_FILES = ("gravity",)


def plain_name(name: str) -> str:
    return " ".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", name).lower()))


def column_role(title: str) -> tuple[str | None, str]:
    """Our name for a column, if it has one, and its unit as written: in brackets, or a suffix as in `gx_dps`."""
    name, *bracketed = re.split(r"/?[(\[]", title.strip(), maxsplit=1)
    unit = re.sub(r"[)\]]$", "", "".join(bracketed)).strip(" ([])")
    if role := _find_role(name):
        return role, unit
    for boundary in re.finditer(r"[_ /]+|(?<=[a-z])(?=[A-Z])", name[:MAX_TITLE_LENGTH]):
        if (role := _find_role(name[: boundary.start()])) and is_unit(suffix := name[boundary.end() :].strip()):
            return role, suffix
    return None, ""


def _find_role(name: str) -> str | None:
    name = re.sub(r"[^a-z0-9]", "", name.lower())
    for role, pattern in COLUMN_NAMES.items():
        if match := re.fullmatch(pattern, name):
            return role + match[1]
    return name if name in MATRIX.split() else None


def find_missing_columns(kinds: Iterable[Format], named: Collection[str]) -> list[str]:
    """Of the format that has the most of its columns in `named`. Empty if none has any but the time."""
    options = [" ".join(choice).split() for kind in kinds for choice in product(*kind.needs.values())]
    closest = max(options, key=lambda columns: (len(set(columns) & set(named)), -len(columns)))
    missing = [column for column in closest if column not in named]
    if missing == closest:
        return []
    return missing if {"time", "elapsed"} & set(named) else ["time", *missing]


def columns_for(kind: Format, present: Collection[str]) -> dict[str, list[str]] | None:
    found = {
        quantity: next((option.split() for option in options if set(option.split()) <= set(present)), [])
        for quantity, options in kind.needs.items()
    }
    return found if all(found.values()) and {"time", "elapsed"} & set(present) else None


def layout_of(kind: Format, named: list[str] | None, width: int) -> list[str] | None:
    """The table's columns under this format, if it can be of it."""
    layout = named or next((order.split() for order in kind.unnamed if len(order.split()) == width), None)
    return layout if layout and columns_for(kind, layout) else None


def choose_format(source: str, file_name: str, named: list[str] | None, width: int, requested: str | None) -> Format:
    """By the user's word, or the file's name, or its columns. What those leave open is asked, never guessed."""
    if requested and requested not in FORMATS:
        raise UnglassError(f"the log format {requested!r} is not one of {', '.join(FORMATS)}")
    fitting = {name: kind for name, kind in FORMATS.items() if layout_of(kind, named, width)}
    columns = f"the columns {', '.join(filter(None, named))}" if named else f"{width} unnamed columns"
    if not (requested in fitting if requested else fitting) and (
        missing := find_missing_columns([FORMATS[requested]] if requested else FORMATS.values(), named or ())
    ):
        raise UnglassError(f"{source} has {columns}, and no column {' or '.join(missing)}")
    if requested and requested not in fitting:
        raise UnglassError(f"{source} has {columns}, which are not those of the format {requested}")
    if requested:
        return FORMATS[requested]
    if not fitting and not named and width == 3:
        raise UnglassError(f"{source} has {columns}; a fourth, the time or an axis, is missing or empty")
    if not fitting:
        raise UnglassError(f"{source} has {columns}; a log needs a time, and qx, qy, qz and qw or a gyroscope's rates")
    if any("position" in kind.needs for kind in fitting.values()):  # with positions, the axes may be a camera's
        fitting = {name: kind for name, kind in fitting.items() if "position" in kind.needs}
    by_name = [name for name, kind in fitting.items() if re.search(kind.file_name, plain_name(file_name))]
    evident = [
        name
        for name, kind in fitting.items()
        if (kind.evident and set(kind.evident.split()) <= set(named or ())) or (name == "tum" and not named)
    ]
    if len(by_name) == 1 or (evident and not by_name):
        return FORMATS[(by_name or evident)[0]]
    if 0 < len(lacking := [name for name in QUATERNION.split() if name not in (named or ())]) < 4:
        raise UnglassError(f"{source} has part of a quaternion, and no column {' or '.join(lacking)}")
    choices = " or ".join(by_name or fitting)
    raise UnglassError(f"{source} does not say what its numbers mean; if they are {choices}, say so with --log-format")
