import numpy as np
import onnxruntime as ort
import pytest
import torch
import torch.nn.functional as F

from unglass.export.graph_writer import GraphWriter
from unglass.export.graphs import StageGraph


@pytest.mark.parametrize(("padding", "gathered"), [("zeros", True), ("border", False)])
def test_repeated_sampling_equals_pytorchs_within_and_beyond_the_frame(tmp_path, padding, gathered):
    def sample(image, grid):
        return [sum(F.grid_sample(image**power, grid, "bilinear", padding, False) for power in (2, 3, 4, 5))]

    rng = np.random.default_rng(0)
    given = {"image": rng.random((2, 3, 5, 8), "f"), "grid": rng.uniform(-1.6, 1.6, (2, 20, 30, 2)).astype("f")}
    given["grid"][0, 0, :3] = [[-1, 1], [7 / 8, -4 / 5], [1e3, -1e3]]  # the edges, pixel centres, and far away
    path = tmp_path / "model.onnx"
    GraphWriter(StageGraph(sample, ["sum"]), given).write(path, "onnx", "fp32", {})
    assert (b"GatherElements" in path.read_bytes()) == gathered
    (expected,) = sample(*map(torch.from_numpy, given.values()))
    np.testing.assert_allclose(ort.InferenceSession(path).run(None, given)[0], expected, atol=1e-5)
