"""The nine detectors' values, D1 to D9, at every tracked point."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from unglass.detection.bird import appearance
from unglass.detection.bird.layers import intrinsic, separate
from unglass.detection.bird.tracks import PATCH, Points, patches, track
from unglass.detection.motion import dense_flow, pixel_grid, sample

GREY_WEIGHTS = np.array([0.1, 0.7, 0.2], np.float32)
TRACKS_PER_BATCH = 12  # few enough to stay in the processor's cache
SIFT_POINTS, SIFT_RATIO = 600, 0.8


def measure(frames: Sequence[np.ndarray]) -> tuple[Points, np.ndarray]:
    """The points, and points x 9 values, each the mean over three frames."""
    greys = [cv2.transform(frame, GREY_WEIGHTS[None]) for frame in frames]
    points = track(greys)
    values = np.zeros((len(points.track), 9))
    if not len(values):
        return points, values
    for start, stop in pairwise([*points.starts()[::TRACKS_PER_BATCH], len(values)]):
        for number, found in _of_patches(patches(frames, points[start:stop]), points[start:stop]).items():
            values[start:stop, number - 1] = found
    values[:, 5], values[:, 8] = _sift_mismatch(greys, points), _divergence(greys, points)
    before, after = points.neighbours()
    return points, (values[before] + values + values[after]) / 3


def displaced_difference(grey: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The absolute displaced frame difference, and the flow that left it."""
    flow = dense_flow(grey, other, finest_level=2)
    return cv2.absdiff(grey, sample(other, pixel_grid(*grey.shape) + flow)).astype(np.float32), flow


def adjacent(index: int, count: int) -> set[int]:
    return {index - 1, index + 1} & set(range(count))


def _of_patches(colours: np.ndarray, points: Points) -> dict[int, np.ndarray]:
    greys, red, blue = colours @ GREY_WEIGHTS, colours[..., 0].copy(), colours[..., 2].copy()
    before, after = points.neighbours()

    def steadiness(layer: np.ndarray) -> np.ndarray:
        onward = appearance.structure_similarity(layer, layer[after])
        return np.maximum(onward, onward[before.clip(max=np.arange(len(before)))])

    still = intrinsic(greys, points.starts())[points.track - points.track[0]]
    means = greys.mean((1, 2))
    return {
        1: steadiness(greys) - np.maximum(*map(steadiness, separate(red, blue))),
        2: appearance.structure_similarity(greys, still),
        3: appearance.generalised_correlation(red, blue),
        4: appearance.mean_gradient(greys),
        5: appearance.sharpness(greys),
        7: np.minimum(np.abs(means - means[before]), np.abs(means - means[after])),
        8: np.minimum(*appearance.autocorrelation_changes(greys, before, after)),
    }


def _sift_mismatch(greys: Sequence[np.ndarray], points: Points) -> np.ndarray:
    """D6: the mean distance between matched SIFT vectors, to the nearer neighbour. With no match, it is 1."""
    keypoints = [_sift_vectors(grey) for grey in greys]
    inside = []
    for frame, place in zip(points.frame, points.place, strict=True):
        vectors = keypoints[frame][(np.abs(keypoints[frame][:, :2] * PATCH - place) < PATCH / 2).all(axis=1)]
        vectors[:, :2] -= place / PATCH
        inside.append(vectors)
    before, after = points.neighbours()
    onward = np.array([_matched_distance(vectors, inside[other]) for vectors, other in zip(inside, after, strict=True)])
    return np.minimum(onward, onward[before.clip(max=np.arange(len(before)))])


def _sift_vectors(grey: np.ndarray) -> np.ndarray:
    """Place and scale in patches, orientation in turns, and a unit descriptor. SIFT itself doubles the image."""
    found, descriptors = cv2.SIFT.create(SIFT_POINTS, contrastThreshold=0.02).detectAndCompute(cv2.pyrDown(grey), None)
    if descriptors is None:
        return np.empty((0, 132), np.float32)
    geometry = np.array([(*point.pt, point.size, point.angle) for point in found]) * [*[2 / PATCH] * 3, 1 / 360]
    return np.hstack([geometry, descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)], dtype=np.float32)


def _matched_distance(vectors: np.ndarray, others: np.ndarray) -> float:
    if not len(vectors) or not len(others):
        return 1
    distances = np.sort(np.linalg.norm(vectors[:, None] - others, axis=2), axis=1)
    matched = distances[distances[:, 0] < SIFT_RATIO * distances[:, 1], 0] if len(others) > 1 else distances[:, 0]
    return float(matched.mean()) if len(matched) else 1


def _divergence(greys: Sequence[np.ndarray], points: Points) -> np.ndarray:
    """D9: the displaced frame difference, times the motion's divergence across a patch in this frame and the next."""
    differences, divergences = np.zeros((2, len(points.track)))
    for index, grey in enumerate(greys):
        here = points.frame == index
        x, y = points.place[here].astype(int).T
        sides = []
        for other in adjacent(index, len(greys)):
            difference, flow = displaced_difference(grey, greys[other])
            spread = np.abs(np.gradient(flow[..., 0], axis=1) + np.gradient(flow[..., 1], axis=0)) * PATCH
            sides.append([cv2.blur(image, (PATCH, PATCH))[y, x] for image in (difference, spread)])
        differences[here], divergences[here] = np.min(sides, axis=0)
    return np.asarray(differences * (divergences + divergences[points.neighbours()[1]]) / 2)
