"""From a model and some pairs to a recipe that meets a fidelity floor or a size budget."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unglass.calibration.samples import calibration_inputs
from unglass.calibration.statistics import GraphStatistics
from unglass.calibration.trials import Call, Trials
from unglass.export.program import Program
from unglass.export.recipe import Choices, GraphChoices, Kind, LayerChoice, PrecisionRecipe
from unglass.model.checkpoint import fingerprint
from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size, Tensors
from unglass.runtime.progress import Report, silent
from unglass.runtime.stages import run_stages

WEIGHING_SIDE = 256  # a backward pass through the autoencoder keeps every activation, so it runs small
WEIGHING_STEPS = 2


class Effort(NamedTuple):
    floor: float  # the default, in dB: above verify's 35, because the graphs' errors add up in the photo
    weighed: int  # pairs at a small size, whose ranges count too
    observed: int  # pairs at the working size
    held_out: int


EFFORTS = {"mobile": Effort(45, 24, 4, 8), "sd21": Effort(40, 3, 2, 1)}


class Calibration(NamedTuple):
    recipe: PrecisionRecipe
    trials: dict[str, Trials]
    points: dict[str, int]


def calibrate(
    program: Program,
    kind: Kind,
    folder: Path | None = None,
    floor: float | None = None,
    max_bytes: float | None = None,
    only: Sequence[str] = (),
    report: Report = silent,
) -> Calibration:
    effort = EFFORTS[program.model.config.preset]
    names = program.heavy(only)
    statistics = _gather(program, names, effort, folder, report)
    held_out = _held_out_calls(program, names, effort, folder, report)
    floor = floor or effort.floor
    trials: dict[str, Trials] = {}
    for name in names:
        report(f"searching the ranges of {name}", len(trials), len(names))
        trials[name] = Trials(name, program.lean_graphs[name], kind, statistics[name].layers, held_out[name])
        trials[name].search_ranges(floor)

    def measure(name: str, point: int) -> float:
        report(f"exporting and checking {name}, try {len(trials[name].measured) + 1}", names.index(name), len(names))
        return trials[name].measure(point).db

    if max_bytes is not None:
        points = _within_budget(trials, max_bytes, report)
    else:
        points = {}
        for name in names:
            if (point := trials[name].curve.meet(floor, partial(measure, name))) is None:
                best = max(found.db for found in trials[name].measured.values())
                raise UnglassError(f"{name} reaches {best:.1f} dB at best as {kind}, which is below {floor:g} dB")
            points[name] = point

    graphs = {name: _describe(trials[name], points[name]) for name in names}
    made_for = {"size": program.size, "steps": program.steps, "weights_sha256": fingerprint(program.model)}
    choices = Choices.model_validate({"format_version": 1, "precision": kind, "graphs": graphs, **made_for})
    grids = {name: {key: found.grid for key, found in trials[name].curve.estimates.items()} for name in names}
    return Calibration(PrecisionRecipe(choices, grids), trials, points)


def _gather(
    program: Program, names: list[str], effort: Effort, folder: Path | None, report: Report
) -> dict[str, GraphStatistics]:
    """Ranges along the sampler's whole trajectory, and sensitivities along a short one."""
    statistics = {name: GraphStatistics(program.lean_graphs[name]) for name in names}

    def engine(weigh: bool, name: str, inputs: Tensors) -> Tensors:
        return statistics[name].observe(inputs, weigh) if name in statistics else program.engine(name, inputs)

    unit = program.model.size_unit
    shrink = 1 if program.model.config.guided else min(WEIGHING_SIDE / max(program.size), 1)
    small_size = Size(*(math.ceil(side * shrink / unit) * unit for side in program.size))
    small, total = (
        Program(program.model, small_size, min(program.steps, WEIGHING_STEPS)),
        effort.weighed + effort.observed,
    )
    for number in range(total):
        run = small if number < effort.weighed else program
        (inputs,) = calibration_inputs(run.size, folder, [number])
        step = partial(_report_stage, report, "calibrating", number, total)
        run_stages(run.stages, partial(engine, run is small), inputs | run.constants, step)
    return statistics


def _held_out_calls(
    program: Program, names: list[str], effort: Effort, folder: Path | None, report: Report
) -> dict[str, list[Call]]:
    """Each graph's first and last call for each pair."""
    calls = defaultdict(list)
    for number, inputs in enumerate(calibration_inputs(program.size, folder, range(effort.held_out), held_out=True)):
        step = partial(_report_stage, report, "running unseen pairs", number, effort.held_out)
        tensors = run_stages(program.stages, program.engine, inputs | program.constants, step)
        for name in names:
            stages = [stage for stage in program.stages if stage.graph == name]
            for stage in stages[:: max(len(stages) - 1, 1)]:
                sides = ({port: tensors[key] for port, key in side.items()} for side in (stage.inputs, stage.outputs))
                calls[name].append(Call(*sides))
    return calls


def _report_stage(report: Report, task: str, pair: int, pairs: int, graph: str, done: int, total: int) -> None:
    report(f"{task}: {graph}", pair * total + done, pairs * total)


def _within_budget(trials: dict[str, Trials], max_bytes: float, report: Report) -> dict[str, int]:
    """The highest estimated floor, common to all graphs, whose real files fit."""
    floors = np.unique(np.concatenate([trial.curve.db for trial in trials.values()]))
    options = [{name: trial.curve.reaching(floor) for name, trial in trials.items()} for floor in floors]
    planned = np.array([sum(trials[name].curve.bytes[point] for name, point in one.items()) for one in options])
    overhead, attempt = 0.0, 0
    while True:
        report("exporting and weighing", attempt, attempt := attempt + 1)
        chosen = max(int(np.searchsorted(planned, max_bytes - overhead, "right")) - 1, 0)
        size = sum(trials[name].measure(point).bytes for name, point in options[chosen].items())
        if size <= max_bytes:
            return options[chosen]
        if chosen == 0:
            raise UnglassError(f"the graphs take {size / 1e6:.1f} MB at their smallest, which is over the budget")
        overhead = size - planned[chosen]


def _describe(trials: Trials, point: int) -> GraphChoices:
    layers = {
        name: LayerChoice(
            form=planned.form,
            alone_db=round(-10 * math.log10(next(iter(trials.curve.estimates[name].errors.values())) + 1e-20), 1),
            weights=trials.layers[name].weight.numel(),
            multiply_adds=trials.layers[name].multiply_adds,
        )
        for name, planned in trials.curve.plan(point).items()
    }
    db, size = trials.measure(point)
    return GraphChoices(measured_db=round(db, 1), bytes=size, layers=layers)
