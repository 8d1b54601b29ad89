import json
import os
import pickle
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.transform import Rotation

from unglass import Pose, UnglassError
from unglass.model.checkpoint import fingerprint, load_checkpoint
from unglass.model.denoiser import Denoised
from unglass.model.presets import SD_BETAS, new_mobile
from unglass.model.sampler import Schedule
from unglass.runtime.framing import Size
from unglass.runtime.photos import Photo
from unglass.training.drawing import Lots, stacked
from unglass.training.examples import batches, prepare
from unglass.training.losses import denoising_loss
from unglass.training.pairs import Pair
from unglass.training.recipe import default_recipe
from unglass.training.sources import open_source
from unglass.training.trainer import train
from unglass.training.variation import variation

SIZE = Size(64, 64)


@pytest.mark.parametrize("preset", ["mobile", "sd21"])
def test_an_interrupted_run_ends_with_the_same_weights(tmp_path, photo_folder, sd_checkpoint, preset):
    start = sd_checkpoint if preset == "sd21" else None
    recipe = default_recipe(preset, SIZE).model_copy(update={"steps": 4, "batch_size": 2})
    train(load_checkpoint(start), photo_folder, tmp_path / "whole", recipe)

    def interrupt(what, step, total):
        if what.startswith("stage") and step == 1:
            (tmp_path / "cut" / "notes.txt").write_text("mine")
        if what.startswith("stage") and step == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(load_checkpoint(start), photo_folder, tmp_path / "cut", recipe, 0, interrupt)
    steps, later_defaults = [], recipe.model_copy(update={"no_glass_share": 0.9})
    train(
        load_checkpoint(start),
        photo_folder,
        tmp_path / "cut",
        later_defaults,
        0,
        lambda _, step, total: steps.append(step),
    )
    assert steps == [3, 4] and (tmp_path / "cut" / "notes.txt").read_text() == "mine"
    whole, cut, before = (fingerprint(load_checkpoint(path)) for path in (tmp_path / "whole", tmp_path / "cut", start))
    assert whole == cut != before


def test_the_share_of_faint_lone_views(photo_folder):
    model, size = load_checkpoint(), Size(64, 64)
    source = open_source(photo_folder, size, for_training=True)

    def lone(share):
        settings = {"batch_size": 8, "uses_per_pair": 1, "faint_lone_share": share}
        lots = Lots(source, default_recipe("mobile", size).model_copy(update=settings), 0, 1)
        first, second = next(batches(model, lots, 0, 0))["mixtures"].chunk(2, 1)
        return ((first - second).abs().amax((1, 2, 3)) < 0.01).sum()

    assert lone(1) == 8 > lone(0)


def test_it_learns_a_captured_pair(tmp_path, captured, sample):
    torch.manual_seed(0)
    model = new_mobile()
    train(model, captured, tmp_path / "out", default_recipe("mobile", SIZE).model_copy(update={"steps": 40}))
    inputs = {name: torch.from_numpy(value) for name, value in sample.inputs(SIZE).items()}
    correction = load_checkpoint(tmp_path / "out").predict(**inputs, steps=1).correction
    needed = torch.from_numpy(sample.truths_at(SIZE)[0]) - inputs["view1"]
    assert (correction - needed).square().mean() < needed.square().mean() / 2


@pytest.mark.parametrize(("axis", "flip"), [(3, Image.FLIP_LEFT_RIGHT), (2, Image.FLIP_TOP_BOTTOM)])
def test_a_variation_equals_preparing_the_changed_pair(sample, axis, flip):
    def changed(photos):
        return tuple(Photo(Image.merge("RGB", photo.pixels.transpose(flip).split()[::-1])) for photo in photos)

    mirror = np.diag([-1, 1, 1] if axis == 3 else [1, -1, 1])
    rotation = Rotation.from_quat(sample.pose.rotation_wxyz, scalar_first=True).as_matrix()
    wxyz = Rotation.from_matrix(mirror @ rotation @ mirror).as_quat(scalar_first=True)
    pair = Pair(changed(sample.views), changed(sample.truths), Pose(mirror @ sample.pose.direction, wxyz))
    original, expected = (prepare(load_checkpoint(), stacked([one], Size(512, 384))) for one in (sample, pair))
    torch.testing.assert_close(variation(original, [axis], (2, 1, 0)), expected, atol=0.02, rtol=0)


