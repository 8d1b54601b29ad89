"""Frame-aware attention: the noisy views ask, and the clean mixtures answer.

The paper does not say how one hidden tensor holds four streams. Here its channels split into four equal groups:
two noisy views, then two mixtures. This module is the only place that knows that reading.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unglass.model.channels_first import attend, convolution


class FrameAwareAttention:
    """A diffusers attention processor for a self-attention layer. Returns the residual, zero for the mixtures."""

    def __call__(self, attn: Any, hidden_states: Tensor, *_: Any, **__: Any) -> Tensor:
        batch, tokens, channels = hidden_states.shape
        noisy, clean = _groups(channels)

        def heads(layer: nn.Linear, chosen: list[slice]) -> Tensor:
            # Equal to padding each group with zeros into its own channels, at a quarter of the work.
            parts = [F.linear(hidden_states[..., group], layer.weight[:, group], layer.bias) for group in chosen]
            return torch.cat(parts, 1).view(batch, 2 * tokens, attn.heads, -1).transpose(1, 2)

        answers = F.scaled_dot_product_attention(
            heads(attn.to_q, noisy), heads(attn.to_k, clean), heads(attn.to_v, clean)
        )
        views = answers.transpose(1, 2).reshape(batch, 2 * tokens, -1).split(tokens, 1)
        out = attn.to_out[0]
        updates = [F.linear(view, out.weight[group], out.bias[group]) for view, group in zip(views, noisy, strict=True)]
        return F.pad(torch.cat(updates, -1), (0, channels // 2))


class LeanFrameAwareAttention(nn.Module):
    """The same layer for export: channels first, and with only those halves of the projections that it uses."""

    def __init__(self, attn: Any) -> None:
        super().__init__()
        self.heads, out = attn.heads, attn.to_out[0]
        noisy, clean = _groups(out.out_features)
        self.to_q, self.to_k, self.to_v = (
            nn.ModuleList(convolution(layer.weight[:, group], layer.bias) for group in groups)
            for layer, groups in ((attn.to_q, noisy), (attn.to_k, clean), (attn.to_v, clean))
        )
        self.to_out = nn.ModuleList(convolution(out.weight[group].clone(), out.bias[group].clone()) for group in noisy)

    def forward(self, tokens: Tensor) -> Tensor:
        noisy, clean = _groups(tokens.shape[1])
        queries, keys, values = (
            torch.cat([layer(tokens[:, group]) for layer, group in zip(layers, groups, strict=True)], 3)
            for layers, groups in ((self.to_q, noisy), (self.to_k, clean), (self.to_v, clean))
        )
        views = attend(queries, keys, values, self.heads).chunk(2, 3)
        updates = torch.cat([layer(view) for layer, view in zip(self.to_out, views, strict=True)], 1)
        return torch.cat([updates, torch.zeros_like(updates)], 1)


def _groups(channels: int) -> tuple[list[slice], list[slice]]:
    """The two noisy views' channels, and the two mixtures'."""
    groups = [slice(index * channels // 4, (index + 1) * channels // 4) for index in range(4)]
    return groups[:2], groups[2:]
