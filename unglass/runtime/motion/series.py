"""Samples over time, and their values between two rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion.units import Unit

GAP_SECONDS, GAP_INTERVALS = 0.25, 5  # a gap is longer than both
TIME_TOLERANCE = 1e-6  # a Unix time in float64 is exact to a quarter of a microsecond


@dataclass(frozen=True)
class Series:
    seconds: np.ndarray  # increasing, on a clock that a recording's series share
    values: dict[str, np.ndarray]  # by quantity, a row a sample
    where: Callable[[int], str]  # names a row, for messages
    unix_offset: float | None = None  # what to add to `seconds` for the Unix time
    rate_unit: Unit | None = None  # what the rates were converted from; None if rad/s was assumed

    def covers(self, start: float, end: float) -> bool:
        return self.seconds[0] - TIME_TOLERANCE <= start and end <= self.seconds[-1] + TIME_TOLERANCE

    def rows(self, start: float, end: float) -> slice:
        """The fewest rows that span the stretch, which must have no gap."""
        first = int(np.searchsorted(self.seconds, start + TIME_TOLERANCE, "right")) - 1
        rows = slice(first, max(first, int(np.searchsorted(self.seconds, end - TIME_TOLERANCE))) + 1)
        intervals = np.diff(self.seconds[rows])
        longest = intervals.max(initial=0)
        if longest > GAP_SECONDS and longest > GAP_INTERVALS * np.median(np.diff(self.seconds)):
            where = self.where(first + int(intervals.argmax()) + 1)
            raise UnglassError(f"{where}: a gap of {longest:.3g} s before this row hides the motion at the shutters")
        return rows

    def at(self, quantity: str, times: np.ndarray) -> np.ndarray:
        rows = self.rows(times.min(), times.max())
        return np.transpose([np.interp(times, self.seconds[rows], axis) for axis in self.values[quantity][rows].T])

    def attitude_at(self, times: np.ndarray) -> Rotation:
        rows = self.rows(times.min(), times.max())
        if "matrix" in self.values:
            known = Rotation.from_matrix(self.values["matrix"][rows].reshape(-1, 3, 3))
        else:
            known = Rotation.from_quat(self.values["quaternion"][rows])
        seconds = self.seconds[rows]
        if len(seconds) == 1:
            return known[np.zeros(len(times), int)]
        return Slerp(seconds, known)(times.clip(seconds[0], seconds[-1]))

    def ticks(self, start: float, end: float) -> np.ndarray:
        """Both ends, and the samples' times between them."""
        inside = self.seconds[self.rows(start, end)]
        return np.concatenate([[start], inside[(inside > start) & (inside < end)], [end]])
