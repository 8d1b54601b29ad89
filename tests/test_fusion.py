"""The fusion of several views, against values worked out from its definition."""

import math

import numpy as np
import pytest
import torch
from seeded_models import build_seeded_model

from unglass.export.program import Program
from unglass.model import fusion
from unglass.model.fusion import compute_view_terms, fuse_views
from unglass.runtime.framing import Size, build_burst_inputs
from unglass.runtime.stages import run_burst

VIEW1, VIEW2 = torch.full((1, 3, 16, 16), 0.5), torch.full((1, 3, 16, 16), 0.4)


@pytest.fixture(autouse=True)
def fixed_constants(monkeypatch):
    """The expected values then survive retuning."""
    constants = {"MIN_VIEW_WEIGHT": 1e-3, "MAX_LOG_WEIGHT": 4, "VARIANCE_EXPONENT": 1, "DEPTH_PREFERENCE": 10}
    for name, value in (constants | {"BURST_GAIN": 0.2}).items():
        monkeypatch.setattr(fusion, name, value)


def compute_terms(correction, confidence, variance_ratio=1, presence=0.99, match=1.0, view2=VIEW2):
    """For a uniform pair. `variance_ratio` is relative to the typical variance."""
    presence_logit, confidence_logit = (math.log(share / (1 - share)) for share in (presence, confidence))
    extras = torch.tensor([presence_logit / 4, math.log(variance_ratio) / 2, confidence_logit])
    extras = extras.view(1, 3, 1, 1).expand(1, 3, 4, 4)
    return compute_view_terms(VIEW1, view2, torch.full_like(VIEW1, correction), extras, torch.tensor([[match]]))


def fuse_terms(*pairs):
    """The uniform correction, and the confidence."""
    correction, _, confidence = fuse_views(VIEW1, *map(sum, zip(*pairs, strict=True)))
    assert correction.max() - correction.min() < 1e-6
    return correction.mean().item(), confidence.item()


def test_one_pair_keeps_its_correction_and_confidence():
    assert fuse_terms(compute_terms(-0.1, 0.8, variance_ratio=3)) == pytest.approx((-0.1, 0.8), abs=1e-6)


def test_equal_pairs_get_the_burst_gain():
    assert fuse_terms(*[compute_terms(-0.1, 0.8)] * 4) == pytest.approx((-0.1 * (1 + 0.2 * 3 / 4), 0.8), abs=1e-6)


def test_pairs_are_weighted_by_confidence_variance_and_removed_light():
    # The weights are 0.801 * exp(4 tanh(1 / 4)) = 2.13355 and 0.401 * exp(4 tanh((2 - ln 4) / 4)) = 0.73722, so the
    # mean is -0.125680. With 0.801 and 0.401, the sum of squares over the squared sum is 0.802402 / 1.202^2 = 0.55537.
    expected = -0.125680 * (1 + 0.2 * (1 - 0.55537)), 0.802402 / 1.202 - 0.001
    actual = fuse_terms(compute_terms(-0.1, 0.8), compute_terms(-0.2, 0.4, variance_ratio=4))
    assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("defect", [{"match": 0.0}, {"view2": VIEW1}], ids=["unrelated", "identical"])
def test_a_view_without_evidence_has_zero_confidence_and_negligible_weight(defect):
    useless = compute_terms(0.1, 0.99, **defect)
    assert fuse_terms(useless) == pytest.approx((0.1, 0), abs=1e-6)
    assert fuse_terms(compute_terms(-0.1, 0.8), useless) == pytest.approx((-0.1, 0.8), abs=2e-3)


def test_the_correction_is_exactly_zero_where_a_reflection_is_improbable():
    assert fuse_terms(compute_terms(-0.1, 0.8, presence=0.01))[0] == 0


def test_the_burst_stages_compute_what_the_model_does(sample):
    model, size = build_seeded_model("dense"), Size(128, 96)
    program = Program(model, size, 2)
    pairs = build_burst_inputs(sample.views[0], [(sample.views[1], sample.pose), (sample.truths[1], None)], size)
    actual = run_burst(program.stages, program.burst, program.engine, [pair | program.constants for pair in pairs])
    rows = {name: torch.from_numpy(np.concatenate([pair[name] for pair in pairs])) for name in pairs[0]}
    expected = model.predict(**rows | {"view1": rows["view1"][:1]}, steps=2)
    for name, value in expected._asdict().items():
        np.testing.assert_allclose(actual[name], value, atol=1e-5)
    assert np.abs(program.run(pairs[-1])["correction"] - actual["correction"]).max() > 1e-3
