"""Record what PyTorch does with one pair."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import torch
from torch.export import ExportedProgram

from unglass.export.graph_writer import GraphWriter
from unglass.export.graphs import module_of
from unglass.export.program import Program
from unglass.runtime.framing import Tensors
from unglass.runtime.golden import Layer, Reference, layer_samples
from unglass.runtime.progress import Report, silent
from unglass.runtime.stages import run_stages

# Layers whose results keep their traced names through both converters.
_NAMED_LAYERS = ("conv2d", "linear", "layer_norm", "scaled_dot_product_attention", "grid_sampler")


def reference_of(program: Program, pair: str, inputs: Tensors, report: Report = silent) -> Reference:
    results: dict[tuple[str, ...], Tensors] = {}

    def remembering(graph: str, given: Tensors) -> Tensors:
        """A probe changes one input, so most of the autoencoder's calls repeat."""
        key = (graph, *(sha256(value.tobytes()).hexdigest() for value in given.values()))
        results[key] = results.get(key) or program.engine(graph, given)
        return results[key]

    tensors = run_stages(program.stages, remembering, inputs | program.constants, report)
    known = 1 - inputs["pose_known"]  # a known pose becomes unknown, and an unknown one a step to the right
    other_pose = {"pose_known": known, "pose": np.array([[known.item(), 0, 0, 1, 0, 0, 0]], np.float32)}
    probes = {"pose": other_pose, "second_view": {"view2": inputs["view1"]}}
    for changed in probes.values():
        changed["correction"] = run_stages(program.stages, remembering, tensors | changed, report)["correction"]

    def layers(graph: str) -> list[Layer]:
        given = program.calls(graph, tensors)[0]
        return record_layers(
            GraphWriter(program.lean_graphs[graph], given).traced, given, program.graphs[graph].outputs
        )

    return Reference(pair, tensors, probes, layers)


@torch.no_grad()
def record_layers(traced: ExportedProgram, inputs: Tensors, outputs: Sequence[str]) -> list[Layer]:
    layers, module = [], traced.module()
    ports = dict(zip(module.graph.output_node().all_input_nodes, outputs, strict=True))  # the converters rename these

    class Recorder(torch.fx.Interpreter):
        def run_node(self, node: torch.fx.Node) -> Any:
            result = super().run_node(node)
            if node.name.rstrip("_0123456789") in _NAMED_LAYERS and result.isfinite().all():
                values = result.numpy()
                span, samples = float(values.max(initial=0) - values.min(initial=0)), layer_samples(values).tolist()
                name, owner = ports.get(node, node.name), module_of(node)
                layers.append(Layer(tensor=name, module=owner, size=values.size, span=span, samples=samples))
            return result

    Recorder(module).run(*map(torch.from_numpy, inputs.values()))
    return layers
