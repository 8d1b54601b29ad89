"""A log's times in seconds, whatever its unit, and its photos' times on that clock."""

from collections.abc import Sequence

import numpy as np

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion.series import Series
from unglass.runtime.photos.shot import Shot

UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_UNIX_TIMES = (1.2e9, 2.5e9)  # 2008 to 2049
# Seconds between rows that are plausible for a sensor's log, and for a few rows written at the shutters.
_LOG_INTERVALS, _SHUTTER_INTERVALS, _FEW_ROWS = (0.0009, 1.1), (0.002, 20.0), 10
_ZONES = np.arange(-12 * 4, 14 * 4 + 1) * 900


def infer_time_units(times: np.ndarray) -> list[str]:
    """Those in which the rows are a plausible time apart, a Unix time deciding a tie."""
    low, high = _LOG_INTERVALS if len(times) >= _FEW_ROWS else _SHUTTER_INTERVALS
    interval = np.median(np.diff(times))
    plausible = [unit for unit, seconds in UNITS.items() if low <= interval * seconds <= high]
    dated = [unit for unit in plausible or UNITS if is_unix_time(times[0] * UNITS[unit])]
    return dated or plausible or ["s"]


def is_unix_time(seconds: float) -> bool:
    return _UNIX_TIMES[0] < seconds < _UNIX_TIMES[1]


def shutter_times(source: str, series: Series, shots: Sequence[Shot]) -> tuple[float, float]:
    """From EXIF. Without a time zone there, it takes the only one that puts both photos inside the log."""

    def refusal(why: str) -> UnglassError:
        return UnglassError(f"{source} has {len(series.seconds)} rows{why}: give the shutters with --times T1 T2")

    if not shots:
        raise refusal("")
    if series.unix_offset is None:
        raise refusal(" and no wall clock")
    taken = [shot.taken for shot in shots if shot.taken]
    if len(taken) < 2:
        raise refusal(", and EXIF does not time both photos to a fraction of a second")
    local = np.array([time.unix_seconds for time in taken]) - series.unix_offset
    zones = [0] if all(time.zoned for time in taken) else _ZONES
    fitting = [local - zone for zone in zones if series.covers(min(local) - zone, max(local) - zone)]
    if len(fitting) != 1:
        raise refusal(
            ", and the photos' EXIF times " + ("fit it in several time zones" if fitting else "lie outside it")
        )
    return float(fitting[0][0]), float(fitting[0][1])
