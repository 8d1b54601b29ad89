import json
import shutil

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from unglass.evaluation.scores import score
from unglass.model.checkpoint import SHIPPED_CHECKPOINT


def pairs_in(folder):
    return {pair.pop("name"): pair for pair in json.loads((folder / "scores.json").read_text())["pairs"]}


def test_scores_agree_with_scikit_image_and_a_line_fit(sample):
    view, truth = sample.views[0].pixels, sample.truths[0].pixels
    x, y = np.asarray(view), np.asarray(truth)
    lines = [np.polyval(np.polyfit(x[..., c].ravel() * 1.0, y[..., c].ravel(), 1), x[..., c]) for c in range(3)]
    matched = peak_signal_noise_ratio(y * 1.0, np.dstack(lines), data_range=255)
    expected = peak_signal_noise_ratio(y, x), matched, structural_similarity(x, y, channel_axis=2)
    assert score(view, truth) == pytest.approx(expected, abs=1e-3)


def test_darkening_earns_no_matched_psnr(sample):
    view, truth = sample.views[0].pixels, sample.truths[0].pixels
    before, after = score(view, truth), score(view.point(lambda level: max(level - 10, 0)), truth)
    assert after.psnr > before.psnr + 1 and after.matched_psnr == pytest.approx(before.matched_psnr, abs=0.05)


def test_eval_scores_what_run_writes(cli, captured, tmp_path):
    pair = captured / "shop window"
    shutil.copytree(pair, captured / "no truth", ignore=shutil.ignore_patterns("truth.png"))
    assert "2 pairs, 1 with a truth, 0 left unchanged" in cli("eval", captured, "--out", tmp_path / "e")
    cli("run", pair / "View1.JPG", pair / "view2.png", "--imu", pair / "poses.txt", "--out", tmp_path / "out.png")
    written, truth = (np.asarray(Image.open(path)) for path in (tmp_path / "out.png", pair / "truth.png"))
    found = pairs_in(tmp_path / "e")
    assert found["shop window"]["after"]["psnr"] == pytest.approx(peak_signal_noise_ratio(truth, written))
    assert found["no truth"]["after"] is None
    assert Image.open(tmp_path / "e/contact-sheet.jpg").size == (4 * 384 + 3 * 6, 2 * (288 + 30))


def test_a_checkpoint_scores_as_its_bundle_does_and_poses_count(cli, captured, tmp_path):
    runs = {"bundle": [], "checkpoint": ["--checkpoint", SHIPPED_CHECKPOINT], "blind": ["--no-poses"]}
    for name, options in runs.items():
        cli("eval", captured, "--out", tmp_path / name, *options)
    bundle, checkpoint, blind = (pairs_in(tmp_path / name)["shop window"]["after"] for name in runs)
    assert checkpoint == pytest.approx(bundle, abs=0.3) and blind != bundle


def test_bad_folders_are_named_and_nothing_is_written(refused, captured, photo_folder, tmp_path):
    out = ["--out", tmp_path / "e"]
    assert "holds no pairs" in refused("eval", photo_folder, *out)
    assert "fixed when it is exported" in refused("eval", captured, "--steps=2", *out)
    Image.new("RGB", (50, 50)).save(captured / "shop window/truth.png")
    assert "truth.png must have view 1's size" in refused("eval", captured, *out)
    assert not (tmp_path / "e").exists()
