"""A planar checkpoint of format version 1, and its bundle without `burst`, give the results of commit dbe147c."""

import json

import numpy as np
import pytest
import torch
from bundle_edits import edit_manifest
from seeded_models import VERSION_1_CONFIG, build_seeded_model
from skimage import data

from unglass import Pose, Remover
from unglass.model.checkpoint import load_checkpoint, save_checkpoint
from unglass.runtime.framing import Size, bundle_inputs
from unglass.runtime.photos import load_photo

POSE = Pose((1, 0.2, 0), (1, 0, 0.01, 0))
# Recorded by running `summarize_prediction` and `summarize_change` with that commit's code.
EXPECTED_PREDICTION = [
    *(0.017258, 0.01845, 0.018723, 0.018814, 0.019775, 0.018999),
    *(-0.010116, -0.010132, -0.008294, -0.01152, -0.009575, -0.01046),
    *(0.055857, 0.065516, 0.045614, 0.048847, 0.065788, 0.041133),
    *(-0.043889, -0.043851, -0.027865, -0.03164, -0.055136, -0.024307),
    0.470943,
]
EXPECTED_CHANGE = [
    *(3.601, 4.059, 3.915, 3.73, 4.002, 3.879),
    *(-2.219, -2.356, -1.929, -2.337, -2.075, -2.121),
    0.471,
]


def create_views():
    scene, reflection = data.coffee(), data.astronaut()
    return [
        np.rint(0.7 * scene[60:252, left:][:, :256] + 0.3 * reflection[40:232, 3 * left :][:, :256]).astype(np.uint8)
        for left in (40, 46)
    ]


def compute_block_statistics(image):
    """The RMS and then the mean of each block of a 2x3 grid over a (..., H, W) image."""
    blocks = [block for half in np.array_split(image, 2, -2) for block in np.array_split(half, 3, -1)]
    return [np.sqrt(np.square(block).mean()) for block in blocks] + [block.mean() for block in blocks]


def summarize_prediction(checkpoint):
    inputs = bundle_inputs(*map(load_photo, create_views()), POSE, Size(128, 96))
    tensors = {name: torch.from_numpy(value) for name, value in inputs.items()}
    correction, detail, confidence = (part.numpy() for part in load_checkpoint(checkpoint).predict(**tensors, steps=2))
    return [*compute_block_statistics(correction), *compute_block_statistics(detail), confidence.item()]


def summarize_change(bundle):
    """In 8-bit levels, and then the confidence."""
    views = create_views()
    result = Remover(bundle).remove(*views, POSE)
    return [*compute_block_statistics(np.moveaxis(result.array - views[0].astype(float), 2, 0)), result.confidence]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    save_checkpoint(build_seeded_model("planar"), path := tmp_path_factory.mktemp("version_1") / "checkpoint")
    (path / "unglass.json").write_text(json.dumps(VERSION_1_CONFIG))
    return path


def convert_to_released_manifest(manifest):
    assert manifest.pop("burst") is None
    manifest["min_confidence"] = 0  # the confidence of seeded weights is arbitrary


def test_the_checkpoint_predicts_the_recorded_values(checkpoint):
    np.testing.assert_allclose(summarize_prediction(checkpoint), EXPECTED_PREDICTION, atol=5e-5)


def test_the_bundle_gives_the_recorded_picture(cli, checkpoint, tmp_path):
    cli("export", checkpoint, "--out", tmp_path, "--target=onnx", "--precision=fp32")
    edit_manifest(tmp_path, convert_to_released_manifest)
    np.testing.assert_allclose(summarize_change(tmp_path), EXPECTED_CHANGE, atol=0.01)
