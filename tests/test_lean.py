"""What is exported computes what diffusers' own layers do."""

import pytest
import torch
import torch.nn.functional as F
from diffusers import AutoencoderTiny

from unglass.export import fp16_safety
from unglass.model import channels_first
from unglass.model.checkpoint import load_checkpoint
from unglass.model.lean import lean_copy


@pytest.mark.parametrize("max_scores", [2**25, 1000])  # the second leaves a short last chunk
@pytest.mark.parametrize("preset", ["mobile", "sd21"])
def test_the_lean_model_predicts_the_same(preset, max_scores, lively, sample, monkeypatch):
    monkeypatch.setattr(channels_first, "MAX_SCORES", max_scores)
    model = load_checkpoint(lively.checkpoint if preset == "sd21" else None)
    inputs = {name: torch.from_numpy(value) for name, value in sample.inputs(model.config.size._make((96, 64))).items()}
    lean = lean_copy(model)
    torch.testing.assert_close(
        lean.predict(**inputs, steps=1).correction, model.predict(**inputs, steps=1).correction, atol=2e-5, rtol=0
    )
    assert lean.denoiser.unet.conv_in.weight.data_ptr() == model.denoiser.unet.conv_in.weight.data_ptr()
    assert not [name for name, _ in lean.named_parameters() if "attn2.to_k" in name or "attn2.to_v" in name]


def test_attention_survives_scores_beyond_fp16():
    query, key, value = (torch.randn(3, 1, 2, 20, 64, generator=torch.Generator().manual_seed(0))).half()
    query, key = query * 250, key * 250
    assert not (query * 64**-0.5 @ key.mT).isfinite().all()
    expected = F.scaled_dot_product_attention(query.float(), key.float(), value.float())
    torch.testing.assert_close(fp16_safety.attention(query, key, value).float(), expected, atol=2e-3, rtol=0)


def test_layer_norm_survives_values_whose_squares_do_not():
    x, weight, bias = (
        torch.randn(5, 32, generator=torch.Generator().manual_seed(0)) * 5000,
        torch.ones(32),
        torch.zeros(32),
    )
    actual = fp16_safety.layer_norm(x.half(), [32], weight.half(), bias.half())
    torch.testing.assert_close(actual.float(), F.layer_norm(x, [32]), atol=1e-2, rtol=0)


def test_a_tiny_autoencoder_serves(cli, small_sd, tmp_path):
    torch.manual_seed(0)
    widths = {"encoder_block_out_channels": (8, 8), "decoder_block_out_channels": (8, 8)}
    tiny = AutoencoderTiny(**widths, num_encoder_blocks=(1, 1), num_decoder_blocks=(1, 1))
    tiny.save_pretrained(tmp_path / "tiny")
    cli("init", "sd21", "--base", small_sd, "--vae", tmp_path / "tiny", "--out", tmp_path / "checkpoint")
    model, view = load_checkpoint(tmp_path / "checkpoint"), torch.rand(1, 3, 16, 16)
    with torch.no_grad():
        latent = tiny.encode(view * 2 - 1).latents
        torch.testing.assert_close(model.encode(view), latent)
        torch.testing.assert_close(model.autoencoder.decode(latent), tiny.decode(latent).sample)
    options = ["--only=vae_encoder", "--only=vae_decoder", "--precision=fp32", "--steps=1", "--size=16x16"]
    cli("export", tmp_path / "checkpoint", "--out", tmp_path / "b", *options)
    cli("verify", tmp_path / "b")
