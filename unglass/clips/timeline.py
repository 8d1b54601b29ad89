"""Which frames a video shows and when, from its packets alone. A file that is cut short is refused here."""

import re
from array import array
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from unglass.clips.clip import check_length
from unglass.clips.container import opened_video
from unglass.runtime.errors import UnglassError
from unglass.runtime.progress import Report

_MISSING_SECONDS = 0.1  # beyond the last packet and one more frame, before a stated duration counts as not reached


@dataclass(frozen=True)
class Timeline:
    tick: Fraction  # in seconds
    stamps: np.ndarray  # of the frames that are shown, rising, in ticks
    start: int  # of the picture or the sound, whichever is earlier
    end: int  # when the last one stops showing
    key_stamps: np.ndarray
    key_packets: np.ndarray  # each keyframe's place among the track's packets
    stamped: bool  # whether decoded frames carry these stamps; AVI knows only the order of decoding

    def entry(self, index: int) -> tuple[int, int]:
        """The packet from which a frame can be decoded, and its stamp."""
        key = max(0, np.searchsorted(self.key_stamps, self.stamps[index], "right") - 1) if self.stamped else 0
        return int(self.key_packets[key]), int(self.key_stamps[key])


def _stated_bytes(path: Path) -> int:
    """AVI and Matroska begin with their own length, unless they were written as a stream. MP4 has its index."""
    with path.open("rb") as file:
        start = file.read(128)
    if avi := re.match(rb"RIFF(...[^\xff])AVI ", start, re.DOTALL):
        return int.from_bytes(avi[1], "little")
    segment = re.match(rb"\x1aE\xdf\xa3.*?\x18S\x80g\x01(\0.{6})", start, re.DOTALL)
    return segment.end() + int.from_bytes(segment[1], "big") if segment else 0


def _stated_seconds(container: InputContainer, track: av.VideoStream) -> float:
    """Damage in the middle of these two can end the packets early, with no error."""
    if container.format.name == "avi":
        return track.frames * float(track.time_base)
    return (container.duration or 0) / av.time_base if "matroska" in container.format.name else 0


def read_timeline(path: Path, report: Report) -> Timeline:
    stamps, key_stamps, key_packets = array("q"), array("q"), array("q")
    cut_short = UnglassError(f"the video {path} is cut short or damaged: some of its frames are missing")
    with opened_video(path) as (container, track):
        check_length(track.frames, path)
        file_bytes, tick = container.size or 0, Fraction(track.time_base.num, track.time_base.den)
        if max([_stated_bytes(path), *(entry.pos + entry.size for entry in track.index_entries)]) > file_bytes:
            raise cut_short
        stamped, number, reached = container.format.name != "avi", -1, 0.0
        for packet in container.demux():
            stamp = packet.pts if stamped else packet.dts
            if packet.size and stamp is not None:
                reached = max(reached, (stamp + (packet.duration or 0)) * float(packet.time_base))
            if packet.stream_index != track.index or not packet.size:
                continue
            number += 1
            check_length(number + 1, path)
            report("reading", (packet.pos or 0) >> 20, (file_bytes >> 20) + 1)
            if packet.is_corrupt or stamp is None:
                raise cut_short
            if packet.is_keyframe:
                key_stamps.append(stamp)
                key_packets.append(number)
            # An edit list hides frames, and those ahead of the first keyframe have lost what they were predicted from.
            if key_stamps and stamp >= key_stamps[0] and not packet.is_discard:
                stamps.append(stamp)
        if not stamps:
            raise UnglassError(f"the video {path} holds no frames")
        shown = np.unique(stamps)
        usual = int(np.median(np.diff(shown))) if len(shown) > 1 else 1
        if _stated_seconds(container, track) > reached + float(usual * tick) + _MISSING_SECONDS:
            raise cut_short
        start = min(int(shown[0]), max(0, round(Fraction(container.start_time or 0, av.time_base) / tick)))
        end = (track.start_time or 0) + (track.duration or 0)
    end = end if end > shown[-1] else int(shown[-1]) + usual
    return Timeline(tick, shown, start, end, np.array(key_stamps), np.array(key_packets), stamped)
