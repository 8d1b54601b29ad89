import torch

from unglass.training.optimizer import Muon


def test_muon_matches_pytorchs_within_bfloat16_rounding():
    generator = torch.Generator().manual_seed(0)
    initial = [torch.randn(shape, generator=generator) for shape in ((8, 40), (24, 6), (8, 40))]
    actual, expected = ([matrix.clone() for matrix in initial] for _ in range(2))
    ours = Muon(actual, weight_decay=0.1, dtype=torch.float32)
    ours.param_groups[0]["lr"] = 0.01
    reference = torch.optim.Muon(expected, lr=0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        for first, second in zip(actual, expected, strict=True):
            first.grad = second.grad = torch.randn(first.shape, generator=generator)
        ours.step()
        reference.step()
    for start, first, second in zip(initial, actual, expected, strict=True):
        assert (first - second).norm() < 0.03 * (second - start).norm()
    torch.testing.assert_close(ours.state_dict()["state"], reference.state_dict()["state"])
