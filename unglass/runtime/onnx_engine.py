"""A bundle's graphs on ONNX Runtime's CPU provider."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import onnxruntime as ort

from unglass.runtime.bundle import Bundle
from unglass.runtime.errors import explained
from unglass.runtime.framing import Tensors
from unglass.runtime.precision import Precision

SLOW_TO_OPTIMISE = "aligner"  # its thousands of small operators take most of the loading time, and gain nothing
_CPU_FEATURES = {cv2.getHardwareFeatureName(code) for code in range(64) if cv2.checkHardwareSupport(code)}


class OnnxEngine:
    name = f"ONNX Runtime {ort.__version__} on the CPU"

    def __init__(self, bundle: Bundle, graphs: Iterable[str] | None = None, low_memory: bool = False) -> None:
        def load(graph: str) -> tuple[str, ort.InferenceSession]:
            path = bundle.graph_path(graph, "onnx")
            precision = bundle.manifest.graphs[graph].targets["onnx"].precision
            return graph, open_session(path, None, low_memory, graph != SLOW_TO_OPTIMISE, precision)

        chosen = list(graphs or bundle.manifest.graphs)
        with ThreadPoolExecutor(usable_cores()) as pool:
            # A lone graph loads here: what another thread allocates is slow to go back to the system.
            self._sessions = dict(pool.map(load, chosen) if chosen[1:] else map(load, chosen))

    def __call__(self, graph: str, inputs: Tensors) -> Tensors:
        return run_session(self._sessions[graph], graph, inputs)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(
    path: Path,
    edited: bytes | None = None,
    low_memory: bool = False,
    optimise: bool = True,
    precision: Precision | None = None,
) -> ort.InferenceSession:
    """`edited` stands in for the file, and may use the weights that lie beside it."""
    options = ort.SessionOptions()
    options.log_severity_level = 4
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_cpu_mem_arena = options.enable_mem_pattern = not low_memory  # they trade memory for speed
    # Left to its default, it pins its threads, and the calling thread can then share a core with one for seconds.
    options.intra_op_num_threads = usable_cores()
    # Each graph has its own threads: left spinning after a stage, they would take the cores from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # They also spin once made, by default for long enough to slow the loading of the other graphs.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "1000")
    # On x86 without VNNI, the default 8-bit kernels saturate. The safe ones are slower, also where VNNI is there.
    # A w8a16 graph uses neither kind, and ONNX Runtime 1.32 can fail to load it with the safe ones.
    needs_safe_kernels = "AVX512VNNI" not in _CPU_FEATURES and precision != "w8a16"
    options.add_session_config_entry("session.x64quantprecision", str(int(needs_safe_kernels)))
    if edited:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.parent))
    with explained(f"ONNX Runtime {ort.__version__} cannot load {path}", Exception):
        return ort.InferenceSession(edited or path, options, providers=["CPUExecutionProvider"])


def run_session(session: ort.InferenceSession, graph: str, inputs: Tensors) -> Tensors:
    with explained(f"the graph {graph} does not run", Exception):  # its exceptions share no narrower base
        results = session.run(None, inputs)
    return {output.name: result for output, result in zip(session.get_outputs(), results, strict=True)}
