"""Write a video frame by frame, each at its own time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from unglass.clips.colour import Colours
from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.framing import Size

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}


@dataclass(frozen=True)
class Encoding:
    size: Size
    pixel_format: str
    colours: Colours
    tick: Fraction  # in seconds
    rate: Fraction  # frames a second, on average
    hevc: bool = False
    preset: str = "veryfast"
    crf: int = 16
    matrix: list[int] | None = None  # for display
    pixel_aspect: Fraction | None = None


class VideoWriter:
    def __init__(self, container: OutputContainer, encoding: Encoding) -> None:
        self.container, self._encoding, self._durations = container, encoding, dict[int | None, int]()
        options = {"preset": encoding.preset, "crf": str(encoding.crf)}
        if encoding.hevc:
            self._track = container.add_stream("libx265", encoding.rate, options | {"x265-params": "log-level=none"})
        else:
            self._track = container.add_stream("libx264", encoding.rate, options)
        codec = self._track.cctx
        if encoding.hevc and container.format.name != "matroska":
            codec.codec_tag = "hvc1"  # Apple's players refuse the default, hev1
        (codec.width, codec.height), codec.pix_fmt = encoding.size, encoding.pixel_format
        codec.time_base = self._track.time_base = encoding.tick
        codec.thread_type = "AUTO"
        codec.max_b_frames = 0  # with reordered frames at a variable rate, an MP4's duration comes out wrong
        encoding.colours.tag(codec)
        self._track.set_display_matrix(encoding.matrix)
        if encoding.pixel_aspect:
            codec.sample_aspect_ratio = encoding.pixel_aspect

    def write(self, frame: av.VideoFrame, start: int, end: int) -> None:
        """Show it from one tick to another."""
        frame.pts, frame.time_base, self._durations[start] = start, self._encoding.tick, end - start
        frame.pict_type = PictureType.NONE  # or the encoder would obey the type that it was decoded as
        self._encoding.colours.tag(frame)
        self.encode(frame)

    def encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._track.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self.container.mux(packet)


def container_format(path: Path) -> str:
    if path.suffix.lower() not in CONTAINERS:
        raise UnglassError(f"cannot write {path}: the name must end in one of {', '.join(CONTAINERS)}")
    return CONTAINERS[path.suffix.lower()]


@contextmanager
def video_writer(path: Path, container: str, encoding: Encoding) -> Iterator[VideoWriter]:
    """The protocol is spelled out, so that no name is taken for a URL."""
    with explained("cannot write the video", av.FFmpegError), av.open(f"file:{path}", "w", format=container) as output:
        writer = VideoWriter(output, encoding)
        yield writer
        writer.encode(None)