def test_pairs_aligned_together_are_as_the_aligner_gives_each_alone(sample):
    model, size = load_checkpoint(), Size(256, 192)
    pairs = [sample, Pair(sample.views[::-1], sample.truths[::-1], None)]
    together = prepare(model, stacked(pairs, size))
    for index, pair in enumerate(pairs):
        inputs = {name: torch.from_numpy(value) for name, value in pair.inputs(size).items()}
        alone = model.aligner(inputs["view1"], inputs["view2"], inputs["pose"], inputs["focal"])
        torch.testing.assert_close(together["cues"][index].float(), alone.cues[0], atol=0.02, rtol=0)
        torch.testing.assert_close(together["mixtures"][index, 3:], model.encode(alone.aligned)[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("uses", [1, 2])
def test_workers_and_lots_as_beside_a_gpu_give_the_same_batches(monkeypatch, photo_folder, sd_checkpoint, uses):
    monkeypatch.setattr("unglass.training.examples.LEAST_KEPT", 5)  # so that the ring is written round
    monkeypatch.setattr("unglass.training.examples.BATCHES_KEPT", 1)
    model, source = load_checkpoint(sd_checkpoint), open_source(photo_folder, SIZE, for_training=True)
    recipe = default_recipe("sd21", SIZE).model_copy(update={"steps": 16, "batch_size": 2, "uses_per_pair": uses})
    singly = list(batches(model, Lots(source, recipe, 0, 1), 0, 0))
    spawned = pickle.loads(pickle.dumps(Lots(source, recipe, 0, 3)))
    torch.testing.assert_close(list(batches(model, spawned, 0, 0)), singly, atol=1e-4, rtol=0)
    torch.testing.assert_close(list(batches(model, spawned, 11, 2)), singly[11:], atol=1e-4, rtol=0)
    if uses == 1:
        assert len(torch.cat([batch["clean"] for batch in singly]).unique(dim=0)) == 32


def test_a_photo_that_a_worker_cannot_read_is_named_in_one_line(captured):
    source = open_source(captured, SIZE, for_training=True)
    (captured / "shop window" / "truth.png").write_bytes(b"")
    with pytest.raises(UnglassError, match=r"^cannot read the photo .*truth.png.*$"):
        next(batches(load_checkpoint(), Lots(source, default_recipe("mobile", SIZE), 0, 1), 0, 1))


def test_two_processes_share_one_run(tmp_path, photo_folder, cli):
    arguments = ["train", str(photo_folder), "--size=64x64", "--steps=2", "--batch-size=1", "--out"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}", "-m", "unglass"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, *arguments, tmp_path / "two"]
    done = subprocess.run(command, env=os.environ | {"ACCELERATE_USE_CPU": "1"}, capture_output=True, timeout=300)
    assert done.returncode == 0 and done.stdout.count(b"is trained") == 1, done.stderr.decode()
    assert json.loads((tmp_path / "two" / "training.json").read_text())["processes"] == 2

    # Alone, the first process sees the same pairs; the update differs only if the second one's gradients count.
    cli(*arguments, tmp_path / "one")
    start, one, two = (
        torch.nn.utils.parameters_to_vector(load_checkpoint(path).parameters())
        for path in (None, tmp_path / "one", tmp_path / "two")
    )
    assert 0.1 < torch.cosine_similarity(one - start, two - start, 0) < 0.95


@pytest.mark.parametrize("prediction_type", ["epsilon", "v_prediction", "sample"])
def test_the_loss_is_the_mean_squared_error_of_the_chosen_prediction(prediction_type):
    schedule, clean = Schedule({**SD_BETAS, "prediction_type": prediction_type}), torch.randn(3, 8, 4, 4)

    def off_by_a_half(noisy, mixtures, timesteps, *_):
        alpha = schedule.scheduler.alphas_cumprod[timesteps].view(-1, 1, 1, 1)
        epsilon = (noisy - alpha.sqrt() * clean) / (1 - alpha).sqrt()
        exact = {"epsilon": epsilon, "v_prediction": alpha.sqrt() * epsilon - (1 - alpha).sqrt() * clean}
        return Denoised(exact.get(prediction_type, clean) + 0.5, None)

    batch = dict.fromkeys(("mixtures", "pose", "pose_known")) | {"clean": clean, "second_known": torch.ones(3)}
    assert denoising_loss(off_by_a_half, schedule, batch, 0, np.random.default_rng(0)) == pytest.approx(0.25, abs=1e-3)


def test_another_run_or_checkpoint_is_never_overwritten(tmp_path, photo_folder, sd_checkpoint, cli, refused):
    arguments = ["train", photo_folder, "--size=32x32", "--batch-size=1", "--out"]
    cli(*arguments, tmp_path / "run", "--steps=1")
    assert "steps (1, not 2)" in refused(*arguments, tmp_path / "run", "--steps=2")
    assert "left alone" in refused(*arguments, sd_checkpoint)
    assert "also an input" in refused(*arguments, tmp_path / "run", "--checkpoint", tmp_path / "run")


def test_keeping_a_share_of_the_start_averages_the_weights(tmp_path, photo_folder, cli):
    for keep in ("0", "0.25"):
        cli(
            "train",
            photo_folder,
            "--size=32x32",
            "--batch-size=1",
            "--steps=2",
            "--keep",
            keep,
            "--out",
            tmp_path / keep,
        )
    start, plain, kept = (
        load_checkpoint(path).denoiser.unet.conv_in.weight for path in (None, tmp_path / "0", tmp_path / "0.25")
    )
    assert (plain - start).abs().max() > 1e-4
    torch.testing.assert_close(kept, 0.75 * plain + 0.25 * start, atol=1e-6, rtol=0)


def test_bad_data_is_named(tmp_path, captured, refused):
    out = ["--out", tmp_path / "out", "--size=32x32"]
    assert "not a folder" in refused("train", tmp_path / "absent", *out)
    (captured / "shop window" / "truth.png").write_bytes(b"")
    assert "truth.png" in refused("train", captured, *out)
    (captured / "shop window" / "truth.png").unlink()
    assert "no truth" in refused("train", captured, *out)
    assert not (tmp_path / "out").exists()
