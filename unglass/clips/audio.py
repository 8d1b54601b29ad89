"""A video's sound, copied packet by packet beside new frames."""

from collections.abc import Generator
from fractions import Fraction

import av
from av.container import OutputContainer

from unglass.clips.container import opened_video
from unglass.clips.video import Video
from unglass.runtime.errors import UnglassError


class AudioCopy:
    def __init__(self, video: Video, output: OutputContainer) -> None:
        self._output = output
        with opened_video(video.path) as (source, _):
            self._copies = {track.index: self._add(track) for track in source.streams.audio if track.cctx is not None}
            self.left_out = len(source.streams.audio) - len(self._copies)  # in codecs that FFmpeg does not know
        self._packets = self._read(video)

    def copy_until(self, seconds: float) -> None:
        """The muxer holds one track's packets until the other's catch up, so both must advance together."""
        for time, packet in self._packets:
            self._output.mux(packet)
            if time >= seconds:
                return

    def close(self) -> None:
        self._packets.close()

    def _add(self, track: av.AudioStream) -> av.AudioStream:
        try:
            copy = self._output.add_stream_from_template(track, opaque=True)
        except ValueError as error:
            raise UnglassError(f"this format cannot hold the clip's {track.cctx.name} sound; write an .mkv") from error
        copy.metadata.update(track.metadata)
        return copy

    def _read(self, video: Video) -> Generator[tuple[float, av.Packet]]:
        origin = video.timeline.start * video.timeline.tick
        with opened_video(video.path) as (source, _):
            for packet in source.demux(*self._copies) if self._copies else ():
                if not packet.size or packet.pts is None or packet.dts is None:
                    continue
                tick = Fraction(packet.time_base.num, packet.time_base.den)
                shift = round(origin / tick)
                packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
                # An edit list's trim at the end is dropped; at the start, the packets still prime the decoder.
                if (time := float(packet.pts * tick)) <= 0 or not packet.is_discard:
                    packet.stream = self._copies[packet.stream_index]
                    yield time, packet
