"""One target of a bundle, compared with PyTorch on one pair after another."""

import math
import time
from typing import get_args

import numpy as np

from unglass.parity import insides
from unglass.parity.metrics import gain_db, psnr, rms, snr
from unglass.parity.verdict import PIPELINE, Check, GraphCost, Photos, TargetVerdict
from unglass.runtime.bundle import Bundle
from unglass.runtime.framing import Tensors
from unglass.runtime.golden import Reference
from unglass.runtime.manifest import Target
from unglass.runtime.precision import Precision
from unglass.runtime.progress import Report
from unglass.runtime.stages import NamedEngine, run_stages

# Every precision below fp16 is held to int8's floors.
FLOORS: dict[Precision, float] = dict.fromkeys(get_args(Precision), 35) | {"fp32": 80, "fp16": 45}
CORRECTION_FLOORS: dict[Precision, float] = dict.fromkeys(FLOORS, 20) | {"fp32": 60, "fp16": 30}
EFFECT_FLOORS: dict[Precision, float] = dict.fromkeys(FLOORS, 10) | {"fp32": 40, "fp16": 20}
MOBILE_PHOTO_FLOOR = 40
HEADROOM = "fp16 headroom"
FAINT_EFFECT_DB = 10  # an effect this far below the correction's allowed error is lost in rounding


