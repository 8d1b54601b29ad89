"""Which precisions each target has, and what each makes of each graph."""

from collections.abc import Sequence

from unglass.export.graphs import StageGraph
from unglass.export.recipe import Kind
from unglass.runtime.errors import UnglassError
from unglass.runtime.manifest import Target
from unglass.runtime.precision import Precision

DEFAULTS: dict[Target, Precision] = {"onnx": "int8", "coreml": "fp16"}
OFFERED: dict[Target, tuple[Precision, ...]] = {
    "onnx": ("fp32", "fp16", "int8", "w8a16", "int4"),
    "coreml": ("fp32", "fp16", "int8", "w8a8", "palette8", "palette6", "palette4", "mixed"),
}
RECIPE_KINDS: dict[tuple[Target, Precision], Kind] = {
    ("onnx", "int8"): "int8",
    ("onnx", "int4"): "int4",
    ("coreml", "w8a8"): "int8",
    ("coreml", "mixed"): "mixed",
}


def choose_precisions(wanted: Precision | None, targets: Sequence[str]) -> dict[Target, Precision]:
    """Without `targets`, every target that has the precision."""
    chosen = {name: wanted or own for name, own in DEFAULTS.items() if not targets or name in targets}
    for name, precision in chosen.items():
        if targets and precision not in OFFERED[name]:
            raise UnglassError(f"{name} has no precision {precision}; it has {', '.join(OFFERED[name])}")
    return {name: precision for name, precision in chosen.items() if precision in OFFERED[name]}


def recipe_kind(precisions: dict[Target, Precision]) -> Kind | None:
    return next((RECIPE_KINDS[pair] for pair in precisions.items() if pair in RECIPE_KINDS), None)


def precision_for(name: str, graph: StageGraph, wanted: Precision) -> Precision:
    if not graph.heavy:
        return "fp32"
    # The autoencoder has a tenth of the weights, and every error of its own shows in the photo.
    return "palette8" if wanted.startswith("palette") and name != "unet" else wanted
