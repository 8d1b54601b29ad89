"""ONNX graphs on Android's accelerators, by the operator tables in ONNX Runtime's provider documentation."""

from collections import Counter
from collections.abc import Callable, Mapping
from types import SimpleNamespace

import onnx
from onnxruntime.tools.mobile_helpers.usability_checker import check_partitioning

from unglass.inspection.outline import Placement, Value

# ONNX Runtime's table for QNN 2.22, and Reshape. Later providers run more, so this errs towards leaving.
_QNN_TABLE = """
    Abs Add And ArgMax ArgMin Asin Atan AveragePool BatchNormalization Cast Clip Concat Conv ConvTranspose Cos
    DepthToSpace DequantizeLinear Div Elu Equal Exp Expand Flatten Floor Gather Gelu Gemm GlobalAveragePool Greater
    GreaterOrEqual GridSample HardSwish InstanceNormalization LRN LayerNormalization LeakyRelu Less LessOrEqual Log
    LogSoftmax LpNormalization MatMul Max MaxPool Min Mul Neg Not Or PRelu Pad Pow QuantizeLinear ReduceMax ReduceMean
    ReduceMin ReduceProd ReduceSum Relu Reshape Resize Round Sigmoid Sign Sin Slice Softmax SpaceToDepth Split Sqrt
    Squeeze Sub Tanh Tile TopK Transpose Unsqueeze Where
"""
QNN = frozenset(_QNN_TABLE.split())
_QDQ = ("QuantizeLinear", "DequantizeLinear")


def android_placements(graph: onnx.GraphProto, values: Mapping[str, Value]) -> dict[str, Placement]:
    producers = {name: node for node in graph.node for name in node.output}
    consumers = {name: node for node in graph.node for name in node.input}

    def on_xnnpack(node: onnx.NodeProto) -> bool:
        if node.op_type in _QDQ:  # these fuse into the operator that they wrap
            wrapped = producers.get(node.input[0]) if node.op_type == _QDQ[0] else consumers.get(node.output[0])
            return wrapped is not None and wrapped.op_type not in _QDQ and on_xnnpack(wrapped)
        settings = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        first, *others = (values[name] for name in node.input if name)
        rank = len(first.shape)
        return {
            "AveragePool": rank == 4,
            "MaxPool": rank == 4,
            "Conv": rank == 4 and all(value.constant for value in others),
            "ConvTranspose": rank == 4 and all(value.constant for value in others),
            "Softmax": settings.get("axis", -1) in (-1, rank - 1),
            "Resize": rank in (2, 4) and settings.get("mode") == b"linear",
            "Gemm": True,
            "MatMul": rank == 2,
        }.get(node.op_type, False)

    on_qnn = _placement(graph, lambda node: node.op_type in QNN)
    if any(node.op_type == _QDQ[0] and values[node.input[1]].size > 1 for node in graph.node):
        on_qnn.warnings.append("its activations have a step for each channel, which QNN lacks: export it as w8a16")
    if any(node.op_type == "GridSample" for node in graph.node):
        on_qnn.warnings.append("QNN computes floats in fp16, too coarse for pixel coordinates: keep it on the CPU")
    return {"QNN": on_qnn, "XNNPACK": _placement(graph, on_xnnpack)}


def _placement(graph: onnx.GraphProto, supported: Callable[[onnx.NodeProto], bool]) -> Placement:
    pieces = check_partitioning(graph, SimpleNamespace(is_op_supported=supported), False).num_partitions
    leaving = Counter(node.op_type for node in graph.node if node.op_type not in _QDQ and not supported(node))
    return Placement(dict(leaving.most_common()), pieces, [])
