"""The outline of an ONNX file."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper

from unglass.inspection.android import android_placements
from unglass.inspection.outline import Operator, Outline, Value


def onnx_outline(path: Path) -> Outline:
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        if node.domain and node.op_type.endswith("uantizeLinear"):
            # ONNX infers no shapes through ONNX Runtime's own 16-bit ones, but has their twins from opset 21.
            node.domain = ""
            next(opset for opset in model.opset_import if not opset.domain).version = 21
    graph = onnx.shape_inference.infer_shapes(model).graph
    values = {}
    for info in (*graph.input, *graph.value_info, *graph.output):
        shape = tuple(side.dim_value for side in info.type.tensor_type.shape.dim)
        values[info.name] = Value(info.name, shape, _bytes_each(info.type.tensor_type.elem_type), False)
    for weight in graph.initializer:
        values[weight.name] = Value(weight.name, tuple(weight.dims), _bytes_each(weight.data_type), True)

    operators = []
    for node in graph.node:
        inputs = [values[name] for name in node.input if name]
        if all(value.constant for value in inputs):
            values |= {name: values[name]._replace(constant=True) for name in node.output}
        else:
            operators.append(Operator(node.op_type, inputs, [values[name] for name in node.output]))
    return Outline(operators, {output.name for output in graph.output}, android_placements(graph, values))


def _bytes_each(element_type: int) -> int:
    return helper.tensor_dtype_to_np_dtype(element_type or TensorProto.FLOAT).itemsize
