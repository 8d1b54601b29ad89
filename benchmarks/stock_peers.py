"""A plain torch.onnx export of the model as trained, and what ONNX Runtime's own quantizers make of it."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static

from unglass.export.graphs import StageGraph
from unglass.export.onnx_qnn import end_constants_names
from unglass.runtime.framing import Tensors


def plain_export(graph: StageGraph, example: Tensors, path: Path, any_size: bool) -> None:
    given = tuple(map(torch.tensor, example.values()))
    sides = {2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO}
    with torch.no_grad():
        traced = torch.export.export(graph, given, dynamic_shapes=((sides,),) if any_size else None)
    exported = torch.onnx.export(traced, input_names=graph.inputs, output_names=graph.outputs, verbose=False)
    end_constants_names(exported.model)  # or the stock quantizer crashes on this graph
    exported.save(path)


def quantize(source: Path, path: Path, how: str, samples: Sequence[Tensors]) -> None:
    if how == "dynamic int8":
        return quantize_dynamic(source, path, per_channel=True, weight_type=QuantType.QUInt8)
    remaining = iter(samples)
    reader = SimpleNamespace(get_next=lambda: next(remaining, None))
    kinds = ["Conv"] if how == "static int8, convolutions" else None
    quantize_static(
        source, path, reader, op_types_to_quantize=kinds, per_channel=True, activation_type=QuantType.QUInt8
    )


QUANTIZERS = ("static int8", "static int8, convolutions", "dynamic int8")
