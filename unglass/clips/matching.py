"""How two frames differ: the motion of their main layer, and the parallax that is left after it."""

from functools import cached_property

import cv2
import numpy as np

SIDE = 512  # lengths here are in pixels of a frame this long, as the included model sees it
MIN_MATCHES, _FEATURES = 15, 600
MIN_OVERLAP, MIN_LIKENESS = 0.3, 0.2  # below either, the matches were chance


class Picture:
    """A frame, with what is measured of it on first use."""

    def __init__(self, rgb: np.ndarray) -> None:
        self.rgb = rgb

    @cached_property
    def grey(self) -> np.ndarray:
        scale = SIDE / max(self.rgb.shape[:2])
        size = [max(48, round(side * scale)) for side in self.rgb.shape[1::-1]]  # ORB and DIS need room for patches
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return cv2.resize(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY), size, interpolation=interpolation)

    @property
    def to_grey(self) -> np.ndarray:
        """From positions in `rgb` to those in `grey`."""
        down, across = np.divide(self.grey.shape, self.rgb.shape[:2])
        return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])

    @cached_property
    def sharpness(self) -> float:
        return float(cv2.meanStdDev(cv2.Laplacian(self.grey, cv2.CV_16S))[1].item())

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray | None]:
        for contrast in (7, 2):  # the lower one is slow, and only a dim or soft frame needs it
            finder = cv2.ORB.create(_FEATURES, nlevels=4, edgeThreshold=19, fastThreshold=contrast)
            points, descriptors = finder.detectAndCompute(self.grey, None)
            if len(points) >= _FEATURES / 2:
                break
        return np.array([point.pt for point in points], np.float32), descriptors


class Comparison:
    def __init__(self, first: Picture, second: Picture, homography: np.ndarray, shift: float) -> None:
        self.homography, self.shift = homography, shift  # from the first's `grey` to the second's; how far it moves
        self._first = first.grey
        self._aligned, self.covered = warped(second.grey, homography, first.grey)

    @cached_property
    def likeness(self) -> float:
        """The correlation of their edges, once aligned."""
        first, second = (_edges(grey)[self.covered] for grey in (self._first, self._aligned))
        return float(first @ second / max(float(np.linalg.norm(first) * np.linalg.norm(second)), 1e-6))

    @cached_property
    def parallax(self) -> float:
        """The motion that the homography leaves in the tenth of the frame that it fits worst. Turning leaves none."""
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(self._first, self._aligned, None)
        return float(np.percentile(np.linalg.norm(flow[::4, ::4][self.covered[::4, ::4]], axis=1), 90))


def compare(first: Picture, second: Picture) -> Comparison | None:
    """None if they do not show the same scene, or show nothing."""
    (points, descriptors), (other_points, other_descriptors) = first.features, second.features
    if min(len(points), len(other_points)) < MIN_MATCHES:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, other_descriptors)
    if len(matches) < MIN_MATCHES:
        return None
    here, there = points[[match.queryIdx for match in matches]], other_points[[match.trainIdx for match in matches]]
    homography, fitting = cv2.findHomography(here, there, cv2.USAC_DEFAULT, 2.0)
    if homography is None or fitting.sum() < MIN_MATCHES:
        return None
    shift = np.median(np.linalg.norm(there - here, axis=1)[fitting[:, 0] > 0])
    found = Comparison(first, second, homography, float(shift))
    return found if found.covered.mean() >= MIN_OVERLAP and found.likeness >= MIN_LIKENESS else None


def warped(pixels: np.ndarray, to_pixels: np.ndarray, like: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`pixels` on the grid of `like`, and where they reach."""
    size, flags = like.shape[1::-1], cv2.WARP_INVERSE_MAP
    moved = cv2.warpPerspective(
        pixels, to_pixels, size, flags=flags | cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return moved, cv2.warpPerspective(np.ones(pixels.shape[:2], np.uint8), to_pixels, size, flags=flags) > 0


def _edges(grey: np.ndarray) -> np.ndarray:
    return cv2.blur(grey, (3, 3)).astype(np.float32) - cv2.blur(grey, (11, 11))
