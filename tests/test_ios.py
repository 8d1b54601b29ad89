"""The Swift package in ios_demo/, against what the Python runtime writes and reads."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from mobile_vectors import write_vectors
from PIL import ExifTags, Image

from unglass import Pose, Remover
from unglass.parity.comparison import CORRECTION_FLOORS, FLOORS
from unglass.parity.metrics import psnr, snr
from unglass.runtime.bundle import Bundle
from unglass.runtime.folders import pair_files, pair_pose

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "ios_demo"
UNPACKED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "unglass" / "swift" / "usr"

pytestmark = pytest.mark.skipif(
    not (shutil.which("swift") or UNPACKED.is_dir() or os.environ.get("UNGLASS_REQUIRE_MOBILE") == "1"),
    reason="Swift is not on PATH; on Debian, .ci/swift sets it up",
)


def with_swift(*command, **environment):
    done = subprocess.run(
        [ROOT / ".ci" / "swift", *command],
        cwd=PACKAGE,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory, lively, demo, sample):
    """What the Swift tests read, and where they write."""
    folder = tmp_path_factory.mktemp("ios")
    write_vectors(folder / "vectors")
    (folder / "lively").symlink_to(lively.bundle)
    (folder / "demo").symlink_to(demo.bundle)
    (folder / "captures").mkdir()
    first, second = (view.pixels for view in sample.views)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # an upright phone's
    first.save(folder / "photo1", "JPEG", exif=exif)
    pillow_heif.from_pillow(second.transpose(Image.Transpose.ROTATE_270).reduce(4)).save(folder / "photo2")
    return folder


@pytest.fixture(scope="module")
def swift_test(folder):
    return with_swift("swift", "test", UNGLASS_FIXTURES=str(folder))


def test_every_test_of_the_core_runs_and_passes(swift_test):
    sources = (PACKAGE / "Tests" / "UnglassCoreTests").glob("*.swift")
    written = {name for path in sources for name in re.findall(r"func (test\w+)\(", path.read_text())}
    assert written and written <= set(re.findall(r"Test Case '.*\b(test\w+)]?' passed", swift_test))


@pytest.mark.usefixtures("swift_test")
def test_unglass_run_reads_shared_captures_with_the_phones_poses(cli, folder, lively, tmp_path):
    cli("run", folder / "captures", "--out", tmp_path, "--suffix=png", "--bundle", lively.bundle, "--target=onnx")
    remover, results = Remover(lively.bundle, target="onnx"), {}
    for name, numbers in json.loads((folder / "poses.json").read_text()).items():
        files = pair_files(folder / "captures" / name)
        found = pair_pose(files)
        assert (found and [*found.direction, *found.rotation_wxyz]) == (numbers and pytest.approx(numbers, abs=1e-6))
        expected = remover.remove(files["view1"], files["view2"], numbers and Pose(numbers[:3], numbers[3:])).array
        results[name] = np.asarray(Image.open(tmp_path / f"{name}.png"), int)
        assert np.abs(results[name] - expected).max() <= 1
    for name in ("two-shot", "dual"):
        assert np.abs(results[name] - results["picked"]).max() > 1


@pytest.mark.usefixtures("swift_test")
def test_the_self_test_judges_as_verify_does(folder, lively):
    bundle = Bundle(lively.bundle)
    golden = bundle.read_tensors(bundle.manifest.golden)["correction"]
    runs = {run["engine"]: run for run in json.loads((folder / "self-test.json").read_text())["runs"]}

    def correction(checks):
        return next(check for check in checks if check["tensor"] == "correction")

    for engine, actual in (("close", golden * np.float32(1.00001)), ("nothing", golden * 0)):
        stages, whole = runs[engine]["stages"], correction(runs[engine]["pipeline"])
        alone = correction(check for stage in stages for check in stage["checks"])
        assert (alone["db"], whole["db"]) == pytest.approx((psnr(actual, golden), snr(actual, golden)), abs=1e-6)
        assert whole["floor"] == min(CORRECTION_FLOORS[stage["precision"]] for stage in stages)
        assert all(check["floor"] == FLOORS[stage["precision"]] for stage in stages for check in stage["checks"])
    assert not correction(runs["nan"]["pipeline"])["passed"]


@pytest.mark.usefixtures("swift_test")
def test_48_megapixels_need_one_copy_and_under_150_mb_more(demo):
    figures = json.loads(with_swift(".build/debug/Benchmark", demo.bundle, "8064", "6048"))
    assert figures["one_copy_mb"] < figures["peak_mb"] < figures["one_copy_mb"] + 150


def test_the_files_for_apples_platforms_parse():
    folders = ("Sources/Unglass", "Tests/UnglassTests", "App/Sources")
    sources = [path for name in folders for path in (PACKAGE / name).rglob("*.swift")]
    assert sources and "warning:" not in with_swift("swiftc", "-frontend", "-parse", *sources)
