"""A bundle's graphs on Apple's Core ML, which only macOS has."""

import sys
from collections.abc import Iterable

import numpy as np

from unglass.runtime.bundle import Bundle
from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.extras import need
from unglass.runtime.framing import Tensors

COMPUTE_UNITS = {"all": "ALL", "cpu": "CPU_ONLY", "cpu-gpu": "CPU_AND_GPU", "cpu-ne": "CPU_AND_NE"}


def has_coreml() -> bool:
    return sys.platform == "darwin"


class CoreMLEngine:
    def __init__(self, bundle: Bundle, graphs: Iterable[str], compute_units: str | None = None) -> None:
        if not has_coreml():
            raise UnglassError("Apple's Core ML and its compute units exist only on macOS")
        units = COMPUTE_UNITS.get(compute_units or "all")
        if units is None:
            raise UnglassError(f"the compute units {compute_units!r} are not one of {', '.join(COMPUTE_UNITS)}")
        need("running Core ML", "coremltools")
        import coremltools as ct

        self.name = f"Apple's Core ML, compute units {compute_units or 'all'}"
        self._models = {}
        for graph in graphs:
            path = bundle.graph_path(graph, "coreml")
            with explained(f"Core ML cannot load {path}", Exception):
                self._models[graph] = ct.models.MLModel(str(path), compute_units=ct.ComputeUnit[units])

    def __call__(self, graph: str, inputs: Tensors) -> Tensors:
        with explained(f"the graph {graph} does not run", Exception):
            results = self._models[graph].predict(dict(inputs))
        return {name: np.ascontiguousarray(value, np.float32) for name, value in results.items()}
