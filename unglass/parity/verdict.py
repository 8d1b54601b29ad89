"""What verification found."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from unglass.runtime.manifest import Target
from unglass.runtime.precision import Precision

TARGET_NAMES: dict[Target, str] = {"onnx": "ONNX", "coreml": "Core ML"}
PIPELINE = "pipeline"


@dataclass(frozen=True)
class Check:
    subject: str  # a graph, or the pipeline
    tensor: str
    precision: Precision
    db: float
    floor: float
    pair: str

    @property
    def passed(self) -> bool:
        return self.db >= self.floor

    @property
    def margin(self) -> float:
        return self.db - self.floor


@dataclass(frozen=True)
class Photos:
    """At working size, from 0 to 1."""

    check: Check
    before: np.ndarray
    expected: np.ndarray
    actual: np.ndarray


@dataclass
class GraphCost:
    precision: Precision
    bytes: int
    seconds: float = math.inf  # of its fastest call


@dataclass
class TargetVerdict:
    target: Target
    engine: str
    graphs: dict[str, GraphCost]
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)  # on where the first failure arises
    photos: Photos | None = None  # of the pair that agreed least

    @property
    def name(self) -> str:
        return TARGET_NAMES[self.target]

    @property
    def first_failure(self) -> Check | None:
        return next((check for check in self.checks if not check.passed), None)

    def worst_checks(self) -> list[Check]:
        """One for each tensor, over all pairs and sampler steps."""
        groups: dict[tuple[str, str], list[Check]] = {}
        for check in sorted(self.checks, key=lambda check: check.subject == PIPELINE):
            groups.setdefault((check.subject, check.tensor.rstrip("_0123456789")), []).append(check)
        return [min(group, key=lambda check: check.margin) for group in groups.values()]

    def conclusion(self) -> str:
        if not (failed := self.first_failure):
            return f"{self.name} agrees with PyTorch in all {len(self.checks)} checks."
        where = f"{self.name} first differs from PyTorch in {failed.subject}, at {failed.tensor}, on {failed.pair}."
        return " ".join([where, *self.findings])


@dataclass
class Verdict:
    bundle: str
    targets: list[TargetVerdict] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # why something could not be checked

    @property
    def exit_code(self) -> int:
        return 1 if any(target.first_failure for target in self.targets) else 2 if self.errors else 0

    @property
    def status(self) -> str:
        return ("PASSED", "FAILED", "NOT VERIFIED")[self.exit_code]

    def as_text(self) -> str:
        lines = []
        for target in self.targets:
            lines += [f"{target.name}, run by {target.engine}"]
            lines += [f"  {'graph':<13}{'tensor':<26}{'precision':<10}{'dB':>6}{'floor':>7}"]
            for check in target.worst_checks():
                figures = f"{check.db:6.1f}{check.floor:7.0f}  {'ok' if check.passed else 'FAILED'}"
                lines += [f"  {check.subject:<13}{check.tensor:<26}{check.precision:<10}{figures}"]
            lines += [f"  {note}" for note in target.notes]
        return "\n".join([*lines, *(target.conclusion() for target in self.targets), self.status])

    def as_json(self) -> dict[str, Any]:
        targets = {
            target.target: {
                "engine": target.engine,
                "conclusion": target.conclusion(),
                "graphs": {name: _finite(asdict(cost)) for name, cost in target.graphs.items()},
                "checks": [_finite(asdict(check)) | {"passed": check.passed} for check in target.checks],
                "notes": target.notes,
            }
            for target in self.targets
        }
        return {"format_version": 1, "passed": self.exit_code == 0, "errors": self.errors, "targets": targets}


def _finite(record: dict[str, Any]) -> dict[str, Any]:
    return {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in record.items()}
