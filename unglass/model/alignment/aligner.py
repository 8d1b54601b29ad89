"""The aligner: view 2 moved onto view 1, and evidence of the reflection for the U-Net."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unglass.model.alignment.bounds import lower_bounds
from unglass.model.alignment.imaging import grey, inside, moved, project, resize, sample
from unglass.model.alignment.layers import compute_second_layer_share, find_dense_motion
from unglass.model.alignment.motion import DenseMatch, Motion, find_motion
from unglass.model.autoencoders import POOLING, high_band
from unglass.model.config import AlignerKind

GAMMA = 2.2
COLOUR_CUE_CHANNELS = 27  # the first cues are RGB triples


class Evidence(NamedTuple):
    aligned: Tensor  # view 2 moved onto view 1; view 1 where view 2 does not reach
    cues: Tensor  # at latent size
    bands: Tensor  # grey fine structure at working size, from which the correction's detail is mixed
    match: Tensor  # (1, 1): how well the aligned views correlate


class Aligner(nn.Module):
    """Geometry cannot tell which layer is the scene, so it offers three hypotheses and the U-Net weighs them.

    The scene moves as the dominant plane, or as that layer with its depth edges, or as the second layer. A `dense`
    aligner appends its channels to those of a `planar` one.
    """

    def __init__(self, kind: AlignerKind) -> None:
        super().__init__()
        self.find_motion = find_dense_motion if kind == "dense" else find_motion
        self.cue_channels, self.band_channels = (51, 6) if kind == "dense" else (42, 4)

    def forward(self, view1: Tensor, view2: Tensor, pose: Tensor, focal: Tensor) -> Evidence:
        return evidence(view1, view2, self.find_motion(view1, view2, pose, focal))


def warp(motion: Motion, flow: Tensor, second: Tensor, first: Tensor) -> tuple[Tensor, Tensor]:
    """`second` moved by each flow and filled from `first`, and where it needed no filling."""
    positions = project(motion.plane, *moved(flow).split(1, 1))
    # Enlarging the offsets, not the positions, keeps the border pixels in place.
    positions = moved(resize(positions - moved(flow * 0), first))
    visible = inside(positions)
    warped = sample((second * motion.gain).clamp(max=1).expand(len(flow), -1, -1, -1), positions)
    return first + visible * (warped - first), visible


def evidence(view1: Tensor, view2: Tensor, motion: Motion) -> Evidence:
    flows = torch.cat([motion.dominant, motion.free, motion.second])
    aligned, visible = warp(motion, flows, view2, view1)
    first, seconds = _pooled(view1), _pooled(aligned)

    flows = resize(flows, first)
    light = _linear(first)
    bounds = lower_bounds(light, light - _linear(seconds), flows, torch.cat([flows[2:], flows[2:], flows[:1]]))
    excess = [_encoded(light) - _encoded((light - bound).relu()) for bound in bounds]

    first_grey = grey(view1)
    changes = first_grey - grey(aligned)
    bands = high_band(torch.cat([first_grey, changes, changes[:1].relu()]))
    own, changed = bands[:1], bands[1:4]
    energy = _pooled(bands[:4] ** 2)
    # Near 1 where an edge is in view 1 alone, and so belongs to the layer that is not aligned.
    unshared = _pooled(own * changed) / (energy[:1] + energy[1:] + 1e-4) * 2
    parallax = (flows[1:] - flows[:1]).abs().sum(1, keepdim=True)

    cues = [
        _compressed(first - seconds),
        *(4 * part for part in excess),
        _compressed(torch.sqrt(energy + 1e-6) * 2),
        unshared,
        _pooled(visible) - 1,
        _compressed(parallax),
        motion.second_support.view(1, 1, 1, 1).expand_as(parallax[:1]),
        (first * 8 - 7).relu().amax(1, keepdim=True),  # clipped highlights hide the scene
        _compressed(parallax[1:]).mean((2, 3), keepdim=True).expand_as(parallax[:1]),
    ]
    kept, best = [bands[:3], bands[4:]], aligned[:1]
    if motion.dense is not None:
        best = warp(motion, motion.dense.flow, view2, view1)[0]
        cues += _compute_dense_cues(motion, motion.dense, first_grey - grey(best), own, energy[:1])
        kept += [high_band(changes[1:2].relu()), bands[3:4]]
    stacked_cues = torch.cat([_as_channels(cue) for cue in cues], 1)
    return Evidence(best, stacked_cues, _as_channels(torch.cat(kept)), motion.match)


def _compute_dense_cues(
    motion: Motion, dense: DenseMatch, change: Tensor, own_band: Tensor, own_energy: Tensor
) -> list[Tensor]:
    """`change` is view 1 minus view 2 under the dense flow, in grey. No single motion explains what remains in it."""
    band, flow = high_band(change), F.avg_pool2d(dense.flow, 2)
    energy = _pooled(band * band)
    maps = [
        2 * (dense.validity - 1),
        2 * compute_second_layer_share(flow, motion.dominant, motion.second),
        _compressed((flow - motion.dominant).abs().sum(1, keepdim=True) * 2),
        2 * dense.transparency,
        _compressed(dense.transparency[:, :1].mean((2, 3), keepdim=True) * 2).expand_as(dense.validity),
    ]
    return [
        _compressed(_pooled(change) * 2),
        _compressed(torch.sqrt(energy + 1e-6) * 4),
        _pooled(own_band * band) / (own_energy + energy + 1e-4) * 2,
        resize(torch.cat(maps, 1), energy),
    ]


def _pooled(image: Tensor) -> Tensor:
    return F.avg_pool2d(image, POOLING)


def _linear(image: Tensor) -> Tensor:
    return (image + 1e-6) ** GAMMA


def _encoded(light: Tensor) -> Tensor:
    """The offset bounds the slope at black, where rounding would be amplified without limit."""
    return (light + 1e-3) ** (1 / GAMMA)


def _compressed(value: Tensor) -> Tensor:
    """Steep near zero, where faint reflections are, and bounded, which suits 8-bit graphs."""
    return 3 * value / (value.abs() + 0.15)


def _as_channels(batch: Tensor) -> Tensor:
    return batch.reshape(1, -1, *batch.shape[-2:])
