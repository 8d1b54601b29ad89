"""A path to a clip of either kind."""

import os
from pathlib import Path

from unglass.clips.burst import Burst
from unglass.clips.clip import Clip
from unglass.clips.video import Video
from unglass.runtime.progress import Report, silent

File = str | os.PathLike[str]


def open_clip(source: File, report: Report = silent) -> Clip:
    """A Motion Photo stands for its movie."""
    path = Path(source)
    return Burst(path, report) if path.is_dir() else Video(path, report)
