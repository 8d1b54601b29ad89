"""From flagged points to labels that are smooth in space and time."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

from unglass.detection.bird.tracks import PATCH, Points

SUPPORT_DISTANCE = 0.005
GROUP_GEODESIC, GROUP_EUCLIDEAN = 0.0025, 4


def geodesics(small: np.ndarray) -> np.ndarray:
    """Between every two pixels of a grey image in 0..1. A step costs its squared change of level."""
    index = np.arange(small.size).reshape(small.shape)
    start = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    end = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    cost = (small.flat[start] - small.flat[end]) ** 2 + 1e-9  # a cost of zero would mean no edge
    return np.asarray(dijkstra(coo_array((cost, (start, end)), (small.size,) * 2), directed=False))


class Priors:
    def __init__(self, frames: Sequence[np.ndarray], points: Points) -> None:
        self.points = points
        self.in_frame = [np.flatnonzero(points.frame == index) for index in range(len(frames))]
        self.columns, rows = (-(-side // PATCH) for side in frames[0].shape[1::-1])
        smalls = (cv2.resize(frame, (self.columns, rows), interpolation=cv2.INTER_AREA) for frame in frames)
        self.geodesics = [geodesics(small.mean(axis=2) / 255) for small in smalls]

    def labels(self, flags: list[np.ndarray]) -> Iterator[np.ndarray]:
        """Hysteresis: the strictest flags that survive refinement seed the groups, which looser ones may join."""
        kept = np.zeros(len(self.points.track), bool)
        for flagged in flags:
            kept = kept | self.joining(flagged, kept) if kept.any() else self.dilated(self.supported(flagged))
            yield self.opened(self.dilated(kept))

    def supported(self, flagged: np.ndarray) -> np.ndarray:
        """Those whose two nearest flagged neighbours are close, geodesically."""
        kept = np.zeros_like(flagged)
        for frame, here in enumerate(self.in_frame):
            if len(chosen := here[flagged[here]]) > 2:
                distances = self._geodesic(frame, self.points.place[chosen], self.points.place[chosen])
                kept[chosen] = np.sort(distances, axis=1)[:, :3].sum(axis=1) <= SUPPORT_DISTANCE
        return kept

    def dilated(self, labels: np.ndarray) -> np.ndarray:
        """Along each labelled point's track, and to the points within its patch."""
        grown = np.isin(self.points.track, self.points.track[labels])
        for here in self.in_frame:
            places = self.points.place[here]
            grown[here] |= (np.abs(places[:, None] - places[labels[here]]).max(axis=2) < PATCH / 2).any(axis=1)
        return grown

    def joining(self, flagged: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Those geodesically near a group's centroid. One that is far in pixels starts a group for the next rung."""
        joined = np.zeros_like(flagged)
        for frame, here in enumerate(self.in_frame):
            members, chosen = self.points.place[here[kept[here]]], here[flagged[here]]
            if len(members) and len(chosen):
                near = np.linalg.norm(members[:, None] - members, axis=2) < GROUP_EUCLIDEAN * PATCH
                count, group = connected_components(near & (self._geodesic(frame, members, members) < GROUP_GEODESIC))
                centroids = np.array([members[group == name].mean(axis=0) for name in range(count)])
                joined[chosen] = self._geodesic(frame, self.points.place[chosen], centroids).min(1) < GROUP_GEODESIC
        return joined

    def opened(self, labels: np.ndarray) -> np.ndarray:
        """A label stays if its track has held one since it began; dilation then restores the surroundings."""
        misses = np.cumsum(~labels)
        starts = self.points.starts()
        return self.dilated(misses == (misses - ~labels)[starts][self.points.track])

    def _geodesic(self, frame: int, places: np.ndarray, others: np.ndarray) -> np.ndarray:
        first, second = ((one // PATCH).astype(int) @ [1, self.columns] for one in (places, others))
        return np.asarray(self.geodesics[frame][np.ix_(first, second)])
