"""Images in [-1, 1] to unscaled latents and back."""

from typing import Any

import torch.nn.functional as F
from diffusers import AutoencoderKL, AutoencoderTiny
from torch import Tensor, nn

POOLING = 4


class PyramidAutoencoder(nn.Module):
    """The latent is the image at a quarter of its size; `high_band` is what that leaves out. Has no weights."""

    channels, reduction, scale = 3, POOLING, 1.0

    def encode(self, image: Tensor) -> Tensor:
        return F.avg_pool2d(image, POOLING)

    def decode(self, latent: Tensor) -> Tensor:
        return enlarge(latent)


class LearnedAutoencoder(nn.Module):
    """Stable Diffusion's `AutoencoderKL`, encoding to its mean, or an `AutoencoderTiny`. Frozen."""

    def __init__(self, vae: Any) -> None:
        super().__init__()
        self.vae = vae.requires_grad_(False)
        self.channels: int = vae.config.latent_channels
        self.reduction: int = 2 ** (
            len(vae.config.get("encoder_block_out_channels") or vae.config.block_out_channels) - 1
        )
        self.scale: float = vae.config.scaling_factor

    def encode(self, image: Tensor) -> Tensor:
        encoded = self.vae.encoder(image)
        return encoded if isinstance(self.vae, AutoencoderTiny) else self.vae.quant_conv(encoded)[:, : self.channels]

    def decode(self, latent: Tensor) -> Tensor:
        return self.vae.decoder(latent if isinstance(self.vae, AutoencoderTiny) else self.vae.post_quant_conv(latent))


def autoencoder_class(config: dict[str, Any]) -> Any:
    return AutoencoderTiny if config.get("_class_name") == "AutoencoderTiny" else AutoencoderKL


Autoencoder = PyramidAutoencoder | LearnedAutoencoder


def enlarge(latent: Tensor) -> Tensor:
    return F.interpolate(latent, scale_factor=float(POOLING), mode="bilinear")


def high_band(image: Tensor) -> Tensor:
    return image - enlarge(F.avg_pool2d(image, POOLING))
