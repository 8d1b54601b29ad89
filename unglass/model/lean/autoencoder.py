"""The autoencoder's attention and upsamplers, with less work."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unglass.model.channels_first import convolution
from unglass.model.lean.transformer import SelfAttention


class LeanImageAttention(SelfAttention):
    def __init__(self, source: Any) -> None:
        super().__init__(source)
        self.group_norm = source.group_norm

    def forward(self, tokens: Tensor, **_: Any) -> Tensor:
        return super().forward(self.group_norm(tokens)) + tokens


class LeanUpsampler(nn.Module):
    """Doubling by repetition, then a 3x3 kernel, at 4/9 of the work: each new pixel sees only 2x2 old ones."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        weight, bias = source.conv.weight, source.conv.bias
        # Which of three taps fall on each of two old pixels, for the two new pixels that lie between them.
        taps = weight.new_tensor([[[1, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 1]]])
        phases = torch.einsum("oiyx,pay,qbx->opqiab", weight, taps, taps)
        self.conv = convolution(phases.flatten(0, 2).contiguous(), bias.repeat_interleave(4), padding=1)

    def forward(self, image: Tensor) -> Tensor:
        return F.pixel_shuffle(self.conv(image), 2)[..., 1:-1, 1:-1]
