"""The loop that runs a bundle. It knows nothing of diffusion: any engine that can call a graph by name will do."""

import threading
from collections.abc import Callable, Sequence
from typing import Protocol

from unglass.runtime.framing import Tensors
from unglass.runtime.manifest import BurstProgram, Stage
from unglass.runtime.progress import Report, silent

Engine = Callable[[str, Tensors], Tensors]


class NamedEngine(Protocol):
    name: str  # for reports

    def __call__(self, graph: str, inputs: Tensors) -> Tensors: ...


class OneGraphAtATime:
    """Unloads a graph before it loads the next, so that memory follows the largest and not their sum."""

    def __init__(self, load: Callable[[list[str]], Engine]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._loaded: dict[str, Engine] = {}

    def __call__(self, graph: str, inputs: Tensors) -> Tensors:
        with self._lock:
            if graph not in self._loaded:
                self._loaded.clear()
                self._loaded[graph] = self._load([graph])
            # Copies, as a result can keep the whole of its graph's working memory alive.
            return {port: value.copy() for port, value in self._loaded[graph](graph, inputs).items()}


def run_stage(stage: Stage, engine: Engine, tensors: Tensors) -> Tensors:
    results = engine(stage.graph, {port: tensors[name] for port, name in stage.inputs.items()})
    return {name: results[port] for port, name in stage.outputs.items()}


def run_stages(stages: Sequence[Stage], engine: Engine, given: Tensors, report: Report = silent) -> Tensors:
    """Every tensor by name, from the inputs and constants in `given`."""
    tensors = dict(given)
    for number, stage in enumerate(stages):
        report(stage.graph, number, len(stages))
        tensors |= run_stage(stage, engine, tensors)
    return tensors


def run_burst(
    stages: Sequence[Stage], burst: BurstProgram, engine: Engine, pairs: Sequence[Tensors], report: Report = silent
) -> Tensors:
    """As `run_stages`, for the inputs and constants of several pairs that share view 1."""
    sums: Tensors = {}
    for index, given in enumerate(pairs):
        report(f"view {index + 2}", index, len(pairs))
        tensors = run_stages(stages[: burst.view_stage_count], engine, given)
        sums = {name: tensors[name] + sums.get(name, 0) for name in burst.summed}
    return run_stages(stages[burst.view_stage_count :], engine, tensors | sums)
