"""Each operator against coremltools' value inference, or where it has none, against its written definition."""

import coremltools as ct
import numpy as np
import pytest
import torch
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import Function, types
from coremltools.optimize import coreml as compress
from scipy import ndimage, signal

from unglass import UnglassError
from unglass.export.graph_writer import GraphWriter
from unglass.export.graphs import StageGraph
from unglass.parity.coreml.interpreter import Interpreter
from unglass.parity.coreml.operators import OPERATORS

RNG = np.random.default_rng(0)


def random(*shape):
    return RNG.standard_normal(shape, np.float32)


X, Y, WEIGHT, BIAS = random(2, 4, 5, 6), random(4, 1, 6), random(6, 2, 3, 2), random(6)
GRID, CHANNELS = random(2, 3, 7, 2), np.abs(random(4, 4, 1, 1))
MATRIX, SCALES = random(3, 6), random(2, 4, 6)


def convolved():
    padded = np.pad(X, ((0, 0), (0, 0), (2, 0), (1, 3)))
    spread = np.zeros((6, 2, 3, 3))
    spread[..., ::2] = WEIGHT
    planes = [[signal.correlate(x[o // 3 * 2 :][:2], spread[o], "valid")[0] for o in range(6)] for x in padded]
    return np.array(planes)[..., ::2, :] + BIAS[:, None, None]


def pooled(fill):
    padded = np.pad(X, ((0, 0), (0, 0), (1, 1), (0, 1)), constant_values=fill)
    return np.nanmean(np.lib.stride_tricks.sliding_window_view(padded, (3, 2), (2, 3))[:, :, ::2], (4, 5))


def interpolated(image, rows, columns, mode):
    return np.array([ndimage.map_coordinates(plane, [rows, columns], order=1, mode=mode) for plane in image])


def resampled(corners):
    def position(unit, side):
        return (unit + 1) / 2 * (side - 1) if corners else (unit + 1) / 2 * side - 0.5

    pairs = zip(X, GRID, strict=True)
    return [interpolated(x, position(at[..., 1], 5), position(at[..., 0], 6), "grid-constant") for x, at in pairs]


def upsampled(corners):
    def points(old, new):
        return np.linspace(0, old - 1, new) if corners else ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)

    return [interpolated(x, *np.meshgrid(points(5, 12), points(6, 18), indexing="ij"), "nearest") for x in X]


def resample(x, corners):
    modes = {"sampling_mode": "bilinear", "padding_mode": "constant", "coordinates_mode": "normalized_minus_one_to_one"}
    return mb.resample(x=x, coordinates=GRID, padding_value=0.0, align_corners=corners, **modes)


def avg_pool(x, exclude):
    window = {"kernel_sizes": (3, 2), "strides": (2, 1), "pad_type": "custom", "pad": (1, 1, 0, 1)}
    return mb.avg_pool(x=x, exclude_padding_from_average=exclude, **window)


def upsample(x, corners):
    return mb.upsample_bilinear(x=x, scale_factor_height=2.5, scale_factor_width=3.0, align_corners=corners)


def positive(x):
    return mb.abs(x=x)


def number(x):
    return mb.cast(x=x, dtype="fp32")


def batch_norm(x):
    given = dict(zip(("mean", "variance", "gamma", "beta"), CHANNELS[..., 0, 0], strict=True))
    return mb.batch_norm(x=x, epsilon=0.1, **given)


INFERRED = [
    *(
        lambda x, name=name: getattr(mb, name)(x=x)
        for name in ("abs", "exp", "gelu", "identity", "relu", "sigmoid", "square", "tanh")
    ),
    *(
        lambda x, name=name: getattr(mb, name)(x=x, y=Y)
        for name in ("add", "sub", "mul", "real_div", "maximum", "minimum")
    ),
    *(lambda x, name=name: getattr(mb, name)(x=positive(x), epsilon=0.1) for name in ("inverse", "log", "rsqrt")),
    *(
        lambda x, name=name, settings=settings: getattr(mb, name)(x=x, **settings)
        for name in ("reduce_max", "reduce_mean", "reduce_sum")
        for settings in ({"axes": (1, -1)}, {"keep_dims": True})
    ),
    lambda x: mb.sqrt(x=positive(x)),
    lambda x: mb.pow(x=positive(x), y=Y),
    lambda x: number(mb.cast(x=x, dtype="int32")),
    lambda x: number(mb.cast(x=x, dtype="fp16")),
    lambda x: mb.clip(x=x, alpha=-0.3, beta=0.8),
    lambda x: mb.concat(values=[x, mb.exp(x=x)], axis=-2),
    lambda x: mb.expand_dims(x=mb.reduce_sum(x=x, axes=[0]), axes=(-1, 1)),
    lambda x: mb.squeeze(x=mb.reshape(x=x, shape=(1, 40, 1, -1)), axes=[2]),
    lambda x: mb.squeeze(x=mb.reshape(x=x, shape=(1, 40, 1, -1))),
    lambda x: mb.fill_like(ref_tensor=x, value=2.5),
    lambda x: mb.gather(x=x, indices=[[4, 0], [1, 1]], axis=-2),
    lambda x: mb.select(cond=mb.greater_equal(x=mb.relu(x=x), y=0.0), a=x, b=Y),
    lambda x: mb.select(cond=mb.greater_equal(x=x, y=Y), a=x, b=0.5),
    lambda x: mb.layer_norm(x=x, axes=(1, 3), gamma=SCALES[0], beta=SCALES[1], epsilon=0.1),
    lambda x: mb.layer_norm(x=x, axes=[-1]),
    lambda x: mb.linear(x=x, weight=MATRIX, bias=BIAS[:3]),
    lambda x: mb.matmul(x=x, y=MATRIX, transpose_y=True),
    lambda x: mb.matmul(x=x, y=mb.exp(x=x), transpose_x=True),
    lambda x: mb.pad(x=x, pad=(0, 1, 2, 0, 1, 3), constant_val=0.7),
    lambda x: mb.pad(x=x, pad=(0, 0, 0, 0, 2, 0, 1, 3), mode="replicate"),
    lambda x: mb.pad(x=x, pad=(2, 0, 1, 3), mode="reflect"),
    lambda x: number(mb.reduce_argmax(x=x, axis=2, keep_dims=True)),
    lambda x: mb.slice_by_index(x=x, begin=(1, 1, -4, 3), end=(2, 0, 5, -1), stride=(1, 1, 2, 1), **MASKS),
    lambda x: mb.softmax(x=x, axis=1),
    lambda x: mb.split(x=x, split_sizes=(1, 3, 2), axis=3)[1],
    lambda x: mb.split(x=x, num_splits=2, axis=1)[1],
    lambda x: mb.stack(values=[x, mb.exp(x=x), mb.abs(x=x)], axis=2),
    lambda x: mb.stack(values=[x, mb.exp(x=x)], axis=-1),
    lambda x: mb.tile(x=x, reps=(1, 2, 1, 3)),
    lambda x: mb.transpose(x=x, perm=(2, 0, -1, 1)),
]
MASKS = {f"{name}_mask": np.arange(4) == axis for name, axis in (("squeeze", 0), ("end", 1), ("begin", 3))}
CONVOLUTION = {"strides": (2, 1), "pad_type": "custom", "pad": (2, 0, 1, 3), "dilations": (1, 2), "groups": 2}
LEVELS = {"scale": np.float32(1 / 64), "zero_point": np.uint8(30)}
DEFINED = [
    (lambda x: mb.conv(x=x, weight=WEIGHT, bias=BIAS, **CONVOLUTION), convolved),
    (lambda x: mb.conv(x=x, weight=CHANNELS), lambda: np.einsum("nchw,oc->nohw", X, CHANNELS[..., 0, 0])),
    (lambda x: avg_pool(x, True), lambda: pooled(np.nan)),
    (lambda x: avg_pool(x, False), lambda: pooled(0)),
    (lambda x: resample(x, True), lambda: resampled(True)),
    (lambda x: resample(x, False), lambda: resampled(False)),
    (lambda x: upsample(x, True), lambda: upsampled(True)),
    (lambda x: upsample(x, False), lambda: upsampled(False)),
    (
        lambda x: mb.upsample_nearest_neighbor(x=x, scale_factor_height=2, scale_factor_width=3),
        lambda: X.repeat(2, 2).repeat(3, 3),
    ),
    (
        lambda x: mb.dequantize(input=mb.quantize(input=x, output_dtype="uint8", **LEVELS), **LEVELS),
        lambda: np.round(X * 64).clip(-30, 225) / 64,
    ),
    (
        lambda x: mb.pixel_shuffle(x=x, upscale_factor=2),
        lambda: X.reshape(2, 2, 2, 5, 6).transpose(0, 3, 1, 4, 2).reshape(2, 1, 10, 12),
    ),
    (lambda x: mb.silu(x=x), lambda: X / (1 + np.exp(-X))),
    (batch_norm, lambda: (X - CHANNELS[0]) / np.sqrt(CHANNELS[1] + 0.1) * CHANNELS[2] + CHANNELS[3]),
]


def package(build, shape=X.shape):
    """Without the converter's passes, so that the package holds the operators as they were written."""
    program = mb.program([mb.TensorSpec(shape)], opset_version=ct.target.iOS17)(lambda x: build(x))
    settings = {"compute_precision": ct.precision.FLOAT32, "pass_pipeline": ct.PassPipeline.EMPTY}
    return ct.convert(program, minimum_deployment_target=ct.target.iOS17, skip_model_load=True, **settings)


def interpret(model, folder, x=X):
    model.save(str(folder / "saved.mlpackage"))
    results = Interpreter(folder / "saved.mlpackage")({"x": x})
    return [results[output.name] for output in model.get_spec().description.output]


def test_every_operator_agrees_with_coremltools(tmp_path):
    with Function({"x": mb.placeholder((1,), types.fp32)}, opset_version=ct.target.iOS17):
        expected = [build(mb.const(val=X)).val for build in INFERRED] + [value() for _, value in DEFINED]
    assert [index for index, value in enumerate(expected) if value is None] == []
    model = package(lambda x: [build(x) for build in (*INFERRED, *(build for build, _ in DEFINED))])
    outputs = model.get_spec().description.output
    for output, actual, wanted in zip(outputs, interpret(model, tmp_path), expected, strict=True):
        assert actual.shape == np.shape(wanted), output.name
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-5, err_msg=output.name)
    block = model.get_spec().mlProgram.functions["main"].block_specializations["CoreML7"]
    assert {op.type for op in block.operations} - {"const"} == OPERATORS.keys()


def test_every_fp16_result_is_rounded_and_can_overflow(tmp_path):
    def build(x):
        half, one = mb.cast(x=x, dtype="fp16"), np.float16(1)
        return [number(mb.sub(x=mb.add(x=half, y=one), y=half)), number(mb.sqrt(x=mb.square(x=half)))]

    difference, root = interpret(package(build, (3,)), tmp_path, np.float32([3, 255, 2048]))
    assert difference.tolist() == [1, 1, 0] and root.tolist() == [3, 255, np.inf]


@pytest.mark.parametrize(
    ("shrink", "config", "step"),
    [
        (compress.linear_quantize_weights, compress.OpLinearQuantizerConfig("linear_symmetric"), 0.02),
        (compress.palettize_weights, compress.OpPalettizerConfig("uniform", nbits=4), 0.3),
    ],
)
def test_compressed_weights_are_expanded(tmp_path, shrink, config, step):
    weight, identity = random(64, 64), np.eye(64, dtype=np.float32)
    model = shrink(package(lambda x: mb.linear(x=x, weight=weight), (64, 64)), compress.OptimizationConfig(config))
    (found,) = interpret(model, tmp_path, identity)
    assert step / 10 < np.abs(found.T - weight).max() < step


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda x: mb.cumsum(x=x), "no operator cumsum"),
        (lambda x: mb.concat(values=[x, x], axis=0, interleave=True), "concat .* interleave=True"),
        (lambda x: mb.conv(x=x, weight=CHANNELS, pad_type="same"), "conv .* pad_type=same"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, build, name):
    with pytest.raises(UnglassError, match=name):
        interpret(package(build), tmp_path)


@pytest.mark.parametrize("scale", [0.01, 1, 5000])
def test_group_norm_survives_fp16_at_any_scale(tmp_path, scale):
    norm, x = torch.nn.GroupNorm(2, 4), torch.from_numpy(X * scale)
    norm.load_state_dict({"weight": torch.tensor([0.5, -1, 2, 1]), "bias": torch.tensor([0.0, 1, -1, 0.3])})
    graph = StageGraph(lambda x: [norm(x)], ["y"], norm)
    GraphWriter(graph, {"x": x.numpy()}).write(tmp_path / "norm.mlpackage", "coreml", "fp16", {})
    np.testing.assert_allclose(
        Interpreter(tmp_path / "norm.mlpackage")({"x": x.numpy()})["y"], norm(x).detach(), atol=0.02
    )
