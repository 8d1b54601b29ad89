import json
import subprocess
import sys

import numpy as np
import pytest
from made_clips import HEIGHT, WIDTH, decoded, error, scene, through_glass, write_folder, write_video
from PIL import Image

from unglass.clips import detecting
from unglass.detection.detector import Detection

GLASS = [through_glass(2 * index) for index in range(7)]


class BrightPixels:
    """A detector whose masks a test can foresee."""

    def __init__(self, combination):
        pass

    def detect(self, frames):
        for frame in frames:
            yield Detection(frame[..., 1] > 128, np.float32(frame[..., 1] > 128), 100)


def test_a_burst_gets_a_mask_for_each_frame_overlays_and_a_summary(cli, tmp_path):
    out = tmp_path / "found"
    printed = cli("detect", write_folder(tmp_path / "burst", GLASS, "vue é {}.png"), "--out", out)
    summary = json.loads((out / "summary.json").read_bytes())
    assert (summary["format_version"], summary["verdict"]) == (1, "reflection") and "verdict: reflection" in printed
    assert sorted(path.name for path in (out / "masks").iterdir()) == [f"vue é {index}.png" for index in range(7)]
    for row in summary["frames"]:
        mask = Image.open(out / row["mask"])
        assert (mask.mode, mask.size) == ("L", (WIDTH, HEIGHT)) and set(np.unique(mask)) <= {0, 255}
        assert row["coverage"] == pytest.approx(np.mean(mask) / 255, abs=1e-4)
    assert abs(summary["best_pair"]["frame"] - summary["best_pair"]["partner"]) >= 2
    assert len(decoded(out / "overlay.mp4")) == 7 and Image.open(out / "overlay.png").size == (3 * WIDTH, 3 * HEIGHT)


def test_no_glass_is_a_verdict_and_no_error(cli, tmp_path):
    clip = write_video(tmp_path / "a.mp4", [scene(2 * index) for index in range(7)])
    assert "verdict: none" in cli("detect", clip, "--out", tmp_path / "found")


def test_masks_are_upright_at_full_size_and_the_overlay_keeps_the_timing(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(detecting, "Detector", BrightPixels)
    stored, stamps = np.full((14, 500, 902, 3), 60, np.uint8), [20 * index + index**2 for index in range(14)]
    for index, frame in enumerate(stored):
        frame[:200, 40 * index : 40 * index + 300] = 200
    cli("detect", write_video(tmp_path / "a.MOV", stored, turn=(-90,), stamps=stamps), "--out", tmp_path / "found")
    overlay = decoded(tmp_path / "found/overlay.mp4")
    np.testing.assert_allclose([frame.time * 600 for frame in overlay], stamps)
    for index, frame in enumerate(stored):
        expected, mask = np.rot90(frame, -1)[..., 0] > 128, Image.open(tmp_path / f"found/masks/{index:06d}.png")
        assert error(mask, expected * 255) < 1
        red, green, _ = np.moveaxis(np.asarray(overlay[index].to_image().resize(mask.size), int), 2, 0)
        assert ((green - red > 30) == expected).mean() > 0.98


def test_only_its_own_folder_is_replaced_and_a_failure_leaves_it_whole(cli, refused, tmp_path, monkeypatch):
    monkeypatch.setattr(detecting, "Detector", BrightPixels)
    burst, clip, out = write_folder(tmp_path / "burst", GLASS), write_video(tmp_path / "a.mp4", GLASS), tmp_path / "out"
    assert "also an input" in refused("detect", burst, "--out", burst)
    assert "left alone" in refused("detect", clip, "--out", burst)
    cli("detect", burst, "--out", out)
    assert "holds the input" in refused("detect", out / "masks", "--out", out)
    (out / "notes.txt").write_text("mine")
    cli("detect", clip, "--out", out)
    assert (out / "notes.txt").exists() and not (out / "masks/0.png").exists()

    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    (burst / "5.png").write_bytes((burst / "5.png").read_bytes()[:9000])
    assert "5.png" in refused("detect", burst, "--out", out)
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == before
    assert {path.name for path in tmp_path.iterdir()} == {"burst", "a.mp4", "out"}


@pytest.mark.parametrize(("command", "out"), [("detect", "found"), ("run", "clean.png"), ("retime", "smooth.mp4")])
def test_a_short_blank_or_damaged_clip_gets_one_line_and_no_output(command, out, refused, tmp_path):
    short, damaged = write_video(tmp_path / "short.mp4", GLASS[:1]), write_video(tmp_path / "damaged.mp4", GLASS)
    blank = write_video(tmp_path / "blank.mp4", np.full((7, HEIGHT, WIDTH, 3), 90, np.uint8))
    content = bytearray(damaged.read_bytes())
    end = content.rindex(b"moov") - 4
    content[end - 3000 : end] = np.random.default_rng(0).bytes(3000)
    damaged.write_bytes(content)
    cases = [(short, "too short"), (damaged, "damaged")]
    for clip, cause in cases if command == "run" else [*cases, (blank, "nothing to track")]:  # `run` copies a frame
        assert cause in refused(command, clip, "--out", tmp_path / out)
    assert len(list(tmp_path.iterdir())) == 3


def test_photos_need_no_video_code_and_clips_no_torch(views, tmp_path):
    def run_without(modules, *arguments):
        program = f"import sys; sys.modules.update(dict.fromkeys({modules})); import unglass.__main__"
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", program, *arguments], capture_output=True, text=True
        )
        assert "wrote" in done.stdout, done.stderr

    run_without(["av", "unglass.detection"], "run", *views, "--out", tmp_path / "a.jpg")
    run_without(
        ["torch", "sklearn", "skimage"], "detect", write_video(tmp_path / "a.mp4", GLASS), "--out", tmp_path / "b"
    )
