"""How much light the other layer must add, given that one layer is aligned.

The aligned views differ by R(x) - R(x + d), where R is the other layer and d its parallax. Summing those differences
along d, and knowing that R is never negative nor brighter than the photo, bounds R from below.
"""

import torch
from torch import Tensor

from unglass.model.alignment.imaging import kept_within, moved, sample, sample_or_zero

STEPS = 20
KEPT_EACH_STEP = 0.99  # so that one misaligned edge does not streak across the frame


def lower_bounds(first: Tensor, difference: Tensor, aligned_flow: Tensor, other_flow: Tensor) -> tuple[Tensor, Tensor]:
    """In linear light: the bound from summing along the parallax, and the one from summing against it."""
    ahead = _return_trip(aligned_flow, other_flow)
    behind = _return_trip(other_flow, aligned_flow)
    positions = kept_within(first, torch.cat([ahead, behind]))
    rise = torch.cat([difference, -sample_or_zero(difference, behind)])
    bound = torch.minimum(rise.relu(), first)
    for _ in range(STEPS - 1):
        bound = torch.minimum((rise + KEPT_EACH_STEP * sample_or_zero(bound, positions)).relu(), first)
    return bound[: len(difference)], bound[len(difference) :]


def _return_trip(out: Tensor, back: Tensor) -> Tensor:
    """Where a pixel lands after going to view 2 with one flow and coming back with the other."""
    return moved(out - sample(back, moved(out - back)))
