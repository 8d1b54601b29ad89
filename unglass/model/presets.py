"""New models: `mobile` from nothing, and `sd21` from Stable Diffusion 2.1's parts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL, DDIMScheduler, UNet2DConditionModel
from torch import Tensor, nn

from unglass.model.autoencoders import LearnedAutoencoder, PyramidAutoencoder, autoencoder_class
from unglass.model.config import ModelConfig
from unglass.model.dual_view import DualViewModel, unet_channels
from unglass.model.sampler import Schedule
from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.framing import Size

PROMPT = ""  # the paper names none
_LOAD_FAILURES = (Exception,)  # diffusers, safetensors and the hub's client share no narrower base

SD_BETAS = {"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012}
SD21 = ModelConfig(
    format_version=1, preset="sd21", size=Size(768, 768), steps=50, frame_aware_blocks=(1, 2), prompt_tokens=77
)
SD21_UNET = {"attention_head_dim": (5, 10, 20, 20), "cross_attention_dim": 1024, "use_linear_projection": True}

# ReLU and no GroupNorm: the convolutions then chain in integers, and stay on a phone's accelerator.
MOBILE = ModelConfig(
    format_version=3,
    preset="mobile",
    size=Size(512, 384),
    steps=8,
    frame_aware_blocks=(0,),
    guided=True,
    aligner="dense",
    group_norm=False,
    prompt_tokens=0,
)
MOBILE_UNET = {
    **unet_channels(PyramidAutoencoder.channels, MOBILE),
    "block_out_channels": (32, 48, 64, 96),
    "down_block_types": ("DownBlock2D",) * 4,
    "up_block_types": ("CrossAttnUpBlock2D",) + ("UpBlock2D",) * 3,
    "layers_per_block": 1,
    "act_fn": "relu",
    "conv_in_kernel": 1,
    "norm_num_groups": 8,
    "attention_head_dim": 4,
    "cross_attention_dim": 8,
    "time_embedding_dim": 64,
    "use_linear_projection": True,
}
WIDE_CHANNELS = (64, 96, 128, 160)


def new_mobile(base: DualViewModel | None = None, wide: bool = False) -> DualViewModel:
    """With `base`, a mobile model of any version, training starts from its weights, and so has its width."""
    unet_config = MOBILE_UNET | ({"block_out_channels": WIDE_CHANNELS} if wide else {})
    if base is not None:
        if base.config.preset != "mobile":
            raise UnglassError(f"--base must be a mobile checkpoint, not {base.config.preset}")
        unet_config["block_out_channels"] = base.denoiser.unet.config.block_out_channels
    # The schedule ends in pure noise, so that training at the last timestep sees what one-step sampling does.
    schedule = Schedule({**SD_BETAS, "rescale_betas_zero_snr": True, "prediction_type": "sample"})
    model = DualViewModel(MOBILE, unet_config, PyramidAutoencoder(), schedule)
    with torch.no_grad():
        # Without norms, residual branches must start small; a silent last layer starts from "change nothing".
        for name, layer in model.denoiser.unet.named_modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                last = name.rpartition(".")[2]
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu" if last == "conv1" else "linear")
                layer.weight *= {"conv2": 0.2, "conv_out": 0.0}.get(last, 1.0)
                layer.bias.zero_()
        if base is not None:
            _copy_mobile_weights(base, model)
    return model.eval()


def _copy_mobile_weights(base: DualViewModel, model: DualViewModel) -> None:
    """Cues and outputs that `base` lacks get zero weights. The confidence stays the last output."""
    weights, expected = base.state_dict(), model.state_dict()
    for name in ("conv_in.weight", "conv_out.weight", "conv_out.bias"):
        source, target = weights[f"denoiser.unet.{name}"], torch.zeros_like(expected[f"denoiser.unet.{name}"])
        if name == "conv_in.weight":
            target[:, : source.shape[1]] = source
        else:
            target[: len(source) - 1], target[-1] = source[:-1], source[-1]
        weights[f"denoiser.unet.{name}"] = target
    with explained("--base does not have the mobile preset's layers", RuntimeError):
        model.load_state_dict(weights)


def new_sd21(base: str | None, vae: str | None, random_unet: bool) -> DualViewModel:
    """`base` is a Stable Diffusion pipeline and `vae` an autoencoder, each a folder or a name on the hub."""
    if base is None:
        if not random_unet or vae is None:
            raise UnglassError("sd21 needs --base with SD 2.1's weights, or --random-unet with --vae")
        autoencoder = load_autoencoder(vae)
        unet_config = {**SD21_UNET, **unet_channels(autoencoder.channels, SD21)}
        model = DualViewModel(SD21, unet_config, autoencoder, Schedule({**SD_BETAS, "prediction_type": "v_prediction"}))
        model.denoiser.prompt.normal_()
        return model.eval()

    model = load_base(base, vae).model()
    if not random_unet:
        with explained(f"the U-Net of {base} is not laid out as SD 2.1's", RuntimeError):
            model.denoiser.unet.load_state_dict(_widened(load_pretrained(UNet2DConditionModel, base, "unet")))
    return model.eval()


@dataclass(frozen=True)
class Base:
    """All of a Stable Diffusion pipeline but its U-Net's weights."""

    config: ModelConfig
    unet_config: dict[str, Any]
    autoencoder: LearnedAutoencoder
    schedule: Schedule
    prompt: Tensor

    def model(self, config: ModelConfig | None = None, schedule: Schedule | None = None) -> DualViewModel:
        with explained("the base's U-Net is not laid out as SD 2.1's", AttributeError, IndexError, RuntimeError):
            model = DualViewModel(config or self.config, self.unet_config, self.autoencoder, schedule or self.schedule)
            model.denoiser.prompt.copy_(self.prompt)
        return model


