"""A clip's frames in the layout, depth and colours that it stores them in, so that HDR stays HDR."""

from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np

from unglass.clips.burst import FRAMES_PER_SECOND
from unglass.clips.clip import Clip
from unglass.clips.colour import Colours, from_rgb
from unglass.clips.container import opened_video
from unglass.clips.encoding import Encoding
from unglass.clips.video import Video
from unglass.detection.detector import WORKING_SIDE, Detector
from unglass.runtime.framing import Size


def stored_ticks(clip: Clip) -> np.ndarray:
    """When each frame starts and the last one ends, from the start of the picture or the sound."""
    if not isinstance(clip, Video):
        return np.arange(len(clip) + 1)
    return np.append(clip.timeline.stamps, clip.timeline.end) - clip.timeline.start


def encoding_like(clip: Clip) -> Encoding:
    if not isinstance(clip, Video):
        rate = Fraction(FRAMES_PER_SECOND)
        return Encoding(clip.size, _pixel_format(clip.size), Colours.for_rgb(clip.primaries), 1 / rate, rate)
    with opened_video(clip.path) as (_, track):
        codec, aspect = track.cctx.codec.canonical_name, track.sample_aspect_ratio
    size, timeline, colours = clip.orientation.size(clip.size), clip.timeline, clip.colours
    return Encoding(
        size,
        _pixel_format(size) + ("10le" if clip.bits > 8 else ""),
        Colours.for_rgb(colours.primaries, colours.transfer) if clip.stores_rgb else colours,
        timeline.tick,
        (len(clip) / (int(timeline.end - timeline.stamps[0]) * timeline.tick)).limit_denominator(1001),
        hevc=clip.bits > 8 or codec == "hevc",  # phones play no 10-bit H.264
        matrix=clip.matrix,
        pixel_aspect=Fraction(aspect.num, aspect.den) if aspect else None,
    )


def stored_frames(clip: Clip, encoding: Encoding) -> Iterator[av.VideoFrame]:
    size, layout = encoding.size, encoding.pixel_format
    if isinstance(clip, Video) and not clip.stores_rgb:
        return (frame.reformat(*size, layout, dst_color_range=encoding.colours.range) for frame in clip.decoded())
    frames = clip.decoded() if isinstance(clip, Video) else clip.frames(max(size))
    return (from_rgb(frame, size, layout) for frame in frames)


def stored_masks(clip: Clip, detector: Detector) -> Iterator[np.ndarray]:
    """Decodes the clip again, small: holding full frames for as long as the detector looks ahead would cost more."""
    for detection in detector.detect(clip.frames(WORKING_SIDE)):
        mask = detection.mask.astype(np.uint8)
        yield clip.orientation.stored(mask) if isinstance(clip, Video) else mask


def _pixel_format(size: Size) -> str:
    return "yuv444p" if size.width % 2 or size.height % 2 else "yuv420p"  # 4:2:0 has no odd sides
