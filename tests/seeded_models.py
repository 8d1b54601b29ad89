"""Small mobile models with seeded weights, which depend on neither the preset nor the shipped checkpoint."""

import numpy as np
import torch

from unglass.model.autoencoders import PyramidAutoencoder
from unglass.model.config import ModelConfig
from unglass.model.dual_view import DualViewModel
from unglass.model.sampler import Schedule

VERSION_1_CONFIG = {
    **{"format_version": 1, "preset": "mobile", "size": (128, 96), "steps": 1, "frame_aware_blocks": (0,)},
    **{"guided": True, "group_norm": False, "prompt_tokens": 0},
}
CONFIGS = {"planar": VERSION_1_CONFIG, "dense": VERSION_1_CONFIG | {"format_version": 3, "aligner": "dense"}}
CHANNELS = {"planar": {"in_channels": 54, "out_channels": 11}, "dense": {"in_channels": 63, "out_channels": 15}}
SMALL_UNET = {
    "block_out_channels": (8, 16),
    "down_block_types": ("DownBlock2D",) * 2,
    "up_block_types": ("CrossAttnUpBlock2D", "UpBlock2D"),
    **{"layers_per_block": 1, "act_fn": "relu", "conv_in_kernel": 1, "norm_num_groups": 8},
    **{"attention_head_dim": 2, "cross_attention_dim": 8, "time_embedding_dim": 16, "use_linear_projection": True},
}
SCHEDULE = {
    **{"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012},
    **{"rescale_betas_zero_snr": True, "prediction_type": "sample"},
}


def build_seeded_model(aligner_kind, unet_config=SMALL_UNET):
    config, unet_config = ModelConfig(**CONFIGS[aligner_kind]), unet_config | CHANNELS[aligner_kind]
    model = DualViewModel(config, unet_config, PyramidAutoencoder(), Schedule(SCHEDULE)).requires_grad_(False)
    rng = np.random.RandomState(0)  # NumPy keeps this generator's stream fixed across releases
    for _, weight in sorted(model.named_parameters()):
        deviation = 0.7 * weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.1
        weight.copy_(torch.from_numpy(rng.normal(0, deviation, weight.shape)))
    return model.eval()
