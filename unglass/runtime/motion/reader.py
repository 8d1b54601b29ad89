"""From a recording's tables to a checked track."""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion import formats
from unglass.runtime.motion.axes import AXES
from unglass.runtime.motion.clock import UNITS, infer_time_units, is_unix_time
from unglass.runtime.motion.gyroflow import parse_gyroflow_header
from unglass.runtime.motion.recordings import Recording
from unglass.runtime.motion.samples import are_rotations
from unglass.runtime.motion.series import Series
from unglass.runtime.motion.tables import Table
from unglass.runtime.motion.track import Track
from unglass.runtime.motion.units import Dimension, Unit, UnitError, UnitOverrides, resolve_column_units
from unglass.runtime.pose import UNIT_TOLERANCE

MAX_REPEATED_TIMES = 0.1  # of the rows; more means that the times were rounded
MAX_RATE = 70.0  # rad/s, beyond any phone's gyroscope
BLOCK_ROWS = 100
CLOCK_TOLERANCE = 0.01  # seconds


def read_track(source: str, recording: Recording, log_format: str | None, overrides: UnitOverrides | None) -> Track:
    """With the motion alone; `with_acceleration` adds the rest."""
    names = [name for name in formats.MOTION_FILES if name in recording.tables]
    names = names or _find_by_suffix(source, recording)
    if not names:
        raise UnglassError(f"{source} holds no motion log, such as Orientation, Gyroscope or odometry")
    if recording.standardised_ios and "orientation" in names:
        names = [name for name in names if name == "gyroscope"]
        if not names:
            why = "Sensor Logger's Standardise setting alters iOS quaternions"
            raise UnglassError(f"{source}: {why}; give its Gyroscope file, or the whole recording")
    table = recording.tables[names[0]]()
    kind = formats.choose_format(table.source, table.name, _roles(table), table.width, log_format)
    overrides = overrides or UnitOverrides()
    if overrides.rate and "rate" not in kind.needs:
        raise UnglassError(f"--gyro-unit is for a gyroscope's log, and {table.source} holds attitudes")
    gyroflow = parse_gyroflow_header(table.source, table.comments, overrides) if "rate" in kind.needs else None
    series = _series(table, kind, gyroflow.units if gyroflow else overrides)
    if gyroflow:
        series = replace(series, values={"rate": series.values["rate"] @ gyroflow.to_device.T})
    return Track(series, AXES[kind.axes])


def _find_by_suffix(source: str, recording: Recording) -> list[str]:
    if len(recording.tables) == 1:
        return list(recording.tables)
    for suffix in formats.MOTION_SUFFIXES:
        if names := [name for name in recording.tables if name.endswith(suffix)]:
            if len(names) > 1 and suffix != " pose":  # a tracker's poses are of one session; these are one per video
                raise UnglassError(f"{source} holds {len(names)} gyroscope logs; give the file of one")
            return names
    return []


def with_acceleration(track: Track, recording: Recording, start: float, end: float, overrides: UnitOverrides) -> Track:
    """Parses only the rows about the shutters."""

    def around(table: Table) -> Series:
        def block(row: int) -> Series:
            return _series(table.part(row, row + BLOCK_ROWS), formats.VECTORS, overrides)

        starts = range(0, len(table.rows) - BLOCK_ROWS, BLOCK_ROWS)
        before, after = (bisect(starts, time, key=lambda row: block(row).seconds[0]) for time in (start, end))
        rows = max(before - 2, 0) * BLOCK_ROWS, (after + 2) * BLOCK_ROWS
        return _series(table.part(*rows), formats.VECTORS, overrides)

    def first(names: Iterable[str]) -> Series | None:
        for name in filter(recording.tables.__contains__, names):
            try:
                return around(recording.tables[name]())
            except UnitError:
                raise
            except UnglassError:  # the direction is then unknown, which the model allows
                continue
        return None

    if track.series.values.keys() != {"quaternion"}:
        return track
    return replace(track, acceleration=first(formats.ACCELERATION_FILES), gravity=first(formats.GRAVITY_FILES))


def _roles(table: Table) -> list[str] | None:
    if table.titles is None:
        return None
    roles = [formats.column_role(title)[0] or "" for title in table.titles]
    if twice := next((role for role in roles if role[:1] in ("q", "g") and roles.count(role) > 1), None):
        raise UnglassError(f"{table.source} has two columns for {twice}; keep one")
    return roles if any(roles) else None


