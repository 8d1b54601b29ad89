"""Convolutions between 8-bit quantize and dequantize operators: the pattern that the Neural Engine runs in integers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.ao.quantization.fx._decomposed  # registers the operators below
import torch.nn.functional as F
from torch import Tensor, nn

from unglass.export.graphs import StageGraph
from unglass.export.integers import LEVELS, WEIGHT_LEVELS, Grid, to_integers
from unglass.export.recipe import Plan

INPUT_STEP = 1 / 16  # keeps the weights' scales above fp16's smallest full-precision number
_QUANTIZED = torch.ops.quantized_decomposed


class IntegerConvolution(nn.Module):
    def __init__(self, source: nn.Conv2d, grid: Grid) -> None:
        super().__init__()
        layer = to_integers(source.weight, source.bias, grid)
        self.stride, self.padding, self.input_zero = source.stride, source.padding, int(grid.input_zero)
        self.levels, self.scale, self.bias = map(
            nn.Buffer, (layer.weight, layer.scale / INPUT_STEP, layer.bias * layer.scale)
        )
        self.zeros = nn.Buffer(torch.zeros(len(layer.scale), dtype=torch.int8))
        by_channel = (INPUT_STEP / grid.input_step, grid.output_zero, grid.output_step)
        self.equaliser, self.output_zero, self.output_step = (nn.Buffer(part.view(1, -1, 1, 1)) for part in by_channel)

    def forward(self, image: Tensor) -> Tensor:
        limits = (-WEIGHT_LEVELS, WEIGHT_LEVELS, torch.int8)
        weight = _QUANTIZED.dequantize_per_channel(self.levels, self.scale, self.zeros, 0, *limits)
        image = _rounded(image * self.equaliser, INPUT_STEP, self.input_zero)
        levels = _rounded(F.conv2d(image, weight, self.bias, self.stride, self.padding), 1.0, 0)
        return (levels - self.output_zero) * self.output_step


def _rounded(values: Tensor, step: float, zero: int) -> Tensor:
    grid = (step, zero, 0, LEVELS, torch.uint8)
    return _QUANTIZED.dequantize_per_tensor(_QUANTIZED.quantize_per_tensor(values, *grid), *grid)


@contextmanager
def in_integers(graph: StageGraph, plan: Plan) -> Iterator[None]:
    """For as long as it takes to trace the graph."""
    replaced = {}
    for path, name, layer in graph.convolutions():
        if name in plan and plan[name].form == "int8":
            replaced[path] = layer
            graph.set_submodule(path, IntegerConvolution(layer, plan[name].grid))
    try:
        yield
    finally:
        for path, layer in replaced.items():
            graph.set_submodule(path, layer)
