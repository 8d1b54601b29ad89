"""The motion of a whole layer, as a homography from view 1's positions to view 2's."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from unglass.model.alignment.imaging import axes, gradients, pixel_pitch, sample_or_zero, wide_blur

BLOCK_COLUMNS = 8
OFF_COURSE_PENALTY = 0.05  # of correlation: a clear match still wins over a wrong heading


def rotation_homography(rotation_wxyz: Tensor, focal: Tensor) -> Tensor:
    """The motion of points at infinity. `focal` is (fx1, fy1, fx2, fy2) in frame widths and heights."""
    w, axis = rotation_wxyz[:, :1], rotation_wxyz[:, 1:]
    levi_civita = axis.new_tensor(
        [[0, 0, 0, 0, 0, -1, 0, 1, 0], [0, 0, 1, 0, 0, 0, -1, 0, 0], [0, -1, 0, 1, 0, 0, 0, 0, 0]]
    )
    cross = (axis @ levi_civita).view(3, 3)
    inverse_rotation = _identity(3, axis) - 2 * w * cross + 2 * cross @ cross
    first, second = (torch.cat([2 * pair, torch.ones_like(w)], 1) for pair in (focal[:, :2], focal[:, 2:]))
    return second.view(3, 1) * inverse_rotation / first


def search(
    first: Tensor, second: Tensor, reach: int, rolls: list[float], zooms: list[float], heading: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The shift (up to `reach` pixels), roll and zoom under which most blocks of `first` match `second`.

    Shifts along the (1, 2) `heading`, either way, are preferred. Returns the motion and the mean correlation under it.
    """
    channels, height, width = first.shape[1:]
    side = width // BLOCK_COLUMNS
    blocks = first.view(channels, height // side, side, BLOCK_COLUMNS, side).permute(1, 3, 0, 2, 4)
    kernels = blocks.reshape(-1, channels, side, side) / (channels * side * side)
    # Where each block matches, anywhere in the frame: index i is the block centred on the corner before pixel i.
    matches = F.conv2d(second, kernels, padding=side // 2).transpose(0, 1)

    aspect = width / height
    shapes = first.new_tensor(
        [
            [
                zoom * math.cos(roll),
                -zoom * math.sin(roll) / aspect,
                zoom * math.sin(roll) * aspect,
                zoom * math.cos(roll),
            ]
            for roll in map(math.radians, rolls)
            for zoom in zooms
        ]
    )
    centres = torch.cat(torch.broadcast_tensors(*axes(first[..., ::side, ::side])), 1).view(2, -1)
    landed = (shapes.view(-1, 2, 2) @ centres).permute(2, 1, 0)  # block, xy, shape
    shifts = offsets(reach, first).view(1, 2, -1) * pixel_pitch(first).view(1, 2, 1)
    # Tied to the input, or the exporters would store the sum's millions of numbers as a constant.
    shifts = shifts + first[:, :1, :1, 0] * 0
    to_matches = first.new_tensor([width / (width + 1), height / (height + 1)]).view(1, 2, 1, 1)
    votes = sample_or_zero(matches, landed[..., None] * to_matches + shifts[:, :, None] * to_matches).mean(0)[0]

    # The small penalty settles ties, as between blank frames, in favour of no motion.
    distortion = (shapes - _identity(2, first).view(1, 4)).abs().sum(1, keepdim=True)
    votes = votes - 0.02 * distortion - 0.01 * shifts.abs().sum(1)
    if heading is not None:
        votes = votes - OFF_COURSE_PENALTY * _off_course(shifts[0], heading)
    shape = shapes.index_select(0, votes.amax(1).argmax(0, keepdim=True))
    shift = shifts[0].index_select(1, votes.amax(0).argmax(0, keepdim=True))
    homography = torch.cat([torch.cat([shape.view(2, 2), shift], 1), first.new_tensor([[0, 0, 1]])])
    return homography, votes.amax((0, 1), keepdim=True)


def refine(homography: Tensor, first: Tensor, second: Tensor, visible: Tensor, tolerance: float) -> Tensor:
    """One Gauss-Newton step, given `second` already warped. Errors beyond `tolerance` count little."""
    error = first - second
    weight = visible / (1 + wide_blur(error * error, 2) / tolerance**2) ** 2
    dx, dy = gradients((first + second) / 2)
    dx, dy = dx * (first.shape[-1] / 2), dy * (first.shape[-2] / 2)
    x, y = axes(first)
    radial = -(dx * x + dy * y)
    jacobian = torch.cat([dx * x, dx * y, dx, dy * x, dy * y, dy, radial * x, radial * y], 1).view(8, -1)
    weighted = jacobian * weight.view(1, -1)
    step = solve(weighted @ jacobian.T, weighted @ error.view(-1, 1))
    return homography @ (_identity(3, first) + F.pad(step.view(1, 8), (0, 1)).view(3, 3))


def solve(matrix: Tensor, vector: Tensor, doublings: int = 10) -> Tensor:
    """Solve a positive semi-definite system by products alone, as neither target has a solver.

    Sums the first 2**doublings terms of the Neumann series, which also damps directions that the data leave open.
    """
    identity = _identity(len(matrix), matrix)
    scale = torch.rsqrt((matrix * identity).sum(1, keepdim=True) * len(matrix) + 1.0)
    remainder = identity - scale * matrix * scale.T
    solution = scale * vector
    for _ in range(doublings):
        solution = solution + remainder @ solution
        remainder = remainder @ remainder
    return scale * solution


def offsets(reach: int, like: Tensor) -> Tensor:
    """Every whole-pixel (x, y) within `reach`, row by row: (2, count)."""
    steps = range(-reach, reach + 1)
    return like.new_tensor([[x for _ in steps for x in steps], [y for y in steps for _ in steps]])


def _off_course(shifts: Tensor, heading: Tensor) -> Tensor:
    """From 0 for (2, count) shifts on the heading's line, or with no heading, towards 1 for those well off it."""
    across = (heading[:, :1] * shifts[1:] - heading[:, 1:] * shifts[:1]) ** 2
    allowed = 0.1 * (shifts * shifts).sum(0, keepdim=True) + 2e-4
    return across / (across + allowed)


def _identity(size: int, like: Tensor) -> Tensor:
    return like.new_tensor([[row == column for column in range(size)] for row in range(size)])
