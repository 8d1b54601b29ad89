"""A video as a clip. Frames are decoded when asked for, from the nearest keyframe."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import av
import numpy as np

from unglass.clips.clip import Clip, shrunk
from unglass.clips.colour import Colours, RgbConverter
from unglass.clips.container import opened_video
from unglass.clips.orientation import display_matrix, orientation_of
from unglass.clips.timeline import read_timeline
from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size
from unglass.runtime.photos import Photo, load_photo
from unglass.runtime.photos.colour import icc_profile_for
from unglass.runtime.progress import Report, silent


class Video(Clip):
    def __init__(self, path: Path, report: Report = silent) -> None:
        self.path, self.timeline = path, read_timeline(path, report)
        self.seconds = (self.timeline.stamps - self.timeline.stamps[0]) * float(self.timeline.tick)
        (first,) = self.decoded([0])
        self.matrix = display_matrix(first)
        self.orientation = orientation_of(self.matrix)
        self.size = self.orientation.size(Size(first.width, first.height))
        self.bits, self.colours = max(8, first.format.components[0].bits), Colours.of(first)
        self.stores_rgb = first.format.is_rgb or first.format.has_palette
        self.primaries = self.colours.rgb_primaries

    def name(self, index: int) -> str:
        return f"{index:06d}"

    def frames(self, longest_side: int, indices: Sequence[int] | None = None) -> Generator[np.ndarray]:
        return self._upright(indices, shrunk(self.size, longest_side), deep=False)

    def photos(self, indices: Sequence[int]) -> list[Photo]:
        profile = icc_profile_for({"color_primaries": self.primaries})
        return [
            replace(load_photo(pixels), source=self.path, icc_profile=profile, bits=self.bits)
            for pixels in self._upright(indices, self.size, deep=self.bits > 8)
        ]

    def decoded(self, indices: Sequence[int] | None = None) -> Generator[av.VideoFrame]:
        """As stored: not upright, and in the video's own colours."""
        timeline, wanted = self.timeline, deque(range(len(self)) if indices is None else indices)
        shown = count()
        with opened_video(self.path) as (container, track):
            for frame in self._from_keyframes(container.demux(track), track, wanted):
                place = next(shown) - wanted[0]
                if timeline.stamped and frame.pts is not None:
                    place = frame.pts - int(timeline.stamps[wanted[0]])
                if place > 0 or frame.is_corrupt or frame.decode_error_flags:
                    break
                if place == 0:
                    wanted.popleft()
                    yield frame
                    if not wanted:
                        return
        raise UnglassError(f"the video {self.path} is damaged: frame {wanted[0]} cannot be decoded")

    def _from_keyframes(
        self, packets: Iterator[av.Packet], track: av.VideoStream, wanted: deque[int]
    ) -> Iterator[av.VideoFrame]:
        """Passes over what the next wanted frame does not need. Unlike seeking, this is exact in every container."""
        resumed_at = None
        for number, packet in enumerate(packet for packet in packets if packet.size):
            entry, stamp = self.timeline.entry(wanted[0])
            if number < entry:
                resumed_at = None
                continue
            if resumed_at is None:
                resumed_at = stamp
                if track.cctx.is_open:
                    track.cctx.flush_buffers()
            if not self.timeline.stamped or packet.pts is None or packet.pts >= resumed_at:
                yield from track.decode(packet)
        yield from track.decode(None)

    def _upright(self, indices: Sequence[int] | None, size: Size, deep: bool) -> Generator[np.ndarray]:
        convert = RgbConverter(self.colours, self.orientation.size(size), deep)
        for frame in self.decoded(indices):
            yield self.orientation.upright(convert(frame))
