"""MIL operators on torch, in fp32. Parameters keep MIL's names, and take plain Python values unless in `TENSORS`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Ints = Sequence[int]

TENSORS = {
    *("x", "y", "a", "b", "cond", "values", "indices", "coordinates", "ref_tensor", "input"),
    *("weight", "bias", "gamma", "beta", "mean", "variance"),
}
# Settings that no function below reads, with the values that the functions stand for. Any other value is refused.
ASSUMED: dict[str, dict[str, tuple[Any, ...]]] = {
    "avg_pool": {"pad_type": ("custom",), "ceil_mode": (False,)},
    "concat": {"interleave": (False,)},
    "dequantize": {"axis": (None,)},
    "quantize": {"axis": (None,), "output_dtype": ("uint8",)},
    "gather": {"batch_dims": (0,), "validate_indices": (False, True)},
    "gelu": {"mode": ("EXACT",)},
    "reduce_argmax": {"output_dtype": ("int32",)},
    "resample": {
        "sampling_mode": ("bilinear",),
        "padding_mode": ("constant",),
        "padding_value": (0,),
        "coordinates_mode": ("normalized_minus_one_to_one",),
    },
}


def _padded(x: Tensor, pad: Ints, mode: str = "constant", value: float | None = None) -> Tensor:
    """MIL lists the last axes in order, and torch lists them backwards."""
    amounts = [amount for axis in reversed(range(len(pad) // 2)) for amount in pad[2 * axis : 2 * axis + 2]]
    return F.pad(x, amounts, mode, value) if any(amounts) else x


def _pad(x: Tensor, pad: Ints, mode: str, constant_val: float) -> Tensor:
    return _padded(x, pad, mode, constant_val) if mode == "constant" else _padded(x, pad[-4:], mode)


def _conv(
    x: Tensor,
    weight: Tensor,
    strides: Ints,
    pad_type: str,
    pad: Ints,
    dilations: Ints,
    groups: int,
    bias: Tensor | None = None,
) -> Tensor:
    if pad_type not in ("custom", "valid"):
        raise NotImplementedError(f"pad_type={pad_type} is not supported")
    return F.conv2d(_padded(x, pad) if pad_type == "custom" else x, weight, bias, strides, 0, dilations, groups)


def _avg_pool(x: Tensor, kernel_sizes: Ints, strides: Ints, pad: Ints, exclude_padding_from_average: bool) -> Tensor:
    def pooled(image: Tensor) -> Tensor:
        return F.avg_pool2d(_padded(image, pad), tuple(kernel_sizes), tuple(strides))

    return pooled(x) / pooled(torch.ones_like(x[:1, :1])) if exclude_padding_from_average else pooled(x)


def _scaled_size(x: Tensor, *factors: float) -> list[int]:
    return [math.floor(side * factor) for side, factor in zip(x.shape[-2:], factors, strict=True)]


def _upsample_bilinear(x: Tensor, scale_factor_height: float, scale_factor_width: float, align_corners: bool) -> Tensor:
    size = _scaled_size(x, scale_factor_height, scale_factor_width)
    return F.interpolate(x, size, mode="bilinear", align_corners=align_corners)


def _upsample_nearest(x: Tensor, scale_factor_height: float, scale_factor_width: float) -> Tensor:
    return F.interpolate(x, _scaled_size(x, scale_factor_height, scale_factor_width), mode="nearest")


def _slice_by_index(
    x: Tensor,
    begin: Ints,
    end: Ints,
    stride: Ints | None = None,
    begin_mask: Ints | None = None,
    end_mask: Ints | None = None,
    squeeze_mask: Ints | None = None,
) -> Tensor:
    unset = [0] * x.ndim
    axes = zip(begin, end, stride or [1] * x.ndim, begin_mask or unset, end_mask or unset, strict=True)
    cuts = [slice(None if all_before else a, None if all_after else b, by) for a, b, by, all_before, all_after in axes]
    return x[tuple(cut.start or 0 if one else cut for cut, one in zip(cuts, squeeze_mask or unset, strict=True))]


def _expand_dims(x: Tensor, axes: Ints) -> Tensor:
    rank = x.ndim + len(axes)
    for axis in sorted(axis % rank for axis in axes):
        x = x.unsqueeze(axis)
    return x


def _split(x: Tensor, axis: int, num_splits: int = 0, split_sizes: Ints | None = None) -> Sequence[Tensor]:
    return x.split(split_sizes, axis) if split_sizes else x.chunk(num_splits, axis)


def _layer_norm(
    x: Tensor, axes: Ints, epsilon: float, gamma: Tensor | None = None, beta: Tensor | None = None
) -> Tensor:
    last = tuple(range(-len(axes), 0))
    moved = x.movedim(tuple(axes), last)
    return F.layer_norm(moved, moved.shape[last[0] :], gamma, beta, epsilon).movedim(last, tuple(axes))


def _batch_norm(
    x: Tensor, mean: Tensor, variance: Tensor, epsilon: float, gamma: Tensor | None = None, beta: Tensor | None = None
) -> Tensor:
    return F.batch_norm(x, mean, variance, gamma, beta, eps=epsilon)


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, keep_dims, axes=None: function(x, axes or list(range(x.ndim)), keepdim=keep_dims)


OPERATORS: dict[str, Callable[..., Any]] = {
    "abs": lambda x: x.abs(),
    "add": lambda x, y: x + y,
    "avg_pool": _avg_pool,
    "batch_norm": _batch_norm,
    "cast": lambda x, dtype: x,  # the interpreter gives every result its declared type
    "clip": lambda x, alpha, beta: x.clamp(alpha, float(beta)),
    "concat": lambda values, axis: torch.cat(values, axis),
    "conv": _conv,
    "dequantize": lambda input, scale, zero_point=0: (input.float() - zero_point) * scale,
    "exp": lambda x: x.exp(),
    "expand_dims": _expand_dims,
    "fill_like": lambda ref_tensor, value: torch.full(ref_tensor.shape, value),
    "gather": lambda x, indices, axis: x[(slice(None),) * (axis % x.ndim) + (indices.long(),)],
    "gelu": lambda x: F.gelu(x),
    "greater_equal": lambda x, y: x >= y,
    "identity": lambda x: x,
    "inverse": lambda x, epsilon: 1 / (x + epsilon),
    "layer_norm": _layer_norm,
    "linear": lambda x, weight, bias: F.linear(x, weight, bias),
    "log": lambda x, epsilon: (x + epsilon).log(),
    "matmul": lambda x, y, transpose_x, transpose_y: (x.mT if transpose_x else x) @ (y.mT if transpose_y else y),
    "maximum": lambda x, y: x.maximum(y),
    "minimum": lambda x, y: x.minimum(y),
    "mul": lambda x, y: x * y,
    "pad": _pad,
    "pixel_shuffle": lambda x, upscale_factor: F.pixel_shuffle(x, upscale_factor),
    "pow": lambda x, y: x**y,
    "quantize": lambda input, scale, zero_point=0: ((input / scale).round() + zero_point).clamp(0, 255),
    "real_div": lambda x, y: x / y,
    "reduce_argmax": lambda x, axis, keep_dims: x.argmax(axis, keep_dims),
    "reduce_max": _reduction(torch.amax),
    "reduce_mean": _reduction(torch.mean),
    "reduce_sum": _reduction(torch.sum),
    "relu": lambda x: x.relu(),
    "resample": lambda x, coordinates, align_corners: F.grid_sample(x, coordinates, align_corners=align_corners),
    "reshape": lambda x, shape: x.reshape(shape),
    "rsqrt": lambda x, epsilon: (x + epsilon).rsqrt(),
    "select": lambda cond, a, b: torch.where(cond, a, b),
    "sigmoid": lambda x: x.sigmoid(),
    "silu": lambda x: F.silu(x),
    "slice_by_index": _slice_by_index,
    "softmax": lambda x, axis: x.softmax(axis),
    "split": _split,
    "sqrt": lambda x: x.sqrt(),
    "square": lambda x: x * x,
    "squeeze": lambda x, axes=None: x.squeeze(axes or list(range(x.ndim))),
    "stack": lambda values, axis: torch.stack(values, axis),
    "sub": lambda x, y: x - y,
    "tanh": lambda x: x.tanh(),
    "tile": lambda x, reps: x.repeat(reps),
    "transpose": lambda x, perm: x.permute(perm),
    "upsample_bilinear": _upsample_bilinear,
    "upsample_nearest_neighbor": _upsample_nearest,
}
