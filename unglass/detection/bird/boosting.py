"""Fitting BIRD's combination to labelled points."""

from itertools import product

import numpy as np
from sklearn.ensemble import AdaBoostClassifier  # type: ignore[import-untyped]

from unglass.detection.bird.combination import Boosted, Rung, Stump, strength

STUMPS = 20
FALSE_ALARMS = np.geomspace(0.001, 0.3, 9)  # among points, at each rung; dilation multiplies them


def fit(values: np.ndarray, is_glass: np.ndarray, seed: int) -> Boosted:
    stumps = fit_stumps(values, is_glass, seed)
    return Boosted(stumps=stumps, rungs=_rungs(values, strength(stumps, values), is_glass))


def fit_stumps(values: np.ndarray, is_glass: np.ndarray, seed: int) -> list[Stump]:
    """AdaBoost on D2 to D8."""
    scales = values[:, 1:8].std(axis=0) + 1e-30  # scikit-learn does not split values as close together as D8's
    boost = AdaBoostClassifier(n_estimators=STUMPS, random_state=seed).fit(values[:, 1:8] / scales, is_glass)
    stumps = []
    for estimator, weight in zip(boost.estimators_, boost.estimator_weights_, strict=False):
        tree = estimator.tree_
        below, above = tree.value[1:, 0].argmax(axis=1)
        if below != above:  # or it votes alike everywhere, which only moves the threshold
            column = tree.feature[0]
            threshold = tree.threshold[0] * scales[column]
            stumps.append(Stump(detector=column + 2, weight=weight, threshold=threshold, flags_above=bool(above)))
    return stumps


def _rungs(values: np.ndarray, strong: np.ndarray, is_glass: np.ndarray) -> list[Rung]:
    """For each rate of false alarms, the three thresholds that find the most."""
    shares = np.array([0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 1])
    found = []
    for t1, t9 in product(np.quantile(values[:, 0], shares[1:]), np.quantile(values[:, 8], shares[:-1])):
        gated = np.where((values[:, 0] < t1) & (values[:, 8] > t9), strong, 0)
        limits = np.quantile(gated[~is_glass], 1 - FALSE_ALARMS, method="higher")
        found.append([((gated[is_glass] > ts).mean(), t1, ts, t9) for ts in limits])
    return [Rung(t1=t1, ts=ts, t9=t9) for _, t1, ts, t9 in map(max, zip(*found, strict=True))]
