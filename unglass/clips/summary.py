"""summary.json: what `detect` found in a clip."""

from pathlib import Path
from typing import Literal

from unglass.runtime.errors import UnglassError
from unglass.runtime.versioned import Record, read_record

FORMAT_VERSION = 1
SUMMARY, OVERLAY_VIDEO, OVERLAY_SHEET, MASKS = "summary.json", "overlay.mp4", "overlay.png", "masks"


class FrameRow(Record):
    index: int
    mask: str  # the file, within the folder
    seconds: float | None  # from a video's first frame
    coverage: float  # the share of the frame that its mask covers
    tracks: int


class BestPair(Record):
    frame: int  # to clean
    partner: int


class Summary(Record):
    format_version: int
    verdict: Literal["reflection", "none"]
    coverage: float
    width: int
    height: int
    best_pair: BestPair | None  # none where no two frames are a step apart
    frames: list[FrameRow]


def files_of_detection(folder: Path) -> set[str] | None:
    """What `detect` wrote there, or None for any other folder."""
    try:
        summary = read_record(Summary, folder / SUMMARY, FORMAT_VERSION)
    except UnglassError:
        return None
    return {SUMMARY, OVERLAY_VIDEO, OVERLAY_SHEET, *(row.mask for row in summary.frames)}
