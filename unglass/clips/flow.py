"""Dense motion through the frame halfway between two: for each of its pixels, the whole step from one to the other."""

import cv2
import numpy as np

# In pixels of the flow. The paper's coarse field has one vector for every 64 (Ahmed et al., 2011, section 5.2).
COARSE_SIGMA, FIT_SIGMA = 16, 8
WORSE_FIT = 1.3  # the squared error, against the fine motion's, up to which the coarse motion is taken
_MIN_CORRELATION = 0.3  # rendered neighbours gave 0.6 or more, and unrelated frames under 0.1
_NOISE = 3  # levels: blank frames have no edges in common either
_POOLING = 4  # for speed, in wide blurs


def flow_through_middle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setPatchStride(4)  # with the next, a third quicker, and measured to be as good
    dis.setGradientDescentIterations(16)
    forward, backward = dis.calc(first, second, None), dis.calc(second, first, None)
    return (fetched(forward, forward * -0.5) - fetched(backward, backward * -0.5)) / 2


def coarsened(
    flow: np.ndarray, mask: np.ndarray, first: np.ndarray, second: np.ndarray, worse_fit: float
) -> np.ndarray:
    """Fine motion wavers between a reflection and its scene. Inside the mask, take its local mean instead.

    Where that fits the frames much worse, as at a moving object's edge, the fine motion was right, and stays.
    """
    weight = mask + np.float32(1e-4)
    coarse = _blurred(flow * weight[..., None], COARSE_SIGMA) / _blurred(weight, COARSE_SIGMA)[..., None]
    errors = [_blurred(np.square(np.subtract(*_met(first, second, one))), FIT_SIGMA) + 1e-3 for one in (coarse, flow)]
    share = cv2.GaussianBlur(mask * (errors[0] < worse_fit * errors[1]), (0, 0), 3)
    return flow + (coarse - flow) * share[..., None]


def is_cut(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> bool:
    """Whether their edges have little in common even under the flow."""
    met = _met(first, second, flow)
    one, other = (cv2.blur(grey, (3, 3)) - cv2.blur(grey, (9, 9)) for grey in met)
    unlike = 2 * (one * other).mean() <= _MIN_CORRELATION * (one * one + other * other).mean()
    return bool(unlike and cv2.absdiff(*met).mean() > _NOISE)


def fetched(image: np.ndarray, offsets: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(image, offsets, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)


def _met(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return fetched(first, flow * -0.5).astype(np.float32), fetched(second, flow * 0.5).astype(np.float32)


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    small = cv2.resize(image, None, fx=1 / _POOLING, fy=1 / _POOLING, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / _POOLING), image.shape[1::-1])
