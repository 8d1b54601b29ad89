import shutil

import numpy as np
import onnx
import pytest
from bundle_edits import edit_manifest, rehash

from unglass import Remover, UnglassError
from unglass.runtime.bundle import sha256

NOISE = "constants/noisy_0.bin"


@pytest.mark.parametrize("name", ["../outside.bin", "constants/../../outside.bin", "{}/outside.bin", "..\\outside.bin"])
def test_a_manifest_cannot_name_a_file_outside(bundle_copy, tmp_path, name):
    outside, name = shutil.copy(bundle_copy / NOISE, tmp_path / "outside.bin"), name.format(tmp_path)
    edit_manifest(bundle_copy, lambda manifest: manifest["constants"]["noisy_0"].update(path=name))
    edit_manifest(bundle_copy, lambda manifest: manifest["files"].update({name: sha256(outside)}))
    with pytest.raises(UnglassError, match="noisy_0: path"):
        Remover(bundle_copy)


@pytest.mark.parametrize("name", [NOISE, "constants", "onnx/unet"])
def test_nor_through_a_link(bundle_copy, tmp_path, name):
    (bundle_copy / name).symlink_to((bundle_copy / name).rename(tmp_path / "outside"))
    with pytest.raises(UnglassError, match="leads out"):
        Remover(bundle_copy)


def test_nor_through_a_graphs_weights(bundle_copy, tmp_path):
    path = bundle_copy / "onnx/pose_mlp/model.onnx"
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=500)
    (path.parent / "weights").rename(tmp_path / "weights")
    model = onnx.load(path, load_external_data=False)
    places = [entry for weight in model.graph.initializer for entry in weight.external_data if entry.key == "location"]
    for place in places:
        place.value = "../../../weights"
    path.write_bytes(model.SerializeToString())
    rehash(bundle_copy)
    with pytest.raises(UnglassError, match=r"cannot load .*pose_mlp"):
        Remover(bundle_copy)


def test_a_bundle_made_wholly_of_links_opens(sd_bundle, tmp_path, views):
    linked = shutil.copytree(sd_bundle, tmp_path / "linked", copy_function=lambda a, b: (tmp_path / b).symlink_to(a))
    np.testing.assert_array_equal(Remover(linked).remove(*views).array, Remover(sd_bundle).remove(*views).array)
