"""A traced graph as an ONNX file."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx_ir as ir
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxscript import optimizer
from torch.export import ExportedProgram

from unglass.export import fp16_safety
from unglass.export.graphs import StageGraph
from unglass.export.onnx_attention import fused_attention
from unglass.export.onnx_integers import narrow
from unglass.export.onnx_qnn import end_constants_names, quantize_for_qnn
from unglass.export.onnx_sampling import gather_repeated_samples
from unglass.export.recipe import Plan
from unglass.runtime.framing import Tensors
from unglass.runtime.precision import Precision

IR_VERSION = 10
INLINE_WEIGHTS_LIMIT = 2**26  # beyond it, loading would hold the weights twice; protobuf ends at 2 GB
PLANNED = ("int8", "int4")


def opset_of(precision: Precision) -> int:
    """21 has 4-bit integers. 20 has Gelu as one kernel, and not yet GroupNormalization, which QNN lacks."""
    return {"int4": 21, "int8": 20, "w8a16": 20}.get(precision, 18)


def convert(graph: StageGraph, traced: ExportedProgram, precision: Precision) -> ir.Model:
    """Still in fp32, but with the operators that suit the precision."""
    if precision == "fp16":
        traced = traced.run_decompositions(dict(fp16_safety.ATTENTION))
    elif precision in PLANNED:
        traced = traced.run_decompositions({torch.ops.aten.scaled_dot_product_attention.default: fused_attention})
    names = {"input_names": graph.inputs, "output_names": graph.outputs}
    settings = {"opset_version": opset_of(precision), "optimize": graph.heavy, "verbose": False}
    converted = torch.onnx.export(traced, **names, **settings)  # type: ignore[arg-type]
    assert converted is not None
    model = converted.model
    if not graph.heavy:  # the optimiser's pattern search is quadratic in the aligner's many slices, and gains nothing
        optimizer.fold_constants_ir(model, onnx_shape_inference=True)
        optimizer.optimize_ir(model, num_iterations=0)
        gather_repeated_samples(model.graph)
    model.ir_version = IR_VERSION
    if precision == "w8a16":
        end_constants_names(model)
    _strip_metadata(model)
    return model


def write(model: ir.Model, path: Path, precision: Precision, plan: Plan, samples: Iterable[Tensors]) -> None:
    """`model` stays as it is. `samples` are the graph's inputs, which only w8a16 reads."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if precision == "fp16":
        model = _in_fp16(model)
    elif precision == "w8a16":
        with TemporaryDirectory(dir=path.parent) as scratch:
            _save(model, Path(scratch, "float.onnx"))
            model = ir.from_proto(quantize_for_qnn(Path(scratch, "float.onnx"), iter(samples)))
        model.graph.sort()
    elif precision in PLANNED:
        model = model.clone()
        narrow(model, plan)
        optimizer.remove_unused_nodes(model)
    _save(model, path)


def _in_fp16(model: ir.Model) -> ir.Model:
    half = ir.from_proto(convert_float_to_float16(ir.to_proto(model), keep_io_types=True, disable_shape_infer=True))
    half.graph.sort()
    for value in half.graph.initializers.values():
        if value.const_value is not None:  # the converter declares as fp16 even those that it leaves fp32
            value.dtype = value.const_value.dtype
    return half


def _strip_metadata(model: ir.Model) -> None:
    """It holds stack traces, with the paths of the machine that exported."""
    model.graph.metadata_props.clear()
    for node in model.graph:
        node.metadata_props.clear()
        for value in (*node.inputs, *node.outputs):
            if value is not None:
                value.metadata_props.clear()


def _save(model: ir.Model, path: Path) -> None:
    weights = (value.const_value for value in model.graph.initializers.values())
    large = sum(weight.nbytes for weight in weights if weight is not None) > INLINE_WEIGHTS_LIMIT
    ir.save(model, path, external_data=f"{path.name}.data" if large else None)
