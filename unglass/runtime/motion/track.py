"""A phone's recorded motion, between any two moments."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion.axes import Axes, Motion, relative_motion
from unglass.runtime.motion.series import Series

# Twice-integrated acceleration is trusted only for one brief, clear move from rest to rest.
MAX_MOVE_SECONDS = 2.5
REST_SECONDS, REST_ACCELERATION = 0.1, 0.35  # about each shutter; in m/s²
MAX_LEFTOVER_SPEED = 0.3  # of the move's top speed
MIN_STEP_METRES = 0.02
GRAVITY = 9.81


@dataclass(frozen=True)
class Track:
    series: Series  # of attitudes, perhaps with positions, or of a gyroscope's rates
    axes: Axes
    acceleration: Series | None = None  # without gravity, in device axes
    gravity: Series | None = None

    def motion(self, first: float, second: float) -> Motion:
        """Times are on the series' own clock."""
        series = self.series
        for time in (first, second):
            if not series.covers(time, time):
                since, length = time - series.seconds[0], series.seconds[-1] - series.seconds[0]
                where = series.where(0 if since < 0 else len(series.seconds) - 1)
                raise UnglassError(f"{where}: the time {since:.6g} s is not within the {length:.6g} s of the log")
        if "rate" in series.values:
            turn = self._integrated(*sorted((first, second)))
            return Motion(turn if first <= second else turn.inv(), np.zeros(3), self.axes)
        if "position" in series.values:
            step = np.subtract(*(series.at("position", np.array([time]))[0] for time in (second, first)))
        else:
            step = self._travelled(*sorted((first, second))) * (1 if first <= second else -1)
        return relative_motion(self._attitude(first), self._attitude(second), step, self.axes)

    def down(self, time: float) -> np.ndarray | None:
        """Where gravity pulls, in device axes."""
        if "rate" in self.series.values or self.axes.world_up is None or self.axes.in_device is None:
            return None
        return self._attitude(time).inv().apply(-self.axes.world_up) @ self.axes.in_device

    def _attitude(self, time: float) -> Rotation:
        return self.series.attitude_at(np.array([time]))[0]

    def _integrated(self, start: float, end: float) -> Rotation:
        ticks = self.series.ticks(start, end)
        rates = self.series.at("rate", ticks)
        turns = Rotation.from_rotvec((rates[1:] + rates[:-1]) / 2 * np.diff(ticks)[:, None])
        while len(turns) > 1:
            turns = Rotation.concatenate([turns, Rotation.identity(1)]) if len(turns) % 2 else turns
            turns = turns[::2] * turns[1::2]
        return turns[0]

    def _travelled(self, start: float, end: float) -> np.ndarray:
        """In the world's axes; zeros unless it can be trusted."""
        unknown, felt, gravity = np.zeros(3), self.acceleration, self.gravity
        if felt is None or gravity is None or not 2 * REST_SECONDS < end - start <= MAX_MOVE_SECONDS:
            return unknown
        if not (felt.covers(start, end) and gravity.covers(start, start)):
            return unknown
        try:
            ticks = felt.ticks(start, end)
            acceleration = self.series.attitude_at(ticks).apply(felt.at("xyz", ticks))
            upward = self._attitude(start).apply(gravity.at("xyz", ticks[:1])[0])[2] / GRAVITY
        except UnglassError:  # a gap between the shutters, which the rotation does not mind
            return unknown
        if abs(abs(upward) - 1) > 0.1:
            return unknown
        acceleration *= np.sign(upward)  # iOS reports gravity and acceleration with the opposite sign
        for shutter in (start, end):
            nearby = felt.values["xyz"][np.abs(felt.seconds - shutter) <= REST_SECONDS]
            if not len(nearby) or np.square(nearby).sum(1).mean() > REST_ACCELERATION**2:
                return unknown

        gained = (acceleration[1:] + acceleration[:-1]) / 2 * np.diff(ticks)[:, None]
        velocity = np.vstack([unknown, gained.cumsum(0)])
        leftover = velocity[-1].copy()  # a phone at rest has none, so this is the sensor's bias
        velocity -= leftover * ((ticks - start) / (end - start))[:, None]
        step, speed = np.trapezoid(velocity, ticks, axis=0), np.linalg.norm(velocity, axis=1)
        straight = np.linalg.norm(step) > max(MIN_STEP_METRES, 0.7 * np.trapezoid(speed, ticks))
        return step if straight and np.linalg.norm(leftover) < MAX_LEFTOVER_SPEED * speed.max() else unknown
