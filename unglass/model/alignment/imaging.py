"""Filters and warps, from operators that both ONNX and Core ML have.

Positions run from -1 to 1 across the frame. A flow is a (N, 2, H, W) offset in those units, x first.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def axes(like: Tensor) -> tuple[Tensor, Tensor]:
    """Pixel centres as a row and a column, so that no graph stores a whole grid."""
    height, width = like.shape[-2:]
    x, y = ((torch.arange(n, dtype=torch.float32, device=like.device) * 2 + 1) / n - 1 for n in (width, height))
    return x.view(1, 1, 1, width), y.view(1, 1, height, 1)


def pixel_pitch(like: Tensor) -> Tensor:
    return like.new_tensor([2 / like.shape[-1], 2 / like.shape[-2]]).view(1, 2, 1, 1)


def moved(flow: Tensor) -> Tensor:
    """The position that each pixel's flow leads to."""
    x, y = axes(flow)
    return torch.cat([flow[:, :1] + x, flow[:, 1:] + y], 1)


def project(homography: Tensor, x: Tensor, y: Tensor) -> Tensor:
    columns = homography.view(1, 3, 3, 1)
    point = columns[:, :, :1] * x + (columns[:, :, 1:2] * y + columns[:, :, 2:])
    return point[:, :2] / point[:, 2:].clamp(min=0.05)


def sample_or_zero(image: Tensor, positions: Tensor) -> Tensor:
    return F.grid_sample(image, positions.permute(0, 2, 3, 1), padding_mode="zeros", align_corners=False)


def sample(image: Tensor, positions: Tensor) -> Tensor:
    """Repeats the border. ONNX Runtime's own mode for that takes more than three times as long."""
    return sample_or_zero(image, kept_within(image, positions))


def kept_within(image: Tensor, positions: Tensor) -> Tensor:
    last_centre = 1 - pixel_pitch(image) / 2
    return torch.maximum(torch.minimum(positions, last_centre), -last_centre)


def inside(positions: Tensor) -> Tensor:
    """1 within the frame and 0 beyond it, with a short ramp so that rounding cannot flip a pixel."""
    reach = positions.abs()
    return ((1 - torch.maximum(reach[:, :1], reach[:, 1:])) * 100).clamp(0, 1)


def blur(image: Tensor, window: int) -> Tensor:
    return F.avg_pool2d(image, window, 1, window // 2, count_include_pad=False)


def resize(image: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(image, size=tuple(like.shape[-2:]), mode="bilinear", align_corners=False)


def wide_blur(image: Tensor, cell: int) -> Tensor:
    """A window about three cells wide, at a fraction of the cost."""
    return resize(blur(F.avg_pool2d(image, cell), 3), image)


def gradients(image: Tensor) -> tuple[Tensor, Tensor]:
    padded = F.pad(image, (1, 1, 1, 1), mode="replicate")
    return (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]) / 2, (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]) / 2


def grey(image: Tensor) -> Tensor:
    return image.mean(1, keepdim=True)


def texture(image: Tensor, floor: float = 0.01) -> Tensor:
    """Fine structure at unit contrast, blind to exposure. Contrast below `floor` fades out."""
    detail = image - blur(image, 5)
    return detail * torch.rsqrt(wide_blur(grey(detail * detail), 2) + floor**2)


def edges(image: Tensor, floor: float = 0.01) -> Tensor:
    """Gradients at about unit length: their correlation has one sharp peak a layer."""
    both = torch.cat(gradients(image), 1)
    return both * torch.rsqrt(blur(grey(both * both), 3) + floor**2)


def apply_box_filter(image: Tensor, window: int) -> Tensor:
    """The mean over a square `window`, with the border repeated. A depthwise convolution is faster than pooling."""
    channels = image.shape[1]
    kernel = image.new_full((channels, 1, window, window), 1 / window**2)
    return F.conv2d(F.pad(image, (window // 2,) * 4, mode="replicate"), kernel, groups=channels)
