"""One graph, traced once, and written for either target."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram

from unglass.export import to_coreml, to_onnx
from unglass.export.coreml_integers import in_integers
from unglass.export.graphs import StageGraph
from unglass.export.recipe import Plan
from unglass.runtime.framing import Tensors
from unglass.runtime.manifest import Target
from unglass.runtime.precision import Precision


def graph_path(name: str, target: Target) -> str:
    return f"onnx/{name}/model.onnx" if target == "onnx" else f"coreml/{name}.mlpackage"


class GraphWriter:
    """Keeps its last conversion, so that trying another plan costs little."""

    def __init__(self, graph: StageGraph, example: Tensors) -> None:
        self._graph, self._example = graph, example
        self.traced = self._trace()
        self._converted: dict[tuple[Target, Precision], Any] = {}

    def write(
        self, path: Path, target: Target, precision: Precision, plan: Plan, samples: Iterable[Tensors] = ()
    ) -> None:
        key = target, precision
        if precision == "w8a8":
            with in_integers(self._graph, plan):
                self._converted = {key: to_coreml.convert(self._graph, self._trace(), precision)}
        elif key not in self._converted:
            self._converted.clear()  # first, as each is as large as the model
            convert = to_onnx.convert if target == "onnx" else to_coreml.convert
            self._converted[key] = convert(self._graph, self.traced, precision)
        if target == "onnx":
            to_onnx.write(self._converted[key], path, precision, plan, samples)
        else:
            to_coreml.write(self._converted[key], self.traced, path, precision, plan)

    @torch.no_grad()
    def _trace(self) -> ExportedProgram:
        # Copies, as one tensor given twice would be traced as one input.
        return torch.export.export(self._graph, tuple(map(torch.tensor, self._example.values())))
