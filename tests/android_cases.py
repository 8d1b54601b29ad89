"""What the Kotlin tests need beside the shared vectors: bundles that really run, and Python's results with them.

bundles.json  `name`, `folder`
runs.json     `bundle`: a name; `view1`, `view2`, `pose`, `strength`: what to give it; `expected`, `confidence`,
              `unchanged_because`: what Python gave; `at_most`, `on_average`: the levels by which Kotlin may differ
view1.jpg, view2.jpg
"""

import json
import shutil
from dataclasses import asdict

import numpy as np
import onnx
from bundle_edits import edit_manifest, rehash
from mobile_vectors import store_photo, write_vectors
from PIL import Image

from unglass import Remover
from unglass.runtime.bundle import SHIPPED_BUNDLE
from unglass.runtime.photos import Photo
from unglass.runtime.remover import OVERRIDE_HINT

HEADER = '<ir_version: 10, opset_import: ["" : 18]>'
FIRST = """first (float[1,3,4,8] image, float[2] noise) => (float[1,2,3,4,8] out) {{
    shape = Constant <value_ints = [1, 2, 1, 1, 1]> ()
    turns = Constant <value_int = {turns}> ()
    going = Constant <value = bool {{1}}> ()
    same = Loop (turns, going, noise) <body = turn (int64 i, bool go, float[2] was) => (bool still, float[2] now) {{
        still = Identity (go)
        now = Identity (was)
    }}>
    factors = Reshape (same, shape)
    scaled = Mul (image, factors)
    out = Mul (scaled, weights)
}}"""
SECOND = """second (float[1,2,3,4,8] in) => (float[1,3,4,8] correction, float[1,1,4,8] detail) {
    axis = Constant <value_ints = [1]> ()
    correction = ReduceSum <keepdims = 0> (in, axis)
    detail = ReduceMean (correction, axis)
}"""


def write_android_cases(folder, sd_bundle, demo_bundle, sample):
    write_vectors(folder)
    weights = np.linspace(0, 0.3, 192, dtype=np.float32).reshape(1, 2, 3, 4, 8)
    bundles = {
        "shipped": SHIPPED_BUNDLE,
        "sd21": sd_bundle,
        "demo": demo_bundle,
        "faulty": _with_nan_in_golden(shutil.copytree(sd_bundle, folder / "faulty")),
        "unusual": _unusual_bundle(folder, "unusual", weights),
        "nan": _unusual_bundle(folder, "nan", weights * np.nan),
        "endless": _unusual_bundle(folder, "endless", weights, turns=2**60),
    }
    (folder / "bundles.json").write_text(json.dumps([{"name": n, "folder": str(at)} for n, at in bundles.items()]))
    (folder / "runs.json").write_text(json.dumps(list(_runs(folder, bundles, sample))))
    edit_manifest(bundles["unusual"], lambda m: m["graphs"]["first"]["targets"]["onnx"].update(precision="w3a12"))
    for name, view in zip(("view1.jpg", "view2.jpg"), sample.views, strict=True):
        view.save(folder / name)
    return folder


def _runs(folder, bundles, sample):
    views = [view.pixels.resize((700, 525), Image.Resampling.BICUBIC) for view in sample.views]
    portraits = [view.transpose(Image.Transpose.ROTATE_270) for view in views]
    removers = {name: Remover(bundles[name], target="onnx") for name in ("shipped", "sd21", "unusual")}
    for name, bundle, (first, second), pose, strength in (
        ("shipped", "shipped", views, sample.pose, 1),
        ("portrait", "shipped", portraits, None, 0.5),
        ("lone", "shipped", (views[0], None), None, 1),
        ("same", "shipped", (views[0], views[0].copy()), None, 1),
        ("unrelated", "shipped", (views[0], views[1].rotate(180)), None, 1),
        ("sd21", "sd21", [view.resize((150, 100)) for view in views], sample.pose, 1),
        ("unusual", "unusual", [view.resize((30, 50)) for view in views], None, 1),
    ):
        result = removers[bundle].remove(first, second, pose, strength=strength)
        photos = {"view1": first, "view2": second, "expected": result.image}
        if result.confidence and abs(result.confidence - removers[bundle].min_confidence) < 0.05:
            continue  # either side of the threshold would be right
        change = np.abs(result.array.astype(int) - first).mean()
        # Two versions of ONNX Runtime round 8-bit activations differently.
        at_most, on_average = (12, 0.05 * change) if bundle == "shipped" else (1, 0.02)
        yield {
            "name": name,
            "bundle": bundle,
            **{key: photo and store_photo(folder, f"run.{name}.{key}", Photo(photo)) for key, photo in photos.items()},
            "pose": pose and asdict(pose),
            "strength": strength,
            "confidence": result.confidence,
            "unchanged_because": result.unchanged_because and result.unchanged_because.removesuffix(OVERRIDE_HINT),
            "at_most": at_most,
            "on_average": on_average,
        }


def _unusual_bundle(folder, name, weights, turns=1):
    """No graph has a familiar name, a tensor has rank 5, and the weights are in a file of their own."""
    bundle = shutil.copytree(folder / "bundles" / "good", folder / name)
    first, second = (onnx.parser.parse_model(HEADER + text) for text in (FIRST.format(turns=turns), SECOND))
    first.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    (bundle / "onnx/first/model.onnx.data").unlink()
    apart = {"save_as_external_data": True, "location": "model.onnx.data", "size_threshold": 0}
    onnx.save(first, bundle / "onnx/first/model.onnx", **apart)
    onnx.save(second, bundle / "onnx/second/model.onnx")
    rehash(bundle)
    return bundle


def _with_nan_in_golden(bundle):
    path = bundle / "golden" / "correction.bin"
    path.write_bytes(np.float32("nan").tobytes() + path.read_bytes()[4:])
    rehash(bundle)
    return bundle
