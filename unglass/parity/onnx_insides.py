"""An ONNX graph's inner tensors, made into outputs."""

from collections.abc import Sequence

import onnx
import onnxruntime as ort
from onnx import TensorProto, helper

from unglass.parity.insides import Peak, worst_peak
from unglass.runtime.bundle import Bundle
from unglass.runtime.framing import Tensors
from unglass.runtime.golden import Layer, layer_samples
from unglass.runtime.onnx_engine import open_session, run_session


class OnnxInsides:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._peak_sessions: dict[str, ort.InferenceSession] = {}

    def fp16_peak(self, graph: str, inputs: Tensors) -> Peak | None:
        """A CPU computes fp16 graphs in fp32, where an overflow that a phone would have does no harm."""
        if self._bundle.manifest.graphs[graph].targets["onnx"].precision != "fp16":
            return None
        if graph not in self._peak_sessions:
            model = self._model(graph)
            halves = {v.name for v in model.graph.value_info if v.type.tensor_type.elem_type == TensorProto.FLOAT16}
            names = [name for node in model.graph.node for name in node.output if name in halves]
            for name in names:
                model.graph.node.append(helper.make_node("Abs", [name], [f"abs {name}"]))
                model.graph.node.append(helper.make_node("ReduceMax", [f"abs {name}"], [f"peak {name}"], keepdims=0))
            self._peak_sessions[graph] = self._session(graph, model, [f"peak {name}" for name in names])
        peaks = run_session(self._peak_sessions[graph], graph, inputs)
        return worst_peak(Peak(name.removeprefix("peak "), value.item()) for name, value in peaks.items())

    def samples(self, graph: str, inputs: Tensors, layers: Sequence[Layer]) -> Tensors:
        model = self._model(graph)
        made = {name for node in model.graph.node for name in node.output}
        sizes = {layer.tensor: layer.size for layer in layers if layer.tensor in made}
        if not sizes:
            return {}
        found = run_session(self._session(graph, model, list(sizes)), graph, inputs)
        return {name: layer_samples(values) for name, values in found.items() if values.size == sizes[name]}

    def _model(self, graph: str) -> onnx.ModelProto:
        return onnx.load(self._bundle.graph_path(graph, "onnx"), load_external_data=False)

    def _session(self, graph: str, model: onnx.ModelProto, outputs: list[str]) -> ort.InferenceSession:
        del model.graph.output[:]
        model.graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
        precision = self._bundle.manifest.graphs[graph].targets["onnx"].precision
        return open_session(self._bundle.graph_path(graph, "onnx"), model.SerializeToString(), precision=precision)
