import json

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from unglass.inspection import coreml_outline
from unglass.inspection.onnx_outline import onnx_outline
from unglass.parity.reference import program_of
from unglass.runtime.bundle import Bundle


@pytest.fixture(scope="module")
def inspected(cli, demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("inspect") / "graphs.json"
    text = cli("inspect", demo.bundle, "--json", path)
    return text, json.loads(path.read_text())["targets"]


def test_a_hand_worked_graph(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 18]>
        graph (float[1, 2, 10, 10] x) => (float[1, 4, 8, 8] y) {
            wide = Conv(x, weight)
            bent = Erf(wide)
            both = Add(wide, bent)
            y = Softmax<axis = 1>(both)
        }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((4, 2, 3, 3), np.float32), "weight"))
    onnx.save(model, tmp_path / "model.onnx")
    outline = onnx_outline(tmp_path / "model.onnx")
    assert outline.multiply_adds() == 4 * 8 * 8 * 2 * 3 * 3
    assert outline.peak_tensor_bytes() == 3 * 4 * 8 * 8 * 4  # at the Add
    assert outline.placements["QNN"][:2] == ({"Erf": 1}, 2)
    assert outline.placements["XNNPACK"][:2] == ({"Erf": 1, "Add": 1, "Softmax": 1}, 1)


def test_work_agrees_with_pytorchs_counter_and_size_with_the_files(inspected, demo, sample):
    program = program_of(Bundle(demo.bundle), None)
    tensors = program.run(sample.inputs(program.size))
    for graph in ("unet", "aligner"):
        with (
            torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
            FlopCounterMode(display=False) as count,
        ):
            program.engine(graph, program.calls(graph, tensors)[0])
        for target, graphs in inspected[1].items():
            assert graphs[graph]["multiply_adds"] == pytest.approx(count.get_total_flops() / 2, rel=0.01)
            files = [path for path in demo.bundle.glob(f"{target}/{graph}*/**/*") if path.is_file()]
            assert graphs[graph]["bytes"] == sum(path.stat().st_size for path in files) < graphs[graph]["peak_bytes"]


def test_the_mobile_unet_has_no_normalisation_that_leaves_an_accelerator(inspected):
    text, targets = inspected
    assert targets["coreml"]["unet"]["accelerators"]["Neural Engine"]["leaving"] == {}
    assert "in fp32" in targets["coreml"]["aligner"]["accelerators"]["Neural Engine"]["leaving"]
    assert targets["onnx"]["unet"]["accelerators"]["QNN"]["leaving"].keys() <= {"Erf"}
    assert all(f"On {name}" in text for name in ("QNN", "XNNPACK", "Neural Engine"))


def test_sd21s_normalisation_stays_too_and_a_graph_too_large_for_ios_is_named(cli, lively, monkeypatch):
    assert "exceed" not in cli("inspect", lively.bundle)
    monkeypatch.setattr(coreml_outline, "LARGEST_PIECE", 10**6)
    lines = cli("inspect", lively.bundle).splitlines()
    assert [line.split()[0] for line in lines if "exceed the 1 GB" in line] == ["unet"]
    assert not any("Normalization" in line for line in lines[lines.index("On QNN") : lines.index("On XNNPACK")])


def test_no_graph_draws_noise_or_needs_an_operator_outside_the_standard(inspected, demo):
    for graphs in inspected[1].values():
        assert not [kind for graph in graphs.values() for kind in graph["operators"] if "random" in kind.lower()]
    for path in demo.bundle.glob("onnx/*/model.onnx"):
        onnx.checker.check_model(path, full_check=True)
        assert {node.domain for node in onnx.load(path).graph.node} == {""}
