import io
import logging
import os
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

os.environ["TQDM_DISABLE"] = "1"  # the command sets this before it imports tqdm; here, that would be too late
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # likewise, where a test imports ONNX Runtime before unglass
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in two processes

import pytest
import torch
from diffusers import AutoencoderKL, PNDMScheduler, UNet2DConditionModel
from PIL import Image
from skimage import data
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

from unglass import Remover
from unglass.cli.app import main
from unglass.model.checkpoint import load_checkpoint, save_checkpoint
from unglass.runtime.bundle import SHIPPED_BUNDLE
from unglass.runtime.ownership import STATE_DIRECTORY_VARIABLE
from unglass.training.sample import sample_pair


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a slow export run in one process."""
    for item in items:
        shared = [name for name in ("demo", "lively") if name in item.fixturenames]
        item.add_marker(pytest.mark.xdist_group(shared[0] if shared else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def state_directory(tmp_path_factory):
    """Keeps the database of outputs out of the real home directory, for subprocesses too."""
    with mock.patch.dict(os.environ, {STATE_DIRECTORY_VARIABLE: str(tmp_path_factory.mktemp("state"))}):
        yield


def call(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["unglass", *map(str, arguments)]),
        mock.patch.dict(os.environ),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    logging.disable(logging.NOTSET)
    return SimpleNamespace(code=stop.value.code, out=out.getvalue(), err=err.getvalue())


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, code=0):
        result = call(*arguments)
        assert result.code == code, result.out + result.err
        return result.out

    return run


@pytest.fixture(scope="session")
def refused():
    """Run a command that must exit with 2 and one line, and give that line."""

    def run(*arguments):
        result = call(*arguments)
        lines = [line for line in result.err.splitlines() if not line.startswith("[")]  # less progress
        assert result.code == 2 and len(lines) == 1 and lines[0].startswith("error: "), result.out + result.err
        return lines[0]

    return run


@pytest.fixture(scope="session")
def small_sd(tmp_path_factory):
    """A pipeline with Stable Diffusion 2.1's layout, and a few thousandths of its weights."""
    folder = tmp_path_factory.mktemp("small_sd")
    torch.manual_seed(0)
    UNet2DConditionModel(
        sample_size=32,
        block_out_channels=(16, 32, 32, 32),
        layers_per_block=1,
        norm_num_groups=4,
        attention_head_dim=(1, 2, 2, 2),
        cross_attention_dim=16,
        use_linear_projection=True,
    ).save_pretrained(folder / "unet")
    AutoencoderKL(
        block_out_channels=(8, 16),
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        norm_num_groups=4,
    ).save_pretrained(folder / "vae")
    betas = {"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012}
    PNDMScheduler(**betas, prediction_type="v_prediction").save_pretrained(folder / "scheduler")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = CLIPTextConfig(vocab_size=3, max_position_embeddings=6, bos_token_id=1, eos_token_id=2, **sizes)
    CLIPTextModel(text).save_pretrained(folder / "text_encoder")
    vocabulary = {"!": 0, "<|startoftext|>": 1, "<|endoftext|>": 2}
    CLIPTokenizer(vocab=vocabulary, merges=[], pad_token="!").save_pretrained(folder / "tokenizer")
    return folder


@pytest.fixture(scope="session")
def sd_checkpoint(tmp_path_factory, cli, small_sd):
    folder = tmp_path_factory.mktemp("checkpoints") / "sd21"
    cli("init", "sd21", "--base", small_sd, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def sd_bundle(tmp_path_factory, cli, sd_checkpoint):
    """fp32 ONNX, two steps."""
    folder = tmp_path_factory.mktemp("bundles") / "sd21"
    cli("export", sd_checkpoint, "--out", folder, "--target=onnx", "--precision=fp32", "--steps=2", "--size=64x48")
    return folder


@pytest.fixture(scope="session")
def lively(tmp_path_factory, cli, sd_checkpoint):
    """A small sd21 in which the pose, the second view and attention all matter, in fp16 for both targets.

    At this size, attention's lengths (9, 36, 144, 576) divide into no usual chunk.
    """
    model, folder = load_checkpoint(sd_checkpoint), tmp_path_factory.mktemp("lively")
    torch.manual_seed(0)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "norm" in name:
                weight += 0.1 * torch.randn_like(weight)
            if name == "denoiser.unet.conv_in.weight":
                weight[:, 12:].normal_(std=0.4)
            if "pose_mlp" in name:
                weight.normal_(std=0.3)
            if "up_blocks.1" in name and "attn1" in name:
                weight *= 4
    save_checkpoint(model, folder / "checkpoint")
    cli("export", folder / "checkpoint", "--out", folder / "bundle", "--precision=fp16", "--steps=2", "--size=48x48")
    return SimpleNamespace(checkpoint=folder / "checkpoint", bundle=folder / "bundle")


@pytest.fixture
def bundle_copy(tmp_path, sd_bundle):
    return shutil.copytree(sd_bundle, tmp_path / "bundle")


@pytest.fixture(scope="session")
def demo(tmp_path_factory, cli):
    """The README's main job, and so the default export of the shipped model."""
    folder = tmp_path_factory.mktemp("demo")
    return SimpleNamespace(folder=folder, bundle=folder / "bundle", out=cli("demo", "--out", folder))


@pytest.fixture(scope="session")
def remover():
    return Remover()


@pytest.fixture(scope="session")
def dense(remover):
    """The shipped model, which has the dense aligner, and its bundle."""
    return SimpleNamespace(model=load_checkpoint(), bundle=SHIPPED_BUNDLE, remover=remover)


@pytest.fixture(scope="session")
def sample():
    return sample_pair()


@pytest.fixture
def views(tmp_path, sample):
    paths = tmp_path / "view1.jpg", tmp_path / "view2.jpg"
    for view, path in zip(sample.views, paths, strict=True):
        view.save(path)
    return paths


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name in ("chelsea.jpg", "rocket.PNG", "brick.webp"):
        Image.fromarray(getattr(data, name.split(".")[0])()).save(folder / name)
    (folder / "LICENSE").write_text("not a photo")
    return folder


@pytest.fixture
def captured(tmp_path, sample):
    folder = tmp_path / "pairs" / "shop window"
    for name, photo in zip(("View1.JPG", "view2.png", "truth.png"), (*sample.views, sample.truths[0]), strict=True):
        photo.save(folder / name)
    (folder / "poses.txt").write_text("0 0 0 0 0 0 0 1\n1 0.07 0.02 0 0 0 0 1\n")
    return folder.parent
