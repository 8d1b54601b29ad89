"""The `dense` aligner's motion: dense flow, split into a layer with depth and a second layer."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unglass.model.alignment import planar
from unglass.model.alignment.flow import MARGIN, estimate_flows, normalize_contrast, select_flow, stack_neighbours
from unglass.model.alignment.imaging import (
    apply_box_filter,
    axes,
    edges,
    grey,
    inside,
    moved,
    pixel_pitch,
    project,
    sample,
    texture,
    wide_blur,
)
from unglass.model.alignment.motion import (
    DenseMatch,
    DominantLayer,
    Motion,
    compute_correlation,
    estimate_exposure_gain,
    fit_dominant_layer,
)

RESIDUAL_FLOOR = 0.008  # the contrast below which a residual's edges fade out
PLANAR_RESIDUAL_SHARE = 0.6  # the dense flow absorbs a reflection over a blank wall, and the plane does not
SECOND_LAYER_PENALTY, RELIEF_PENALTY = 0.15, 0.04  # in units of matching cost


def find_dense_motion(view1: Tensor, view2: Tensor, pose: Tensor, focal: Tensor) -> Motion:
    layer = fit_dominant_layer(view1, view2, pose, focal)
    zoom = 1 + 2 * MARGIN
    canvas = axes(view1.new_empty([int(side * zoom) for side in layer.unwarped.shape[2:]]))
    extended = sample(layer.unwarped, project(layer.plane, *(axis * zoom for axis in canvas)))
    fine_flow, backward = estimate_flows(layer.firsts[0], extended * layer.gain)
    forward = F.avg_pool2d(fine_flow, 2)
    flows = torch.cat([forward, backward])
    round_trip = compute_length(flows + sample(torch.cat([backward, forward]), moved(flows)))
    in_frame = torch.cat([sample(layer.visible, moved(forward)), layer.visible]) * inside(moved(flows))
    validity = in_frame / (1 + 1.5 * round_trip * round_trip)
    # On a scene with depth, the plane pairs unrelated pixels, which biases its estimate of the exposure.
    aligned = sample(layer.seconds[1], moved(forward))
    gain = estimate_exposure_gain(layer.firsts[1], aligned, validity[:1])
    layer = layer._replace(seconds=[level * gain for level in layer.seconds], gain=layer.gain * gain)

    second, support, transparency = _find_second_layer(layer, flows, validity, pose[:, :2] * focal[:, :2])
    free = _exclude_second_layer(layer, forward, validity[:1], second)
    # Dense flow matches some texture even between unrelated photos, so only its valid pixels count.
    match = compute_correlation(layer.textures[1], texture(grey(aligned))) * validity[:1].mean((2, 3)).sqrt()
    dense = DenseMatch(fine_flow, validity[:1], transparency)
    return Motion(layer.plane, layer.flow, second, free, layer.gain, support, match, dense)


def compute_length(flow: Tensor) -> Tensor:
    """(N, 2, H, W) to (N, 1, H, W), in pixels of the flow's own size."""
    pixels = flow / pixel_pitch(flow)
    return torch.sqrt((pixels * pixels).sum(1, keepdim=True) + 1e-4)


def compute_second_layer_share(flows: Tensor, dominant: Tensor, second: Tensor) -> Tensor:
    """From 0 to 1 for each of (N, 2, H, W) `flows`: 1 where it is much closer to `second` than to `dominant`."""
    return torch.sigmoid(2 * compute_length(flows - dominant) - 5 * compute_length(flows - second))


def _find_second_layer(
    layer: DominantLayer, flows: Tensor, validity: Tensor, heading: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns its flow, its support and `DenseMatch.transparency`. `flows` and `validity` hold both directions.

    Each view minus the other, aligned, holds that view's second layer. So each residual matches the other residual,
    and the other view, at that layer's motion. Its parallax lies along the camera's `heading`.
    """
    images = grey(torch.cat([layer.firsts[1], layer.seconds[1]]))
    others = torch.cat([images[1:], images[:1]])
    dense_residual = images - sample(others, moved(flows))
    planar_residual = images - sample(others, moved(torch.cat([layer.flow, -layer.flow])))
    dense_edges = edges(dense_residual, RESIDUAL_FLOOR) * validity
    planar_edges = edges(planar_residual, RESIDUAL_FLOOR) * layer.visible
    image_edges = edges(images) * layer.visible

    def pair_features(residual_edges: Tensor) -> tuple[Tensor, Tensor]:
        return (
            torch.cat([residual_edges[:1], image_edges[:1]], 1),
            torch.cat([image_edges[1:] + residual_edges[1:], residual_edges[1:]], 1),
        )

    mixed_edges = dense_edges + PLANAR_RESIDUAL_SHARE * (planar_edges - dense_edges)
    plane, support = planar.search(*pair_features(mixed_edges), 14, [0], [0.97, 1, 1.03], heading)
    residual = texture(dense_residual * validity + planar_residual * layer.visible, 2 * RESIDUAL_FLOOR)
    target = (texture(images[1:]) * layer.visible + residual[1:]) * 0.7
    x, y = axes(images)
    for _ in range(4):
        positions = project(plane, x, y)
        visible = inside(positions) * layer.visible
        plane = planar.refine(plane, residual[:1], sample(target, positions), visible, tolerance=1.5)

    positions = project(plane, x, y)
    features = (pair_features(residual_edges) for residual_edges in (dense_edges, planar_edges))
    transparency = torch.cat([grey(first * sample(second, positions)) for first, second in features], 1)
    return positions - moved(layer.flow * 0), support, apply_box_filter(transparency, 3) * inside(positions)


def _exclude_second_layer(layer: DominantLayer, flow: Tensor, validity: Tensor, second: Tensor) -> Tensor:
    """`flow`, but filled from its surroundings and from the plane where it is invalid or follows the second layer."""
    weight, relief = validity * (1 - compute_second_layer_share(flow, layer.flow, second)), flow - layer.flow
    weighted = torch.cat([relief * weight, weight], 1)
    surroundings = wide_blur(weighted, 2) + 0.2 * wide_blur(weighted, 8)
    filled = layer.flow + weight * relief + (1 - weight) * surroundings[:, :2] / (surroundings[:, 2:] + 0.1)
    first, other = normalize_contrast(layer.firsts[1]), normalize_contrast(layer.seconds[1])
    for distance, sharpness in ((8, 10), (3, 30)):
        candidates = torch.cat([stack_neighbours(filled, distance), layer.flow[:, :, None], flow[:, :, None]], 2)
        as_batch = candidates[0].transpose(0, 1)
        penalty = SECOND_LAYER_PENALTY * compute_second_layer_share(as_batch, layer.flow, second)
        penalty = penalty + RELIEF_PENALTY * (compute_length(as_batch - layer.flow) / 2).clamp(max=1)
        filled = select_flow(first, other, candidates, sharpness, penalty.transpose(0, 1))
    return apply_box_filter(filled, 3)
