import json
import math
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from bundle_edits import edit_manifest, rehash, replace_weight
from skimage.metrics import peak_signal_noise_ratio

from unglass import assert_parity
from unglass.model.checkpoint import load_checkpoint
from unglass.parity.metrics import gain_db, psnr, snr
from unglass.runtime.bundle import SHIPPED_BUNDLE


def spoil_decoder(bundle, checkpoint, factor):
    weight = load_checkpoint(checkpoint).autoencoder.vae.decoder.conv_out.weight.detach().numpy()
    assert replace_weight(bundle, "vae_decoder", weight, weight * factor)


def reports(cli, bundle, folder, *options, code):
    paths = {kind: folder / f"report.{kind}" for kind in ("json", "junit", "html")}
    cli("verify", bundle, *options, *(f"--{kind}={path}" for kind, path in paths.items()), code=code)
    page, tags = paths["html"].read_text(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    record = json.loads(paths["json"].read_text(), parse_constant=pytest.fail)
    return record, ElementTree.parse(paths["junit"]).getroot(), page, tags


def test_psnr_agrees_with_scikit_image():
    first, second = np.random.default_rng(0).random((2, 9, 9))
    assert psnr(first, second, 1) == pytest.approx(peak_signal_noise_ratio(second, first, data_range=1))
    assert snr(first * 0, first) == pytest.approx(0) and snr(first * 1.1, first) == pytest.approx(20)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_nan_and_infinity_score_below_any_floor(value):
    bad = np.array([1, value])
    assert psnr(bad, np.ones(2)) == psnr(np.ones(2), bad) == psnr(bad, bad) == -math.inf


def test_an_effect_is_judged_by_its_size_and_not_by_noise():
    effect, noise = np.array([3.0, 4, 0]), np.array([0, 0, 50.0])
    assert gain_db(0.9 * effect + noise, effect) == pytest.approx(20)
    assert gain_db(noise, effect) == pytest.approx(0) and gain_db(effect * np.nan, effect) == -math.inf


def test_every_graph_step_and_target_is_in_the_reports(cli, lively, tmp_path):
    record, junit, page, tags = reports(cli, lively.bundle, tmp_path, code=0)
    graphs = {path.name for path in (lively.bundle / "onnx").iterdir()}
    assert record["passed"] and record["targets"].keys() == {"onnx", "coreml"}
    for target in record["targets"].values():
        assert {check["subject"] for check in target["checks"]} == graphs | {"pipeline"}
        pipeline = {check["tensor"] for check in target["checks"] if check["subject"] == "pipeline"}
        assert {"scene_0", "scene_1", "correction", "detail", "photo"} <= pipeline
        assert all(cost["bytes"] > 0 and cost["seconds"] > 0 for cost in target["graphs"].values())
    assert (
        ("interpreter" in record["targets"]["coreml"]["engine"])
        == ("interpreter" in page)
        != (sys.platform == "darwin")
    )
    names = {(case.get("classname"), case.get("name")) for case in junit.iter("testcase")}
    assert len(names) == int(junit.get("tests")) == sum(len(t["checks"]) for t in record["targets"].values())
    sources = [attributes[key] for _, attributes in tags for key in ("src", "href") if key in attributes]
    assert len(sources) == 8 and all(source.startswith("data:image/") for source in sources)


def test_reports_of_a_nan_stay_valid_and_keep_names_as_text(cli, bundle_copy, sd_checkpoint, captured, tmp_path):
    spoil_decoder(bundle_copy, sd_checkpoint, np.nan)
    (captured / "shop window").rename(captured / "<script>a & b\x01")
    options = ("--checkpoint", sd_checkpoint, "--pairs", captured)
    record, junit, page, tags = reports(cli, bundle_copy, tmp_path, *options, code=1)
    assert not record["passed"] and "decoder.conv_out" in record["targets"]["onnx"]["conclusion"]
    assert int(junit.get("failures")) > 0 and "on <script>a & b" in junit.find(".//failure").text
    assert "script" not in dict(tags) and "&lt;script&gt;a &amp; b" in page


def test_a_run_that_cannot_start_leaves_no_earlier_pass_behind(cli, bundle_copy, tmp_path):
    reports(cli, bundle_copy, tmp_path, code=0)
    (bundle_copy / "onnx/unet/model.onnx").unlink()
    record, junit, page, _ = reports(cli, bundle_copy, tmp_path, code=2)
    assert not record["passed"] and junit.get("errors") == "1" and "NOT VERIFIED" in page


def test_the_pytest_helper(bundle_copy, sd_checkpoint):
    assert_parity(bundle_copy)
    with pytest.raises(AssertionError, match="has no coreml graphs"):
        assert_parity(bundle_copy, targets=["coreml"])
    spoil_decoder(bundle_copy, sd_checkpoint, 1.01)
    with pytest.raises(AssertionError, match="first differs from PyTorch in vae_decoder"):
        assert_parity(bundle_copy)


@pytest.mark.parametrize(("options", "code"), [(["--target=onnx"], 0), ([], 2)])
def test_without_torch_onnx_is_checked_and_core_ml_is_not_waved_through(lively, options, code):
    program = "import sys; sys.modules.update(torch=None, coremltools=None); from unglass.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "verify", lively.bundle, *options], capture_output=True)
    assert done.returncode == code and b"ONNX agrees" in done.stdout
    assert (b"needs coremltools" in done.stderr) == (b"PASSED" not in done.stdout) == bool(code)


def test_an_operator_that_the_runtime_lacks_is_no_pass(refused, bundle_copy):
    path = bundle_copy / "onnx/pose_mlp/model.onnx"
    model = onnx.load(path)
    model.graph.node[0].op_type = "MulInteger"
    onnx.save(model, path)
    rehash(bundle_copy)
    assert "MulInteger" in refused("verify", bundle_copy)


def test_a_report_never_replaces_an_input_or_another_report(refused, bundle_copy, tmp_path):
    assert "inside an input" in refused("verify", bundle_copy, "--json", bundle_copy / "manifest.json")
    assert "different names" in refused("verify", bundle_copy, "--json", tmp_path / "r", "--html", tmp_path / "r")
    assert "is a folder" in refused("verify", bundle_copy, "--junit", shutil.copytree(bundle_copy, tmp_path / "other"))


def test_a_checkpoint_can_stand_in_for_golden_tensors(cli, refused, bundle_copy, sd_checkpoint, demo):
    edit_manifest(bundle_copy, lambda manifest: manifest["golden"].clear())
    assert "no golden tensors" in refused("verify", bundle_copy)
    assert "PASSED" in cli("verify", bundle_copy, "--checkpoint", sd_checkpoint)
    assert "not exported from" in refused("verify", demo.bundle, "--checkpoint", sd_checkpoint)


def in_manifest(change):
    return lambda bundle: edit_manifest(bundle, change)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda bundle: (bundle / "manifest.json").unlink(), "not a bundle"),
        (lambda bundle: (bundle / "manifest.json").write_text('{"format_v'), "cannot read"),
        (lambda bundle: (bundle / "onnx/unet/model.onnx").write_bytes(b"cut"), "does not match its SHA-256"),
        (lambda bundle: (bundle / "constants/noisy_0.bin").unlink(), "noisy_0.bin"),
        (in_manifest(lambda manifest: manifest.update(format_version=2)), "format version 2"),
        (in_manifest(lambda manifest: manifest.pop("graphs")), "graphs"),
        (in_manifest(lambda manifest: manifest["stages"].pop(0)), "does not get the inputs"),
        (in_manifest(lambda manifest: manifest["constants"]["noisy_0"].update(path="../noise.bin")), "path"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused(refused, bundle_copy, views, tmp_path, damage, cause):
    damage(bundle_copy)
    assert cause in refused("verify", bundle_copy)
    assert cause in refused("run", *views, "--bundle", bundle_copy, "--out", tmp_path / "out.png")
    assert not (tmp_path / "out.png").exists()


def test_run_writes_nothing_from_a_bundle_that_gives_nan(refused, bundle_copy, sd_checkpoint, views, tmp_path):
    spoil_decoder(bundle_copy, sd_checkpoint, np.nan)
    assert "NaN" in refused("run", *views, "--bundle", bundle_copy, "--out", tmp_path / "out.png")
    assert not (tmp_path / "out.png").exists()


def test_bench_takes_a_bundle_whose_unet_alone_stayed_in_fp32(cli, tmp_path):
    def relabel(manifest):
        for name, precision in {"unet": "fp32", "vae_decoder": "fp16"}.items():
            manifest["graphs"][name]["targets"]["onnx"]["precision"] = precision

    edit_manifest(shutil.copytree(SHIPPED_BUNDLE, tmp_path / "bundle"), relabel)
    assert "ONNX fp16" in cli("bench", tmp_path / "bundle", "--repeats=1")
