"""What a user declares about their model, and the changes of weights that bring it to ours."""

from typing import Literal

import torch
from torch import Tensor

from unglass.runtime.errors import UnglassError

STREAMS = ("noisy1", "noisy2", "mixture1", "mixture2")
POSE_PARTS = ("tx", "ty", "tz", "qw", "qx", "qy", "qz")
Axes = Literal["opencv", "opengl"]


def positions(order: str, ours: tuple[str, ...], option: str) -> list[int]:
    """Where each of our parts stands in their order."""
    theirs = order.lower().replace(",", " ").split()
    if sorted(theirs) != sorted(ours):
        raise UnglassError(f"{option} must name each of {','.join(ours)} once, and is {order!r}")
    return [theirs.index(name) for name in ours]


def reorder_streams(unet: dict[str, Tensor], streams: list[int]) -> None:
    """The two predictions are taken to come in the order of the two noisy views."""
    parts = unet["conv_in.weight"].chunk(4, 1)
    unet["conv_in.weight"] = torch.cat([parts[index] for index in streams], 1)
    if streams[0] > streams[1]:
        for name in ("conv_out.weight", "conv_out.bias"):
            unet[name] = torch.cat(unet[name].chunk(2)[::-1])


def reorder_pose(mlp: dict[str, Tensor], parts: list[int], axes: Axes) -> None:
    """OpenGL's y and z point the other way: half a turn about x, for the direction and the rotation's axis alike."""
    flip = -1.0 if axes == "opengl" else 1.0
    mlp["layers.0.weight"] = mlp["layers.0.weight"][:, parts] * torch.tensor([1, flip, flip, 1, 1, flip, flip])
