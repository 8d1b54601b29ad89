"""How a frame moves to its neighbours: as a whole, and pixel by pixel."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

MIN_TRACKS = 8
CORNERS = 160
MIN_CORNER_STRENGTH = 4e-5  # in OpenCV's units: a slope of 0.8 levels a pixel, in the weaker direction
INLIER_PIXELS = 0.7


class Dominant(NamedTuple):
    """The motion that most corners share."""

    homographies: list[np.ndarray]  # from the frame to each neighbour
    tracks: int
    agreeing: int


def find_corners(grey: np.ndarray, most: int, spacing: float) -> np.ndarray:
    """Found at half the size, where sensor noise is too weak to pass for them."""
    corners, strengths = cv2.goodFeaturesToTrackWithQuality(cv2.pyrDown(grey), most, 0.001, spacing / 2, None)
    if corners is None:
        return np.empty((0, 2), np.float32)
    return np.asarray(corners.reshape(-1, 2)[strengths.ravel() > MIN_CORNER_STRENGTH] * 2)


def follow(grey: np.ndarray, other: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """KLT: where the points went, and which of them were found."""
    if not len(points):
        return points, np.empty(0, bool)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(grey, other, points, None, winSize=(16, 16), maxLevel=4, criteria=stop)
    return moved.reshape(-1, 2), found.ravel() > 0


def dominant_motion(grey: np.ndarray, neighbours: list[np.ndarray]) -> Dominant:
    """Each fit keeps to the corners that the last one agreed with, so that all of them follow the same layer."""
    corners = find_corners(grey, CORNERS, max(grey.shape) / 28)
    followed = [follow(grey, neighbour, corners) for neighbour in neighbours]
    kept = np.flatnonzero(np.all([found for _, found in followed], axis=0))
    tracks, homographies = len(kept), []
    for moved, _ in followed:
        homography, agrees = None, np.empty(0)
        if len(kept) >= MIN_TRACKS:
            homography, agrees = cv2.findHomography(corners[kept], moved[kept], cv2.RANSAC, INLIER_PIXELS, maxIters=200)
        if homography is None or not _is_plausible(homography, grey.shape):
            return Dominant([np.eye(3)] * len(neighbours), tracks, 0)
        homographies.append(homography)
        kept = kept[agrees.ravel() > 0]
    return Dominant(homographies, tracks, len(kept))


@lru_cache(4)
def pixel_grid(height: int, width: int) -> np.ndarray:
    return cv2.merge(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))


def dense_flow(grey: np.ndarray, other: np.ndarray, finest_level: int = 1) -> np.ndarray:
    """DIS flow, in pixels, between two uint8 images."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(finest_level)
    search.setPatchStride(6)
    search.setGradientDescentIterations(10)
    search.setVariationalRefinementIterations(0)
    return np.asarray(search.calc(grey, other, None))


def sample(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def warp(
    image: np.ndarray, homography: np.ndarray, interpolation: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """Fetch each pixel from where the homography sends it."""
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpPerspective(image, homography, image.shape[1::-1], flags=flags, borderMode=border))


def shrunk_motion(homography: np.ndarray, factor: int) -> np.ndarray:
    """The same motion, between images that are `factor` times smaller."""
    enlarge = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    return np.asarray(np.linalg.inv(enlarge) @ homography @ enlarge)


def _is_plausible(homography: np.ndarray, shape: tuple[int, ...]) -> bool:
    """No corner of the frame nears the horizon, where OpenCV's warps can crash, and areas keep their order of size."""
    depths = np.array([[0, 0, 1], [shape[1], 0, 1], [0, shape[0], 1], [shape[1], shape[0], 1]]) @ homography[2]
    return bool((np.abs(depths - 1) < 0.35).all() and 0.5 < np.linalg.det(homography[:2, :2]) < 2)


def shrunk(frame: np.ndarray, side: int) -> np.ndarray:
    scale = side / max(frame.shape[:2])
    if scale >= 1:
        return frame
    size = [max(1, round(length * scale)) for length in frame.shape[1::-1]]
    return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))
