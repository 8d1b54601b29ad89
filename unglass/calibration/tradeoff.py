"""The order in which a graph's layers are worth widening, and where along it a floor is met."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unglass.calibration.noise import Estimate, bytes_each, estimate
from unglass.calibration.statistics import LayerStatistics
from unglass.export.recipe import LADDERS, Form, Kind, LayerPlan, Plan

ALWAYS_WORTH = 0.04  # of the cost of widening everything: the first few layers buy several dB for next to nothing
GENEROUS_DB = 2.0  # this far above the floor, a cheaper plan is tried
AIM_DB = 0.5


@dataclass(frozen=True)
class Tradeoff:
    """Point 0 has every layer in its narrowest form, and each next point widens one layer by one form."""

    estimates: dict[str, Estimate]
    widenings: list[tuple[str, Form]]
    db: np.ndarray  # estimated, at each point
    cost: np.ndarray  # from 0 to 1
    bytes: np.ndarray  # of these layers' weights

    def plan(self, point: int) -> Plan:
        forms = {name: next(iter(layer.errors)) for name, layer in self.estimates.items()} | dict(
            self.widenings[:point]
        )
        return {name: LayerPlan(form, self.estimates[name].grid) for name, form in forms.items()}

    def reaching(self, db: float) -> int:
        return min(int(np.searchsorted(self.db, db)), len(self.widenings))

    @property
    def cheapest(self) -> int:
        return int(np.searchsorted(self.cost, ALWAYS_WORTH, "right")) - 1

    def first_guess(self, floor: float) -> int:
        return max(self.cheapest, self.reaching(floor + AIM_DB))

    def meet(self, floor: float, measure: Callable[[int], float]) -> int | None:
        """The cheapest point found that `measure` puts at the floor. Each measurement corrects the estimate."""
        least, point, passed = self.cheapest, self.first_guess(floor), None
        while least <= point <= len(self.widenings) and point != passed:
            db = measure(point)
            wanted = self.reaching(floor + AIM_DB + self.db[point] - db)
            if db >= floor:
                if db < floor + GENEROUS_DB:
                    return point
                passed, point = point, max(least, min(point - 1, wanted))
            elif passed is None:
                least, point = point + 1, max(point + 1, wanted)
            else:  # the estimate has misled in both directions, so bisect
                least, point = point + 1, (point + 1 + passed) // 2
        return passed


def tradeoff(layers: dict[str, LayerStatistics], kind: Kind, headroom: float) -> Tradeoff:
    """A layer costs its bytes; for int8, which is there for speed, also its multiply-adds."""
    estimates = {name: estimate(layer, LADDERS[kind], headroom) for name, layer in layers.items()}
    all_work = sum(layer.multiply_adds for layer in layers.values())
    all_weights = sum(layer.weight.numel() for layer in layers.values())
    steps, narrowest_bytes = [], 0.0
    for name, layer in layers.items():
        errors, worth = estimates[name].errors, np.inf
        narrowest_bytes += layer.weight.numel() * bytes_each(next(iter(errors)))
        for before, after in pairwise(errors):
            added = layer.weight.numel() * (bytes_each(after) - bytes_each(before))
            cost = added / all_weights + (kind == "int8") * layer.multiply_adds / all_work
            gain = max(errors[before] - errors[after], 0)
            worth = min(worth, gain / cost)  # so that a layer's own steps stay in order
            steps.append((worth, (name, after), gain, cost, added))
    _, widenings, gains, costs, sizes = zip(*sorted(steps, key=lambda step: -step[0]), strict=True)
    remaining = np.append(np.cumsum(gains[::-1])[::-1], 0)
    db, spent = -10 * np.log10(remaining + 1e-12), np.cumsum((0, *costs))
    return Tradeoff(estimates, list(widenings), db, spent / spent[-1], narrowest_bytes + np.cumsum((0, *sizes)))
