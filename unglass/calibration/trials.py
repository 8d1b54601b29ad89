"""A plan, exported for real and compared with PyTorch on inputs that calibration has not seen."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from unglass.calibration.noise import HEADROOMS
from unglass.calibration.statistics import LayerStatistics
from unglass.calibration.tradeoff import tradeoff
from unglass.export.graph_writer import GraphWriter, graph_path
from unglass.export.graphs import StageGraph
from unglass.export.recipe import Kind
from unglass.parity.coreml.interpreter import Interpreter
from unglass.parity.metrics import psnr
from unglass.runtime.framing import Tensors
from unglass.runtime.manifest import Target
from unglass.runtime.onnx_engine import open_session, run_session

SAFETY_DB = 1.0  # what wider ranges may cost here, as they clip less on the photos to come


class Call(NamedTuple):
    inputs: Tensors
    outputs: Tensors


class Measured(NamedTuple):
    db: float  # of the worst output on the worst input
    bytes: int


class Trials:
    def __init__(
        self, name: str, graph: StageGraph, kind: Kind, layers: dict[str, LayerStatistics], held_out: list[Call]
    ) -> None:
        self.layers, self._name, self._graph, self._kind, self._held_out = layers, name, graph, kind, held_out
        self.curve = tradeoff(layers, kind, HEADROOMS[0])
        self._writer: GraphWriter | None = None
        self.measured: dict[int, Measured] = {}  # by point of the curve

    def search_ranges(self, floor: float) -> None:
        """The estimate knows rounding but not clipping, so ranges are widened for as long as the real graph gains."""
        point = self.curve.first_guess(floor)
        for headroom in HEADROOMS[1:] if self._kind != "mixed" else ():
            db, before = self.measure(point).db, (self.curve, self.measured)
            self.curve, self.measured = tradeoff(self.layers, self._kind, headroom), {}
            if self.measure(point).db < db - SAFETY_DB:
                self.curve, self.measured = before
                return

    def measure(self, point: int) -> Measured:
        if point not in self.measured:
            self._writer = self._writer or GraphWriter(self._graph, self._held_out[0].inputs)
            target: Target = "coreml" if self._kind == "mixed" else "onnx"
            with TemporaryDirectory() as scratch:
                path = Path(scratch, graph_path(self._name, target))
                self._writer.write(path, target, self._kind, self.curve.plan(point))
                size = sum(file.stat().st_size for file in Path(scratch).rglob("*") if file.is_file())
                run = Interpreter(path) if target == "coreml" else partial(run_session, open_session(path), self._name)
                self.measured[point] = Measured(self._worst(run), size)
        return self.measured[point]

    def _worst(self, run: Callable[[Tensors], Tensors]) -> float:
        results = ((run(call.inputs), call.outputs) for call in self._held_out)
        return min(psnr(actual[port], value) for actual, expected in results for port, value in expected.items())
