"""Every graph of a bundle, summed up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from rich.filesize import decimal

from unglass.inspection.onnx_outline import onnx_outline
from unglass.inspection.outline import Outline, Placement
from unglass.parity.verdict import TARGET_NAMES
from unglass.runtime.bundle import Bundle
from unglass.runtime.errors import explained
from unglass.runtime.extras import need
from unglass.runtime.manifest import Target
from unglass.runtime.precision import Precision
from unglass.runtime.progress import Report, silent

KINDS_SHOWN = 5


@dataclass(frozen=True)
class GraphSummary:
    precision: Precision
    calls: int  # for one photo
    bytes: int
    peak_bytes: int  # the file, and the most that its tensors need at once
    multiply_adds: int  # in one call
    operators: dict[str, int]
    accelerators: dict[str, Placement]


Summaries = dict[Target, dict[str, GraphSummary]]


def summarise(bundle: Bundle, targets: Sequence[Target] = (), report: Report = silent) -> Summaries:
    manifest, summaries = bundle.manifest, Summaries()
    jobs = list(product(sorted(set(targets or manifest.targets), reverse=True), manifest.exported_graphs))
    for number, (target, graph) in enumerate(jobs):
        report(f"reading {graph}, {target}", number, len(jobs))
        outline, size = _outline(bundle, graph, target), bundle.graph_bytes(graph, target)
        summaries.setdefault(target, {})[graph] = GraphSummary(
            precision=manifest.graphs[graph].targets[target].precision,
            calls=sum(stage.graph == graph for stage in manifest.stages),
            bytes=size,
            peak_bytes=size + outline.peak_tensor_bytes(),
            multiply_adds=outline.multiply_adds(),
            operators=dict(Counter(op.kind for op in outline.operators).most_common()),
            accelerators=outline.placements,
        )
    return summaries


def as_json(summaries: Summaries) -> dict[str, Any]:
    def record(graph: GraphSummary) -> dict[str, Any]:
        return vars(graph) | {"accelerators": {name: found._asdict() for name, found in graph.accelerators.items()}}

    targets = {target: {name: record(graph) for name, graph in graphs.items()} for target, graphs in summaries.items()}
    return {"format_version": 1, "targets": targets}


def as_text(summaries: Summaries) -> str:
    lines, row = [], "{:<15}{:<10}{:>6}{:>11}{:>11}{:>17}{:>13}".format
    for target, graphs in summaries.items():
        lines += [
            row(TARGET_NAMES[target], "precision", "calls", "size", "operators", "G multiply-adds", "peak memory")
        ]
        for name, graph in graphs.items():
            work = (sum(graph.operators.values()), f"{graph.multiply_adds / 1e9:.3f}")
            lines += [
                row(f"  {name}", graph.precision, graph.calls, decimal(graph.bytes), *work, decimal(graph.peak_bytes))
            ]
        for accelerator in next(iter(graphs.values())).accelerators:
            lines += ["", f"On {accelerator}"]
            lines += [f"  {name:<13}{_describe(graph.accelerators[accelerator])}" for name, graph in graphs.items()]
        lines += [""]
    return "\n".join(
        [*lines, "Memory and accelerators are estimates, from the graphs and published lists, not a phone."]
    )


def _outline(bundle: Bundle, graph: str, target: Target) -> Outline:
    path = bundle.graph_path(graph, target)
    if target == "onnx":
        with explained(f"cannot read {path}", Exception):  # protobuf and onnx share no narrower base
            return onnx_outline(path)
    need("reading Core ML (--target onnx leaves it out)", "coremltools")
    from unglass.inspection.coreml_outline import coreml_outline

    return coreml_outline(path)


def _describe(placement: Placement) -> str:
    leaving = [f"{count} {kind}" for kind, count in placement.leaving.items()]
    if len(leaving) > KINDS_SHOWN + 1:
        leaving[KINDS_SHOWN:] = [f"{sum(list(placement.leaving.values())[KINDS_SHOWN:])} others"]
    parts = [f"leaving: {', '.join(leaving)}" if leaving else "every operator stays"]
    parts += [f"the rest is in {placement.pieces} pieces"] if (placement.pieces or 0) > 1 else []
    return "; ".join([*parts, *placement.warnings])
