"""A bundle timed beside PyTorch and its own fp32 export, on the same input."""

import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from unglass.export.bundle_writer import export_bundle
from unglass.export.program import Program
from unglass.runtime.bundle import Bundle
from unglass.runtime.framing import Tensors
from unglass.runtime.onnx_engine import OnnxEngine
from unglass.runtime.progress import Report, silent
from unglass.runtime.stages import Engine, run_stage
from unglass.training.sample import sample_pair

TOTAL = "all stages"


def time_engines(
    bundle: Bundle,
    program: Program,
    repeats: int,
    report: Report = silent,
) -> dict[str, dict[str, float]]:
    """Median seconds a photo, by engine and then by graph."""
    own = OnnxEngine(bundle)
    inputs = sample_pair().inputs(program.size)
    narrowed = {
        name: precision
        for name, graph in bundle.manifest.graphs.items()
        if (precision := graph.targets["onnx"].precision) != "fp32"
    }
    engines: dict[str, Engine] = {"PyTorch fp32": program.engine, "ONNX fp32": own}
    with TemporaryDirectory() as scratch:
        if narrowed:
            wide = Path(scratch, "fp32")
            export_bundle(program, wide, {"onnx": "fp32"}, inputs, only=list(narrowed), golden=False, report=report)
            fp32 = OnnxEngine(Bundle(wide), narrowed)
            engines["ONNX fp32"] = lambda graph, given: (fp32 if graph in narrowed else own)(graph, given)
            # A U-Net that could overflow fp16 stays in fp32, while the other graphs do not.
            engines[f"ONNX {narrowed.get('unet') or min(narrowed.values())}"] = own

        # Engines take turns, so that a busy moment slows all of them. The first round warms up.
        rounds = defaultdict(list)
        for number in range(repeats + 1):
            report("timing", number, repeats + 1)
            for name, engine in engines.items():
                rounds[name].append(_time_once(program, engine, inputs))
    return {name: {graph: median(run[graph] for run in runs[1:]) for graph in runs[0]} for name, runs in rounds.items()}


def _time_once(program: Program, engine: Engine, inputs: Tensors) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    tensors = inputs | program.constants
    for stage in program.stages:
        start = time.perf_counter()
        tensors |= run_stage(stage, engine, tensors)
        seconds[stage.graph] += time.perf_counter() - start
    return {**seconds, TOTAL: sum(seconds.values())}
