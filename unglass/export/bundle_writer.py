"""Write a whole bundle, or nothing."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from unglass.export import to_coreml, to_onnx
from unglass.export.golden import record_layers, reference_of
from unglass.export.graph_writer import GraphWriter, graph_path
from unglass.export.precisions import RECIPE_KINDS, precision_for
from unglass.export.program import Program
from unglass.export.recipe import PrecisionRecipe
from unglass.model.checkpoint import fingerprint
from unglass.model.correction import MIN_CONFIDENCES
from unglass.runtime.atomic import check_replaceable, files_in, replacing_folder
from unglass.runtime.bundle import bundle_files, sha256
from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Tensors
from unglass.runtime.golden import Layers
from unglass.runtime.limits import FP16_MAX
from unglass.runtime.manifest import (
    MANIFEST,
    Graph,
    GraphFile,
    Manifest,
    Shapes,
    StoredTensor,
    Target,
    input_shapes,
)
from unglass.runtime.precision import Precision
from unglass.runtime.progress import Report, silent


def export_bundle(
    program: Program,
    out: Path,
    precisions: dict[Target, Precision],
    sample: Tensors,
    recipe: PrecisionRecipe | None = None,
    calibration: Sequence[Tensors] = (),
    only: Sequence[str] = (),
    golden: bool = True,
    report: Report = silent,
) -> None:
    """`sample` and each of `calibration` are a bundle's inputs. The sample gives the golden tensors.

    The precisions of `RECIPE_KINDS` need the recipe, and w8a16 needs the calibration.
    """
    chosen, weights_sha256 = program.chosen(only), fingerprint(program.model)
    if recipe and recipe.choices.weights_sha256 != weights_sha256:
        raise UnglassError("the recipe was made for other weights; calibrate this checkpoint")
    plans = {name: recipe.plan(name) for name in program.heavy(only)} if recipe else {}
    total, done = len(chosen) * len(precisions), 0

    def activations(name: str) -> Iterator[Tensors]:
        for number, inputs in enumerate(calibration, 1):
            report(f"calibrating {name} on pair {number} of {len(calibration)}", done, total)
            yield from program.calls(name, program.run(inputs))

    with replacing_folder(out, "bundle", bundle_files) as draft:
        report("running PyTorch", done, total)
        reference = reference_of(program, "the sample pair", sample, report) if golden else None
        tensors = reference.tensors if reference else program.run(sample)
        computed = {name: value for name, value in tensors.items() if golden and name not in program.constants}
        stored = _store(computed, draft, "golden")
        probes = reference.probes if reference else {}
        stored_probes = {name: _store(probe, draft, f"golden/{name}") for name, probe in probes.items()}
        graphs, layer_files = {}, {}
        for name, stage in {stage.graph: stage for stage in program.stages}.items():
            graph, files = program.lean_graphs[name], {}
            inputs, outputs = (_shapes(ports, tensors) for ports in (stage.inputs, stage.outputs))
            if name in chosen:
                given = program.calls(name, tensors)[0]
                writer = GraphWriter(graph, given)
                layers = record_layers(writer.traced, given, graph.outputs)
                if golden and layers:
                    layer_files[name] = f"golden/{name}.layers.json"
                    Layers(format_version=1, layers=layers).write(draft / layer_files[name])
                for target, wanted in precisions.items():
                    precision = precision_for(name, graph, wanted)
                    if (precision == "fp16" or target == "coreml") and any(one.span > FP16_MAX / 2 for one in layers):
                        precision = "fp32"  # another photo could overflow it
                    report(f"{name} to {target}, {precision}", done, total)
                    path, plan = graph_path(name, target), plans[name] if (target, precision) in RECIPE_KINDS else {}
                    writer.write(draft / path, target, precision, plan, activations(name))
                    files[target] = GraphFile(path=path, precision=precision)
                    done += 1
            graphs[name] = Graph(inputs=inputs, outputs=outputs, targets=files)

        Manifest(
            format_version=1,
            size=program.size,
            inputs=input_shapes(program.size),
            outputs={name: tensors[name].shape for name in program.outputs},
            min_confidence=MIN_CONFIDENCES[program.model.config.aligner],
            graphs=graphs,
            stages=program.stages,
            burst=program.burst,
            constants=_store(program.constants, draft, "constants"),
            golden=stored,
            probes=stored_probes,
            layers=layer_files,
            requires=_requirements(precisions),
            provenance=_provenance(program, weights_sha256),
            files={name: sha256(draft / name) for name in files_in(draft)},
        ).write(draft / MANIFEST)


def check_bundle_folder(out: Path) -> None:
    check_replaceable(out, "bundle", bundle_files)


def _requirements(precisions: dict[Target, Precision]) -> dict[str, str]:
    needs = {"ios": str(to_coreml.IOS)} if "coreml" in precisions else {}
    if "onnx" in precisions:
        needs |= {"onnx_opset": str(to_onnx.opset_of(precisions["onnx"])), "onnxruntime": "1.22", "android_api": "24"}
    return needs


def _shapes(ports: dict[str, str], tensors: Tensors) -> Shapes:
    return {port: tensors[name].shape for port, name in ports.items()}


def _store(tensors: Tensors, bundle: Path, folder: str) -> dict[str, StoredTensor]:
    stored = {name: StoredTensor(path=f"{folder}/{name}.bin", shape=value.shape) for name, value in tensors.items()}
    for name, entry in stored.items():
        (bundle / folder).mkdir(exist_ok=True)
        (bundle / entry.path).write_bytes(tensors[name].astype("<f4").tobytes())
    return stored


def _provenance(program: Program, weights_sha256: str) -> dict[str, str]:
    return {
        "preset": program.model.config.preset,
        "weights_sha256": weights_sha256,
        "prediction_type": program.model.schedule.prediction_type,
        **{package: version(package) for package in ("unglass", "torch", "diffusers", "onnxruntime", "coremltools")},
    }
