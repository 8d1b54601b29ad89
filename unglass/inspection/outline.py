"""A graph of either target as operators and tensor sizes, and the work and memory that follow from them."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Value(NamedTuple):
    name: str
    shape: tuple[int, ...]
    bytes_each: float
    constant: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Operator(NamedTuple):
    kind: str
    inputs: list[Value]
    outputs: list[Value]


class Placement(NamedTuple):
    """A graph on one accelerator."""

    leaving: dict[str, int]  # operators that fall back, counted by kind or cause
    pieces: int | None  # the parts that the rest falls into, where that can be known
    warnings: list[str]


@dataclass(frozen=True)
class Outline:
    operators: list[Operator]  # in an order in which they can run; none that only makes a constant
    outputs: set[str]
    placements: dict[str, Placement]

    def multiply_adds(self) -> int:
        """Of convolutions and matrix products."""
        total = 0
        for kind, inputs, outputs in self.operators:
            if kind in ("Conv", "conv", "linear"):
                total += outputs[0].size * math.prod(inputs[1].shape[1:])
            elif kind == "MultiHeadAttention":  # queries by keys, then weights by values
                total += 2 * outputs[0].size * inputs[1].shape[2]
            elif kind in ("MatMul", "DynamicQuantizeMatMul", "Gemm", "matmul"):
                # Whichever operand is transposed, the three matrices are m by k, k by n and m by n.
                first, second, product = (math.prod(value.shape[-2:]) for value in (*inputs[:2], outputs[0]))
                total += outputs[0].size * round(math.sqrt(first * second / product))
        return total

    def peak_tensor_bytes(self) -> int:
        """With nothing fused, and each tensor freed after its last use."""
        last_use = {value.name: index for index, op in enumerate(self.operators) for value in op.inputs}
        made = {value.name for op in self.operators for value in op.outputs}
        given = (value for op in self.operators for value in op.inputs if not value.constant and value.name not in made)
        alive = {value.name: value.size * value.bytes_each for value in given}
        peak = 0.0
        for index, op in enumerate(self.operators):
            alive |= {value.name: value.size * value.bytes_each for value in op.outputs}
            peak = max(peak, sum(alive.values()))
            for value in (*op.inputs, *op.outputs):
                if last_use.get(value.name, index) == index and value.name not in self.outputs:
                    alive.pop(value.name, None)
        return round(peak)
