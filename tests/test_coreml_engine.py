"""The macOS path, with the interpreter standing in for Apple's framework."""

import sys
from pathlib import Path

import coremltools as ct
import numpy as np
import pytest

from unglass import Remover
from unglass.parity import verify
from unglass.parity.coreml.interpreter import Interpreter
from unglass.runtime import coreml_engine, remover


@pytest.fixture
def simulated_mac(monkeypatch):
    units = []

    class Model:
        def __init__(self, path, compute_units):
            self.interpreter = Interpreter(Path(path))
            units.append(compute_units)

        def predict(self, inputs):
            """With strides of its own, as Core ML's arrays may have."""
            return {name: np.asfortranarray(value) for name, value in self.interpreter(inputs).items()}

    monkeypatch.setattr(ct.models, "MLModel", Model)
    for module in (coreml_engine, remover, verify):
        monkeypatch.setattr(module, "has_coreml", lambda: True)
    return units


def test_verify_uses_core_ml_on_the_chosen_units_and_says_so(simulated_mac, cli, lively):
    out = cli("verify", lively.bundle, "--target=coreml", "--compute-units=cpu-ne")
    assert "run by Apple's Core ML, compute units cpu-ne" in out and "interpreter" not in out
    assert set(simulated_mac) == {ct.ComputeUnit.CPU_AND_NE}


def test_run_prefers_core_ml_and_gives_the_photo_that_onnx_does(simulated_mac, lively, views):
    on_onnx = Remover(lively.bundle, target="onnx").remove(*views)
    assert not simulated_mac
    on_coreml = Remover(lively.bundle).remove(*views)
    assert set(simulated_mac) == {ct.ComputeUnit.ALL}
    assert np.abs(np.subtract(on_coreml.image, on_onnx.image, dtype=float)).mean() < 0.5
    assert np.abs(np.subtract(on_coreml.image, on_coreml.original, dtype=float)).mean() > 5


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has Core ML")
def test_elsewhere_core_ml_is_refused_and_never_imitated_silently(refused, lively, views, tmp_path):
    run = ("run", *views, "--out", tmp_path / "out.png", "--bundle", lively.bundle)
    assert "only on macOS" in refused(*run, "--target=coreml")
    assert "only on macOS" in refused("verify", lively.bundle, "--target=coreml", "--compute-units=all")
