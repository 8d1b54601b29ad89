"""Between a video's stored colours and RGB. Colours are named by their ITU-T H.273 codes."""

from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from unglass.clips.tone_mapping import to_sdr
from unglass.runtime.framing import Size

# Without the last three, swscale truncates, which darkens a frame by a level or two, and halves the chroma's width.
_EXACT = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT | Interpolation.FULL_CHR_H_INP


class Colours(NamedTuple):
    matrix: int
    range: int
    primaries: int
    transfer: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Colours:
        return cls(frame.colorspace, frame.color_range, frame.color_primaries, frame.color_trc)

    @classmethod
    def for_rgb(cls, primaries: int, transfer: int = ColorTrc.BT709) -> Colours:
        """What `from_rgb` gives."""
        return cls(Colorspace.ITU709, ColorRange.MPEG, primaries, transfer)

    @property
    def hdr(self) -> bool:
        return self.transfer in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

    @property
    def rgb_primaries(self) -> int:
        """Of what `RgbConverter` gives."""
        return ColorPrimaries.BT709 if self.hdr and self.primaries == ColorPrimaries.BT2020 else self.primaries

    def tag(self, target: av.VideoFrame | av.VideoCodecContext) -> None:
        target.colorspace, target.color_range, target.color_primaries, target.color_trc = self


class RgbConverter:
    """SDR keeps its primaries and its curve, as a photo's pixels do. HDR is tone-mapped."""

    def __init__(self, colours: Colours, size: Size, deep: bool) -> None:
        self._colours, self._size, self._deep, self._scaler = colours, size, deep, VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        colours = self._colours
        layout = "gbrp16le" if self._deep or colours.hdr else "rgb24"  # swscale garbles rgb48 under these flags
        rgb = self._scaler.reformat(frame, *self._size, layout, interpolation=_EXACT).to_ndarray()
        if not colours.hdr:
            return rgb
        hlg, narrowed = colours.transfer == ColorTrc.ARIB_STD_B67, colours.rgb_primaries != colours.primaries
        return to_sdr(rgb, hlg, narrowed, self._deep)


def from_rgb(frame: av.VideoFrame | np.ndarray, size: Size, pixel_format: str) -> av.VideoFrame:
    frame = av.VideoFrame.from_ndarray(frame, "rgb24") if isinstance(frame, np.ndarray) else frame
    colours = {"dst_colorspace": Colorspace.ITU709, "dst_color_range": ColorRange.MPEG}
    return frame.reformat(*size, pixel_format, interpolation=_EXACT, **colours)