class Comparison:
    def __init__(self, bundle: Bundle, target: Target, engine: NamedEngine) -> None:
        self._manifest, self._engine = bundle.manifest, engine
        self._constants = bundle.read_tensors(bundle.manifest.constants)
        self._insides = insides.open_insides(bundle, target, engine)
        graphs = {
            name: GraphCost(bundle.manifest.graphs[name].targets[target].precision, bundle.graph_bytes(name, target))
            for name in bundle.manifest.exported_graphs
        }
        self._precision = min((graph.precision for graph in graphs.values()), key=FLOORS.__getitem__)
        self.verdict = TargetVerdict(target, engine.name, graphs)

    def add(self, reference: Reference, report: Report) -> None:
        def step(task: str) -> Report:
            return lambda what, done, total: report(f"{self.verdict.name}, {task}: {what}", done, total)

        sound_so_far = not self.verdict.first_failure
        self._check_graphs(reference, step(reference.pair))
        if len(self.verdict.graphs) == len(self._manifest.graphs):
            inputs = {name: reference.tensors[name] for name in self._manifest.inputs} | self._constants
            actual = run_stages(self._manifest.stages, self._engine, inputs, step("whole pipeline"))
            self._check_pipeline(reference, actual)
            for name, probe in reference.probes.items():
                changed = inputs | {key: value for key, value in probe.items() if key in inputs}
                moved = run_stages(self._manifest.stages, self._engine, changed, step(f"another {name}"))
                self._check_effect(reference, name, actual["correction"], moved["correction"])
        else:
            self._note("The pipeline was not checked: the bundle holds only some of its graphs.")
        if sound_so_far and (failed := self.verdict.first_failure):
            step("a check failed")("looking for the layer", 0, 1)
            self.verdict.findings += filter(None, [self._diverging_layer(reference, failed.subject)])

    def _check_graphs(self, reference: Reference, report: Report) -> None:
        """Each alone, on PyTorch's inputs, so that a fault shows in the graph that has it."""
        expected = reference.tensors | self._constants
        for number, stage in enumerate(self._manifest.stages):
            report(stage.graph, number, len(self._manifest.stages))
            if not (cost := self.verdict.graphs.get(stage.graph)):
                continue
            given = {port: expected[name] for port, name in stage.inputs.items()}
            start = time.perf_counter()
            results = self._engine(stage.graph, given)
            cost.seconds = min(cost.seconds, time.perf_counter() - start)

            floor = FLOORS[cost.precision]
            scores = [(name, _agreement(name, results[port], expected), floor) for port, name in stage.outputs.items()]
            if peak := self._insides.fp16_peak(stage.graph, given):
                scores.append((HEADROOM, peak.headroom_db, 0))
                if peak.headroom_db < 0 and not self.verdict.first_failure:
                    self.verdict.findings.append(f"{peak.tensor} is the first tensor that overflows fp16 or is NaN.")
            for name, db, least in scores:
                self.verdict.checks.append(Check(stage.graph, name, cost.precision, db, least, reference.pair))

    def _diverging_layer(self, reference: Reference, subject: str) -> str | None:
        """If each graph passed alone, the one that agreed least is searched, and only for a layer below the floor."""
        alone = [check for check in self.verdict.checks if check.subject != PIPELINE and check.pair == reference.pair]
        agreements = [check for check in alone if check.tensor != HEADROOM]
        graph = min(agreements, key=lambda check: check.db).subject if subject == PIPELINE else subject
        expected = reference.tensors | self._constants
        stage = next(stage for stage in self._manifest.stages if stage.graph == graph)
        layers, floor = reference.layers(graph), FLOORS[self.verdict.graphs[graph].precision]
        found = self._insides.samples(graph, {port: expected[name] for port, name in stage.inputs.items()}, layers)
        if not (blamed := insides.steepest_fall(layers, found, floor, must_cross=subject == PIPELINE)):
            return None
        layer, db = blamed
        name = f"{layer.module} ({layer.tensor})" if layer.module else layer.tensor
        return f"The first layer that diverges is {name} in {graph}, at {db:.1f} dB."

    def _check_pipeline(self, reference: Reference, actual: Tensors) -> None:
        expected, floor = reference.tensors, FLOORS[self._precision]
        clean_latents = [stage.outputs["scene"] for stage in self._manifest.stages if stage.graph == "sampler"]
        for name in (*clean_latents, *sorted(self._manifest.outputs.keys() - {"correction"})):
            self._record(reference, name, _agreement(name, actual[name], expected), floor)
        # A bundle that changes nothing can still score well on the photo, so the correction is judged on its own scale.
        correction_db = snr(actual["correction"], expected["correction"])
        self._record(reference, "correction", correction_db, CORRECTION_FLOORS[self._precision])

        photo, expected_photo = (np.clip(run["view1"] + run["correction"], 0, 1) for run in (actual, expected))
        if self._manifest.provenance.get("preset") == "mobile":
            floor = max(floor, MOBILE_PHOTO_FLOOR)
        check = self._record(reference, "photo", psnr(photo, expected_photo, peak=1), floor)
        if self.verdict.photos is None or check.db < self.verdict.photos.check.db:
            self.verdict.photos = Photos(check, expected["view1"], expected_photo, photo)

    def _check_effect(self, reference: Reference, probe: str, before: np.ndarray, after: np.ndarray) -> None:
        expected_before, expected_after = reference.tensors["correction"], reference.probes[probe]["correction"]
        what, scale = probe.replace("_", " "), max(rms(expected_before), rms(expected_after))
        floor = CORRECTION_FLOORS[self._precision]
        self._record(reference, f"another {what}", psnr(after, expected_after, scale), floor)
        effect = expected_after - expected_before
        if rms(effect) > scale * math.pow(10, -(floor + FAINT_EFFECT_DB) / 20):
            self._record(reference, f"{what}'s effect", gain_db(after - before, effect), EFFECT_FLOORS[self._precision])
        else:
            self._note(f"On some input, the {what} moves PyTorch's own result too little to measure its effect.")

    def _record(self, reference: Reference, tensor: str, db: float, floor: float) -> Check:
        self.verdict.checks.append(Check(PIPELINE, tensor, self._precision, db, floor, reference.pair))
        return self.verdict.checks[-1]

    def _note(self, note: str) -> None:
        if note not in self.verdict.notes:
            self.verdict.notes.append(note)


def _agreement(name: str, value: np.ndarray, expected: Tensors) -> float:
    return psnr(value, expected[name], peak=1 if name == "confidence" else None)
