"""Clips for the other test_clips files, made with NumPy and PyAV alone."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from PIL import Image
from skimage import data

WIDTH, HEIGHT = 256, 192
LUMA = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}  # red's and blue's share, by the matrix's code


@cache
def photo(name):
    return getattr(data, name)()


def window(name, left, top=60, size=(WIDTH, HEIGHT)):
    shift = np.array([[1, 0, -left], [0, 1, -top]], float)
    return cv2.warpAffine(photo(name), shift, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def scene(time, size=(WIDTH, HEIGHT)):
    return window("astronaut", 90 + 2 * time, size=size)


def through_glass(time, size=(WIDTH, HEIGHT)):
    """The truth is 0.7 times `scene`."""
    return cv2.addWeighted(scene(time, size), 0.7, window("coffee", 200 - 0.5 * time, 70 + time, size), 0.3, 0)


def as_yuv(signal, matrix=1, full=False, bits=8):
    """From RGB in 0 to 1, by the standards' formulas."""
    red, blue = LUMA[matrix]
    luma = signal @ (red, 1 - red - blue, blue)
    chroma = np.stack([(signal[..., 2] - luma) / (2 - 2 * blue), (signal[..., 0] - luma) / (2 - 2 * red)])
    unit, top = 2 ** (bits - 8), 2**bits - 1
    luma, chroma = (luma * top, chroma * top) if full else ((16 + 219 * luma) * unit, chroma * 224 * unit)
    planes = np.rint([luma, *chroma + 128 * unit]).clip(0, top).astype(np.uint8 if bits == 8 else np.uint16)
    if bits == 8:
        return av.VideoFrame.from_ndarray(planes, "yuv444p")
    return av.VideoFrame.from_ndarray(np.dstack(planes << 16 - bits), "yuv444p16le")


def write_video(
    path,
    frames,
    *,
    codec="libx264",
    pixels="yuv420p",
    stamps=None,
    tags=None,
    turn=None,
    sound=0,
    muxer=None,
    **options,
):
    """`stamps` are in 600ths of a second, and `sound` in seconds. `tags`: matrix, range, primaries, transfer."""
    frames = [av.VideoFrame.from_ndarray(f, "rgb24") if isinstance(f, np.ndarray) else f for f in frames]
    if codec in ("libx264", "libx265"):
        options = {"crf": "12", "preset": "veryfast"} | options
    with path.open("wb") as file, av.open(file, "w", container_options=muxer or {}) as output:
        track = output.add_stream(codec, 30, options)
        coder = track.cctx
        coder.width, coder.height, coder.pix_fmt = frames[0].width, frames[0].height, pixels
        coder.time_base = track.time_base = tick = Fraction(1, 600)
        if tags:
            coder.colorspace, coder.color_range, coder.color_primaries, coder.color_trc = tags
        if turn:
            track.set_display_rotation(*turn)
        if sound:
            add_tone(output, sound)
        for frame, stamp in zip(frames, stamps or range(0, 20 * len(frames), 20), strict=True):
            frame = frame.reformat(format=pixels)
            frame.pts, frame.time_base = stamp, tick
            output.mux(track.encode(frame))
        output.mux(track.encode(None))
    return path


def add_tone(output, seconds):
    track = output.add_stream("aac", 16000, layout="mono")
    wave = np.sin(np.arange(round(16000 * seconds), dtype=np.float32) / 8)[None] / 2
    frame = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
    frame.sample_rate, frame.pts = 16000, 0
    output.mux(track.encode(frame) + track.encode(None))


def write_folder(folder, frames, name="{}.png"):
    folder.mkdir()
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / name.format(index))
    return folder


def decoded(path):
    with av.open(path) as container:
        return list(container.decode(video=0))


def error(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()
