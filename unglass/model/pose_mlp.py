"""The pose's share of the time embedding."""

import torch
from torch import Tensor, nn


class PoseMLP(nn.Module):
    def __init__(self, width: int, gamma: float, inverted: bool = False) -> None:
        super().__init__()
        self.gamma, self.inverted = gamma, inverted
        self.layers = nn.Sequential(nn.Linear(7, width), nn.SiLU(), nn.Linear(width, width))

    def forward(self, pose: Tensor, pose_known: Tensor) -> Tensor:
        """Masked after the layers, because their biases make the embedding of zeros other than zero."""
        return self.gamma * pose_known * self.layers(_inverse(pose) if self.inverted else pose)


def _inverse(pose: Tensor) -> Tensor:
    direction, w, axis = pose[:, :3], pose[:, 3:4], -pose[:, 4:]
    twice = 2 * _cross(axis, direction)
    return torch.cat([-(direction + w * twice + _cross(axis, twice)), w, axis], 1)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    """By slices, which both targets convert."""
    a, b = torch.cat([a, a], 1), torch.cat([b, b], 1)
    return a[:, 1:4] * b[:, 2:5] - a[:, 2:5] * b[:, 1:4]
