"""Each layer's grid, and the error that each of its forms would add to the graph's result.

Rounding to steps of s adds noise of variance s^2 / 12, and the layers' errors add up.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from unglass.calibration.statistics import LayerStatistics
from unglass.export.integers import BLOCK, LEVELS, WEIGHT_LEVELS, Grid, to_four_bits
from unglass.export.recipe import Form

HEADROOMS = (1.3, 1.8, 2.5)  # ranges to try, in extremes seen: photos that calibration has not met go beyond those
SMALLEST_RANGE = 1 / 64  # of the widest channel's: a channel that was quiet in calibration may not stay so
EQUALISATIONS = (0, 0.25, 0.5, 0.75, 0.9)  # from one step for all input channels, towards each one's own
_HISTOGRAM_BINS = 512


class Estimate(NamedTuple):
    grid: Grid
    errors: dict[Form, float]  # mean squared, as a share of the square of the result's span


def estimate(layer: LayerStatistics, forms: tuple[Form, ...], headroom: float = HEADROOMS[0]) -> Estimate:
    grid, in_integers = _best_grid(layer, headroom)

    def reaching(squared_errors: Tensor) -> float:
        """A weight's error reaches the result through its input's power and its output's influence."""
        return float(layer.output.influence @ squared_errors.sum((2, 3)) @ layer.input.power)

    errors: dict[Form, float] = {"int8": in_integers, "float": 0.0}
    if "int4" in forms:
        errors["int4"] = reaching(_four_bit_errors(layer.weight))
    if palettes := [form for form in forms if form.startswith("palette")]:
        unit = reaching(_palette_errors(layer.weight))
        errors |= {form: unit / 4 ** int(form.removeprefix("palette")) for form in palettes}
    return Estimate(grid, {form: errors[form] for form in forms})


def bytes_each(form: Form) -> float:
    return {"int4": 0.5 + 4 / BLOCK, "int8": 1, "palette4": 0.5, "palette6": 0.75, "palette8": 1, "float": 2}[form]


def _best_grid(layer: LayerStatistics, headroom: float) -> tuple[Grid, float]:
    """Equalising the input's channels (Xiao et al., 2023) makes the weights harder to round, so it is weighed."""
    given, made = layer.input, layer.output
    output_step = _floored((made.high - made.low) * headroom / LEVELS)
    output_zero = (LEVELS / 2 - (made.high + made.low) / 2 / output_step).round().clamp(0, LEVELS)

    zeros = torch.arange(LEVELS + 1.0)[:, None]
    fitting = torch.maximum(given.high / (LEVELS - zeros + 1e-3), -given.low / (zeros + 1e-3)) * headroom
    zero = (fitting.square() @ (given.influence + 1e-30)).argmin()
    own = _floored(fitting[zero])

    largest = layer.weight.abs().amax((2, 3))
    variance = (given.power - given.mean.square()).clamp(min=0) * layer.weight[0, 0].numel()

    def error(step: Tensor) -> float:
        weight_step = (largest * step).amax(1) / WEIGHT_LEVELS
        of_weights = made.influence @ weight_step.square() * (variance / step.square()).sum()
        return float(given.influence @ step.square() + of_weights + made.influence @ output_step.square()) / 12

    input_step = min((own.max() * (own / own.max()) ** share for share in EQUALISATIONS), key=error)
    return Grid(input_step, zero.float(), given.mean, output_step, output_zero), error(input_step)


def _floored(steps: Tensor) -> Tensor:
    return steps.clamp(min=max(float(steps.max()) * SMALLEST_RANGE, 1e-6))


def _four_bit_errors(weight: Tensor) -> Tensor:
    levels, scale = to_four_bits(weight)
    restored = levels * scale.repeat_interleave(BLOCK, 1)[:, : levels.shape[1]]
    return (restored.view(weight.shape) - weight).square()


def _palette_errors(weight: Tensor) -> Tensor:
    """Times the palette's length squared. Its entries crowd as the cube root of the density (Panter and Dite, 1951)."""
    width = (weight.max() - weight.min()).clamp(min=1e-12) / _HISTOGRAM_BINS
    bins = ((weight - weight.min()) / width).long()
    crowding = torch.bincount(bins.flatten()).pow(1 / 3)
    return ((crowding.sum() * width / crowding).square() / 12)[bins]
