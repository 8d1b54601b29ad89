"""Dense optical flow without weights: coarse-to-fine block matching, propagation and Lucas-Kanade steps."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unglass.model.alignment.imaging import apply_box_filter, gradients, grey, moved, pixel_pitch, resize, sample
from unglass.model.alignment.planar import offsets

# For each level: its stride; the search radius and the propagation distances, in its pixels; and the sharpness.
# Each soft argmin multiplies rounding errors by its sharpness, so only the last ones can be sharp and keep parity.
LEVELS = ((8, 5, (4, 2), 10), (4, 2, (8, 4, 2), 10), (2, 1, (8, 4, 2), 10), (1, 1, (6,), 25))
MARGIN = 1 / 8  # of the frame
CONTRAST_FLOOR = 3e-3  # a variance: fainter detail, as a reflection's often is, counts for less
REMOVED_MEAN_SHARE = 0.85  # the rest tells textureless surfaces apart
MAX_PIXEL_COST = 2.5
LUCAS_KANADE_DAMPING = 0.005


def estimate_flows(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The forward flow at (H, W), and the backward flow at half that size.

    `first` is (1, 3, H, W). `second` extends beyond that frame by `MARGIN` on each side, as matches may lie there.
    """
    left, top = (int(side * MARGIN) for side in (first.shape[3], first.shape[2]))
    images = torch.cat([F.pad(first, (left, left, top, top), mode="replicate"), second])
    flow = torch.zeros_like(F.avg_pool2d(torch.cat([first, first])[:, :2], LEVELS[0][0]))
    for stride, radius, distances, sharpness in LEVELS:
        features = normalize_contrast(F.avg_pool2d(images, stride))
        sources = features[..., top // stride : -top // stride, left // stride : -left // stride]
        targets = torch.cat([features[1:], features[:1]])
        if stride == 1:
            backward, flow, sources, targets = flow[1:], flow[:1], sources[:1], targets[:1]
        flow = search_offsets(sources, targets, resize(flow, sources), radius)
        for distance in distances:
            flow = select_flow(sources, targets, stack_neighbours(flow, distance), sharpness)
        flow = refine_flow(sources, targets, flow)
    # The Lucas-Kanade window blurs depth edges, which one more propagation restores.
    return select_flow(sources, targets, stack_neighbours(flow, 2), sharpness=100, window=3), backward


def normalize_contrast(image: Tensor) -> Tensor:
    """Removes most of the local mean and contrast, so that exposure and soft reflections matter little."""
    detail = image - REMOVED_MEAN_SHARE * apply_box_filter(image, 5)
    return detail * torch.rsqrt(apply_box_filter(grey(detail * detail), 5) + CONTRAST_FLOOR)


def stack_shifts(image: Tensor, radius: int) -> Tensor:
    """(N, C, H, W) to (N, C, K, H, W): the image at each offset of `planar.offsets(radius)`."""
    height, width = image.shape[2:]
    padded, span = F.pad(image, (radius,) * 4, mode="replicate"), range(2 * radius + 1)
    columns = torch.stack([padded[..., x : x + width] for x in span], 2)
    return torch.cat([columns[..., y : y + height, :] for y in span], 2)


def compute_expected_offset(logits: Tensor, radius: int) -> Tensor:
    """The soft argmax of (N, K, H, W) `logits` over the offsets within `radius`: (N, 2, H, W), in pixels."""
    expected = offsets(radius, logits) @ torch.softmax(logits, 1).flatten(2)
    return expected.view(len(logits), 2, *logits.shape[2:])


def search_offsets(first: Tensor, second: Tensor, flow: Tensor, radius: int) -> Tensor:
    cost = _compute_cost(first, stack_shifts(_sample_centred(second, moved(flow)), radius))
    penalty = offsets(radius, first).abs().sum(0).view(1, -1, 1, 1)
    return apply_box_filter(flow + compute_expected_offset(-60 * cost - 0.4 * penalty, radius) * pixel_pitch(flow), 3)


def stack_neighbours(flow: Tensor, distance: int) -> Tensor:
    """(N, 2, 5, H, W): each pixel's own flow, and the flows `distance` pixels above, below, left and right of it."""
    height, width = flow.shape[2:]
    padded = F.pad(flow, (distance,) * 4, mode="replicate")
    corners = [(row * distance, column * distance) for row, column in ((1, 1), (0, 1), (2, 1), (1, 0), (1, 2))]
    return torch.stack([padded[..., top : top + height, left : left + width] for top, left in corners], 2)


def select_flow(
    first: Tensor, second: Tensor, flows: Tensor, sharpness: float, penalty: Tensor | float = 0.0, window: int = 5
) -> Tensor:
    """The soft argmin of matching cost plus (N, K, H, W) `penalty` over the (N, 2, K, H, W) candidate `flows`.

    With neighbours' flows as candidates, this restores depth edges and repairs outliers.
    """
    count, channels, height, width = first.shape
    positions = flows + moved(flows[:1, :, 0] * 0)[:, :, None]
    candidates = _sample_centred(second, positions.flatten(2, 3)).view(count, channels, -1, height, width)
    cost = _compute_cost(first, candidates, window) + penalty
    return (torch.softmax(-sharpness * cost, 1)[:, None] * flows).sum(2)


def refine_flow(first: Tensor, second: Tensor, flow: Tensor) -> Tensor:
    """One damped Lucas-Kanade step, of at most a pixel."""
    warped = _sample_centred(second, moved(flow))
    (dx, dy), error = gradients((first + warped) / 2), first - warped
    products = torch.cat([grey(product) for product in (dx * dx, dx * dy, dy * dy, dx * error, dy * error)], 1)
    xx, xy, yy, xe, ye = apply_box_filter(products, 7).split(1, 1)
    xx, yy = xx + LUCAS_KANADE_DAMPING, yy + LUCAS_KANADE_DAMPING
    step = torch.cat([yy * xe - xy * ye, xx * ye - xy * xe], 1) / (xx * yy - xy * xy)
    return apply_box_filter(flow + step.clamp(-1, 1) * pixel_pitch(flow), 3)


def _sample_centred(image: Tensor, positions: Tensor) -> Tensor:
    """`positions` refer to a frame of their own width, which is centred in `image`."""
    return sample(image, positions * (positions.shape[3] / image.shape[3]))


def _compute_cost(first: Tensor, candidates: Tensor, window: int = 5) -> Tensor:
    """The windowed, truncated absolute difference of (N, C, H, W) and (N, C, K, H, W): (N, K, H, W)."""
    return apply_box_filter((first[:, :, None] - candidates).abs().mean(1).clamp(max=MAX_PIXEL_COST), window)
