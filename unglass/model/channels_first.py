"""Attention's pieces on tensors laid out as (batch, channels, 1, tokens), which the Neural Engine wants."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MAX_SCORES = 2**25  # that exist at once; a whole layer at 768 px has 13 times as many


def convolution(weight: Tensor, bias: Tensor | None, padding: int = 0) -> nn.Conv2d:
    """Around these very weights. A linear layer's become a 1x1 kernel."""
    kernel = weight.detach() if weight.ndim == 4 else weight.detach()[..., None, None].contiguous()
    layer = nn.Conv2d(kernel.shape[1], len(kernel), kernel.shape[2], padding=padding, bias=False, device="meta")
    layer.weight = nn.Parameter(kernel, requires_grad=False)
    layer.bias = None if bias is None else nn.Parameter(bias.detach(), requires_grad=False)
    return layer


def pointwise(layer: nn.Linear | nn.Conv2d) -> nn.Conv2d:
    return convolution(layer.weight, layer.bias)


def attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Queries go in chunks, of which the last may be shorter."""
    q, k, v = (part.reshape(len(part), heads, part.shape[1] // heads, -1).mT for part in (queries, keys, values))
    chunk = max(MAX_SCORES // (heads * k.shape[2]), 1)
    if chunk >= q.shape[2]:
        return F.scaled_dot_product_attention(q, k, v).mT.reshape(queries.shape)
    answers = [F.scaled_dot_product_attention(part, k, v) for part in q.split(chunk, 2)]
    return torch.cat(answers, 2).mT.reshape(queries.shape)
