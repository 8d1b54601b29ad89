"""Masks drawn over their frames: a video of all, and a sheet of a few."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from unglass.clips.clip import Clip, shrunk
from unglass.clips.colour import Colours, from_rgb
from unglass.clips.encoding import Encoding, video_writer
from unglass.clips.summary import OVERLAY_SHEET, OVERLAY_VIDEO
from unglass.runtime.framing import Size
from unglass.runtime.photos.colour import icc_profile_for

GREEN, TINT = (0, 255, 0), 0.25
SHEET_FRAMES, TILE_SIDE = 12, 640
_TICKS_A_SECOND = 90_000
_BURST_FRAME_SECONDS = 0.5  # at a video's own rate, five frames would be gone in a blink


def tinted(frame: np.ndarray, mask: np.ndarray) -> np.ndarray:
    marked = mask.astype(np.uint8)
    green = cv2.transform(frame, np.column_stack([np.eye(3) * (1 - TINT), np.multiply(GREEN, TINT)]))
    picture = cv2.copyTo(green, marked, frame.copy())
    outlines, _ = cv2.findContours(marked, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(picture, outlines, -1, GREEN, 2)


@contextmanager
def overlay_writer(folder: Path, clip: Clip, size: Size) -> Iterator[Callable[[int, np.ndarray, np.ndarray], None]]:
    """Gives a function to call with each index, frame and mask in turn."""
    seconds = clip.seconds if len(clip) > SHEET_FRAMES else np.arange(len(clip)) * _BURST_FRAME_SECONDS
    ticks = np.rint(np.append(seconds, 2 * seconds[-1] - seconds[-2]) * _TICKS_A_SECOND).astype(int)
    ticks = np.append(0, np.maximum(np.diff(ticks), 1).cumsum()).tolist()
    even = Size(*(side + side % 2 for side in size))  # 4:2:0, which every player shows, has no odd sides
    rate = Fraction(len(clip) * _TICKS_A_SECOND, ticks[-1]).limit_denominator(1001)
    colours = Colours.for_rgb(clip.primaries)
    encoding = Encoding(even, "yuv420p", colours, Fraction(1, _TICKS_A_SECOND), rate, preset="superfast", crf=23)
    on_sheet, tiles = set(np.linspace(0, len(clip) - 1, SHEET_FRAMES).round().tolist()), []

    with video_writer(folder / OVERLAY_VIDEO, "mp4", encoding) as video:

        def add(index: int, frame: np.ndarray, mask: np.ndarray) -> None:
            picture = tinted(frame, mask)
            video.write(from_rgb(picture, encoding.size, encoding.pixel_format), ticks[index], ticks[index + 1])
            if index in on_sheet:
                tile = Image.fromarray(picture).resize(shrunk(size, TILE_SIDE), Image.Resampling.BILINEAR)
                ImageDraw.Draw(tile).text(
                    (8, 4), str(index), "white", font_size=20, stroke_width=2, stroke_fill="black"
                )
                tiles.append(tile)

        yield add
    _sheet(tiles).save(
        folder / OVERLAY_SHEET, compress_level=1, icc_profile=icc_profile_for({"color_primaries": clip.primaries})
    )


def _sheet(tiles: list[Image.Image]) -> Image.Image:
    (width, height), columns = tiles[0].size, math.ceil(math.sqrt(len(tiles)))
    sheet = Image.new("RGB", (columns * width, math.ceil(len(tiles) / columns) * height))
    for place, tile in enumerate(tiles):
        sheet.paste(tile, (place % columns * width, place // columns * height))
    return sheet
