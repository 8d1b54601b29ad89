"""The frame halfway between two, made plane by plane in their own pixel format."""

import av
import cv2
import numpy as np

from unglass.clips.clip import shrunk
from unglass.clips.flow import WORSE_FIT, coarsened, fetched, flow_through_middle, is_cut
from unglass.runtime.framing import Size

FLOW_SIDE = 720
_LEAST_FLOW_SIDE = 48  # DIS needs room for its patches


def halfway(
    before: av.VideoFrame, after: av.VideoFrame, mask: np.ndarray | None, worse_fit: float = WORSE_FIT
) -> av.VideoFrame | None:
    """For planar YUV. `mask` marks reflections with 1, at any size. Gives None across a cut."""
    first, second = _grey(before), _grey(after)
    flow = flow_through_middle(first, second)
    if is_cut(first, second, flow):
        return None
    if mask is not None and mask.any():
        flow = coarsened(flow, cv2.resize(mask.astype(np.float32), first.shape[::-1]), first, second, worse_fit)
    between, top = av.VideoFrame(before.width, before.height, before.format.name), 2 ** _bits(before) - 1
    for target, earlier, later in zip(planes(between), planes(before), planes(after), strict=True):
        np.minimum(_blended(earlier, later, flow), top, out=target)  # cubic filters overshoot 10 bits
    return between


def planes(frame: av.VideoFrame) -> list[np.ndarray]:
    """Views of the frame's own memory."""
    kind = np.uint8 if _bits(frame) == 8 else np.uint16
    return [
        np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes
    ]


def _bits(frame: av.VideoFrame) -> int:
    return frame.format.components[0].bits


def _grey(frame: av.VideoFrame) -> np.ndarray:
    size = [max(side, _LEAST_FLOW_SIDE) for side in shrunk(Size(frame.width, frame.height), FLOW_SIDE)]
    luma = cv2.resize(planes(frame)[0], size, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(luma, alpha=2.0 ** (8 - _bits(frame)))


def _blended(earlier: np.ndarray, later: np.ndarray, flow: np.ndarray) -> np.ndarray:
    size = earlier.shape[::-1]
    half = cv2.resize(cv2.transform(flow, np.diag(np.divide(size, flow.shape[1::-1]) / 2)), size)
    return cv2.addWeighted(fetched(earlier, -half, cv2.INTER_CUBIC), 0.5, fetched(later, half, cv2.INTER_CUBIC), 0.5, 0)
