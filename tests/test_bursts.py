"""More than two views, through a bundle."""

import shutil

import numpy as np
import pytest
from bundle_edits import edit_manifest
from made_clips import through_glass, write_folder
from PIL import Image
from skimage import data

import unglass
from unglass import Pose, Remover, UnglassError
from unglass.evaluation.checkpoint_cleaner import CheckpointCleaner
from unglass.parity.comparison import CORRECTION_FLOORS
from unglass.parity.metrics import snr
from unglass.runtime.bundle import Bundle
from unglass.runtime.framing import build_burst_inputs
from unglass.runtime.photos import load_photo
from unglass.runtime.progress import silent

FIRST, *OTHERS = (through_glass(time) for time in (0, 4, -6, 8))
POSES = [Pose((1, 0, 0)), None, Pose((1, 0.2, 0), (1, 0, 0.01, 0))]


def compute_change(result):
    return result.array - FIRST.astype(float)


@pytest.fixture(scope="module")
def fused(dense):
    return dense.remover.remove(FIRST, OTHERS)


def test_the_bundle_agrees_with_the_model_and_not_with_any_one_pair(dense):
    others = list(zip(map(load_photo, OTHERS), POSES, strict=True))
    pairs = build_burst_inputs(load_photo(FIRST), others, dense.remover.size)
    expected, actual = (
        cleaner.infer(pairs, silent)
        for cleaner in (CheckpointCleaner(dense.model, get_step_count(dense.bundle)), dense.remover)
    )
    agreement = snr(actual["correction"], expected["correction"])
    assert agreement > CORRECTION_FLOORS["int8"] and actual["confidence"] == pytest.approx(
        expected["confidence"], abs=0.02
    )
    for pair in pairs:
        assert snr(dense.remover.infer([pair], silent)["correction"], expected["correction"]) < agreement - 3


def get_step_count(bundle):
    return sum(stage.graph == "unet" for stage in Bundle(bundle).manifest.stages)


def test_the_order_of_views_does_not_matter(dense):
    forward, backward = (dense.remover.remove(FIRST, OTHERS[::step], POSES[::step]) for step in (1, -1))
    assert np.abs(compute_change(forward)).mean() > 1 and forward.confidence == pytest.approx(backward.confidence, 1e-5)
    assert np.abs(compute_change(forward) - compute_change(backward)).mean() < 1e-3


def test_a_single_pose_is_view_2s(dense):
    single, listed = (dense.remover.remove(FIRST, OTHERS[:2], pose) for pose in (POSES[2], [POSES[2], None]))
    assert single.image == listed.image != dense.remover.remove(FIRST, OTHERS[:2], [None, POSES[2]]).image


def test_an_unrelated_view_and_a_copy_of_view_1_are_ignored(dense, fused):
    result = dense.remover.remove(FIRST, [data.rocket(), *OTHERS, FIRST.copy()])
    assert snr(compute_change(result), compute_change(fused)) > 25
    assert result.confidence == pytest.approx(fused.confidence, abs=0.02)


def test_arguments_and_a_pairs_directory_give_every_view(cli, dense, fused, tmp_path):
    (tmp_path / "pairs").mkdir()
    directory = write_folder(tmp_path / "pairs" / "shop", [*OTHERS[:1], FIRST, *OTHERS[1:]], "view{}.png")
    (directory / "view0.png").rename(directory / "view8.png")
    paths = [directory / f"view{number}.png" for number in (1, 8, 2, 3)]
    cli("run", *paths, "--bundle", dense.bundle, "--target=onnx", "--out", tmp_path / "a.png", "--low-memory")
    cli("run", tmp_path / "pairs", "--bundle", dense.bundle, "--target=onnx", "--out", tmp_path)
    for name in ("a.png", "shop.png"):
        assert np.abs(Image.open(tmp_path / name) - fused.array.astype(float)).mean() < 1e-3


def test_a_clip_is_cleaned_with_as_many_partners_as_the_bundle_takes(dense, sd_bundle, tmp_path):
    frames = [through_glass(2 * index) for index in range(6)]
    burst = write_folder(tmp_path / "burst", frames)
    cleaned = unglass.clean_clip(burst, frame=0, detect=False, remover=dense.remover)
    assert len(set(cleaned.partners) - {0}) == 4 and not cleaned.result.unchanged_because
    assert cleaned.result.image == dense.remover.remove(frames[0], [frames[index] for index in cleaned.partners]).image
    assert unglass.clean_clip(burst, frame=0, detect=False, remover=Remover(sd_bundle)).partners == [cleaned.partner]


def test_invalid_views_are_refused_and_nothing_is_written(refused, dense, sd_bundle, views, tmp_path):
    output_path = tmp_path / "out.png"
    options = ["--bundle", dense.bundle, "--out", output_path]
    assert "at most 8 views, not 9" in refused("run", *views, *[views[1]] * 7, *options)
    assert "absent.jpg" in refused("run", *views, tmp_path / "absent.jpg", *options)
    assert "no further views" in refused("run", *views, tmp_path / "clip.mp4", *options)
    assert "at most 2 views, not 3" in refused("run", *views, views[1], "--bundle", sd_bundle, "--out", output_path)
    assert not output_path.exists()
    Image.fromarray(FIRST).save(output_path)
    assert "also an input" in refused("run", *views, output_path, *options, "--overwrite")


@pytest.mark.parametrize(
    ("pose", "cause"),
    [
        (POSES[:2], r"per further view \(3\), got 2"),
        ([*POSES, None], r"per further view \(3\), got 4"),
        ([None, (1, 0, 0), None], "Pose or None, not a tuple"),
        ("view3.jpg", "as one list"),
    ],
)
def test_poses_that_do_not_match_the_views_are_refused(dense, pose, cause):
    with pytest.raises(UnglassError, match=cause):
        dense.remover.remove(FIRST, OTHERS, pose)


@pytest.mark.parametrize(
    ("change", "cause"), [({"summed": ["correction"]}, "burst sums correction"), ({"view_stage_count": 99}, "below")]
)
def test_an_inconsistent_burst_program_is_refused(dense, tmp_path, change, cause):
    shutil.copy(dense.bundle / "manifest.json", tmp_path)
    edit_manifest(tmp_path, lambda manifest: manifest["burst"].update(change))
    with pytest.raises(UnglassError, match=cause):
        Bundle(tmp_path)
