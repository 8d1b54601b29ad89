"""The outline of a Core ML package, and its fit to the Neural Engine.

Apple publishes no list of its operators. The rules here are its documented limits (fp16, rank and size), and two
fallbacks that developers report: gathering and dilated convolution.
"""

from collections import Counter
from pathlib import Path

from coremltools.converters.mil.mil import Operation, Var, types

from unglass.inspection.outline import Operator, Outline, Placement, Value
from unglass.parity.coreml.package import is_constant, load_functions
from unglass.runtime.limits import LARGEST_PIECE

MAX_RANK = 5


def coreml_outline(package: Path) -> Outline:
    functions = load_functions(package)
    operations = [op for function in functions for op in function.operations if not is_constant(op)]
    operators = [Operator(op.op_type, _inputs(op), list(map(_value, op.outputs))) for op in operations]
    leaving = Counter(cause for op in operations if (cause := _why_it_leaves(op)))
    warnings = []
    if any(piece.stat().st_size >= LARGEST_PIECE for piece in package.rglob("*weight.bin")):
        warnings.append(
            "its weights exceed the 1 GB that iOS loads for the Neural Engine; export it with less precision"
        )
    placement = Placement(dict(leaving.most_common()), None, warnings)
    return Outline(operators, {var.name for var in functions[-1].outputs}, {"Neural Engine": placement})


def _inputs(op: Operation) -> list[Value]:
    """The operands first: a saved package lists its inputs in no fixed order."""
    operands = [op.inputs[name] for name in ("x", "y", "weight") if name in op.inputs]
    return [_value(var) for var in (*operands, *op.get_flattened_inputs()) if var.dtype is not types.str]


def _value(var: Var) -> Value:
    bytes_each = 1 if var.dtype is types.bool else var.dtype.get_bitwidth() / 8
    return Value(var.name, tuple(var.shape), bytes_each, var.op is not None and is_constant(var.op))


def _why_it_leaves(op: Operation) -> str | None:
    if op.op_type == "cast":  # at a graph's edges, between the app's fp32 and the graph's fp16
        return None
    tensors = [var for var in (*op.get_flattened_inputs(), *op.outputs) if var.op is None or not is_constant(var.op)]
    if any(var.dtype is types.fp32 for var in tensors):
        return "in fp32"
    if any(var.rank > MAX_RANK for var in tensors):
        return f"of rank above {MAX_RANK}"
    if op.op_type == "conv" and max(op.dilations.val) > 1:
        return "dilated conv"
    return op.op_type if op.op_type.startswith("gather") else None
