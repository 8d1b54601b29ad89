import pytest
import torch
from diffusers import DDIMScheduler, FlowMatchEulerDiscreteScheduler

from unglass import UnglassError
from unglass.model.presets import SD_BETAS
from unglass.model.sampler import Schedule, advance

KINDS = [("epsilon", False), ("v_prediction", False), ("sample", False), ("v_prediction", True), ("sample", True)]


def config(prediction_type, ends_in_noise):
    return {**SD_BETAS, "prediction_type": prediction_type, "rescale_betas_zero_snr": ends_in_noise}


@pytest.mark.parametrize("count", [1, 2, 4, 50])
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_diffusers(kind, count):
    theirs = DDIMScheduler(**config(*kind), clip_sample=False, timestep_spacing="trailing")
    theirs.set_timesteps(count)
    torch.manual_seed(0)
    ours = expected = torch.randn(1, 8, 4, 4)
    for (timestep, coefficients), their_timestep in zip(
        Schedule(config(*kind)).steps(count), theirs.timesteps, strict=True
    ):
        assert timestep == their_timestep
        prediction = torch.randn_like(ours)
        ours, clean = advance(ours, prediction, coefficients)
        expected, their_clean = theirs.step(prediction, their_timestep, expected, return_dict=False)
        torch.testing.assert_close((ours, clean), (expected, their_clean), atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("count", [1, 3, 7])
@pytest.mark.parametrize("kind", KINDS)
def test_a_perfect_prediction_of_the_training_target_leads_to_the_clean_latent(kind, count):
    schedule = Schedule(config(*kind))
    torch.manual_seed(0)
    clean, epsilon = torch.randn(2, 1, 8, 4, 4)
    latents = schedule.add_noise(clean, epsilon, torch.tensor([999]))
    for timestep, coefficients in schedule.steps(count):
        latents, _ = advance(latents, schedule.target(clean, epsilon, timestep), coefficients)
    torch.testing.assert_close(latents, clean, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("scheduler", "cause"),
    [
        (dict(FlowMatchEulerDiscreteScheduler().config), "no beta schedule"),
        (dict(DDIMScheduler().config), "clips"),
        (config("epsilon", True), "pure noise"),
        (config("flow", False), "'flow'"),
    ],
)
def test_a_scheduler_that_does_not_fit_is_refused(scheduler, cause):
    with pytest.raises(UnglassError, match=cause):
        Schedule(scheduler)
