"""Where a clip's frames lie in a motion log."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unglass.clips.clip import Clip
from unglass.clips.opening import File
from unglass.clips.video import Video
from unglass.runtime.errors import UnglassError
from unglass.runtime.photos.shot import read_shot
from unglass.runtime.pose import Pose


@dataclass(frozen=True)
class ClipLog:
    """A motion log that was recorded with a clip. Times are seconds since its first row.

    With neither `start` nor `times`, a video starts with its log, and a folder's frames are timed by their EXIF.
    """

    path: File
    start: float | None = None  # of a video's first frame
    times: tuple[float, float] | None = None  # of the first and the last frame; those between keep their spacing
    orientation: int | None = None  # these five are as for `read_pose`
    front: bool | None = None
    log_format: str | None = None
    time_unit: str | None = None
    gyro_unit: str | None = None

    def pose(self, clip: Clip, frame: int, partner: int) -> Pose | None:
        from unglass.runtime.motion.log import is_capture_file, read_pose  # SciPy is slow to import

        if is_capture_file(Path(self.path)):
            raise UnglassError(f"{self.path} is a capture file, for two photos; a clip needs a log of its whole length")
        options: dict[str, Any] = {"front": self.front, "log_format": self.log_format, "time_unit": self.time_unit}
        options["gyro_unit"] = self.gyro_unit
        times = self._shutters(clip, frame, partner)
        if isinstance(clip, Video):
            return read_pose(self.path, times, orientation=self.orientation or _held(clip), **options)
        photos = clip.files[frame], clip.files[partner]
        if times is None and not all(read_shot(photo).taken for photo in photos):
            raise UnglassError(f"EXIF does not time the frames in {clip.path}: give the first and last with --times")
        return read_pose(self.path, times, photos=photos, orientation=self.orientation, **options)

    def _shutters(self, clip: Clip, frame: int, partner: int) -> tuple[float, float] | None:
        if self.start is not None and (self.times or not isinstance(clip, Video)):
            raise UnglassError("--clip-start is for a video, in place of --times")
        seconds = clip.seconds[[frame, partner]]
        if self.times:
            first, second = np.interp(seconds, clip.seconds[[0, -1]], self.times)
        elif isinstance(clip, Video):
            first, second = seconds + (self.start or 0)
        else:
            return None
        return float(first), float(second)


def _held(video: Video) -> int:
    """A rotation tag says what EXIF's does. A portrait without one had its pixels turned."""
    tag = video.orientation.exif_tag
    return 6 if tag == 1 and video.size.height > video.size.width else tag
