import shutil

import pytest
from bundle_edits import edit_manifest, rehash
from mobile_vectors import write_vectors

from unglass import Remover
from unglass.runtime.atomic import files_in
from unglass.runtime.bundle import SHIPPED_BUNDLE, Bundle

ANDROID_HOME, IOS_HOME = "app/src/main/assets/unglass", "App/UnglassBundle"


def project(folder, marker):
    folder.mkdir()
    (folder / marker).touch()
    return folder


@pytest.fixture
def android(tmp_path):
    return project(tmp_path / "android", "settings.gradle.kts")


@pytest.fixture
def ios(tmp_path):
    return project(tmp_path / "ios", "Package.swift")


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    return write_vectors(tmp_path_factory.mktemp("vectors")) / "bundles"


def test_the_shipped_bundle_is_the_default_and_its_copy_runs(cli, android, remover, views):
    assert "without the golden tensors" in cli("embed", "--into", android)
    assert files_in(android / ANDROID_HOME) == files_in(SHIPPED_BUNDLE)
    assert Remover(android / ANDROID_HOME).remove(*views).image == remover.remove(*views).image


def test_each_app_gets_its_own_target_and_the_same_manifest(cli, android, ios, bundles):
    good = bundles / "good"
    for app, home, other in ((android, ANDROID_HOME, "coreml/"), (ios, IOS_HOME, "onnx/")):
        cli("embed", good, "--into", app)
        assert files_in(app / home) == [name for name in files_in(good) if not name.startswith(other)]
        assert (app / home / "manifest.json").read_bytes() == (good / "manifest.json").read_bytes()


def test_golden_tensors_come_along_unless_declined_and_the_earlier_copy_goes(cli, android, sd_bundle):
    def golden_files():
        return {name for name in files_in(android / ANDROID_HOME) if name.startswith("golden/")}

    assert "without" not in cli("embed", sd_bundle, "--into", android)
    assert golden_files() == {stored.path for stored in Bundle(sd_bundle).manifest.golden.values()}
    cli("embed", sd_bundle, "--into", android, "--no-golden")
    assert not golden_files()


def test_a_refusal_leaves_the_earlier_copy(cli, refused, android, bundles, tmp_path):
    partial = shutil.copytree(bundles / "good", tmp_path / "partial")
    edit_manifest(partial, lambda manifest: manifest["graphs"]["second"].update(targets={}))
    rehash(partial)
    cli("embed", "--into", android)
    before = files_in(android)
    assert "SHA-256" in refused("embed", bundles / "changed_constant", "--into", android)
    assert "has no second graph" in refused("embed", partial, "--into", android)
    assert "is also an input" in refused("embed", android / ANDROID_HOME, "--into", android)
    assert files_in(android) == before


def test_the_wrong_target_or_folder_is_refused(refused, ios, android, sd_bundle, tmp_path):
    assert "has no coreml graphs; export it with --target coreml" in refused("embed", sd_bundle, "--into", ios)
    assert files_in(ios) == ["Package.swift"]
    assert "is no app's folder" in refused("embed", "--into", tmp_path)
    project_files = android / ANDROID_HOME
    project_files.mkdir(parents=True)
    (project_files / "notes.txt").touch()
    assert "is not a bundle, so it is left alone" in refused("embed", "--into", android)
