"""A convolution in 8-bit integers, as both targets run it."""

from typing import NamedTuple

import torch
from torch import Tensor

LEVELS, WEIGHT_LEVELS = 255, 127
BLOCK = 64  # 4-bit weights that share a scale
_LARGEST_BIAS = 2**30


class Grid(NamedTuple):
    """Where a layer's 256 levels lie, channel by channel.

    Integer kernels know one step for a whole tensor, so each channel's own step is folded into the weights.
    """

    input_step: Tensor
    input_zero: Tensor  # one for all channels, as it is also the padding
    input_mean: Tensor
    output_step: Tensor
    output_zero: Tensor


class IntegerLayer(NamedTuple):
    """Output levels are `scale * (weight * (input levels - input_zero) + bias)`."""

    weight: Tensor
    scale: Tensor
    bias: Tensor


def to_integers(weight: Tensor, bias: Tensor | None, grid: Grid) -> IntegerLayer:
    offset = (0 if bias is None else bias) / grid.output_step + grid.output_zero
    exact = weight * grid.input_step[:, None, None]
    scale = exact.abs().amax((1, 2, 3)) / WEIGHT_LEVELS / grid.output_step
    scale = torch.maximum(scale, (offset.abs() + 1) / _LARGEST_BIAS)
    exact /= (scale * grid.output_step)[:, None, None, None]
    rounded = exact.round()
    # What rounding adds on average comes off the bias (Nagel et al., 2019).
    drift = (rounded.sum((2, 3)) - exact.sum((2, 3))) @ (grid.input_mean / grid.input_step)
    return IntegerLayer(rounded.to(torch.int8), scale, (offset / scale - drift).round().to(torch.int32))


def to_four_bits(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Levels from -8 to 7, a row for each output channel, and the scale of each block of a row."""
    rows = weight.flatten(1)
    blocks = torch.nn.functional.pad(rows, (0, -rows.shape[1] % BLOCK)).view(len(rows), -1, BLOCK)
    scale = blocks.gather(2, blocks.abs().argmax(2, keepdim=True)) / -8
    scale[scale == 0] = 1
    return (blocks / scale).round().clamp(-8, 7).flatten(1)[:, : rows.shape[1]], scale[..., 0]