def load_base(base: str, vae: str | None, prompt: str = PROMPT) -> Base:
    with explained(f"cannot load a Stable Diffusion pipeline from {base}", *_LOAD_FAILURES):
        schedule = Schedule(DDIMScheduler.load_config(base, subfolder="scheduler"))
        unet_config = UNet2DConditionModel.load_config(base, subfolder="unet")
        embedding = _prompt_embedding(base, prompt)
    autoencoder = load_autoencoder(vae or base, None if vae else "vae")
    if (channels := unet_config.get("in_channels")) != autoencoder.channels:
        raise UnglassError(f"the U-Net of {base} takes {channels} channels, not the latent's {autoencoder.channels}")
    side = (unet_config.get("sample_size") or 96) * autoencoder.reduction
    config = SD21.model_copy(update={"prompt_tokens": embedding.shape[1], "size": Size(side, side)})
    return Base(config, {**unet_config, **unet_channels(channels, SD21)}, autoencoder, schedule, embedding)


def load_autoencoder(source: str, subfolder: str | None = None) -> LearnedAutoencoder:
    with explained(f"cannot load an autoencoder from {source}", *_LOAD_FAILURES):
        kind = autoencoder_class(AutoencoderKL.load_config(source, subfolder=subfolder))
    return LearnedAutoencoder(load_pretrained(kind, source, subfolder))


def load_pretrained(kind: Any, source: str | Path, subfolder: str | None = None) -> Any:
    """From safetensors only, and with no weight missing or left over."""
    with explained(f"cannot load {kind.__name__} from {source}", *_LOAD_FAILURES):
        module, report = kind.from_pretrained(
            source, subfolder=subfolder, use_safetensors=True, output_loading_info=True
        )
    if misfits := [*report["missing_keys"], *report["unexpected_keys"]]:
        raise UnglassError(f"{source} does not fit {kind.__name__}: {len(misfits)} weights, first {misfits[0]}")
    return module.float()


def _widened(unet: nn.Module) -> dict[str, Tensor]:
    """Given the same latent for both views, the wide U-Net's first layer computes what the narrow one did."""
    weights = unet.state_dict()
    half = weights["conv_in.weight"] / 2
    weights["conv_in.weight"] = torch.cat([half, half, torch.zeros_like(half), torch.zeros_like(half)], 1)
    for name in ("conv_out.weight", "conv_out.bias"):
        weights[name] = torch.cat([weights[name]] * 2)
    return weights


@torch.no_grad()
def _prompt_embedding(base: str, prompt: str) -> Tensor:
    from transformers import CLIPTextModel, CLIPTokenizer  # slow to import, and needed only here

    encoder = load_pretrained(CLIPTextModel, base, "text_encoder")
    tokenizer = CLIPTokenizer.from_pretrained(base, subfolder="tokenizer")
    length = encoder.config.max_position_embeddings
    tokens = tokenizer(prompt, padding="max_length", truncation=True, max_length=length, return_tensors="pt")
    return encoder(tokens.input_ids).last_hidden_state
