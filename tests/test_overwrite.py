"""The overwrite rule, through every command's output options and through the Python API."""

import os
import re
import shutil
from pathlib import Path
from typing import Annotated, NamedTuple, get_args, get_origin, get_type_hints
from unittest import mock

import pytest
from made_clips import through_glass, write_folder, write_video

import unglass
from unglass.cli.app import COMMANDS

USER_CONTENT = b"the user's only copy"
FRAMES = [through_glass(2 * index) for index in range(7)]


class Case(NamedTuple):
    parameter: str  # command.parameter
    command_line: str
    output: str
    work: str  # a slow function, which a refused command must not call


LOAD_MODEL, VERIFY = "unglass.runtime.remover.OnnxEngine", "unglass.parity.verify.verify"
RUN, TINY_GRAPH = "run view1.jpg view2.jpg", "--size=32x32 --steps=1 --only=vae_decoder"
FILE_CASES = [
    Case("run.out", "run --out IMG_1.jpg view1.jpg", "IMG_1.jpg", LOAD_MODEL),
    Case("run.out", "run clip.mp4 --out IMG_1.jpg", "IMG_1.jpg", "unglass.clips.cleaning.open_clip"),
    Case("run.out", "run pairs --out pairs", "pairs/shop window.JPG", LOAD_MODEL),
    Case("run.out2", f"{RUN} --out a.jpg --out2 IMG_1.jpg", "IMG_1.jpg", LOAD_MODEL),
    Case("run.reflection", f"{RUN} --out a.jpg --reflection IMG_1.jpg", "IMG_1.jpg", LOAD_MODEL),
    Case("retime.out", "retime --out a.mp4 clip.mp4 --no-masks", "a.mp4", "unglass.clips.retiming.open_clip"),
    Case("inspect.json_file", "inspect --json IMG_1.jpg", "IMG_1.jpg", "unglass.inspection.summary.summarise"),
    Case("verify.json_file", "verify bundle --json IMG_1.jpg", "IMG_1.jpg", VERIFY),
    Case("verify.junit", "verify bundle --junit IMG_1.jpg", "IMG_1.jpg", VERIFY),
    Case("verify.html", "verify bundle --html IMG_1.jpg", "IMG_1.jpg", VERIFY),
    Case("eval.out", "eval pairs --out mine", "mine/scores.json", LOAD_MODEL),
    Case("eval.out", "eval pairs --out mine", "mine/contact-sheet.jpg", LOAD_MODEL),
    Case(
        "train-detector.out",
        "train-detector photos --clips=6",
        "detector.json",
        "unglass.detection.examples.read_photos",
    ),
]
DEMO_OUTPUTS = ["parity.html", "synthetic-before-after.jpg"]
DEMO_OUTPUTS += [f"synthetic-{name}.png" for name in ("view1", "view2", "cleaned")]
FILE_CASES += [Case("demo.out", "demo", f"demo/{name}", "unglass.cli.bundles.export") for name in DEMO_OUTPUTS]
RECORDED_DIRECTORY_CASES = [
    Case("detect.out", "detect clip.mp4 --out found", "found/masks/000003.png", "unglass.clips.detecting.open_clip"),
    Case(
        "calibrate.out",
        f"calibrate checkpoint {TINY_GRAPH} --out recipe",
        "recipe/tradeoff.png",
        "unglass.calibration.calibrate.calibrate",
    ),
]
IMPORT_OPTIONS = (
    "--base=base --channels=noisy1,noisy2,mixture1,mixture2 --prediction-type=epsilon"
    " --pose-order=tx,ty,tz,qw,qx,qy,qz --pose-axes=opencv --pose-of=camera2"
)
# Each writes the directory `mine`, or one inside it.
DIRECTORY_COMMANDS = {
    "detect.out": "detect clip.mp4 --out mine --overwrite",
    "calibrate.out": f"calibrate checkpoint {TINY_GRAPH} --out mine --overwrite",
    "export.out": f"export checkpoint {TINY_GRAPH} --out mine",
    "embed.into": "embed --into mine",
    "init.out": "init mobile --out mine",
    "import.out": f"import weights.pt {IMPORT_OPTIONS} --out mine",
    "train.out": "train photos --checkpoint checkpoint --size=32x32 --steps=1 --out mine",
    "distill.out": "distill photos --checkpoint checkpoint --size=32x32 --steps=1 --out mine",
}
INPUT_PARAMETERS = {
    *("bundle", "calibration", "checkpoint", "clip", "combination", "data", "imu", "key_map", "log", "pairs"),
    *("mask", "photos", "recipe", "view1", "views", "weights"),
}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", FRAMES)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, views, captured, clip, photo_folder, sd_checkpoint, sd_bundle):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, "clip.mp4")
    for name, target in {"photos": photo_folder, "checkpoint": sd_checkpoint, "bundle": sd_bundle}.items():
        Path(name).symlink_to(target)
    # `demo` exports for minutes, so it gets a small bundle instead.
    monkeypatch.setattr("unglass.cli.bundles.export", lambda out: shutil.copytree(sd_bundle, out, dirs_exist_ok=True))


