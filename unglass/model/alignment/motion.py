"""Find the two layers' motion between the views."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from unglass.model.alignment import dense, planar
from unglass.model.alignment.imaging import (
    axes,
    blur,
    edges,
    grey,
    inside,
    moved,
    project,
    resize,
    sample,
    texture,
)

# Motion is found at this size, whatever the working size, so that every search radius is a share of the frame.
HEIGHT, WIDTH = 192, 256


class DenseMatch(NamedTuple):
    flow: Tensor  # the best match at each pixel, whichever layer that follows; at twice the other flows' size
    validity: Tensor  # from 1 where the backward flow agrees, to 0 at occlusions and failed matches
    transparency: Tensor  # (1, 2, H, W): how well the residuals of `flow`, and of the plane, move as the second layer


class Motion(NamedTuple):
    plane: Tensor  # homography of the dominant layer; the flows are what remains after it
    dominant: Tensor  # that layer's gentle relief
    second: Tensor  # the plane that best explains what the dominant layer leaves
    free: Tensor  # that layer with its depth edges
    gain: Tensor  # brings view 2's exposure to view 1's
    second_support: Tensor  # correlation under the second layer's motion
    match: Tensor  # correlation under the dominant layer's
    dense: DenseMatch | None = None


class DominantLayer(NamedTuple):
    """Both views' pyramids, with view 2 warped by `plane` and scaled by `gain`. `flow` is at pyramid level 1."""

    firsts: list[Tensor]
    seconds: list[Tensor]
    textures: list[Tensor]  # of view 1
    unwarped: Tensor  # view 2 at pyramid level 0, with neither
    plane: Tensor
    gain: Tensor
    visible: Tensor
    flow: Tensor


def fit_dominant_layer(view1: Tensor, view2: Tensor, pose: Tensor, focal: Tensor) -> DominantLayer:
    firsts, seconds = _pyramid(view1), _pyramid(view2)
    textures = [texture(grey(level)) for level in firsts]
    plane = _dominant_plane(firsts, seconds, textures, planar.rotation_homography(pose[:, 3:], focal))

    positions, unwarped = project(plane, *axes(firsts[0])), seconds[0]
    visible = F.avg_pool2d(inside(positions), 2)
    warped = sample(unwarped, positions)
    gain = estimate_exposure_gain(firsts[1], F.avg_pool2d(warped, 2), visible)
    seconds = _pyramid(warped * gain)

    flow = torch.zeros_like(firsts[1][:, :2])
    for level, cell in ((1, 8), (1, 8), (0, 8)):
        flow = dense.polish(resize(flow, firsts[level]), textures[level], grey(seconds[level]), cell, 0.03)
    return DominantLayer(firsts, seconds, textures, unwarped, plane, gain, visible, F.avg_pool2d(flow, 2))


def find_motion(view1: Tensor, view2: Tensor, pose: Tensor, focal: Tensor) -> Motion:
    """The `planar` aligner's motion, which checkpoints of versions 1 and 2 were trained on."""
    firsts, seconds, textures, _, plane, gain, visible, dominant = fit_dominant_layer(view1, view2, pose, focal)
    free = resize(dense.match(firsts[2], seconds[2], reach=5, reluctance=0.6), firsts[1])
    free = blur(free + dense.match(firsts[1], sample(seconds[1], moved(free)), reach=2, reluctance=0.1), 3)
    for level, cell in ((1, 2), (0, 4)):
        free = dense.polish(resize(free, firsts[level]), textures[level], grey(seconds[level]), cell, 0.02)

    aligned = sample(seconds[1], moved(dominant))
    second, support = _second_layer(firsts[1], aligned, visible, heading=pose[:, :2] * focal[:, :2])
    second = second + sample(dominant, moved(second))
    match = compute_correlation(textures[1], texture(grey(aligned)) * visible)
    return Motion(plane, dominant, second, F.avg_pool2d(free, 2), gain, support, match)


def compute_correlation(first: Tensor, second: Tensor) -> Tensor:
    power = (first * first).mean((2, 3)) * (second * second).mean((2, 3))
    return (first * second).mean((2, 3)) * torch.rsqrt(power + 1e-6)


def _pyramid(view: Tensor) -> list[Tensor]:
    height, width = view.shape[-2:]
    if height >= 2 * HEIGHT or width >= 2 * WIDTH:
        view = F.avg_pool2d(view, (max(height // HEIGHT, 1), max(width // WIDTH, 1)))
    if view.shape[-2:] != (HEIGHT, WIDTH):
        view = F.interpolate(view, size=(HEIGHT, WIDTH), mode="bilinear")
    return [view, F.avg_pool2d(view, 2), F.avg_pool2d(view, 4)]


def _dominant_plane(firsts: list[Tensor], seconds: list[Tensor], textures: list[Tensor], plane: Tensor) -> Tensor:
    positions = project(plane, *axes(firsts[1]))
    unrotated = edges(F.avg_pool2d(sample(seconds[1], positions), 2), 0.05) * F.avg_pool2d(inside(positions), 2)
    found, _ = planar.search(
        edges(firsts[2], 0.05), unrotated, reach=14, rolls=[-5, -2.5, 0, 2.5, 5], zooms=[0.96, 1, 1.04]
    )
    plane = plane @ found
    greys = [grey(level) for level in seconds]
    for level in (2, 2, 1, 1, 1, 1, 0, 0):
        positions = project(plane, *axes(firsts[level]))
        warped = texture(sample(greys[level], positions))
        plane = planar.refine(plane, textures[level], warped, inside(positions), tolerance=0.7)
    return plane


def estimate_exposure_gain(first: Tensor, second: Tensor, visible: Tensor) -> Tensor:
    """The most common ratio in each channel; the mean would follow the reflection."""
    ratio = torch.log((first + 0.01) / (second + 0.01))
    bright = visible * first * (1 - torch.maximum(first, second) ** 8).clamp(min=0)
    estimate = (ratio * bright).mean((2, 3), keepdim=True) / (bright.mean((2, 3), keepdim=True) + 1e-6)
    for width in (0.05, 0.02, 0.01):
        weight = bright / (1 + ((ratio - estimate) / width) ** 2) ** 2
        estimate = (ratio * weight).mean((2, 3), keepdim=True) / (weight.mean((2, 3), keepdim=True) + 1e-6)
    return estimate.clamp(-1, 1).exp()


def _second_layer(first: Tensor, aligned: Tensor, visible: Tensor, heading: Tensor) -> tuple[Tensor, Tensor]:
    """The aligned views differ by the second layer minus its shifted self.

    That difference matches view 2 at the layer's motion, and its own negative there too, free of the dominant layer.
    Whatever the rotation was, the parallax between two layers lies along the camera's `heading`.
    """
    difference = (first - aligned) * visible
    lone = edges(grey(difference), 0.004)
    plane, support = planar.search(lone, edges(grey(aligned)) - lone, 14, [0], [0.97, 1, 1.03], heading)
    lone = texture(grey(difference), 0.004)
    target = (texture(grey(aligned)) - lone) * 0.7
    x, y = axes(first)
    for _ in range(5):
        positions = project(plane, x, y)
        plane = planar.refine(plane, lone, sample(target, positions), inside(positions) * visible, tolerance=1.5)
    positions = project(plane, x, y)
    return torch.cat([positions[:, :1] - x, positions[:, 1:] - y], 1), support
