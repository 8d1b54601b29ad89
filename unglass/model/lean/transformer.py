"""diffusers' transformer layers, channels first and made of 1x1 convolutions. They keep their names and weights."""

from typing import Any

import torch.nn.functional as F
from diffusers.models.attention_processor import AttnProcessor2_0
from torch import Tensor, nn

from unglass.model.attention import FrameAwareAttention, LeanFrameAwareAttention
from unglass.model.channels_first import attend, pointwise


class LeanTransformer(nn.Module):
    def __init__(self, source: Any, prompt: Tensor) -> None:
        super().__init__()
        self.norm, self.proj_in, self.proj_out = source.norm, pointwise(source.proj_in), pointwise(source.proj_out)
        self.transformer_blocks = nn.Sequential(*(_Block(block, prompt) for block in source.transformer_blocks))

    def forward(self, image: Tensor, **_: Any) -> tuple[Tensor]:
        tokens = self.transformer_blocks(self.proj_in(self.norm(image)).flatten(2)[:, :, None])
        return (self.proj_out(tokens.reshape(image.shape)) + image,)


class SelfAttention(nn.Module):
    def __init__(self, source: Any) -> None:
        super().__init__()
        self.heads = source.heads
        self.to_q, self.to_k, self.to_v = map(pointwise, (source.to_q, source.to_k, source.to_v))
        self.to_out = pointwise(source.to_out[0])

    def forward(self, tokens: Tensor) -> Tensor:
        return self.to_out(attend(self.to_q(tokens), self.to_k(tokens), self.to_v(tokens), self.heads))


class _PromptAttention(nn.Module):
    """The prompt is constant, and so are its keys and values."""

    keys: Tensor
    values: Tensor

    def __init__(self, source: Any, prompt: Tensor) -> None:
        super().__init__()
        self.heads, self.to_q, self.to_out = source.heads, pointwise(source.to_q), pointwise(source.to_out[0])
        for name, layer in (("keys", source.to_k), ("values", source.to_v)):
            self.register_buffer(name, layer(prompt).mT[:, :, None].contiguous())

    def forward(self, tokens: Tensor) -> Tensor:
        return self.to_out(attend(self.to_q(tokens), self.keys, self.values, self.heads))


class _ChannelsLast(nn.Module):
    """Runs a layer that wants (batch, tokens, channels)."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layer(tokens.permute(0, 2, 3, 1)[:, 0])[:, None].permute(0, 3, 1, 2)


class _GatedFeedForward(nn.Module):
    def __init__(self, source: Any) -> None:
        super().__init__()
        self.proj_in, self.proj_out = pointwise(source.net[0].proj), pointwise(source.net[2])

    def forward(self, tokens: Tensor) -> Tensor:
        value, gate = self.proj_in(tokens).chunk(2, 1)
        return self.proj_out(value * F.gelu(gate))


class _Block(nn.Module):
    def __init__(self, source: Any, prompt: Tensor) -> None:
        super().__init__()
        known = {AttnProcessor2_0: SelfAttention, FrameAwareAttention: LeanFrameAwareAttention}
        self.attn1 = known.get(type(source.attn1.processor), _ChannelsLast)(source.attn1)
        self.attn2 = source.attn2 and _PromptAttention(source.attn2, prompt)
        self.ff = _GatedFeedForward(source.ff)
        self.norm1, self.norm2, self.norm3 = source.norm1, source.norm2, source.norm3

    def forward(self, tokens: Tensor) -> Tensor:
        for norm, layer in ((self.norm1, self.attn1), (self.norm2, self.attn2), (self.norm3, self.ff)):
            if layer is not None:
                tokens = tokens + layer(norm(tokens.permute(0, 2, 3, 1)).permute(0, 3, 1, 2))
        return tokens
