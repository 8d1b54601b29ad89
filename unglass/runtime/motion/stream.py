"""Poses from samples as they arrive."""

import threading
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion.axes import both_held, named_axes
from unglass.runtime.motion.samples import Order, Orientation, read_numbers, read_sample
from unglass.runtime.motion.series import Series
from unglass.runtime.motion.track import Track
from unglass.runtime.pose import Pose


class PoseStream:
    """Keeps the last `keep_seconds` of one sensor's samples. One thread may add while another asks."""

    def __init__(self, *, axes: str, order: Order | None = None, keep_seconds: float = 60) -> None:
        self._axes, self._order, self._keep_seconds = named_axes(axes), order, keep_seconds
        self._samples: deque[tuple[float, dict[str, np.ndarray]]] = deque()
        self._lock = threading.Lock()

    def add(self, seconds: float, rotation: ArrayLike, position: ArrayLike | None = None) -> None:
        """A quaternion or a matrix, as for `pose_between`."""
        attitude, place = read_sample(rotation, self._order)
        place = place if position is None else read_numbers(position, "a position", (3,))
        self._add(seconds, {"quaternion": attitude.as_quat()} | ({} if place is None else {"position": place}))

    def add_gyroscope(self, seconds: float, radians_per_second: ArrayLike) -> None:
        self._add(seconds, {"rate": read_numbers(radians_per_second, "a gyroscope's sample", (3,))})

    def pose(self, first: float, second: float, *, orientation: Orientation = 6, front: bool = False) -> Pose:
        """The shutters' times are on the samples' clock."""
        with self._lock:
            samples = list(self._samples)
        if len(samples) < 2:
            raise UnglassError(f"the stream needs two samples or more, and has {len(samples)}")
        seconds = np.array([time for time, _ in samples])
        values = {name: np.array([sample[name] for _, sample in samples]) for name in samples[0][1]}
        series = Series(seconds, values, lambda row: f"the stream's sample at {seconds[row]:.3f} s")
        return Track(series, self._axes).motion(first, second).in_photos(*both_held(orientation, front))

    def _add(self, seconds: float, sample: dict[str, np.ndarray]) -> None:
        seconds = read_numbers(seconds, "a sample's time", ()).item()
        with self._lock:
            if self._samples and seconds <= self._samples[-1][0]:
                raise UnglassError(f"the sample at {seconds} s is not later than the one before")
            if self._samples and sample.keys() != self._samples[-1][1].keys():
                raise UnglassError(f"the sample at {seconds} s holds other quantities than those before")
            self._samples.append((seconds, sample))
            while len(self._samples) > 2 and self._samples[0][0] < seconds - self._keep_seconds:
                self._samples.popleft()
