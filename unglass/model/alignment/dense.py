"""Motion pixel by pixel, for the depth that one plane does not explain."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unglass.model.alignment.imaging import blur, gradients, grey, moved, pixel_pitch, sample, texture, wide_blur
from unglass.model.alignment.planar import offsets


def match(first: Tensor, second: Tensor, reach: int, reluctance: float) -> Tensor:
    """Block matching within `reach` pixels. A move must lower the cost by the share `reluctance` to be taken."""
    height, width = first.shape[-2:]
    first, second = (image - 0.8 * blur(image, 5) for image in (first, second))
    padded = F.pad(second, (reach,) * 4, mode="replicate")
    span = range(2 * reach + 1)
    columns = torch.cat([padded[..., x : x + width] for x in span])
    shifted = torch.cat([columns[..., y : y + height, :] for y in span])
    cost = (shifted - first).abs().mean(1)[None].clamp(max=0.06)
    cost = torch.log(blur(cost, 3) + wide_blur(cost, 2) + 0.012)
    moves = offsets(reach, first)
    penalty = reluctance * moves.abs().sum(0).clamp(max=2).view(1, -1, 1, 1) / 2
    choice = torch.softmax(-25 * (cost + penalty), 1)
    return (moves @ choice.view(len(span) ** 2, -1)).view(1, 2, height, width) * pixel_pitch(first)


def polish(flow: Tensor, first_texture: Tensor, second: Tensor, cell: int, damping: float) -> Tensor:
    """One Lucas-Kanade step over windows about three cells wide."""
    warped = texture(grey(sample(second, moved(flow))))
    error = first_texture - warped
    dx, dy = gradients((first_texture + warped) / 2)
    weight = 1 / (1 + 2 * blur(error * error, 3))
    products = torch.cat([dx * dx, dx * dy, dy * dy, dx * error, dy * error], 1)
    xx, xy, yy, xe, ye = blur(F.avg_pool2d(products * weight, cell), 3).split(1, 1)
    xx, yy = xx + damping, yy + damping
    step = torch.cat([yy * xe - xy * ye, xx * ye - xy * xe], 1) / (xx * yy - xy * xy)
    return flow + F.interpolate(step * pixel_pitch(flow), scale_factor=float(cell), mode="bilinear")
