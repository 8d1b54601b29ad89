import json
import shutil

import pytest
import torch
from accelerate import init_empty_weights
from diffusers import AutoencoderKL, UNet2DConditionModel
from diffusers.models.attention_processor import AttnProcessor2_0
from safetensors.torch import load_file, save_file
from seeded_models import build_seeded_model
from transformers import CLIPTextModel

from unglass.model.checkpoint import WEIGHTS, fingerprint, load_checkpoint, save_checkpoint
from unglass.model.presets import MOBILE_UNET, SD21_UNET


@pytest.fixture
def model(sd_checkpoint):
    torch.manual_seed(0)
    return load_checkpoint(sd_checkpoint).requires_grad_(False)


def test_the_random_unet_has_as_many_weights_as_sd_21():
    with init_empty_weights():
        assert UNet2DConditionModel(**SD21_UNET).num_parameters() == 865_910_724


def test_widening_keeps_the_pretrained_function(model, small_sd):
    unet, base = model.denoiser.unet, UNet2DConditionModel.from_pretrained(small_sd / "unet")
    assert (unet.config.in_channels, unet.config.out_channels) == (16, 8)
    unet.set_attn_processor(AttnProcessor2_0())
    latent, timestep = torch.randn(1, 4, 16, 16), torch.tensor([500])
    wide = model(
        latent.repeat(1, 2, 1, 1), torch.randn(1, 8, 16, 16), timestep, torch.ones(1, 7), torch.zeros(1, 1), None
    )
    expected = base(latent, timestep, model.denoiser.prompt).sample
    torch.testing.assert_close(wide.prediction, expected.repeat(1, 2, 1, 1), atol=1e-4, rtol=0)


def test_the_empty_prompt_is_stored(model, small_sd):
    encoder = CLIPTextModel.from_pretrained(small_sd / "text_encoder")
    torch.testing.assert_close(model.denoiser.prompt, encoder(torch.tensor([[1, 2, 0, 0, 0, 0]])).last_hidden_state)


def test_the_autoencoder_is_diffusers_own(model, small_sd):
    vae, view = AutoencoderKL.from_pretrained(small_sd / "vae"), torch.rand(1, 3, 16, 16)
    latent = vae.encode(view * 2 - 1).latent_dist.mode()
    torch.testing.assert_close(model.encode(view), latent * 0.18215)
    torch.testing.assert_close(model.autoencoder.decode(latent), vae.decode(latent).sample)


@pytest.mark.parametrize("known", [0.0, 1.0])
def test_a_known_pose_joins_the_time_embedding_at_gamma(model, known):
    unet, seen = model.denoiser.unet, []
    unet.mid_block.resnets[0].register_forward_pre_hook(lambda _, given: seen.append(given[1]))
    pose, timestep, latents = torch.randn(1, 7), torch.tensor([321]), torch.randn(1, 8, 8, 8)
    model(latents, latents, timestep, pose, torch.tensor([[known]]), None)
    first, _, second = model.pose_mlp.layers
    expected = unet.time_embedding(unet.time_proj(timestep)) + known * 0.15 * second(
        torch.nn.functional.silu(first(pose))
    )
    torch.testing.assert_close(seen[0], expected)


def test_a_checkpoint_survives_a_round_trip_as_safetensors_and_json(model, tmp_path, small_sd):
    save_checkpoint(model, tmp_path / "copy")
    again = load_checkpoint(tmp_path / "copy")
    assert fingerprint(again) == fingerprint(model) and again.config == model.config
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors"}
    assert not any(str(small_sd).encode() in path.read_bytes() for path in files)


def edit_json(name, **changes):
    return lambda folder: (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | changes))


def edit_weights(change):
    def edit(folder):
        weights = {name: value.clone() for name, value in load_file(folder / "unet" / WEIGHTS).items()}
        change(weights)
        save_file(weights, folder / "unet" / WEIGHTS)

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "unglass.json").unlink(), "not a checkpoint"),
        (lambda folder: (folder / "unet" / WEIGHTS).write_bytes(b"\x40" * 99), "cannot read"),
        (edit_json("unglass.json", format_version=4), "format version 4"),
        (edit_json("unglass.json", frame_aware_blocks=[9]), "does not fit"),
        (edit_json("unet/config.json", in_channels=4), "does not fit the autoencoder"),
        (edit_json("unet/config.json", cross_attention_dim=8), "(16, 16), not (16, 8)"),
        (edit_weights(lambda weights: weights.pop("conv_in.bias")), "conv_in.bias is missing"),
        (edit_weights(lambda weights: weights["conv_in.bias"].fill_(torch.nan)), "NaN"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(refused, sd_checkpoint, tmp_path, damage, cause):
    damage(shutil.copytree(sd_checkpoint, tmp_path / "broken"))
    assert cause in refused("export", tmp_path / "broken", "--out", tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_a_random_unet_takes_the_given_autoencoder(cli, small_sd, tmp_path, monkeypatch):
    monkeypatch.setitem(SD21_UNET, "block_out_channels", (32,) * 4)  # the full size is 3.5 GB
    monkeypatch.setitem(SD21_UNET, "attention_head_dim", 2)
    cli("init", "sd21", "--random-unet", "--vae", small_sd / "vae", "--out", tmp_path / "random")
    given, stored = (load_file(folder / "vae" / WEIGHTS) for folder in (small_sd, tmp_path / "random"))
    torch.testing.assert_close(stored, given)
    assert load_checkpoint(tmp_path / "random").denoiser.unet.conv_in.in_channels == 16


def test_a_dense_model_from_a_planar_base_denoises_as_the_base_does(cli, tmp_path):
    base = build_seeded_model("planar", MOBILE_UNET)
    save_checkpoint(base, tmp_path / "base")
    cli("init", "mobile", "--base", tmp_path / "base", "--out", tmp_path / "dense")
    model = load_checkpoint(tmp_path / "dense")
    torch.manual_seed(0)
    inputs = *torch.randn(2, 1, 6, 8, 8), torch.tensor([500]), torch.randn(1, 7), torch.ones(1, 1)
    cues = torch.randn(1, model.aligner.cue_channels, 8, 8)
    actual, expected = model(*inputs, cues), base(*inputs, cues[:, : base.aligner.cue_channels])
    assert model.fuses_views and expected.extras.abs().amax((0, 2, 3)).min() > 0.01
    torch.testing.assert_close(actual.prediction, expected.prediction)
    torch.testing.assert_close(actual.extras[:, [0, 1, 2, 3, -1]], expected.extras)  # band weights and confidence
    assert not actual.extras[:, 4:-1].any()


def test_a_dense_base_is_copied_and_an_unsuitable_base_is_refused(cli, refused, sd_checkpoint, tmp_path):
    save_checkpoint(base := build_seeded_model("dense", MOBILE_UNET), tmp_path / "base")
    cli("init", "mobile", "--base", tmp_path / "base", "--out", tmp_path / "copy")
    assert fingerprint(load_checkpoint(tmp_path / "copy")) == fingerprint(base)
    assert "must be a mobile checkpoint" in refused("init", "mobile", "--base", sd_checkpoint, "--out", tmp_path / "a")


def test_init_never_replaces_weights(refused, sd_checkpoint):
    assert "left alone" in refused("init", "mobile", "--out", sd_checkpoint)
    assert load_checkpoint(sd_checkpoint).config.preset == "sd21"


def test_init_says_what_sd21_needs(refused, tmp_path):
    assert "--base" in refused("init", "sd21", "--out", tmp_path / "new")
    assert "cannot load" in refused("init", "sd21", "--base", tmp_path, "--out", tmp_path / "new")
