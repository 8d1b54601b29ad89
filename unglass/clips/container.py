"""Open a video's own file, and nothing that the file or its name may point to."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from unglass.clips.kinds import embedded_movie, is_photo
from unglass.runtime.errors import UnglassError, explained

MAX_FRAME_PIXELS = 8192 * 8192  # twice a phone's 8K
# Playlists and the like are not among the formats, and no protocol is left by which to open a second file.
_CONFINED = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "none"}
_READ_BYTES = 2**18


@contextmanager
def opened_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The container and its main video track. Decoding errors inside the block are explained too."""
    failed = f"cannot read the video {path}"
    if path.exists() and not path.is_file():
        raise UnglassError(f"{failed}: it is not a plain file")
    with explained(failed, OSError), io.BytesIO(embedded_movie(path)) if is_photo(path) else path.open("rb") as file:
        try:
            container = av.open(
                file,
                "r",
                options={"max_pixels": str(MAX_FRAME_PIXELS)},
                container_options=_CONFINED,
                buffer_size=_READ_BYTES,
            )
        except (av.FFmpegError, OSError, ValueError) as error:
            raise UnglassError(f"{failed}: it is cut short, or is not an MP4, MOV, MKV, WebM, AVI or TS") from error
        try:
            with container:
                yield container, _main_track(container, path)
        except av.FFmpegError as error:
            raise UnglassError(f"the video {path} is damaged: {error.strerror}") from error


def _main_track(container: InputContainer, path: Path) -> av.VideoStream:
    stills = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
    tracks = [track for track in container.streams.video if not track.disposition & stills]
    if not tracks:
        raise UnglassError(f"{path} has no video track")
    if not (decodable := [track for track in tracks if track.cctx is not None]):
        raise UnglassError(f"{path} is in a codec that cannot be decoded here; convert it to H.264 or HEVC")
    # A depth track or a Motion Photo's spare frames come after the main one.
    track = next((track for track in decodable if track.disposition & Disposition.default), decodable[0])
    width, height = track.cctx.width, track.cctx.height
    if width * height > MAX_FRAME_PIXELS:
        raise UnglassError(f"{path} is {width}x{height}; a video's frame has at most {MAX_FRAME_PIXELS:,} pixels")
    track.cctx.options = {"max_pixels": str(MAX_FRAME_PIXELS), "err_detect": "explode"}
    track.cctx.thread_type = "AUTO"
    return track