def read_tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def write_user_file(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(USER_CONTENT)


def assert_refused_before_work(refused, case):
    before = read_tree()
    with mock.patch(case.work, side_effect=AssertionError("the work started")):
        message = refused(*case.command_line.split())
    assert case.output in message and "--overwrite" in message
    assert read_tree() == before


def contains_path_type(annotation):
    arguments = get_args(annotation)[: 1 if get_origin(annotation) is Annotated else None]
    return annotation is Path or any(map(contains_path_type, arguments))


def test_every_path_parameter_is_a_known_input_or_a_tested_output():
    """A new output option needs a case above, which then checks that it follows the rule."""
    output_parameters = {
        f"{command_name}.{name}"
        for command_name, command in COMMANDS.items()
        for name, annotation in get_type_hints(command).items()
        if contains_path_type(annotation) and name not in INPUT_PARAMETERS
    }
    assert output_parameters == {case.parameter for case in FILE_CASES} | set(DIRECTORY_COMMANDS)


@pytest.mark.parametrize("case", FILE_CASES, ids=lambda case: f"{case.parameter}-{Path(case.output).name}")
def test_a_users_file_is_replaced_only_with_overwrite(cli, refused, case):
    write_user_file(case.output)
    assert_refused_before_work(refused, case)
    cli(*case.command_line.split(), "--overwrite")
    assert Path(case.output).read_bytes() != USER_CONTENT
    cli(*case.command_line.split())
    with Path(case.output).open("ab") as file:
        file.write(b"an edit")
    assert_refused_before_work(refused, case)


@pytest.mark.parametrize("case", RECORDED_DIRECTORY_CASES, ids=lambda case: case.parameter)
def test_an_edited_mask_or_recipe_is_replaced_only_with_overwrite(cli, refused, case):
    cli(*case.command_line.split())
    write_user_file(case.output)
    write_user_file(added_path := Path(case.output).with_name("notes.txt"))
    assert_refused_before_work(refused, case)
    cli(*case.command_line.split(), "--overwrite")
    cli(*case.command_line.split())
    assert Path(case.output).read_bytes() != USER_CONTENT and added_path.read_bytes() == USER_CONTENT


def test_a_file_added_under_a_new_masks_name_is_replaced_only_with_overwrite(cli, refused):
    cli("detect", write_folder(Path("burst"), FRAMES), "--out", "found")
    case = RECORDED_DIRECTORY_CASES[0]._replace(work="unglass.clips.detecting._write_frames")
    write_user_file(case.output)
    assert_refused_before_work(refused, case)
    cli(*case.command_line.split(), "--overwrite")
    assert Path(case.output).read_bytes() != USER_CONTENT


@pytest.mark.parametrize("parameter", DIRECTORY_COMMANDS)
def test_a_users_directory_is_never_replaced(refused, parameter):
    for name in ("settings.gradle.kts", "summary.json", "manifest.json", "app/src/main/assets/unglass/manifest.json"):
        write_user_file(f"mine/{name}")
    before = read_tree()
    assert "left alone" in refused(*DIRECTORY_COMMANDS[parameter].split())
    assert read_tree() == before


def test_one_users_file_refuses_the_whole_batch(refused):
    shutil.copytree("pairs/shop window", "pairs/arcade")
    write_user_file("pairs/shop window.JPG")
    assert_refused_before_work(refused, FILE_CASES[2])


def test_overwrite_never_replaces_an_input(cli, refused):
    cli(*RUN.split(), "--out", "clean.jpg")
    write_folder(Path("burst"), FRAMES)
    os.link("view2.jpg", "hard-link.jpg")
    Path("originals").mkdir()
    original = Path("pairs/shop window/View1.JPG").rename("originals/shop window.JPG")
    Path("pairs/shop window/View1.JPG").symlink_to(original.resolve())
    Path("originals/contact-sheet.jpg").symlink_to(original.resolve())
    before = read_tree()
    for arguments in (
        ["run", "--out", "clean.jpg", "clean.jpg", "view2.jpg"],  # an earlier output, matched by a glob
        [*RUN.split(), "--out", "a.jpg", "--reflection", "hard-link.jpg"],
        ["run", "burst", "--out", "burst/3.png"],
        ["run", "pairs", "--out", "originals"],
        ["retime", "clip.mp4", "--out", "clip.mp4"],
        ["eval", "pairs", "--out", "originals"],
        ["verify", "bundle", "--pairs", "pairs", "--html", original],
        ["train-detector", "burst", "--out", "burst/3.png"],
    ):
        for options in ([], ["--overwrite"]):
            assert "also an input" in refused(*arguments, *options)
    assert read_tree() == before


def test_the_original_of_an_unchanged_photo_is_not_taken_for_an_output(cli, refused):
    cli("run", "view1.jpg", "view1.jpg", "--out", "clean.jpg")
    shutil.copy2("clean.jpg", "original.jpg")
    assert "--overwrite" in refused("run", "--out", "original.jpg", "view2.jpg")


def test_the_python_api_follows_the_rule(remover):
    result = remover.remove("view1.jpg", "view2.jpg")
    unglass.detect_clip("clip.mp4", "found")
    writers = {
        "clean.jpg": lambda **options: result.save("clean.jpg", **options),
        "light.jpg": lambda **options: result.save_reflection("light.jpg", **options),
        "a.mp4": lambda **options: unglass.retime_clip("clip.mp4", "a.mp4", masks=False, **options),
        "found/overlay.png": lambda **options: unglass.detect_clip("clip.mp4", "found", **options),
    }
    for name, write in writers.items():
        write_user_file(name)
        with pytest.raises(unglass.UnglassError, match=f"{re.escape(name)} exists.*overwrite=True"):
            write()
        assert Path(name).read_bytes() == USER_CONTENT
        write(overwrite=True)
        write()
        assert Path(name).read_bytes() != USER_CONTENT
    with pytest.raises(unglass.UnglassError, match="also an input"):
        result.save("view2.jpg", overwrite=True)
