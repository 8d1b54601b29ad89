import pytest
import torch
from diffusers.models.attention_processor import Attention

from unglass.model.attention import FrameAwareAttention
from unglass.model.checkpoint import load_checkpoint

TOKENS, CHANNELS = 6, 16


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return Attention(CHANNELS, heads=2, dim_head=8).requires_grad_(False)


@pytest.fixture
def influence(layer):
    """[output token, output group, input token, input group]: whether the one depends on the other."""
    layer.set_processor(FrameAwareAttention())
    jacobian = torch.autograd.functional.jacobian(layer, torch.randn(1, TOKENS, CHANNELS))
    return jacobian.view(TOKENS, 4, 4, TOKENS, 4, 4).abs().sum((2, 5)) > 0


def test_equals_diffusers_cross_attention_on_padded_groups(layer):
    hidden = torch.randn(2, TOKENS, CHANNELS)
    masks = torch.eye(4).repeat_interleave(CHANNELS // 4, 1)
    padded = [hidden * mask for mask in masks]
    first, second = layer(torch.cat(padded[:2], 1), torch.cat(padded[2:], 1)).chunk(2, 1)
    layer.set_processor(FrameAwareAttention())
    torch.testing.assert_close(layer(hidden), first * masks[0] + second * masks[1])


def test_both_noisy_views_ask(influence):
    assert all(influence[token, view, token, view] for token in range(TOKENS) for view in (0, 1))


def test_no_noisy_token_is_a_key_or_a_value(influence):
    among_noisy = influence[:, :2, :, :2].reshape(2 * TOKENS, 2 * TOKENS)
    assert torch.equal(among_noisy, torch.eye(2 * TOKENS, dtype=torch.bool))


def test_every_token_of_both_mixtures_answers(influence):
    assert influence[:, :2, :, 2:].all()


def test_the_conditions_get_no_residual(layer):
    layer.set_processor(FrameAwareAttention())
    residual = layer(torch.randn(2, TOKENS, CHANNELS))
    assert residual[..., :8].all() and not residual[..., 8:].any()


def frame_aware_places(model):
    processors = model.denoiser.unet.attn_processors.items()
    return {(name[:11], name.split(".")[-2]) for name, kind in processors if isinstance(kind, FrameAwareAttention)}


def test_it_replaces_self_attention_in_the_chosen_up_blocks(sd_checkpoint):
    assert frame_aware_places(load_checkpoint(sd_checkpoint)) == {("up_blocks.1", "attn1"), ("up_blocks.2", "attn1")}
    assert frame_aware_places(load_checkpoint()) == {("up_blocks.0", "attn1")}
