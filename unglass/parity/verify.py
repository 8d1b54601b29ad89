"""Compare a bundle with PyTorch. ONNX and golden tensors need no torch."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from unglass.parity.comparison import Comparison
from unglass.parity.verdict import Verdict
from unglass.runtime.bundle import Bundle
from unglass.runtime.coreml_engine import CoreMLEngine, has_coreml
from unglass.runtime.errors import UnglassError
from unglass.runtime.extras import need, need_full_install
from unglass.runtime.golden import Reference, golden_reference
from unglass.runtime.manifest import Target
from unglass.runtime.onnx_engine import OnnxEngine
from unglass.runtime.progress import Report, silent
from unglass.runtime.stages import NamedEngine

Folder = str | os.PathLike[str]


def verify(
    bundle: Folder,
    checkpoint: Folder | None = None,
    pairs: Folder | None = None,
    targets: Sequence[Target] = (),
    compute_units: str | None = None,
    report: Report = silent,
) -> Verdict:
    """What keeps a check from running is returned among the verdict's errors, so that reports can carry it."""
    verdict = Verdict(Path(bundle).resolve().name)
    try:
        opened = Bundle(Path(bundle))
        opened.check_all_files()
        chosen = sorted(set(targets or opened.manifest.targets), reverse=True)
        if not chosen or (compute_units and "coreml" not in chosen):
            raise UnglassError(f"there are no {'Core ML ' * bool(chosen)}graphs to check in {bundle}")
        references = _references(opened, checkpoint, pairs)
        comparisons = []
        for number, target in enumerate(chosen):
            report(f"loading {target}", number, len(chosen))
            try:
                comparisons.append(Comparison(opened, target, _engine(opened, target, compute_units)))
            except UnglassError as error:
                verdict.errors.append(str(error))
        for reference in references if comparisons else ():
            for comparison in comparisons:
                comparison.add(reference, report)
        verdict.targets = [comparison.verdict for comparison in comparisons]
    except UnglassError as error:
        verdict.errors.append(str(error))
    return verdict


def assert_parity(
    bundle: Folder,
    *,
    checkpoint: Folder | None = None,
    pairs: Folder | None = None,
    targets: Sequence[Target] = (),
    compute_units: str | None = None,
) -> None:
    """`unglass verify` for a test suite: raises AssertionError, with the report, unless every check runs and passes."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    verdict = verify(bundle, checkpoint, pairs, targets, compute_units)
    if verdict.exit_code:
        raise AssertionError("\n".join([verdict.as_text(), *verdict.errors]))


def _references(bundle: Bundle, checkpoint: Folder | None, pairs: Folder | None) -> Iterable[Reference]:
    if checkpoint is None and pairs is None:
        return [golden_reference(bundle)]
    need_full_install("running the checkpoint")
    from unglass.parity.reference import fresh_references

    return fresh_references(bundle, Path(checkpoint) if checkpoint else None, Path(pairs) if pairs else None)


def _engine(bundle: Bundle, target: Target, compute_units: str | None) -> NamedEngine:
    bundle.check_target(target)
    graphs = bundle.manifest.exported_graphs
    if target == "onnx":
        return OnnxEngine(bundle, graphs)
    need("checking Core ML (--target onnx leaves it out)", "coremltools", "torch")
    if has_coreml() or compute_units:
        return CoreMLEngine(bundle, graphs, compute_units)
    from unglass.parity.coreml.interpreter import InterpreterEngine

    return InterpreterEngine(bundle, graphs)
