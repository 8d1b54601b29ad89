import copy
import json
import shutil

import numpy as np
import pytest
import torch

from unglass.model.checkpoint import fingerprint, load_checkpoint
from unglass.model.denoiser import Denoised
from unglass.model.presets import SD_BETAS
from unglass.model.sampler import Schedule
from unglass.runtime.framing import Size
from unglass.training.distillation import Sampler, distillation_loss
from unglass.training.recipe import distillation_recipe
from unglass.training.trainer import train

MEAN, SPREAD = 0.7, 0.5
NO_CONDITIONS = dict.fromkeys(("mixtures", "pose", "pose_known"))


def gaussian_denoiser(schedule):
    """The best v prediction for Gaussian data, as a slope and an offset for each timestep."""
    signal, noise = schedule.signal, schedule.noise
    slope = signal * SPREAD**2 / (signal**2 * SPREAD**2 + noise**2)
    return torch.stack([(signal - slope) / noise, -MEAN * (1 - slope * signal) / noise], 1)


def sampler(table, schedule, steps):
    def model(noisy, mixtures, timesteps, *_):
        slope, offset = table[timesteps].view(-1, 2, 1, 1).split(1, 1)
        return Denoised(slope * noisy + offset, None)

    return Sampler(model, schedule, steps)


@torch.no_grad()
def draw(sampler, noise):
    timesteps = sampler.schedule.timesteps(sampler.steps)
    for index in range(sampler.steps):
        noise = sampler.jump(NO_CONDITIONS, noise, timesteps[index : index + 1], timesteps[index + 1 : index + 2])
    return noise


@pytest.mark.parametrize("steps", [1, 2, 4])
def test_the_student_learns_the_known_map_from_noise_to_gaussian_data(steps):
    """The sampler's equation takes noise z to MEAN + SPREAD z. A teacher cut short gives too little spread."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    schedule = Schedule({**SD_BETAS, "rescale_betas_zero_snr": True, "prediction_type": "v_prediction"})
    table = gaussian_denoiser(schedule).requires_grad_()
    teacher, student = sampler(gaussian_denoiser(schedule), schedule, 50), sampler(table, schedule, steps)
    noise = torch.randn(1, 1, 40, 40)
    assert (draw(student, noise) - (MEAN + SPREAD * noise)).std() > 0.15

    optimizer = torch.optim.SGD([table], lr=8)
    for _ in range(400):
        batch = NO_CONDITIONS | {"clean": MEAN + SPREAD * torch.randn(256, 1, 4, 4)}
        optimizer.zero_grad()
        distillation_loss(student, teacher, batch, 0, rng).backward()
        optimizer.step()
    assert (draw(student, noise) - (MEAN + SPREAD * noise)).square().mean().sqrt() < 0.04
    torch.testing.assert_close(draw(student, noise), draw(teacher, noise), atol=0.01, rtol=0)


def test_an_interrupted_distillation_ends_with_the_same_student(tmp_path, photo_folder):
    def teacher():
        model = load_checkpoint()
        model.config = model.config.model_copy(update={"steps": 8})
        return model

    def interrupt(what, step, total):
        if what.startswith("stage") and step == 2:
            raise KeyboardInterrupt

    recipe = distillation_recipe("mobile", Size(64, 64), 2).model_copy(update={"steps": 4, "batch_size": 2})
    train(teacher(), photo_folder, tmp_path / "whole", recipe)
    with pytest.raises(KeyboardInterrupt):
        train(teacher(), photo_folder, tmp_path / "cut", recipe, 0, interrupt)
    train(teacher(), photo_folder, tmp_path / "cut", recipe)
    whole, cut = (load_checkpoint(tmp_path / name) for name in ("whole", "cut"))
    assert fingerprint(whole) == fingerprint(cut) != fingerprint(teacher()) and cut.config.steps == 2


def test_the_mobile_student_ends_halfway_back_to_its_teacher(tmp_path, photo_folder):
    teacher = load_checkpoint()
    teacher.config = teacher.config.model_copy(update={"steps": 8})
    recipe = distillation_recipe("mobile", Size(64, 64), 1).model_copy(update={"steps": 2, "batch_size": 2})
    train(copy.deepcopy(teacher), photo_folder, tmp_path / "blended", recipe)
    train(copy.deepcopy(teacher), photo_folder, tmp_path / "plain", recipe.model_copy(update={"teacher_share": 0}))
    models = (load_checkpoint(tmp_path / "blended"), load_checkpoint(tmp_path / "plain"), teacher)
    blended, plain, taught = (model.denoiser.unet.conv_out.weight for model in models)
    assert (plain - taught).abs().max() > 1e-5
    torch.testing.assert_close(blended, (plain + taught) / 2, atol=1e-7, rtol=0)


def test_an_epsilon_teacher_gives_a_student_that_predicts_v(cli, sd_checkpoint, photo_folder, tmp_path):
    teacher = shutil.copytree(sd_checkpoint, tmp_path / "teacher")
    scheduler = teacher / "scheduler/scheduler_config.json"
    scheduler.write_text(json.dumps(json.loads(scheduler.read_text()) | {"prediction_type": "epsilon"}))
    options = ["--to-steps=4", "--steps=2", "--batch-size=1", "--size=32x32"]
    assert "is distilled" in cli("distill", photo_folder, "--checkpoint", teacher, "--out", tmp_path / "out", *options)
    student = load_checkpoint(tmp_path / "out")
    assert (student.config.steps, student.schedule.prediction_type) == (4, "v_prediction")
    assert fingerprint(student) != fingerprint(load_checkpoint(teacher))


def test_a_student_must_be_quicker_than_its_teacher(refused, sd_checkpoint, photo_folder, tmp_path):
    arguments = ["--checkpoint", sd_checkpoint, "--out", tmp_path / "out", "--to-steps=50"]
    assert "fewer steps than the teacher's 50" in refused("distill", photo_folder, *arguments)
    assert not (tmp_path / "out").exists()
