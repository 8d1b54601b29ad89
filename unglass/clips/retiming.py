"""Double a clip's frame rate."""

import math
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from pathlib import Path

from unglass.clips.ahead import made_ahead
from unglass.clips.audio import AudioCopy
from unglass.clips.encoding import container_format, video_writer
from unglass.clips.interpolation import halfway
from unglass.clips.opening import File, open_clip
from unglass.clips.stored import encoding_like, stored_frames, stored_masks, stored_ticks
from unglass.clips.video import Video
from unglass.detection.detector import MIN_FRAMES, Detector
from unglass.runtime.atomic import check_outputs, replacing_file
from unglass.runtime.ownership import allow_overwrite
from unglass.runtime.progress import Report, silent


@dataclass(frozen=True)
class Retimed:
    frames: int  # written
    rate: float  # frames a second, on average
    cuts: int  # at which a frame was repeated, not blended
    notes: list[str]


def retime_clip(
    source: File,
    out: File,
    *,
    masks: bool = True,
    combination: File | None = None,
    overwrite: bool = False,
    report: Report = silent,
) -> Retimed:
    """Put a new frame halfway after each one. With `masks`, motion is coarser where the detector sees a reflection."""
    path, weights = Path(out), None if combination is None else Path(combination)
    container, detector = container_format(path), Detector(weights) if masks else None
    check_outputs([path], [Path(source), weights], overwrite)
    clip = open_clip(source, report)
    clip.need_frames(*(MIN_FRAMES, "finding a reflection") if masks else (2, "interpolating"))
    encoding, twice = encoding_like(clip), stored_ticks(clip).repeat(2)
    doubled = replace(encoding, tick=encoding.tick / 2, rate=encoding.rate * 2)
    ticks, cuts, audio = (twice[:-1] + twice[1:]).tolist(), 0, None  # in the halved tick, so every midpoint is whole

    with allow_overwrite(overwrite), ExitStack() as stack:
        video = stack.enter_context(video_writer(stack.enter_context(replacing_file(path)), container, doubled))
        if isinstance(clip, Video):
            audio = stack.enter_context(closing(AudioCopy(clip, video.container)))
        frames = stack.enter_context(made_ahead(stored_frames(clip, encoding)))
        regions = stack.enter_context(made_ahead(stored_masks(clip, detector))) if detector else repeat(None, len(clip))
        for index, ((before, mask), (after, next_mask)) in enumerate(pairwise(zip(frames, regions, strict=True))):
            report("retiming", index, len(clip))
            between = halfway(before, after, None if mask is None else mask | next_mask)
            cuts += between is None
            start, middle, end = ticks[2 * index : 2 * index + 3]
            video.write(before, start, middle)
            video.write(between or before, middle, end)
            if audio:
                audio.copy_until(end * float(doubled.tick))
        for start, end in pairwise(ticks[-3:]):  # the last frame has none to move towards
            video.write(after, start, end)
        if audio:
            audio.copy_until(math.inf)
    notes = ["a sound track in an unknown codec is left out"] if audio and audio.left_out else []
    return Retimed(2 * len(clip), float(doubled.rate), cuts, notes)
