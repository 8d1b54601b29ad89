"""Operators whose plain form overflows fp16 on the way to a harmless result, rewritten so that they do not."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from unglass.runtime.limits import FP16_MAX

SQUARABLE = 64.0  # the square of a difference of two such values still fits fp16
SCORE_SHRINK = 64.0  # attention's scores may then reach two million
NEGLIGIBLE_SCORE = -32.0


def attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, scale: float | None = None, **__: Any) -> Tensor:
    """SD 2.1's scores pass 65504, but softmax needs only their distance from the largest."""
    root = ((scale or query.shape[-1] ** -0.5) / SCORE_SHRINK) ** 0.5
    scores = (query * root) @ (key * root).mT
    distance = (scores - scores.amax(-1, keepdim=True)).clamp(NEGLIGIBLE_SCORE / SCORE_SHRINK, 0.0)
    return (distance * SCORE_SHRINK).softmax(-1) @ value


def group_norm(x: Tensor, groups: int, weight: Tensor, bias: Tensor, eps: float = 1e-5, *_: object) -> Tensor:
    grouped = x.reshape(len(x), groups, -1, *x.shape[2:])
    per_channel = (1, -1) + (1,) * (x.ndim - 2)
    normalised = _normalised(grouped, list(range(2, grouped.ndim)), eps).reshape(x.shape)
    return normalised * weight.view(per_channel) + bias.view(per_channel)


def layer_norm(x: Tensor, shape: Sequence[int], weight: Tensor, bias: Tensor, eps: float = 1e-5, *_: object) -> Tensor:
    return _normalised(x, list(range(x.ndim - len(shape), x.ndim)), eps) * weight + bias


def _normalised(x: Tensor, axes: list[int], eps: float) -> Tensor:
    """Squaring overflows from 256 on, and Stable Diffusion's activations reach thousands."""
    shrink = SQUARABLE / x.abs().amax(axes, keepdim=True).clamp(SQUARABLE, FP16_MAX)
    centred = x * shrink
    centred = centred - centred.mean(axes, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(axes, keepdim=True) + eps * shrink * shrink)


ATTENTION = {torch.ops.aten.scaled_dot_product_attention.default: attention}
NORMS = {torch.ops.aten.group_norm.default: group_norm, torch.ops.aten.layer_norm.default: layer_norm}
