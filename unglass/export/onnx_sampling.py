"""Bilinear sampling that is repeated at the same positions, as gathers.

ONNX Runtime's GridSample works out each position's corners on every call, which takes longer than fetching them.
"""

from collections import defaultdict
from itertools import count

import numpy as np
import onnx_ir as ir

from unglass.export.onnx_builder import Builder

WORTH_SHARING = 4  # calls
_PLAIN = {"mode": ("bilinear", "linear"), "padding_mode": ("zeros",), "align_corners": (0,)}


def gather_repeated_samples(graph: ir.Graph) -> None:
    alike = defaultdict(list)
    for node in graph:
        if node.op_type == "GridSample" and all(one.value in _PLAIN[name] for name, one in node.attributes.items()):
            image, grid = node.inputs
            assert image and image.shape
            alike[grid, image.shape.numpy()].append(node)
    numbers = count()
    for (grid, (batch, channels, height, width)), nodes in alike.items():
        if len(nodes) < WORTH_SHARING:
            continue
        indices, weights = _corners(Builder(graph, nodes[0], numbers), grid, batch, channels, height, width)
        for node in nodes:
            build = Builder(graph, node, numbers)
            fetched = build.add("GatherElements", build.reshape(node.inputs[0], batch, channels, -1), indices, axis=2)
            weighted = build.add("Mul", build.reshape(fetched, batch, channels, 4, -1), weights)
            total = build.add("ReduceSum", weighted, build.constant("axes", [2], np.int64))
            assert node.outputs[0].shape
            build.replace_anchor(build.reshape(total, *node.outputs[0].shape.numpy()))


def _corners(
    build: Builder, grid: ir.Value | None, batch: int, channels: int, height: int, width: int
) -> tuple[ir.Value, ir.Value]:
    """The four corners' flat indices, and their weights, which are zero beyond the frame."""

    def with_constant(op: str, value: ir.Value, numbers: np.ndarray) -> ir.Value:
        return build.add(op, value, build.constant(op, numbers))

    def crossed(op: str, both: ir.Value) -> ir.Value:
        x, y = build.split(both, 2, 1)
        return build.add(op, x, build.reshape(y, batch, 2, 1, -1))

    # The axes are: batch; x or y; the nearer or the further corner; position.
    sides = np.reshape([width, height], (2, 1, 1))
    positions = build.add("Transpose", build.reshape(grid, batch, 1, -1, 2), perm=[0, 3, 1, 2])
    pixels = with_constant("Add", with_constant("Mul", positions, sides / 2), (sides - 1) / 2)
    corners = with_constant("Add", build.add("Floor", pixels), np.array([[0], [1]]))
    kept = with_constant("Min", build.add("Relu", corners), sides - 1)
    inside = build.add("Cast", build.add("Equal", corners, kept), to=ir.DataType.FLOAT)
    distances = build.add("Abs", build.add("Sub", pixels, corners))
    weights = crossed("Mul", build.add("Sub", inside, build.add("Mul", inside, distances)))
    flat = crossed("Add", with_constant("Mul", kept, np.reshape([1, width], (2, 1, 1))))
    indices = build.reshape(build.add("Cast", flat, to=ir.DataType.INT32), batch, 1, -1)
    each_channel = build.constant("shape", [1, channels, 1], np.int64)
    return build.add("Expand", indices, each_channel), build.reshape(weights, batch, 1, 4, -1)