def _series(table: Table, kind: formats.Format, overrides: UnitOverrides) -> Series:
    layout = formats.layout_of(kind, _roles(table), table.width)
    quantities = formats.columns_for(kind, layout or ())
    if layout is None or quantities is None:
        raise UnglassError(f"{table.source} lacks the columns of its format")
    names = [name for name in ("elapsed", "time") if name in layout] + list(chain(*quantities.values()))
    columns = {name: layout.index(name) for name in names}

    def resolve_units(roles: list[str], dimension: Dimension) -> list[Unit] | None:
        texts = {
            table.get_column_name(column): formats.column_role(table.titles[column])[1] if table.titles else ""
            for column in map(columns.__getitem__, roles)
        }
        return resolve_column_units(table.source, texts, table.comments, dimension)

    numbers = table.read(list(columns.values()))
    if not (is_finite := np.isfinite(numbers)).all():
        row, index = np.unravel_index(is_finite.argmin(), numbers.shape)
        name = table.get_column_name(columns[names[index]])
        raise UnglassError(f"{table.where(int(row))}: the value in column {name} is NaN or infinite")
    if len(numbers) < 2:
        raise UnglassError(f"{table.source} needs at least two rows, and has {len(numbers)}")

    intervals = np.diff(numbers[:, 0], prepend=-np.inf)
    few_repeats = (intervals == 0).mean() <= MAX_REPEATED_TIMES
    _require(intervals >= 0 if few_repeats else intervals > 0, table, "the time does not increase")
    values = {quantity: numbers[:, list(map(names.index, roles))] for quantity, roles in quantities.items()}
    rate_unit = None
    if "rate" in values:
        units = [overrides.rate] if overrides.rate else resolve_units(quantities["rate"], "rate")
        if units:
            values["rate"] *= [unit.scale for unit in units]
            rate_unit = units[0]
    if "xyz" in values and (units := resolve_units(quantities["xyz"], "acceleration")):
        values["xyz"] *= [unit.scale for unit in units]
    _check_values(values, table, rate_unit)

    kept = np.flatnonzero(intervals)
    seconds, unix_offset = numbers[kept, 0], None
    if names[0] == "time":
        units = [overrides.time] if overrides.time else resolve_units(["time"], "time")
        seconds *= units[0].scale if units else _infer_time_scale(table, seconds, "rate" in values)
    if is_unix_time(seconds[0]):
        unix_offset = 0.0
    if names[:2] == ["elapsed", "time"]:
        # Only one unit makes it a Unix time. A spreadsheet may have rounded it.
        scale = next((scale for scale in UNITS.values() if is_unix_time(numbers[0, 1] * scale)), None)
        if scale and np.ptp(offsets := numbers[kept, 1] * scale - seconds) < CLOCK_TOLERANCE:
            unix_offset = float(offsets[0])
    values = {quantity: rows[kept] for quantity, rows in values.items()}
    return Series(seconds, values, lambda row: table.where(int(kept[row])), unix_offset, rate_unit)


def _infer_time_scale(table: Table, times: np.ndarray, is_integrated: bool) -> float:
    units = infer_time_units(times)
    if len(units) > 1 and (len(times) > 2 or is_integrated):  # two attitudes are the shutters themselves
        raise UnglassError(f"{table.source} may count time in {' or '.join(units)}; say which with --time-unit")
    return UNITS[units[0]]


def _check_values(values: dict[str, np.ndarray], table: Table, rate_unit: Unit | None) -> None:
    if "quaternion" in values:
        lengths = np.sqrt(np.einsum("ij,ij->i", values["quaternion"], values["quaternion"]))
        hint = "" if table.titles else "; if the columns are in another order, give --log-format"
        _require(np.abs(lengths - 1) <= UNIT_TOLERANCE, table, f"this is no unit quaternion{hint}")
    if "matrix" in values:
        _require(are_rotations(values["matrix"].reshape(-1, 3, 3)), table, "this is no rotation matrix")
    if "rate" in values:
        unit = rate_unit.text if rate_unit else "rad/s"
        problem = f"the rate is too high to be in {unit}; give its unit with --gyro-unit, such as deg/s or mdps"
        _require(np.abs(values["rate"]).max(1) < MAX_RATE, table, problem)


def _require(sound: np.ndarray, table: Table, problem: str) -> None:
    if not sound.all():
        raise UnglassError(f"{table.where(int(sound.argmin()))}: {problem}")
