"""One correction from any number of views: each pair with view 1 gives terms, and their sums are normalised."""

import torch
from torch import Tensor

from unglass.model.alignment.imaging import grey
from unglass.model.autoencoders import enlarge
from unglass.model.correction import (
    TYPICAL_LOG_VARIANCE,
    compute_presence_gate,
    confidence,
    detail_change,
    get_pixel_estimates,
)

MIN_VIEW_WEIGHT = 1e-3  # a declined pair still gives its correction, for callers that lower the threshold
MIN_VIEW_DIFFERENCE = 1e-3  # mean absolute, in units of the [0, 1] photo
MAX_LOG_WEIGHT = 4.0
# Chosen on the bursts of benchmarks/validation_scenes.py.
VARIANCE_EXPONENT = 0.25
DEPTH_PREFERENCE = 12.0  # a pair reveals only part of a reflection, so the pair that removes more counts for more
BURST_GAIN = 0.2  # each pair's estimate is shrunk towards zero, and their mean needs less shrinkage


def compute_view_terms(
    view1: Tensor, view2: Tensor, correction: Tensor, extras: Tensor, match: Tensor
) -> tuple[Tensor, Tensor]:
    """One pair's contribution to `fuse_views`.

    Returns:
        (1, 4, H, W): the weighted correction, then its weight. (1, 2): the pair's confidence and its square.
    """
    correction = correction * compute_presence_gate(extras)
    # One photo holds no evidence of a second layer.
    distinct = (grey((view1 - view2).abs()).mean((2, 3)) / MIN_VIEW_DIFFERENCE).clamp(max=1)
    view_weight = confidence(extras, match) * distinct + MIN_VIEW_WEIGHT
    log_variance = enlarge(get_pixel_estimates(extras).log_variance - TYPICAL_LOG_VARIANCE)
    log_weight = -VARIANCE_EXPONENT * log_variance - DEPTH_PREFERENCE * grey(correction)
    weight = view_weight.view(1, 1, 1, 1) * (MAX_LOG_WEIGHT * (log_weight / MAX_LOG_WEIGHT).tanh()).exp()
    return torch.cat([weight * correction, weight], 1), torch.cat([view_weight, view_weight * view_weight], 1)


def fuse_views(view1: Tensor, terms: Tensor, totals: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The correction, the detail change and the confidence, from `compute_view_terms` summed over the pairs."""
    total, total_square = totals.split(1, 1)
    inverse_view_count = (total_square / (total * total)).view(1, 1, 1, 1)
    correction = terms[:, :3] / terms[:, 3:] * (1 + BURST_GAIN * (1 - inverse_view_count))
    return correction, detail_change(correction, view1), (total_square / total - MIN_VIEW_WEIGHT).clamp(0, 1)
