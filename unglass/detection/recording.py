"""What a camera and its encoder do to rendered frames."""

from fractions import Fraction

import av
import cv2
import numpy as np


def record(rng: np.random.Generator, lights: list[np.ndarray]) -> list[np.ndarray]:
    """Float frames in 0..1 become 8-bit ones, with vignetting, drifting exposure and focus, noise and compression."""
    drift, noise = rng.choice([0, 0.005, 0.02, 0.05], p=[0.5, 0.2, 0.2, 0.1]), rng.choice([0, 1, 2, 5]) * rng.random()
    gains = 255 * np.exp(rng.normal(0, drift, len(lights)) + np.sin(np.arange(len(lights)) / 4) * rng.normal(0, drift))
    coloured, hunting = rng.random() < 0.3, rng.random() < 0.08
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in lights[0].shape[:2])
    shading = cv2.cvtColor(1 - (x + y[:, None]) * float(rng.choice([0, 0.15]) * rng.random()), cv2.COLOR_GRAY2RGB)
    frames = []
    for light, gain in zip(lights, gains, strict=True):
        grain = rng.standard_normal(light.shape if coloured else light.shape[:2], np.float32)
        grain = grain if coloured else cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB)
        focused = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.2, 1)) if hunting else light
        frames.append(cv2.addWeighted(focused * shading, gain, grain, noise, 0, dtype=cv2.CV_8U))
    codec = rng.choice(["h264", "jpeg", "none"], p=[0.6, 0.15, 0.25])
    if codec == "h264":
        return through_h264(frames, int(rng.integers(10, 27)))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 96))]
    if codec == "jpeg":
        return [np.asarray(cv2.imdecode(cv2.imencode(".jpg", frame, quality)[1], cv2.IMREAD_COLOR)) for frame in frames]
    return frames


def through_h264(frames: list[np.ndarray], crf: int) -> list[np.ndarray]:
    """The frames' sides must be even."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.framerate = "yuv420p", Fraction(1, 30), Fraction(30)
    # With threads, or with its AVX-512 rate control, x264 gives different pictures from run to run.
    encoder.thread_count = 1
    encoder.options = {"crf": str(crf), "preset": "veryfast", "x264-params": "cpu-independent=1"}
    packets = []
    for index, frame in enumerate(frames):
        picture = av.VideoFrame.from_ndarray(frame, format="rgb24")
        picture.pts = index
        packets += encoder.encode(picture)
    pictures = (picture for packet in [*packets, *encoder.encode(None), None] for picture in decoder.decode(packet))
    return [picture.to_ndarray(format="rgb24") for picture in pictures]
