"""Evidence of two motions in one place, from a frame and one neighbour on each side.

With one layer's motion undone, that layer cancels from the frame differences. Through glass, the other layer remains
in both, and the later difference is a moved copy of the earlier (Bergen et al.'s three-frame test). At an occlusion,
by contrast, one motion and one neighbour explain each pixel.
"""

import cv2
import numpy as np

from unglass.detection.motion import dense_flow, pixel_grid, sample, shrunk_motion, warp
from unglass.detection.residuals import level, shapes_of, unexplained
from unglass.detection.view import CELL, View, cell_means

LEADING = 7  # the first cues, which say how a cell looks and how much is unexplained, are also pooled over time


def measure(before: View, view: View, after: View, homographies: list[np.ndarray]) -> np.ndarray:
    """Rows x columns x cues. The last is the share of the neighbours that see the cell."""
    now, grid = view.smooth, pixel_grid(*view.grey.shape)
    rigid, seen = _aligned([before.smooth, after.smooth], homographies)
    rigid = _completed(now, list(map(_exposed_as, (now, now), rigid, seen, strict=True)), seen)
    flows = [dense_flow(cv2.convertScaleAbs(now), cv2.convertScaleAbs(neighbour)) for neighbour in rigid]
    supple = [sample(neighbour, grid + flow) for neighbour, flow in zip(rigid, flows, strict=True)]
    differences = [now - rigid[0], rigid[1] - now, now - supple[0], supple[1] - now]
    second_flow = _second_flow(*differences[:2])

    fine = [*shapes_of(now), *differences, sample(differences[1], grid + second_flow)]
    middle = [cv2.pyrDown(image) for image in fine]
    coarse = [cv2.pyrDown(image) for image in middle]
    least = [*_least(middle[-5:-1], CELL // 2), *_least(differences, CELL)]
    return np.dstack(
        [
            least[0],
            *view.looks,
            *least[1:],
            *(cue for depth, images in enumerate((fine, middle, coarse)) for cue in unexplained(images, CELL, depth)),
            *_of_flows(flows[0], flows[1], second_flow),
            *_of_colour([before.chroma, after.chroma], view.chroma, homographies),
            *_of_focus(now, rigid),
            # The clip's own noise, for the rest to be judged against.
            *(np.full_like(cue, floor) for cue in least[::3] for floor in np.quantile(cue, [0.15, 0.6])),
            cell_means((seen[0] + seen[1]) / np.float32(2)),
        ]
    )


def _aligned(neighbours: list[np.ndarray], homographies: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The neighbours at this frame's position, and where each could be seen."""
    whole = np.ones(neighbours[0].shape[:2], np.uint8)
    seen = [warp(whole, homography, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT) for homography in homographies]
    return [warp(*pair, cv2.INTER_CUBIC) for pair in zip(neighbours, homographies, strict=True)], seen


def _exposed_as(now: np.ndarray, neighbour: np.ndarray, seen: np.ndarray) -> np.ndarray:
    ratios = ((now[::8, ::8] + 4) / (np.abs(neighbour[::8, ::8]) + 4))[seen[::8, ::8] > 0]
    return np.asarray(neighbour * np.median(ratios)) if len(ratios) else neighbour


def _completed(now: np.ndarray, neighbours: list[np.ndarray], seen: list[np.ndarray]) -> list[np.ndarray]:
    """Beyond one neighbour's edge, the other stands in for it."""
    return [
        cv2.copyTo(neighbours[own], seen[own], cv2.copyTo(neighbours[1 - own], seen[1 - own], now.copy()))
        for own in (0, 1)
    ]


def _of_focus(now: np.ndarray, neighbours: list[np.ndarray]) -> list[np.ndarray]:
    """Shake and focus leave differences too, but they also make one frame sharper than the next."""
    own, *others = (
        level(cv2.blur(cell_means(cv2.Laplacian(cv2.pyrDown(image), -1) ** 2, CELL // 2), (3, 3)))
        for image in (now, *neighbours)
    )
    changes = _ordered(*(other - own for other in others))
    return [*changes, *(np.full_like(own, np.median(change)) for change in changes)]


def _second_flow(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The differences are compressed, so that a faint reflection counts beside an object's strong edge."""
    halves = [cv2.pyrDown(difference) for difference in (earlier, later)]
    first, second = (cv2.convertScaleAbs(half / (np.abs(half) + 10), None, 127, 128) for half in halves)
    flow = dense_flow(first, second, finest_level=0)
    return np.asarray(cv2.resize(flow * 2, earlier.shape[::-1]))


def _least(differences: list[np.ndarray], cell: int) -> list[np.ndarray]:
    """What remains when each small spot may choose its neighbour, and then its motion too."""
    sizes = [cv2.blur(np.abs(difference), (3, 3)) for difference in differences]
    rigid, supple = np.minimum(*sizes[:2]), np.minimum(*sizes[2:])
    return [cell_means(np.log(size + 0.1), cell) for size in (np.minimum(rigid, supple), rigid, supple)]


def _of_flows(back: np.ndarray, on: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    back, on, second = map(cell_means, (back, on, second))
    roughness = [flow - cv2.blur(flow, (3, 3)) for flow in (on - back, second)]
    vectors = [back, on, back + on, second, second - (on - back) / 2, *roughness]
    lengths = [np.log(np.hypot(vector[..., 0], vector[..., 1]) + 0.03) for vector in vectors]
    return [*_ordered(*lengths[:2]), *lengths[2:]]


def _of_colour(neighbours: list[np.ndarray], now: np.ndarray, homographies: list[np.ndarray]) -> list[np.ndarray]:
    def energy(image: np.ndarray) -> np.ndarray:
        return level(cv2.blur(cell_means(image * image, CELL // 2).sum(axis=2), (3, 3)))

    aligned = _completed(now, *_aligned(neighbours, [shrunk_motion(homography, 2) for homography in homographies]))
    changes = [neighbour - now for neighbour in aligned]
    return [*_ordered(*map(energy, changes)), energy(now - cv2.blur(now, (3, 3)))]


def _ordered(earlier: np.ndarray, later: np.ndarray) -> list[np.ndarray]:
    """Glass looks the same played backwards."""
    return [np.minimum(earlier, later), np.maximum(earlier, later)]
