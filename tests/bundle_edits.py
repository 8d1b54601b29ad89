"""Looks into a bundle, and changes to it that keep its hashes valid."""

import json
from collections import Counter

import onnx
import onnxruntime as ort

from unglass.runtime.atomic import files_in
from unglass.runtime.bundle import sha256


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def rehash(bundle):
    files = {name: sha256(bundle / name) for name in files_in(bundle) if name != "manifest.json"}
    edit_manifest(bundle, lambda manifest: manifest.update(files=files))


def replace_weight(bundle, graph, old, new):
    """In the saved files of every target that stores these very bytes."""
    paths = [path for path in bundle.glob(f"*/{graph}*/**/*") if path.is_file() and old.tobytes() in path.read_bytes()]
    for path in paths:
        path.write_bytes(path.read_bytes().replace(old.tobytes(), new.astype(old.dtype).tobytes()))
    rehash(bundle)
    return len(paths)


def kernels(path, scratch):
    """The operators that ONNX Runtime runs, after its own fusions."""
    options = ort.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(scratch / "fused.onnx"), 3
    ort.InferenceSession(path, options)
    return Counter(node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node)
