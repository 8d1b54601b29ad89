import json

import coremltools as ct
import numpy as np
import onnx
import pytest
import torch
from bundle_edits import kernels

from unglass.export import to_onnx
from unglass.export.program import Program
from unglass.model.checkpoint import load_checkpoint
from unglass.runtime.bundle import Bundle
from unglass.runtime.framing import Size

QUICK = ["--target=onnx", "--only=pose_mlp", "--precision=fp32", "--size=32x32", "--steps=1"]


def coreml_operators(path):
    function = ct.utils.load_spec(str(path)).mlProgram.functions["main"]
    return function.block_specializations[function.opset].operations


def weight_bytes(package):
    return next(package.rglob("weight.bin")).stat().st_size


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("preset", ["mobile", "sd21"])
def test_the_stages_compute_what_the_model_does(preset, sd_checkpoint, sample):
    model, size = load_checkpoint(sd_checkpoint if preset == "sd21" else None), Size(96, 64)
    inputs = sample.inputs(size)
    expected = model.predict(**{name: torch.from_numpy(value) for name, value in inputs.items()}, steps=3)
    assert expected.correction.abs().mean() > 1e-3
    np.testing.assert_allclose(Program(model, size, 3).run(inputs)["correction"], expected.correction, atol=1e-5)


def test_the_default_onnx_unet_runs_integer_kernels(demo, tmp_path):
    path = demo.bundle / "onnx/unet/model.onnx"
    found = kernels(path, tmp_path)
    quantized = sum(weight.name.endswith("_quantized") for weight in onnx.load(path).graph.initializer)
    assert found["QLinearConv"] == quantized > found["Conv"] + found["FusedConv"]


def test_coreml_packages_have_the_manifests_ports_and_precisions(demo):
    graphs = Bundle(demo.bundle).manifest.graphs
    assert {"vae_encoder", "pose_mlp", "unet", "vae_decoder", "aligner"} <= graphs.keys()
    for name, graph in graphs.items():
        package = demo.bundle / "coreml" / f"{name}.mlpackage"
        description = ct.utils.load_spec(str(package)).description
        for ports, shapes in ((description.input, graph.inputs), (description.output, graph.outputs)):
            assert {port.name: tuple(port.type.multiArrayType.shape) for port in ports} == shapes
        types = {out.type.tensorType.dataType for op in coreml_operators(package) for out in op.outputs}
        assert (ct.proto.MIL_pb2.FLOAT16 in types) == (name == "unet") == (graph.targets["coreml"].precision == "fp16")


def test_onnx_files_pass_the_standards_checker(demo, lively):
    paths = [path for bundle in (demo.bundle, lively.bundle) for path in bundle.glob("onnx/*/model.onnx")]
    assert len(paths) > 10
    for path in paths:
        onnx.checker.check_model(path, full_check=True)


def test_the_decoder_gets_nothing_but_a_latent(demo, sd_bundle):
    """A skip connection from the encoder would bring the reflection back."""
    for bundle in (demo.bundle, sd_bundle):
        assert list(Bundle(bundle).manifest.graphs["vae_decoder"].inputs) == ["latent_sample"]


def test_a_bundle_holds_no_path_of_this_machine(demo):
    for content in contents(demo.bundle).values():
        assert b"site-packages" not in content and str(demo.folder).encode() not in content


def test_the_shipped_unet_in_each_precision(cli, tmp_path):
    for precision in ("fp32", "fp16", "int8"):
        cli("export", "--out", tmp_path / precision, "--precision", precision, "--only=unet", "--size=256x192")
        assert cli("verify", tmp_path / precision).count(f"{'prediction_0':<26}{precision}") == 2
    for size in (
        lambda folder: weight_bytes(folder / "coreml/unet.mlpackage"),
        lambda folder: (folder / "onnx/unet/model.onnx").stat().st_size,
    ):
        full, half, quarter = (size(tmp_path / precision) for precision in ("fp32", "fp16", "int8"))
        assert half < 0.55 * full and quarter < 0.33 * full


def test_large_weights_go_beside_the_graph_and_are_hashed(cli, refused, sd_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(to_onnx, "INLINE_WEIGHTS_LIMIT", 0)
    cli("export", sd_checkpoint, "--out", tmp_path / "b", *QUICK)
    assert "pipeline was not checked" in cli("verify", tmp_path / "b")
    (tmp_path / "b/onnx/pose_mlp/model.onnx.data").unlink()
    assert "model.onnx.data" in refused("verify", tmp_path / "b")


@pytest.mark.parametrize(("failure", "code"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left on device"), 2)])
def test_a_failed_export_leaves_the_earlier_bundle(cli, sd_checkpoint, bundle_copy, monkeypatch, failure, code):
    def fail(model, path):
        path.write_bytes(b"half")
        raise failure

    before = contents(bundle_copy.parent)
    monkeypatch.setattr(to_onnx, "_save", fail)
    cli("export", sd_checkpoint, "--out", bundle_copy, *QUICK, code=code)
    assert contents(bundle_copy.parent) == before


def test_only_a_bundle_is_replaced(cli, refused, sd_checkpoint, bundle_copy, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    (site / "manifest.json").write_text(json.dumps({"name": "a web app"}))
    (bundle_copy / "notes.txt").write_text("mine")
    (bundle_copy / "coreml/pose_mlp.mlpackage").mkdir(parents=True)
    (bundle_copy / "coreml/pose_mlp.mlpackage/Manifest.json").write_text("mine too")
    before = contents(tmp_path)
    assert "not a bundle" in refused("export", sd_checkpoint, "--out", site, *QUICK)
    assert "would be lost" in refused("export", sd_checkpoint, "--out", bundle_copy, *QUICK, "--target=coreml")
    assert "also an input" in refused("export", sd_checkpoint, "--out", sd_checkpoint, *QUICK)
    assert contents(tmp_path) == before

    cli("export", sd_checkpoint, "--out", bundle_copy, *QUICK)
    assert Bundle(bundle_copy).manifest.size == (32, 32) and not (bundle_copy / "onnx/unet").exists()
    assert (bundle_copy / "notes.txt").read_text() == "mine"


def test_the_current_folder_is_not_swapped_away(refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "current folder" in refused("export", "--out", ".", *QUICK)


def test_a_bundle_survives_git_and_another_user(demo):
    paths = list(demo.bundle.rglob("*"))
    assert all(any(path.iterdir()) for path in paths if path.is_dir())
    assert len({path.stat().st_mode for path in paths}) == 2  # one for files, one for folders


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--size=500x375", "try 512x384"),
        ("--size=0x0", "multiples of 32"),
        ("--size=64000x64000", "up to 2048"),
        ("--size=big", "WIDTHxHEIGHT"),
        ("--steps=0", "from 1 to 1000"),
        ("--only=text_encoder", "no graph text_encoder"),
    ],
)
def test_impossible_options_are_refused(refused, tmp_path, option, cause):
    assert cause in refused("export", "--out", tmp_path / "b", "--precision=fp32", option)
    assert not any(tmp_path.iterdir())
