"""Verification can fail: each fault goes into the saved files of both targets, and the hashes stay valid."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import pytest
import torch
from bundle_edits import edit_manifest, rehash, replace_weight

from unglass.export.bundle_writer import export_bundle
from unglass.export.graphs import StageGraph
from unglass.model.attention import LeanFrameAwareAttention
from unglass.parity.reference import program_of
from unglass.parity.verify import verify
from unglass.runtime.bundle import Bundle

LAYER = "down_blocks.1.resnets.0.conv1"


@dataclass
class Planter:
    bundle: Path
    program: object
    inputs: dict

    def rewire(self, graph, call=0, **ports):
        def change(manifest):
            [stage for stage in manifest["stages"] if stage["graph"] == graph][call]["inputs"].update(ports)

        edit_manifest(self.bundle, change)

    def constant(self, name, change):
        path = self.bundle / "constants" / f"{name}.bin"
        change(np.fromfile(path, "<f4")).astype("<f4").tofile(path)
        rehash(self.bundle)

    def weight(self, graph, layer, change):
        old = layer.weight.detach().half().numpy()
        assert replace_weight(self.bundle, graph, old, change(old.astype(np.float32))) == 2

    def export_again(self, name, fault=lambda right, *tensors: right(*tensors)):
        right = self.program.lean_graphs[name]
        wrong = StageGraph(lambda *given: fault(right.function, *given), right.outputs, right.weights, right.heavy)
        wrong.inputs, self.program.lean_graphs[name] = right.inputs, wrong
        other = self.bundle.parent / "other"
        export_bundle(self.program, other, {"onnx": "fp16", "coreml": "fp16"}, self.inputs, only=[name], golden=False)
        for target in ("onnx", "coreml"):
            shutil.copytree(other / target, self.bundle / target, dirs_exist_ok=True)
        rehash(self.bundle)

    @property
    def layer(self):
        return self.program.model.denoiser.unet.get_submodule(LAYER)


@pytest.fixture
def plant(tmp_path, lively, sample):
    bundle = shutil.copytree(lively.bundle, tmp_path / "bundle")
    program = program_of(Bundle(bundle), lively.checkpoint)
    return Planter(bundle, program, sample.inputs(program.size))


def swapped_views(plant):
    plant.rewire("vae_encoder", 0, image="view2")
    plant.rewire("vae_encoder", 1, image="view1")


def attention_the_wrong_way(plant):
    right = LeanFrameAwareAttention.forward

    def wrong(self, tokens):
        return right(self, torch.cat(tokens.chunk(2, 1)[::-1], 1))

    with mock.patch.object(LeanFrameAwareAttention, "forward", wrong):
        plant.export_again("unet")


def quaternion_order(plant):
    plant.export_again("pose_mlp", lambda mlp, p, known: mlp(torch.cat([p[:, :3], p[:, 4:], p[:, 3:4]], 1), known))


def zero_correction(plant):
    plant.export_again("finish", lambda finish, *given: [part * 0 for part in finish(*given)])


def wrong_latent_scale(plant):
    scale = plant.program.model.autoencoder.scale
    plant.export_again("sampler", lambda step, *given: [step(*given)[0], step(*given)[1] * (scale / 0.13025)])


def perturbed_layer(plant):
    plant.weight("unet", plant.layer, lambda weight: weight * np.random.default_rng(0).normal(1, 0.5, weight.shape))


def fp16_overflow(plant):
    """Harmless in fp32, where the normalisation that follows undoes it."""
    plant.weight("unet", plant.layer, lambda weight: weight / np.abs(weight).max() * 6e4)


def nan_weight(plant):
    layer = plant.program.model.autoencoder.vae.decoder.conv_in
    plant.weight("vae_decoder", layer, lambda weight: np.where(weight == weight.max(), np.nan, weight))


def bgr_input(plant):
    plant.export_again("vae_encoder", lambda encode, image: encode(torch.cat(image.split(1, 1)[::-1], 1)))


FAULTS = {
    "swapped views": (swapped_views, "vae_encoder", None),
    "a dropped second view": (lambda p: p.rewire("unet", latent2="latent1"), "unet", None),
    "quaternion order": (quaternion_order, "pose_mlp", "(linear)"),
    "a dropped pose": (lambda p: p.export_again("pose_mlp", lambda mlp, x, known: mlp(x, known * 0)), "pose_mlp", None),
    "an unknown pose taken as known": (
        lambda p: p.export_again("pose_mlp", lambda mlp, pose, known: mlp(pose, known * 0 + 1)),
        "pipeline",
        None,
    ),
    "attention the wrong way": (attention_the_wrong_way, "unet", "up_blocks.1.attentions.0.transformer_blocks.0.attn1"),
    "a wrong coefficient": (lambda p: p.constant("coefficients_1", lambda c: c * [1, 1.01, 1, 1]), "sampler", None),
    "a repeated timestep": (lambda p: p.rewire("unet", 1, time="time_0"), "unet", None),
    "other starting noise": (lambda p: p.constant("noisy_0", np.flip), "unet", None),
    "a wrong latent scale": (wrong_latent_scale, "sampler", None),
    "the last step skipped": (lambda p: p.rewire("vae_decoder", latent_sample="scene_0"), "vae_decoder", None),
    "one perturbed layer": (perturbed_layer, "unet", LAYER),
    "an fp16 overflow": (fp16_overflow, "unet", "overflows fp16"),
    "a NaN weight": (nan_weight, "vae_decoder", "decoder.conv_in"),
    "blue for red": (bgr_input, "vae_encoder", "encoder.conv_in"),
    "a zero correction": (zero_correction, "finish", None),
}


def test_without_a_fault_it_passes_and_measures_both_effects(lively):
    verdict = verify(lively.bundle)
    assert verdict.exit_code == 0 and len(verdict.targets) == 2, verdict.as_text()
    for target in verdict.targets:
        assert {"pose's effect", "second view's effect", "fp16 headroom"} <= {check.tensor for check in target.checks}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_and_placed_on_both_targets(plant, name):
    fault, graph, layer = FAULTS[name]
    fault(plant)
    verdict = verify(plant.bundle)
    assert verdict.exit_code == 1 and len(verdict.targets) == 2, verdict.errors
    for target in verdict.targets:
        assert f"first differs from PyTorch in {graph}," in target.conclusion()
        assert not layer or layer in target.conclusion()


def test_a_lost_effect_fails_its_own_check(plant):
    plant.rewire("vae_encoder", 1, image="view1")
    plant.export_again("pose_mlp", lambda mlp, pose, known: mlp(pose, known * 0))
    for target in verify(plant.bundle).targets:
        effects = [check.db for check in target.checks if check.tensor.endswith("effect")]
        assert effects == pytest.approx([0, 0], abs=1e-6)


def test_a_fault_in_an_int8_layer_of_the_shipped_model_is_placed(tmp_path, demo):
    bundle = shutil.copytree(demo.bundle, tmp_path / "bundle")
    weights = onnx.load(bundle / "onnx/unet/model.onnx").graph.initializer
    # The one nearest the output: which deep layers are int8 depends on calibration, and some barely affect the result.
    *_, stored = (w for w in weights if w.name.endswith("resnets.0.conv1.weight_quantized"))
    old, layer = onnx.numpy_helper.to_array(stored), stored.name.removeprefix("weights.unet.").rpartition(".")[0]
    assert replace_weight(bundle, "unet", old, old[::-1]) == 1
    (target,) = verify(bundle, targets=["onnx"]).targets
    assert "in unet," in target.conclusion() and layer in target.conclusion()
