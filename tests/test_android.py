"""Drives the Maven build of android_demo, and reads what its Kotlin wrote. `.ci/android` installs the tools."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from android_cases import write_android_cases
from PIL import ExifTags, Image, ImageOps

from unglass import read_pose
from unglass.parity.comparison import CORRECTION_FLOORS, FLOORS
from unglass.runtime.atomic import files_in
from unglass.runtime.bundle import Bundle

PROJECT = Path(__file__).parents[1] / "android_demo"
TOOLS = ("mvn", "aapt2", "zipalign", "apksigner")

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, TOOLS)) and os.environ.get("UNGLASS_REQUIRE_MOBILE") != "1",
    reason=f"needs {', '.join(TOOLS)}; .ci/android installs them",
)


def run(*command, **environment):
    done = subprocess.run(command, cwd=PROJECT, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    return done.stdout


def maven_tests(module, folder, *options):
    """Builds everything, and gives the test classes of that module that ran; a failure in any is raised."""
    reports = PROJECT / module / "target" / "surefire-reports"
    shutil.rmtree(reports, ignore_errors=True)
    run("mvn", "-B", "-q", "package", *options, UNGLASS_VECTORS=str(folder), ORT_DISABLE_TELEMETRY="1")
    suites = [ElementTree.parse(report).getroot() for report in reports.glob("*.xml")]
    return {suite.get("name").split(".")[-1] for suite in suites if int(suite.get("tests")) > int(suite.get("skipped"))}


def levels_apart(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second)).mean()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sd_bundle, demo, sample):
    return write_android_cases(tmp_path_factory.mktemp("android"), sd_bundle, demo.bundle, sample)


@pytest.fixture(scope="module")
def core_tests(folder):
    return maven_tests("core", folder)


@pytest.fixture(scope="module")
def apk(core_tests, folder, cli, demo):
    (folder / "settings.gradle.kts").touch()
    cli("embed", demo.bundle, "--into", folder)
    run("./build-apk.sh", folder / "app/src/main/assets", folder / "demo.apk")
    return folder / "demo.apk"


def test_the_core_agrees_with_python(core_tests):
    assert core_tests >= {"ManifestTest", "PixelsTest", "PoseTest", "RemoverTest"}


def test_python_reads_the_captures_that_the_core_wrote(core_tests, folder, cli, tmp_path):
    cases = json.loads((folder / "captures.json").read_text())
    cases = [case for case in cases if "extrinsic_matrix" not in case["capture"]]
    for case in cases:
        shutil.unpack_archive(folder / "written" / f"{case['name']}.zip", tmp_path / "pairs")
        pose = read_pose(tmp_path / "pairs" / case["name"] / "capture.json")
        assert (pose and [*pose.direction, *pose.rotation_wxyz]) == (
            case["pose"] and pytest.approx(case["pose"]["direction"] + case["pose"]["rotation_wxyz"])
        )
    assert f"{len(cases)} written, 0 failed" in cli("run", tmp_path / "pairs", "--out", tmp_path / "cleaned")


def test_the_self_test_reports_every_stage_with_the_floors_of_verify(core_tests, folder, demo):
    (cpu,) = json.loads((folder / "self-test-demo.json").read_text())["units"]
    assert [stage["graph"] for stage in cpu["stages"]] == [stage.graph for stage in Bundle(demo.bundle).manifest.stages]
    for stage in cpu["stages"]:
        assert stage["run_ms"] > 0
        assert all(check["db"] >= check["floor"] == FLOORS[stage["precision"]] for check in stage["checks"])
    assert cpu["pipeline"]["floor"] == min(CORRECTION_FLOORS[stage["precision"]] for stage in cpu["stages"])


def test_the_apk_is_signed_and_whole(apk, folder):
    run("apksigner", "verify", apk)
    manifest = run("aapt2", "dump", "xmltree", "--file", "AndroidManifest.xml", apk)
    assert re.findall(r'="android\.permission\.(\w+)', manifest) == ["CAMERA"]
    with zipfile.ZipFile(apk) as archive:
        assets = {f"assets/{name}" for name in files_in(folder / "app/src/main/assets")}
        assert {*assets, "lib/arm64-v8a/libonnxruntime.so"} <= set(archive.namelist())
        code = archive.read("classes.dex")
    components = re.findall(r'="unglass\.demo\.([A-Z]\w+)', manifest)
    assert len(components) == 5 and all(f"Lunglass/demo/{name};".encode() in code for name in components)


@pytest.mark.skipif(os.environ.get("UNGLASS_ROBOLECTRIC") != "1", reason="slow; set UNGLASS_ROBOLECTRIC=1")
def test_the_library_and_the_screens_run_on_robolectric(apk, folder, sample, remover, cli, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Model] = 6, "a phone"
    sideways = folder / "sideways1.jpg", folder / "sideways2.jpg"
    for view, path in zip(sample.views, sideways, strict=True):
        view.pixels.resize((2800, 2100), Image.Resampling.BICUBIC).save(path, exif=exif, quality=95)
    for case in json.loads((folder / "orientations.json").read_text()):
        photo = case["upright"]
        pixels = Image.frombytes("RGB", (photo["width"], photo["height"]), (folder / photo["path"]).read_bytes())
        pixels.save(folder / f"upright{case['orientation']}.png")
    (folder / "com/android/tools").mkdir(parents=True)
    (folder / "com/android/tools/test_config.properties").write_text(f"android_resource_apk={apk}\n")

    only = ("-Dtest=unglass/demo/*Test", "-Dsurefire.failIfNoSpecifiedTests=false")
    assert maven_tests("app", folder, "-Probolectric", *only) == {"LibraryTest", "ScreensTest"}

    expected, saved = remover.remove(*sideways), Image.open(folder / "sideways-cleaned.jpg")
    assert saved.getexif()[ExifTags.Base.Model] == "a phone"
    change = levels_apart(expected.image, expected.original)
    assert levels_apart(ImageOps.exif_transpose(saved), expected.image) < 0.1 * change

    shutil.unpack_archive(folder / "shared.zip", tmp_path)
    (pair,) = tmp_path.iterdir()
    details = Image.open(pair / "view1.jpg").getexif().get_ifd(ExifTags.IFD.Exif)
    assert details[ExifTags.Base.FocalLengthIn35mmFilm] == 24
    # Held with its top to the left, the phone turned by a degree about its own x, which is the photo's up.
    assert read_pose(pair / "capture.json").rotation_wxyz == pytest.approx((1, 0, -np.radians(0.5), 0), abs=1e-4)
    cli("run", pair, "--out", tmp_path / "cleaned")
    (cleaned,) = (tmp_path / "cleaned").iterdir()
    assert levels_apart(Image.open(folder / "gallery.jpg"), Image.open(cleaned)) < 0.1 * change
