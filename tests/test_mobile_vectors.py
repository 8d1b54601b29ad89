"""Python's side of the vectors: what the apps must refuse, it refuses, and for the same reason."""

import json

import pytest
from mobile_vectors import write_vectors

from unglass import UnglassError
from unglass.runtime.bundle import Bundle

WORDS = {
    "version": "format version 2",
    "hash": "SHA-256",
    "missing": "No such file",
    "path": "pattern",
    "wiring": "stage \\d|outputs",
    "syntax": "cannot read|required",
}


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return write_vectors(tmp_path_factory.mktemp("vectors"))


def cases(vectors, kind):
    return json.loads((vectors / f"{kind}.json").read_text())


@pytest.mark.parametrize("target", ["onnx", "coreml"])
def test_python_gives_each_manifest_its_verdict(vectors, target):
    def load(case):
        bundle = Bundle(vectors / case["folder"])
        for graph in bundle.manifest.graphs:
            bundle.graph_path(graph, target)
        return bundle.read_tensors(bundle.manifest.constants)

    for case in cases(vectors, "manifests"):
        if case["refused"]:
            with pytest.raises(UnglassError, match=WORDS[case["refused"]]):
                load(case)
        else:
            assert load(case)["noise"].tolist() == [0.5, -2]


def test_only_the_bad_cases_have_no_pose(vectors):
    kinds = ("attitudes", "streams", "ios_extrinsics", "android_lenses", "captures")
    assert [case["name"] for kind in kinds for case in cases(vectors, kind) if not case["pose"]] == [
        *("not of unit length", "one photo mirrored", "no EXIF tag"),
        *("a gap at a shutter", "before the samples", "after the samples"),
        "no rotation matrix",
        *("one attitude", "no sensor"),
    ]


def test_the_inputs_straddle_the_same_photo_check_and_have_focal_lengths(vectors):
    inputs = cases(vectors, "inputs")
    assert [case["name"] for case in inputs if case["same_photo"]] == ["same_photo", "same_luma"]
    assert {case["view1"]["focal_35mm"] for case in inputs} == {None, 24, 26, 77}
