"""A Core ML package's inner tensors, as the interpreter computes them."""

import re
from collections.abc import Sequence

import torch

from unglass.parity.coreml.interpreter import Interpreter, InterpreterEngine
from unglass.parity.insides import Peak, worst_peak
from unglass.runtime.bundle import Bundle
from unglass.runtime.framing import Tensors
from unglass.runtime.golden import Layer, layer_samples
from unglass.runtime.stages import NamedEngine


class CoreMLInsides:
    def __init__(self, bundle: Bundle, engine: NamedEngine) -> None:
        self._bundle = bundle
        self._graphs = engine.graphs if isinstance(engine, InterpreterEngine) else {}

    def fp16_peak(self, graph: str, inputs: Tensors) -> Peak | None:
        if self._bundle.manifest.graphs[graph].targets["coreml"].precision == "fp32":
            return None
        halves = (result for result in self._interpreter(graph).results(inputs) if result[1].dtype == torch.float16)
        return worst_peak(Peak(var.name, value.abs().max().item()) for var, value in halves)

    def samples(self, graph: str, inputs: Tensors, layers: Sequence[Layer]) -> Tensors:
        sizes, found = {layer.tensor: layer.size for layer in layers}, {}
        for var, value in self._interpreter(graph).results(inputs):
            traced_name = re.sub(r"^linear_0$", "linear", var.name.removesuffix("_cast_fp16"))
            if sizes.get(traced_name) == value.numel():
                found[traced_name] = layer_samples(value.numpy())
        return found

    def _interpreter(self, graph: str) -> Interpreter:
        if graph not in self._graphs:
            self._graphs[graph] = Interpreter(self._bundle.graph_path(graph, "coreml"))
        return self._graphs[graph]
