import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from bundle_edits import kernels
from PIL import Image
from scipy.special import softmax
from torch import nn

from unglass import Remover
from unglass.calibration.noise import estimate
from unglass.calibration.samples import calibration_inputs
from unglass.calibration.statistics import GraphStatistics
from unglass.calibration.tradeoff import Tradeoff
from unglass.export import to_coreml
from unglass.export.graph_writer import GraphWriter
from unglass.export.graphs import StageGraph
from unglass.export.recipe import LayerPlan
from unglass.inspection.onnx_outline import onnx_outline
from unglass.model import channels_first
from unglass.model.channels_first import attend
from unglass.parity.coreml.interpreter import Interpreter
from unglass.parity.metrics import psnr
from unglass.runtime.bundle import Bundle
from unglass.runtime.framing import Size
from unglass.runtime.onnx_engine import open_session

SMALL = ["--steps=2", "--size=32x32"]
DECODER = [*SMALL, "--only=vae_decoder"]


@pytest.fixture(scope="module")
def uneven():
    """Three convolutions, between which some channels are 30 times as large as others."""
    torch.manual_seed(0)
    layers = nn.Sequential(
        nn.Conv2d(8, 64, 3, padding=1), nn.ReLU(), nn.Conv2d(64, 64, 3, 2, 1), nn.SiLU(), nn.Conv2d(64, 64, 1)
    ).requires_grad_(False)
    gain = torch.logspace(0, 1.5, 64)
    layers[0].weight *= gain[:, None, None, None]
    layers[2].weight /= gain[:, None, None]
    graph, (unseen, *seen) = StageGraph(lambda x: [layers(x)], ["y"], layers), torch.randn(5, 1, 8, 32, 32).numpy()
    statistics = GraphStatistics(graph)
    for x in seen:
        statistics.observe({"x": x}, weigh=True)
    expected = layers(torch.from_numpy(unseen)).numpy()
    writer = GraphWriter(graph, {"x": unseen})
    return SimpleNamespace(layers=statistics.layers, writer=writer, inputs={"x": unseen}, expected=expected)


@pytest.mark.parametrize(
    ("target", "precision", "form", "least"),
    [
        ("onnx", "int8", "int8", 48),
        ("coreml", "w8a8", "int8", 48),
        ("onnx", "int4", "int4", 28),
        ("coreml", "mixed", "palette4", 22),
        ("coreml", "mixed", "palette6", 34),
    ],
)
def test_the_estimated_error_is_the_real_graphs(uneven, tmp_path, target, precision, form, least):
    estimates = {name: estimate(layer, (form,)) for name, layer in uneven.layers.items()}
    path = tmp_path / ("model.onnx" if target == "onnx" else "model.mlpackage")
    uneven.writer.write(path, target, precision, {name: LayerPlan(form, e.grid) for name, e in estimates.items()})
    actual = (
        open_session(path).run(None, uneven.inputs)[0] if target == "onnx" else Interpreter(path)(uneven.inputs)["y"]
    )
    db = psnr(actual, uneven.expected)
    assert db > least
    assert db == pytest.approx(-10 * np.log10(sum(found.errors[form] for found in estimates.values())), abs=3)


@pytest.mark.parametrize("bias", [-12, -3, 0, 7])
def test_the_search_believes_measurements_over_estimates(bias):
    db = np.linspace(20, 80, 61)
    curve = Tradeoff({}, [None] * 60, db, np.linspace(0, 1, 61), db)
    assert 45 <= db[curve.meet(45, lambda point: db[point] + bias)] + bias < 47
    assert curve.meet(45, lambda point: 44) is None


def test_the_search_returns_from_an_overshoot():
    """One outlier, 10 dB below its estimate, must not fix the result 10 dB above the floor."""
    db = np.linspace(20, 80, 61)
    curve = Tradeoff({}, [None] * 60, db, np.linspace(0, 1, 61), db)
    assert db[curve.meet(45, lambda point: db[point] - 10 * (db[point] == 46))] == 47


def test_held_out_pairs_come_from_other_photos(tmp_path):
    for index in range(8):
        Image.new("RGB", (64, 64), "blue" if index % 4 else "red").save(tmp_path / f"{index}.png")
    for held_out, channel in ((False, 2), (True, 0)):
        for inputs in calibration_inputs(Size(64, 64), tmp_path, range(4), held_out):
            assert np.median(inputs["view1"], (0, 2, 3)).argmax() == channel


