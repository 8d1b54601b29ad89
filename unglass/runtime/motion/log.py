"""The pose between two photos, from any log that a phone wrote."""

import codecs
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.motion import capture, recordings
from unglass.runtime.motion.axes import HELD, UNMIRRORED, Held
from unglass.runtime.motion.clock import UNITS, shutter_times
from unglass.runtime.motion.formats import ACCELERATION_FILES, GRAVITY_FILES
from unglass.runtime.motion.overlap import check_overlap
from unglass.runtime.motion.reader import read_track, with_acceleration
from unglass.runtime.motion.track import MAX_MOVE_SECONDS, Track
from unglass.runtime.motion.units import UnitOverrides, find_unit, parse_unit
from unglass.runtime.photos.shot import Shot, read_shot
from unglass.runtime.pose import Pose
from unglass.runtime.versioned import read_record

CLEAR_GRAVITY = 0.5  # the share of it along the photo's down, below which the phone lies too flat to tell
File = str | os.PathLike[str]


def is_capture_file(path: Path) -> bool:
    """It is a JSON object, where Sensor Logger writes a list. One past the limit of size is refused as a log."""
    if path.suffix.lower() != ".json" or not path.is_file() or path.stat().st_size > recordings.MAX_BYTES:
        return False
    with explained(f"cannot read {path}", OSError), path.open("rb") as file:
        return file.read(1000).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")


def read_pose(
    log: File,
    times: tuple[float, float] | None = None,
    *,
    photos: tuple[File, File] | None = None,
    orientation: int | None = None,
    front: bool | None = None,
    log_format: str | None = None,
    time_unit: str | None = None,
    gyro_unit: str | None = None,
) -> Pose | None:
    """`times` are the shutters, in seconds since the first row. The `photos` stand in for whatever is not given.

    Gives None only for a capture file that records no pose.
    """
    path = Path(log)
    if time_unit not in (None, *UNITS):
        raise UnglassError(f"the time unit {time_unit!r} is not one of {', '.join(UNITS)}")
    overrides = UnitOverrides(find_unit(time_unit or "", "time"), parse_unit(gyro_unit or "", "rate", "--gyro-unit"))
    if is_capture_file(path):
        if times:
            raise UnglassError(f"{path} is a capture file, which holds the shutters themselves; leave out --times")
        return read_record(capture.Capture, path, capture.FORMAT_VERSION).pose(orientation)

    shots = [read_shot(Path(photo)) for photo in photos or ()]
    try:
        track, first, second = _read_shutter_track(path, times, shots, log_format, overrides)
    except MemoryError:
        raise UnglassError(f"{path} has more rows than fit in memory; keep only those near the shutters") from None
    motion = track.motion(first, second)
    held = [Held(6 if orientation is None else orientation, bool(front))] * 2
    if shots and track.axes.in_device is not None:
        held = [
            _held(shot, track.down(at), orientation, front) for shot, at in zip(shots, (first, second), strict=True)
        ]
    pose = motion.in_photos(*held)
    check_overlap(str(path), pose, track.series, (first, second))
    return pose


def _read_shutter_track(
    path: Path, times: tuple[float, float] | None, shots: list[Shot], log_format: str | None, overrides: UnitOverrides
) -> tuple[Track, float, float]:
    """The track, and both shutters on its clock."""
    recording = recordings.open_recording(path)
    with ThreadPoolExecutor(1) as helper:  # unpacking a zip is most of the work, and takes one core a file
        if times is None or abs(times[1] - times[0]) <= MAX_MOVE_SECONDS:
            recording = recording.read_ahead((*ACCELERATION_FILES, *GRAVITY_FILES), helper)
        track = read_track(str(path), recording, log_format, overrides)
    seconds = track.series.seconds
    if times is not None:
        first, second = (seconds[0] + time for time in times)
    else:
        first, second = seconds if len(seconds) == 2 else shutter_times(str(path), track.series, shots)
    if abs(second - first) <= MAX_MOVE_SECONDS:
        track = with_acceleration(track, recording, min(first, second), max(first, second), overrides)
    return track, first, second


def _held(shot: Shot, down: np.ndarray | None, orientation: int | None, front: bool | None) -> Held:
    """By gravity, among the ways that fit the photo's shape. EXIF comes last: some phones turn the pixels."""
    front = shot.front if front is None else front
    if orientation is not None:
        return Held(orientation, front)
    width, height = shot.size
    ways = [
        tag
        for tag, fits in ((6, height >= width), (1, width >= height), (8, height >= width), (3, width >= height))
        if fits
    ]
    tagged = UNMIRRORED.get(shot.orientation, shot.orientation)
    way = max(ways, key=lambda tag: 0 if down is None else HELD[tag][1] @ down)
    if down is None or HELD[way][1] @ down < CLEAR_GRAVITY:
        if front and width > height:  # phones tag the front camera's two landscape ways differently
            raise UnglassError("the log does not show how the front camera was held; give --orientation")
        way = tagged if tagged in ways else ways[0]
    mirrored = {plain: tag for tag, plain in UNMIRRORED.items()}
    return Held(mirrored[way] if shot.orientation in UNMIRRORED else way, front)
