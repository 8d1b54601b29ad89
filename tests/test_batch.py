import shutil
from unittest import mock

import numpy as np
from conftest import call
from PIL import Image

from unglass import Pose
from unglass.runtime import remover as module


def test_a_bad_pair_does_not_stop_the_rest_and_the_model_loads_once(captured, remover, tmp_path):
    good = captured / "shop window"
    for name in ("a/cut", "b/bad log", "lone"):
        shutil.copytree(good, captured / name)
    (captured / "a/cut/view2.png").write_bytes(b"cut")
    (captured / "b/bad log/poses.txt").write_text("0 0 0 0 0 0 0 3\n1 0 0 0 0 0 0 1\n")
    (captured / "lone/view2.png").unlink()
    with mock.patch.object(module, "OnnxEngine", wraps=module.OnnxEngine) as engine:
        done = call("run", captured, "--out", tmp_path / "out", "--suffix=png")
    assert (done.code, engine.call_count) == (2, 1) and done.out.endswith("2 written, 2 failed\n")
    assert "error: a/cut: cannot read" in done.err and "error: b/bad log: " in done.err
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"lone.png", "shop window.png"}
    expected = remover.remove(good / "View1.JPG", good / "view2.png", Pose((0.07, 0.02, 0))).image
    assert np.array_equal(Image.open(tmp_path / "out/shop window.png"), expected)


def test_results_take_view_1s_format_and_never_replace_an_input(cli, refused, captured, tmp_path):
    cli("run", captured, "--out", tmp_path / "out")
    assert Image.open(tmp_path / "out/shop window.JPG").format == "JPEG"
    assert "must be a folder" in refused("run", captured, "--out", tmp_path / "out.jpg")
    assert "must end in" in refused("run", captured, "--out", tmp_path / "out", "--suffix=gif")
    shutil.copytree(captured / "shop window", captured / "truth")
    before = (captured / "shop window/truth.png").read_bytes()
    assert "one of the inputs" in refused("run", captured, "--out", captured / "shop window", "--suffix=png")
    assert (captured / "shop window/truth.png").read_bytes() == before