def test_calibration_sees_the_photos_in_their_own_colours(tmp_path):
    for index in range(2):
        Image.new("RGB", (64, 64), "blue").save(tmp_path / f"{index}.png")
    without_glass = calibration_inputs(Size(64, 64), tmp_path, range(7, 160, 8))
    red, green, _ = np.transpose([np.median(inputs["view1"], (0, 2, 3)) for inputs in without_glass])
    # The renderer's grey haze lifts red and green equally in some scenes; a colour cast would separate them.
    assert np.median(red) < 0.05 and np.abs(red - green).max() < 0.03


@pytest.fixture(scope="module")
def recipe(tmp_path_factory, cli, lively, photo_folder):
    folder = tmp_path_factory.mktemp("recipes") / "int8"
    cli("calibrate", lively.checkpoint, "--out", folder, *SMALL, "--floor=46", "--calibration", photo_folder)
    return folder


@pytest.fixture(scope="module")
def int8_bundle(tmp_path_factory, cli, lively, recipe):
    folder = tmp_path_factory.mktemp("bundles") / "int8"
    cli("export", lively.checkpoint, "--out", folder, *SMALL, "--recipe", recipe)
    return folder


def test_a_recipe_meets_its_floor_and_is_what_export_builds(cli, recipe, int8_bundle, tmp_path):
    graphs = json.loads((recipe / "recipe.json").read_text())["graphs"]
    assert graphs.keys() == {"vae_encoder", "unet", "vae_decoder"} and Image.open(recipe / "tradeoff.png").width > 1000
    for name, graph in graphs.items():
        found = kernels(int8_bundle / f"onnx/{name}/model.onnx", tmp_path)
        in_integers = sum(layer["form"] == "int8" for layer in graph["layers"].values())
        assert found["QLinearConv"] == in_integers > 0
        assert graph["measured_db"] >= 46
    assert "PASSED" in cli("verify", int8_bundle)
    assert "export it as w8a16" in cli("inspect", int8_bundle)


def test_one_graph_at_a_time_gives_the_same_photo(int8_bundle, views):
    lean = Remover(int8_bundle, low_memory=True)
    np.testing.assert_array_equal(lean.remove(*views).array, Remover(int8_bundle).remove(*views).array)
    assert list(lean._engine._loaded) == ["finish"]


def test_an_edited_recipe_is_followed_or_refused(cli, refused, lively, sd_checkpoint, recipe, tmp_path):
    file = shutil.copytree(recipe, tmp_path / "recipe") / "recipe.json"
    export, text = ["--out", tmp_path / "b", *DECODER, "--target=onnx", "--recipe", file], file.read_text()
    assert "other weights" in refused("export", sd_checkpoint, *export)
    assert "recipe is for int8" in refused("export", lively.checkpoint, *export, "--precision=int4")
    for old, new, cause in (
        ('"form": "int8"', '"form": "palette4"', "forms are int8, float"),
        ('"decoder.conv_in"', '"decoder.conv"', "no layer decoder.conv"),
        ('"format_version": 1', '"format_version": 2', "upgrade"),
    ):
        file.write_text(text.replace(old, new))
        assert cause in refused("export", lively.checkpoint, *export)
    file.write_text(text.replace('"form": "int8"', '"form": "float"'))
    cli("export", lively.checkpoint, *export)
    assert b"QuantizeLinear" not in (tmp_path / "b/onnx/vae_decoder/model.onnx").read_bytes()


def test_a_size_budget_is_met_by_the_real_files(cli, refused, tmp_path):
    options = ["--out", tmp_path / "r", "--precision=int4", "--size=64x64"]
    cli("calibrate", *options, "--max-mb=2.2")
    graph = json.loads((tmp_path / "r/recipe.json").read_text())["graphs"]["unet"]
    assert 2.0e6 < graph["bytes"] <= 2.2e6 and {"int4", "int8"} <= {one["form"] for one in graph["layers"].values()}
    assert "not both" in refused("calibrate", *options, "--max-mb=2", "--floor=40")


@pytest.mark.parametrize(
    ("precision", "mark"), [("w8a8", b"dequantize"), ("palette6", b"lut_to_dense"), ("mixed", b"lut_to_dense")]
)
def test_core_mls_own_precisions_hold_parity(cli, lively, tmp_path, precision, mark):
    cli("export", lively.checkpoint, "--out", tmp_path, *DECODER, "--precision", precision)
    assert Bundle(tmp_path).manifest.targets == ["coreml"] and "PASSED" in cli("verify", tmp_path)
    assert mark in next(tmp_path.rglob("model.*")).read_bytes()


