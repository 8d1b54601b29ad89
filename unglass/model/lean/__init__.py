"""The model as it is exported: the same function, with work taken out and every large layer a convolution."""

import copy

import torch
from diffusers import Transformer2DModel
from diffusers.models.attention_processor import Attention
from diffusers.models.upsampling import Upsample2D

from unglass.model.dual_view import DualViewModel
from unglass.model.lean.autoencoder import LeanImageAttention, LeanUpsampler
from unglass.model.lean.transformer import LeanTransformer


@torch.no_grad()
def lean_copy(model: DualViewModel) -> DualViewModel:
    """It shares the model's weights, frozen. The U-Net's upsamplers stay: they would add more weight than speed."""
    frozen = {id(weight): torch.nn.Parameter(weight, requires_grad=False) for weight in model.parameters()}
    lean = copy.deepcopy(model, frozen)
    for name, module in list(lean.denoiser.named_modules()):
        if isinstance(module, Transformer2DModel):
            lean.denoiser.set_submodule(name, LeanTransformer(module, model.denoiser.prompt))
    for name, module in list(lean.autoencoder.named_modules()):
        if isinstance(module, Attention | Upsample2D):
            kind = LeanImageAttention if isinstance(module, Attention) else LeanUpsampler
            lean.autoencoder.set_submodule(name, kind(module))
    return lean.eval()
