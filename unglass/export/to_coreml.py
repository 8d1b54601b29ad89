"""A traced graph as a Core ML package. Converts on Linux, where nothing can run it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import coremltools as ct
import numpy as np
import torch
from coremltools.optimize import coreml as compression
from torch.export import ExportedProgram

from unglass.export import fp16_safety
from unglass.export.graphs import StageGraph, module_of
from unglass.export.recipe import Plan
from unglass.runtime.errors import UnglassError
from unglass.runtime.limits import LARGEST_PIECE
from unglass.runtime.precision import Precision

IOS = 17
_REWRITTEN = {torch.ops.aten.alias.default: torch.clone, **fp16_safety.NORMS}  # coremltools lacks `alias`


@contextmanager
def _weights_written() -> Iterator[None]:
    """coremltools keeps weights in the temporary folder, and does not raise OSError when that is full."""
    try:
        yield
    except RuntimeError as error:
        if "FileWriter" not in str(error):
            raise
        raise UnglassError(f"cannot write Core ML weights in {gettempdir()}; make room there, or set TMPDIR") from error


@_weights_written()
def convert(graph: StageGraph, traced: ExportedProgram, precision: Precision) -> ct.models.MLModel:
    """In fp32, or else in fp16 with its weights not yet compressed."""
    shapes = (tuple(given.shape) for given in traced.example_inputs[0])
    return ct.convert(
        traced.run_decompositions(_REWRITTEN | fp16_safety.ATTENTION),
        inputs=[ct.TensorType(name, shape, np.float32) for name, shape in zip(graph.inputs, shapes, strict=True)],
        outputs=[ct.TensorType(name, dtype=np.float32) for name in graph.outputs],
        minimum_deployment_target=ct.target[f"iOS{IOS}"],
        compute_precision=ct.precision.FLOAT32 if precision == "fp32" else ct.precision.FLOAT16,
        skip_model_load=True,
    )


@_weights_written()
def write(package: ct.models.MLModel, traced: ExportedProgram, path: Path, precision: Precision, plan: Plan) -> None:
    """`package` stays as it is."""
    if precision == "int8":
        config = compression.OptimizationConfig(compression.OpLinearQuantizerConfig("linear_symmetric"))
        package = compression.linear_quantize_weights(package, config)
    elif precision.startswith("palette"):
        package = compression.palettize_weights(package, compression.OptimizationConfig(_palette(precision)))
    elif precision == "mixed":
        layers = {f"{node.name}_cast_fp16": plan.get(module_of(node)) for node in traced.graph.nodes}
        chosen = {name: _palette(layer.form) for name, layer in layers.items() if layer}
        config = compression.OptimizationConfig(_palette("palette8"), op_name_configs=chosen)
        package = compression.palettize_weights(package, config)
    path.parent.mkdir(exist_ok=True)
    if precision == "fp16" and _weight_bytes(package) > LARGEST_PIECE:
        with TemporaryDirectory(dir=path.parent) as scratch:
            ct.models.utils.bisect_model(
                package, scratch, merge_chunks_to_pipeline=True, check_output_correctness=False
            )
            shutil.move(next(Path(scratch).iterdir()), path)
    else:
        package.save(str(path))
    (path / "executorch_debug_handle_mapping.json").unlink(missing_ok=True)
    weights = path / "Data" / "com.apple.CoreML" / "weights"
    if not any(weights.iterdir()):
        # The package does not open without this folder, and git drops empty ones.
        (weights / "none.txt").write_text("This graph has no weights.\n", encoding="utf-8")


def _palette(form: str) -> compression.OpPalettizerConfig | None:
    return None if form == "float" else compression.OpPalettizerConfig("kmeans", int(form.removeprefix("palette")))


def _weight_bytes(package: ct.models.MLModel) -> int:
    return sum(path.stat().st_size for path in Path(package.weights_dir).iterdir())
