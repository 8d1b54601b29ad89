"""A clip in; a folder of masks, overlays and a summary out."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from unglass.clips.ahead import made_ahead
from unglass.clips.clip import Clip, shrunk
from unglass.clips.opening import File, open_clip
from unglass.clips.overlay import overlay_writer
from unglass.clips.pairing import choose_pair
from unglass.clips.stretch import read_stretch, stretch_centres
from unglass.clips.summary import FORMAT_VERSION, MASKS, SUMMARY, BestPair, FrameRow, Summary, files_of_detection
from unglass.clips.video import Video
from unglass.detection.detector import MIN_FRAMES, WORKING_SIDE, Detection, Detector, Tally
from unglass.runtime.atomic import (
    check_outputs,
    check_recorded_directory,
    refuse_overwriting,
    replacing_recorded_directory,
)
from unglass.runtime.framing import Size
from unglass.runtime.progress import Report, silent

_KIND = "folder that detect wrote"


def detect_clip(
    source: File, out: File, *, combination: File | None = None, overwrite: bool = False, report: Report = silent
) -> Summary:
    """Fill the folder `out`, or replace an earlier detection there. `combination` is a retrained detector's file."""
    folder, weights = Path(out), None if combination is None else Path(combination)
    refuse_overwriting(folder, [Path(source), weights])
    check_recorded_directory(folder, _KIND, files_of_detection, (), overwrite)
    detector, clip = Detector(weights), open_clip(source, report)
    clip.need_frames(MIN_FRAMES, "finding a reflection")
    refuse_overwriting(folder, clip.files)
    check_outputs((folder / _get_mask_name(clip, index) for index in range(len(clip))), clip.files, overwrite)
    with replacing_recorded_directory(folder, _KIND, files_of_detection, overwrite) as draft:
        rows, tally = _write_frames(clip, detector, draft, report)
        report("choosing a pair", len(clip), len(clip))
        summary = Summary(
            format_version=FORMAT_VERSION,
            verdict=tally.verdict,
            coverage=round(tally.coverage, 4),
            width=clip.size.width,
            height=clip.size.height,
            best_pair=_best_pair(clip, rows),
            frames=rows,
        )
        summary.write(draft / SUMMARY)
    return summary


def _get_mask_name(clip: Clip, index: int) -> str:
    return f"{MASKS}/{clip.name(index)}.png"


def _write_frames(clip: Clip, detector: Detector, folder: Path, report: Report) -> tuple[list[FrameRow], Tally]:
    """Decoding, detecting and writing each have a thread."""
    rows, tally = list[FrameRow](), Tally()
    (folder / MASKS).mkdir()
    with (
        made_ahead(clip.frames(WORKING_SIDE)) as frames,
        made_ahead(_with_detections(detector, frames)) as detected,
        overlay_writer(folder, clip, shrunk(clip.size, WORKING_SIDE)) as add_to_overlay,
    ):
        for index, (frame, detection) in enumerate(detected):
            report("detecting", index, len(clip))
            tally.add(detection)
            mask, name = _enlarged(detection.mask, clip.size), _get_mask_name(clip, index)
            (folder / name).write_bytes(cv2.imencode(".png", mask)[1].tobytes())
            add_to_overlay(index, frame, detection.mask)
            seconds = round(float(clip.seconds[index]), 6) if isinstance(clip, Video) else None
            coverage = round(cv2.countNonZero(mask) / mask.size, 4)
            rows.append(FrameRow(index=index, mask=name, seconds=seconds, coverage=coverage, tracks=detection.tracks))
    return rows, tally


def _best_pair(clip: Clip, rows: list[FrameRow]) -> BestPair | None:
    """A long clip's comes from where its masks are largest."""
    centres = stretch_centres(clip)
    about = centres[0] if len(centres) == 1 else max(rows, key=lambda row: row.coverage).index
    choice = choose_pair(read_stretch(clip, about))
    return (
        BestPair(frame=choice.frame, partner=choice.partner) if choice and (choice.moved or choice.promising) else None
    )


def _with_detections(detector: Detector, frames: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, Detection]]:
    """Holds only the frames that the detector has read ahead; `itertools.tee` frees them in blocks of 57."""
    waiting = deque[np.ndarray]()

    def remembered() -> Iterator[np.ndarray]:
        for frame in frames:
            waiting.append(frame)
            yield frame

    for detection in detector.detect(remembered()):
        yield waiting.popleft(), detection


def _enlarged(mask: np.ndarray, size: Size) -> np.ndarray:
    smooth = cv2.resize(mask.astype(np.uint8) * 255, size, interpolation=cv2.INTER_LINEAR)
    return cv2.threshold(smooth, 127, 255, cv2.THRESH_BINARY)[1]
