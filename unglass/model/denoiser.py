"""diffusers' U-Net, fitted for two views."""

from typing import Any, NamedTuple

import torch
from diffusers import UNet2DConditionModel
from torch import Tensor, nn

from unglass.model.attention import FrameAwareAttention
from unglass.model.config import ModelConfig
from unglass.model.own_attention import own_attention

# A guided U-Net reads and writes differences from the mixtures, which are small; this brings them to unit size.
DIFFERENCE_SCALE = 0.25


class Denoised(NamedTuple):
    prediction: Tensor  # both views' epsilon, v or sample
    extras: Tensor  # a guided model's other output channels


class _UNet(UNet2DConditionModel):
    def get_time_embed(self, sample: Tensor, timestep: Tensor) -> Tensor:
        """Takes the sinusoids ready-made: in fp16, a timestep of 999 would put their phase off by a quarter radian."""
        return timestep.view(len(sample), -1).to(sample.dtype)


class Denoiser(nn.Module):
    prompt: Tensor

    def __init__(self, config: ModelConfig, unet_config: dict[str, Any]) -> None:
        super().__init__()
        self.guided = config.guided
        # The "identity" class embedding is diffusers' way to add a vector, here the pose's, to the time embedding.
        self.unet = _UNet.from_config({**unet_config, "class_embed_type": "identity"})
        self.register_buffer("prompt", torch.zeros(1, config.prompt_tokens, self.unet.config.cross_attention_dim))
        processor = own_attention(config.attention) if config.attention else FrameAwareAttention
        for index in config.frame_aware_blocks:
            for transformer in self.unet.up_blocks[index].attentions:
                for block in transformer.transformer_blocks:
                    block.attn1.set_processor(
                        processor(block.attn1)
                        if isinstance(processor, type) and issubclass(processor, nn.Module)
                        else processor()
                    )
        for parent in list(self.unet.modules()):
            for name, child in list(parent.named_children()):
                if isinstance(child, nn.GroupNorm) and not config.group_norm:
                    setattr(parent, name, nn.Identity())
            if hasattr(parent, "attn2") and not config.prompt_tokens:
                parent.attn2 = parent.norm2 = None

    def time_features(self, timesteps: Tensor, signal: Tensor) -> Tensor:
        """A row a sample: the timestep's sinusoids, then the clean latent's share in the noisy one."""
        return torch.cat([self.unet.time_proj(timesteps), signal.view(-1, 1)], 1)

    def forward(
        self, noisy: Tensor, mixtures: Tensor, time: Tensor, pose_embedding: Tensor, cues: Tensor | None = None
    ) -> Denoised:
        sinusoids, signal = time[:, :-1], time[:, -1:, None, None]
        inputs = [noisy, mixtures]
        if cues is not None:
            # Scaled by the signal, pure noise fades to nothing, and a small network need not learn to ignore it.
            inputs = [signal * (noisy - signal * mixtures) / DIFFERENCE_SCALE, mixtures, cues]
        prompt = self.prompt.expand(len(noisy), -1, -1)
        output = self.unet(
            torch.cat(inputs, 1), sinusoids.flatten(), prompt, class_labels=pose_embedding
        ).sample.float()
        prediction, extras = output[:, : noisy.shape[1]], output[:, noisy.shape[1] :]
        return Denoised(mixtures + DIFFERENCE_SCALE * prediction if self.guided else prediction, extras)