def test_w8a16_holds_parity_and_stays_on_qnn(cli, sd_checkpoint, tmp_path):
    cli("export", sd_checkpoint, "--out", tmp_path / "b", *SMALL, "--precision=w8a16")
    assert "PASSED" in cli("verify", tmp_path / "b")
    cli("inspect", tmp_path / "b", "--json", tmp_path / "found.json")
    graphs = json.loads((tmp_path / "found.json").read_text())["targets"]["onnx"]
    assert graphs["unet"]["operators"]["QuantizeLinear"] > 100
    assert not any(graph["accelerators"]["QNN"]["leaving"] for graph in graphs.values())


def test_long_attention_is_fused_for_the_cpu(tmp_path):
    inputs = dict(zip("qkv", np.random.default_rng(0).standard_normal((3, 1, 16, 1, 1100), np.float32), strict=True))
    graph = StageGraph(lambda q, k, v: [attend(q, k, v, heads=2)], ["y"])
    GraphWriter(graph, inputs).write(tmp_path / "model.onnx", "onnx", "int8", {})
    q, k, v = (value.reshape(2, 8, -1) for value in inputs.values())
    expected = v @ softmax(k.mT @ q / 8**0.5, axis=1)
    actual = open_session(tmp_path / "model.onnx").run(None, inputs)[0]
    np.testing.assert_allclose(actual.reshape(expected.shape), expected, atol=1e-5)
    assert onnx_outline(tmp_path / "model.onnx").multiply_adds() == 2 * 16 * 1100**2
    assert kernels(tmp_path / "model.onnx", tmp_path)["MultiHeadAttention"] == 1


class Attending(nn.Module):
    """One channel of the keys is 40 times as large as the others, and lies far from zero."""

    def __init__(self):
        super().__init__()
        self.to_q, self.to_k, self.to_v = (nn.Conv2d(32, 32, 1).requires_grad_(False) for _ in range(3))
        self.to_q.weight *= 3
        self.to_q.weight[5] /= 40
        self.to_q.bias[5] /= 40
        self.to_k.weight[5] *= 40
        self.to_k.bias[5] = 50

    def forward(self, x):
        return [attend(self.to_q(x), self.to_k(x), self.to_v(x), heads=2)]


@pytest.mark.parametrize(("form_of_keys", "integer_products"), [("int8", 4), ("float", 0)])
def test_scores_are_in_integers_only_where_queries_and_keys_are(tmp_path, monkeypatch, form_of_keys, integer_products):
    monkeypatch.setattr(channels_first, "MAX_SCORES", 2 * 1100 * 600)  # two chunks, the second shorter
    torch.manual_seed(0)
    layer, x = Attending(), torch.randn(1, 32, 1, 1100)
    graph, path = StageGraph(lambda x: layer(x), ["y"], layer), tmp_path / "model.onnx"
    (statistics := GraphStatistics(graph)).observe({"x": x.numpy()}, weigh=True)
    forms = {"to_q": "int8", "to_k": form_of_keys, "to_v": "float"}
    plan = {name: LayerPlan(form, estimate(statistics.layers[name], (form,)).grid) for name, form in forms.items()}
    GraphWriter(graph, {"x": x.numpy()}).write(path, "onnx", "int8", plan)
    assert kernels(path, tmp_path)["DynamicQuantizeMatMul"] == integer_products
    assert psnr(open_session(path).run(None, {"x": x.numpy()})[0], layer(x)[0].numpy()) > 50
    assert onnx_outline(path).multiply_adds() == 2 * 32 * 1100**2 + 3 * 32 * 32 * 1100


def test_a_target_without_the_precision_is_refused(refused, tmp_path):
    assert "onnx has no precision palette6" in refused(
        "export", "--out", tmp_path, "--precision=palette6", "--target=onnx"
    )


def test_a_graph_too_large_for_ios_is_split(cli, lively, tmp_path, monkeypatch):
    monkeypatch.setattr(to_coreml, "LARGEST_PIECE", 0)
    cli("export", lively.checkpoint, "--out", tmp_path, *DECODER, "--target=coreml")
    assert len(list(tmp_path.rglob("*weight.bin"))) == 2
    assert "PASSED" in cli("verify", tmp_path) and "vae_decoder" in cli("inspect", tmp_path)
