"""Long attention on ONNX Runtime's CPU kernels, with its scores in integers where its queries and keys already are."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
import torch
from torch import Tensor

from unglass.export.integers import LEVELS, Grid
from unglass.export.onnx_builder import Builder

WORTH_FUSING = 1024  # keys; shorter attention stays standard ONNX
KEY_LEVELS = 63  # two products with 8-bit queries then fit 16 bits, so x86 without VNNI cannot saturate
_REARRANGING = {"Concat", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"}
GridOf = Callable[[ir.Node], Grid | None]  # of a convolution that is planned in integers


def fused_attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, scale: float | None = None) -> Tensor:
    """ONNX Runtime's own kernel, whose scores stay in the cache."""
    if key.shape[2] < WORTH_FUSING:
        return NotImplemented
    batch, heads, tokens, width = query.shape
    rows = query.transpose(1, 2).reshape(batch, tokens, heads * width)
    settings = {"num_heads": heads, "scale": scale or width**-0.5}
    answers = torch.onnx.ops.symbolic(
        "com.microsoft::MultiHeadAttention", (rows, key, value), settings, dtype=rows.dtype, shape=rows.shape, version=1
    )
    return answers.reshape(batch, tokens, heads, width).transpose(1, 2)


def score_in_integers(graph: ir.Graph, grid_of: GridOf, numbers: Iterator[int]) -> None:
    """The weighted sum stays in floats: thousands of faint weights would all round to nothing."""
    by_head: dict[ir.Value | None, list[tuple[ir.Value, ...]]] = {}  # a layer's chunks of queries share them
    for node in [node for node in graph if node.op_type == "MultiHeadAttention"]:
        queries, keys, values = node.inputs
        asking, answering = _grids_behind(queries, grid_of), _grids_behind(keys, grid_of)
        if not (asking and answering):
            continue
        assert queries and queries.shape and keys and keys.shape
        build, heads = Builder(graph, node, numbers), node.attributes.get_int("num_heads", 1)
        # One channel that is large on one side would coarsen all others, so both sides get the same reach.
        query_reach = torch.stack([g.output_step * g.output_zero.maximum(LEVELS - g.output_zero) for g in asking])
        key_reach = torch.stack([grid.output_step * LEVELS / 2 for grid in answering])
        balance = (query_reach.amax(0) / key_reach.amax(0)).sqrt()
        if keys not in by_head:
            by_head[keys] = _prepared(build, keys, values, balance.view(heads, 1, -1))
        scaled = build.add("Mul", queries, build.constant("balance", node.attributes.get_float("scale", 1) / balance))
        answers = []
        for own, (levels, steps, own_values) in zip(build.split(scaled, heads, 2), by_head[keys], strict=True):
            scores = build.add("com.microsoft::DynamicQuantizeMatMul", own, levels, steps)
            scores.type, scores.shape = queries.type, ir.Shape([*queries.shape[:2], keys.shape[2]])
            answers.append(build.add("MatMul", build.add("Softmax", scores), own_values))
        build.replace_anchor(build.add("Concat", *answers, axis=2))


def _prepared(build: Builder, keys: ir.Value, values: ir.Value | None, balance: Tensor) -> list[tuple[ir.Value, ...]]:
    """Each head's key levels, a step for each key, and values. The keys' mean is dropped, as softmax ignores it."""

    def axes(*chosen: int) -> ir.Value:
        return build.constant("axes", chosen, np.int64)

    def each_head(tensor: ir.Value | None, *dropped: int) -> Sequence[ir.Value]:
        return [build.add("Squeeze", part, axes(0, 1, *dropped)) for part in build.split(tensor, len(balance), 1)]

    centred = build.add("Sub", keys, build.add("ReduceMean", keys, axes(2)))
    balanced = build.add("Mul", centred, build.constant("balance", balance))
    reach = build.add("ReduceMax", build.add("Abs", balanced), axes(3))
    steps = build.add("Div", reach, build.constant("levels", np.array(KEY_LEVELS)))
    steps = build.add("Add", steps, build.constant("tiny", np.array(1e-20)))
    unit = build.constant("one", np.ones(())), build.constant("zero", np.zeros(()), np.int8)
    levels = build.add(
        "Transpose", build.add("QuantizeLinear", build.add("Div", balanced, steps), *unit), perm=[0, 1, 3, 2]
    )
    return list(zip(each_head(levels), each_head(steps, 3), each_head(values), strict=True))


def _grids_behind(value: ir.Value | None, grid_of: GridOf) -> list[Grid]:
    """Of the convolutions whose outputs `value` rearranges; none unless all of them are in integers."""
    node = value.producer() if value else None
    if node is None:
        return []
    if node.op_type not in _REARRANGING:
        return [grid] if (grid := grid_of(node)) else []
    parts = [_grids_behind(part, grid_of) for part in (node.inputs if node.op_type == "Concat" else node.inputs[:1])]
    return [grid for part in parts for grid in part] if all(parts) else []
