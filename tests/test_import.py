"""A model with other names, orders and conventions must compute the same once it is imported."""

import json
import os

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scipy.spatial.transform import Rotation

from unglass.model.checkpoint import load_checkpoint

OURS = [
    "--channels=noisy1,noisy2,mixture1,mixture2",
    "--pose-order=tx,ty,tz,qw,qx,qy,qz",
    "--pose-axes=opencv",
    "--pose-of=camera2",
]
OWN_ATTENTION = """
import torch

class Gated(torch.nn.Module):
    def __init__(self, attn):
        super().__init__()
        self.gate = torch.nn.Parameter(torch.zeros(attn.to_v.out_features))

    def forward(self, attn, hidden_states, **_):
        return attn.to_out[0](attn.to_v(hidden_states)) * self.gate
"""


@pytest.fixture(scope="module")
def theirs(sd_checkpoint):
    model = load_checkpoint(sd_checkpoint)
    torch.manual_seed(1)
    with torch.no_grad():
        for layer in (model.denoiser.unet.conv_in, model.denoiser.unet.conv_out, *model.pose_mlp.layers[::2]):
            layer.weight.normal_(std=0.3), layer.bias.normal_()
    return model


@pytest.fixture
def state(theirs):
    parts = {"unet": theirs.denoiser.unet, "pose_mlp": theirs.pose_mlp}
    return {f"{part}.{key}": value for part, module in parts.items() for key, value in module.state_dict().items()}


@pytest.fixture
def common(tmp_path, small_sd):
    return ["--out", tmp_path / "ours", "--base", small_sd, "--prediction-type=epsilon"]


@torch.no_grad()
def test_every_declared_convention_is_undone(cli, theirs, state, common, tmp_path):
    renamed = {key.replace("unet.", "net.").replace("pose_mlp.layers", "net.pose"): v for key, v in state.items()}
    torch.save({"state_dict": renamed, "epoch": 3, "ema": {"decay": torch.ones(1)}}, tmp_path / "last.ckpt")
    key_map = {"state_dict.net.": "unet.", "state_dict.net.pose.": "pose_mlp.layers.", "ema.": None}
    (tmp_path / "map.json").write_text(json.dumps(key_map))
    declared = ["--channels=Mixture2, noisy2, mixture1, noisy1", "--pose-order=qx,qy,qz,qw,tx,ty,tz"]
    declared += ["--pose-axes=opengl", "--pose-of=camera1", "--key-map", tmp_path / "map.json"]
    assert "dropped, as the key map says: ema.decay" in cli("import", tmp_path / "last.ckpt", *common, *declared)

    rotation, direction, flip = Rotation.from_rotvec([0.3, -0.2, 0.5]), np.array([0.6, 0, 0.8]), np.diag([1, -1, -1])
    back = Rotation.from_matrix(flip @ rotation.inv().as_matrix() @ flip).as_quat(canonical=True)
    their_pose = torch.tensor([[*back, *flip @ rotation.inv().apply(-direction)]]).float()
    our_pose = torch.tensor([[*direction, *rotation.as_quat(scalar_first=True)]]).float()
    noisy1, noisy2, mixture1, mixture2 = torch.randn(4, 1, 4, 8, 8)

    def predict(model, streams, pose):
        noisy, mixtures = torch.cat(streams, 1).chunk(2, 1)
        return model(noisy, mixtures, torch.tensor([500]), pose, torch.ones(1, 1), None).prediction.chunk(2, 1)

    ours = load_checkpoint(tmp_path / "ours")
    second, first = predict(theirs, [mixture2, noisy2, mixture1, noisy1], their_pose)
    actual = predict(ours, [noisy1, noisy2, mixture1, mixture2], our_pose)
    torch.testing.assert_close(actual, (first, second), atol=1e-3, rtol=0)
    assert ours.schedule.prediction_type == "epsilon"
    cli("export", tmp_path / "ours", "--out", tmp_path / "b", "--only=pose_mlp", "--precision=fp32", "--steps=1")
    cli("verify", tmp_path / "b")


def test_every_misfit_is_listed_and_nothing_written(cli, state, common, tmp_path):
    state["extra.weight"] = state.pop("unet.conv_out.bias")
    state["unet.conv_in.weight"] = state["unet.conv_in.weight"][:, :8].contiguous()
    state["unet.conv_in.bias"] = state["unet.conv_in.bias"] * torch.nan
    save_file(state, tmp_path / "w.safetensors")
    assert sorted(cli("import", tmp_path / "w.safetensors", *common, *OURS, code=2).splitlines()) == [
        "has no place: extra.weight",
        "missing: unet.conv_out.bias",
        "not finite floats: unet.conv_in.bias",
        "wrong shape: unet.conv_in.weight is (16, 8, 3, 3), not (16, 16, 3, 3)",
    ]
    assert not (tmp_path / "ours").exists()


def test_a_pickled_object_is_refused_unrun(refused, common, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Trap()}, tmp_path / "w.pt")
    assert "not plain weights" in refused("import", tmp_path / "w.pt", *common, *OURS)
    assert not (tmp_path / "ran").exists()
    assert "must name each" in refused("import", tmp_path / "w.pt", *common, *OURS, "--channels=noisy1,noisy1")


def test_own_attention_exports_and_runs_only_when_named(cli, refused, state, common, tmp_path, monkeypatch):
    (tmp_path / "my_attention.py").write_text(OWN_ATTENTION)
    monkeypatch.syspath_prepend(tmp_path)
    layers = [
        key
        for key in state
        if key.endswith("attn1.to_v.weight") and key.startswith(("unet.up_blocks.1", "unet.up_blocks.2"))
    ]
    state |= {key.replace("to_v.weight", "processor.gate"): torch.rand(32) for key in layers}
    save_file(state, tmp_path / "w.safetensors")
    cli("import", tmp_path / "w.safetensors", *common, *OURS, "--attention=my_attention:Gated")

    export = ["export", tmp_path / "ours", "--out", tmp_path / "b", "--only=unet", "--precision=fp32", "--target=onnx"]
    assert "set UNGLASS_ATTENTION" in refused(*export)
    monkeypatch.setenv("UNGLASS_ATTENTION", "my_attention:Gated")
    cli(*export, "--steps=1", "--size=16x16")
    cli("verify", tmp_path / "b")
    assert b"processor.gate" in (tmp_path / "b/onnx/unet/model.onnx").read_bytes()
