"""The model and bundle in the package, through the commands that users call."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from unglass.model.checkpoint import SHIPPED_CHECKPOINT
from unglass.parity.metrics import psnr
from unglass.runtime.bundle import SHIPPED_BUNDLE, Bundle

SHARED = Path(__file__).parents[2] / "shared"


def test_the_demo_verifies_and_cleans_its_pair(demo, sample):
    assert "PASSED" in demo.out and Image.open(demo.folder / "synthetic-before-after.jpg").width > 3 * 512
    truth = np.asarray(sample.truths[0].pixels, float)
    before, after = (np.asarray(Image.open(demo.folder / f"synthetic-{name}.png")) for name in ("view1", "cleaned"))
    assert psnr(after, truth, 255) > psnr(before, truth, 255) + 3


def test_the_shipped_bundle_is_the_shipped_checkpoints_export(cli, demo):
    assert "PASSED" in cli("verify", SHIPPED_BUNDLE, "--checkpoint", SHIPPED_CHECKPOINT)
    shipped, fresh = Bundle(SHIPPED_BUNDLE).manifest, Bundle(demo.bundle).manifest
    assert (shipped.stages, shipped.min_confidence) == (fresh.stages, fresh.min_confidence)


def test_bench_times_three_engines(cli):
    lines = cli("bench", "--repeats=1").splitlines()
    assert " ".join(lines[1].split()) == "graph PyTorch fp32 ONNX fp32 ONNX int8"
    rows = np.array([line.split()[-3:] for line in lines[2:]], float)
    assert rows[-1].min() > 0
    np.testing.assert_allclose(rows[:-1].sum(0), rows[-1], atol=0.5)


@pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the measuring data is not beside the checkout")
def test_the_gain_on_rendered_pairs(cli, demo, tmp_path):
    pairs = SHARED / "data" / "rendered"
    for pair in pairs.iterdir():
        views, out = (pair / "view1.jpg", pair / "view2.jpg"), tmp_path / f"{pair.name}.png"
        cli("run", *views, "--imu", pair / "poses.txt", "--bundle", demo.bundle, "--out", out)
    before, after, matched_before, matched_after = runpy.run_path(SHARED / "score.py")["score"](pairs, tmp_path).mean(0)
    assert after - before >= 6 and matched_after - matched_before >= 3
