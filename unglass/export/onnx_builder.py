"""Nodes and constants added to an ONNX graph."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from torch import Tensor


class Builder:
    """Adds nodes before `anchor`. Their names are numbers: in a small model, long names weigh a tenth."""

    def __init__(self, graph: ir.Graph, anchor: ir.Node, numbers: Iterator[int]) -> None:
        self._graph, self._anchor, self._numbers = graph, anchor, numbers

    def constant(self, role: str, value: Tensor | np.ndarray | Sequence[int], dtype: type = np.float32) -> ir.Value:
        return self.weight(f"{role}.{next(self._numbers)}", value, dtype)

    def weight(self, name: str, value: Tensor | np.ndarray | Sequence[int], dtype: type) -> ir.Value:
        array: np.ndarray = np.asarray(value).astype(dtype, copy=False)
        made = ir.val(name, const_value=ir.tensor(array, name=name), shape=ir.Shape(array.shape))
        assert made.const_value is not None
        made.dtype = made.const_value.dtype
        self._graph.register_initializer(made)
        return made

    def add(self, op: str, *inputs: ir.Value | None, **attributes: Any) -> ir.Value:
        """`op` may start with its domain, as in com.microsoft::Gelu."""
        domain, _, name = op.rpartition("::")
        return self._insert(ir.node(name, inputs, attributes, domain=domain))[0]

    def reshape(self, value: ir.Value | None, *shape: int) -> ir.Value:
        return self.add("Reshape", value, self.constant("shape", shape, np.int64))

    def split(self, value: ir.Value | None, parts: int, axis: int) -> Sequence[ir.Value]:
        return self._insert(ir.node("Split", [value], {"axis": axis, "num_outputs": parts}, num_outputs=parts))

    def replace_anchor(self, result: ir.Value) -> None:
        (old,) = self._anchor.outputs
        result.name, result.type, result.shape = old.name, old.type, old.shape
        old.replace_all_uses_with(result, replace_graph_outputs=True)
        self._graph.remove(self._anchor, safe=True)

    def _insert(self, node: ir.Node) -> Sequence[ir.Value]:
        for output in node.outputs:
            output.name = node.name = f"q{next(self._numbers)}"
        self._graph.insert_before(self._anchor, node)
        return node.outputs
