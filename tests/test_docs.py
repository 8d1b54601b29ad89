"""Each page's examples, run in order on stand-ins for the files that they name."""

import re
import shlex
import shutil
from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import torch
import typer
from made_clips import through_glass, write_folder, write_video
from PIL import ExifTags, Image
from pillow_heif import from_pillow
from seeded_models import build_seeded_model
from simulated_phone import SHUTTERS, UNIX_START, Phone, as_csv, write_recording

import unglass
from unglass.cli.app import COMMANDS, build_app
from unglass.model.checkpoint import load_checkpoint, save_checkpoint
from unglass.model.presets import MOBILE_UNET

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "android_demo/README.md", "ios_demo/README.md"]
PAGES += sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))
# Added after an example's own options, to make it quick.
TINY_RUN = ["--steps=1", "--batch-size=1", "--size=64x64"]
TINY_GRAPH = ["--steps=1", "--size=32x32", "--only=vae_decoder"]
SHORTCUTS = {"train": TINY_RUN, "distill": TINY_RUN, "calibrate": TINY_GRAPH, "export": TINY_GRAPH}
ONLY_PARSED = ("stabilityai/", "PHOTOS")  # a download with 4 GB of weights; training a detector, tested on its own


def blocks(page):
    return re.findall(r"^ *```(\w+)\n(.*?)^ *```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


def commands(script):
    """The arguments of each call of unglass, without a launcher before it."""
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        words = [word.removeprefix(".venv/bin/") for word in shlex.split(line, comments=True)]
        if "unglass" in words[:-1]:
            yield words[words.index("unglass") + 1 :]


def taken_at(seconds):
    moment, exif = datetime.fromtimestamp(UNIX_START + seconds, UTC), Image.Exif()
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: f"{moment:%Y:%m:%d %H:%M:%S}",
        ExifTags.Base.SubsecTimeOriginal: f"{moment:%f}",
        ExifTags.Base.OffsetTimeOriginal: "+00:00",
    }
    return exif.tobytes()


@pytest.fixture(scope="module")
def shots(tmp_path_factory, sample):
    with chdir(tmp_path_factory.mktemp("shots")):
        write_shots(sample)
        return Path.cwd()


def write_shots(sample):
    for name, view, shutter in zip(("view1", "view2"), sample.views, SHUTTERS, strict=True):
        view.pixels.save(f"{name}.jpg", exif=taken_at(shutter))
        from_pillow(view.pixels).save(f"{name}.heic", exif=taken_at(shutter))
    sample.views[1].pixels.rotate(1).save("view3.jpg")
    Image.linear_gradient("L").resize((64, 48)).save("window.png")
    stereo = from_pillow(sample.views[0].pixels)
    stereo.add_from_pillow(sample.views[1].pixels)
    stereo.save("stereo.heic")
    frames = [through_glass(2 * number) for number in range(7)]
    for name in ("clip.mp4", "IMG.MOV"):
        write_video(Path(name), frames)
    write_folder(Path("burst"), frames)
    from_pillow(Image.fromarray(frames[3])).save("IMG.HEIC")


@pytest.fixture
def desk(tmp_path, monkeypatch, shots, captured, photo_folder, small_sd, sd_checkpoint, demo):
    """A folder with what a reader would have."""
    monkeypatch.chdir(shutil.copytree(shots, tmp_path, dirs_exist_ok=True))
    sensors = Phone(orientation=1).sensor_logger()
    shutil.make_archive("recording", "zip", write_recording(tmp_path / "recording", sensors))
    Path("Orientation.csv").write_text(as_csv(sensors["Orientation"]))
    Path("path/to").mkdir(parents=True)
    links = {"photos": photo_folder, "my-pairs": captured, "path/to/stable-diffusion-2-1": small_sd}
    for name, target in (links | {"my-checkpoint": sd_checkpoint}).items():
        Path(name).symlink_to(target)
    for app, marker in (("android_demo", "settings.gradle.kts"), ("ios_demo", "Package.swift")):
        Path(app).mkdir()
        shutil.copy(ROOT / app / marker, app)
    for name in ("bundle", "my-bundle"):
        shutil.copytree(demo.bundle, name)
    model = load_checkpoint(sd_checkpoint)
    parts = {"model": model.denoiser.unet.state_dict(), "pose": model.pose_mlp.layers.state_dict()}
    torch.save({"state_dict": parts | {"ema": {"decay": torch.ones(1)}}}, "last.ckpt")
    return tmp_path


def python_names():
    """What the examples take from the reader's own program."""
    level, turned, moved = (0, 0, 0, 1), (0, 0.02, 0, 1), np.eye(4)
    moved[0, 3] = 0.05
    names = {"q1": level, "q2": turned, "transform1": np.eye(4), "transform2": moved, "columns": moved[:3].T * 1}
    names |= {"rotation1": level, "rotation2": turned, "translation1": (0, 0, 0), "translation2": (0.01, 0, 0)}
    names["frames"] = [through_glass(2 * number) for number in range(5)]
    return names | {"samples": [(t / 100, level) for t in range(101)], "shutter1": 0.2, "shutter2": 0.8}


@pytest.mark.parametrize("page", [page for page in PAGES if {"sh", "python"} & dict(blocks(page)).keys()])
def test_the_examples_run(page, cli, desk, sd_bundle):
    if page == "docs/importing.md":
        Path("my-checkpoint").unlink()
        Path("keys.json").write_text(dict(blocks(page))["json"])
    if page == "docs/model-card.md":
        save_checkpoint(build_seeded_model("planar", MOBILE_UNET), Path("planar"))
        Path("averaged").symlink_to("trained")
    if page == "docs/parity.md":  # a bundle and the checkpoint that it came from
        shutil.rmtree("bundle")
        shutil.copytree(sd_bundle, "bundle")
    for language, text in blocks(page):
        if language == "python":
            exec(text, names := python_names() | {"unglass": unglass})
            for test in (value for name, value in names.items() if name.startswith("test_")):
                test()
        for arguments in commands(text) if language == "sh" else ():
            name, *options = arguments
            typer.main.get_command(build_app([name])).commands[name].make_context(name, list(options))
            # The `demo` fixture has run the demo, and with it the shipped model's export.
            done = name == "demo" or (name, options[0]) == ("export", "--out")
            if not done and not any(option.startswith(ONLY_PARSED) for option in options):
                cli(*arguments, *SHORTCUTS.get(name, ()))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text(encoding="utf-8")):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_command_and_option_is_documented():
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
    for name, command in typer.main.get_command(build_app(list(COMMANDS))).commands.items():
        assert f"unglass {name}" in text
        for option in command.params:
            spellings = [flag for flag in (*option.opts, *option.secondary_opts) if flag.startswith("--")]
            assert not spellings or any(flag in text for flag in spellings), (name, spellings)
