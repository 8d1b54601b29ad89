"""An ONNX graph's convolutions, rewritten as a plan says."""

from itertools import count

import ml_dtypes
import numpy as np
import onnx_ir as ir
import torch
from torch import Tensor

from unglass.export.graphs import layer_name
from unglass.export.integers import BLOCK, Grid, to_four_bits, to_integers
from unglass.export.onnx_attention import score_in_integers
from unglass.export.onnx_builder import Builder
from unglass.export.recipe import Form, Plan

WORTH_HALVING = 512  # values in a float weight


def narrow(model: ir.Model, plan: Plan) -> None:
    graph, numbers, originals = model.graph, count(), list(model.graph.initializers.values())

    def planned(node: ir.Node, form: Form) -> Grid | None:
        weight = node.inputs[1] if node.op_type == "Conv" else None
        layer = plan.get(layer_name(str(weight.name).removesuffix(".weight"))) if weight else None
        return layer.grid if layer and layer.form == form else None

    score_in_integers(graph, lambda node: planned(node, "int8"), numbers)
    for node in list(graph):
        if grid := planned(node, "int8"):
            _in_integers(Builder(graph, node, numbers), node, grid)
        elif planned(node, "int4"):
            _with_four_bit_weights(Builder(graph, node, numbers), node)
    for weight in originals:
        if weight.uses() and weight.dtype == ir.DataType.FLOAT and _tensor(weight).numel() >= WORTH_HALVING:
            _stored_as_fp16(Builder(graph, graph[0], numbers), weight)


def _in_integers(build: Builder, conv: ir.Node, grid: Grid) -> None:
    """In QDQ form, which runtimes fuse into one integer kernel."""
    image, weight, bias = (*conv.inputs, None)[:3]
    assert weight is not None
    layer = to_integers(_tensor(weight), None if bias is None else _tensor(bias), grid)
    one, scale = build.constant("one", np.ones(())), build.constant("scale", layer.scale)
    input_zero, zero = (
        build.constant("input_zero", grid.input_zero, np.uint8),
        build.constant("zero", np.zeros(()), np.uint8),
    )
    by_axis, each_channel = _comes_from_silu(image), (1, -1, 1, 1)
    if by_axis:
        zeros = build.constant("input_zeros", grid.input_zero.expand_as(grid.input_step).contiguous(), np.uint8)
        given = build.add("QuantizeLinear", image, build.constant("input_step", grid.input_step), zeros, axis=1)
    else:
        equalised = build.add("Mul", image, build.constant("equaliser", 1 / grid.input_step.view(each_channel)))
        given = build.add("QuantizeLinear", equalised, one, input_zero)

    weight_zeros = build.constant("weight_zeros", np.zeros(len(layer.scale)), np.int8)
    stored = build.weight(f"{weight.name}_quantized", layer.weight, np.int8)
    operands = (
        build.add("DequantizeLinear", given, one, input_zero),
        build.add("DequantizeLinear", stored, scale, weight_zeros, axis=0),
        build.add("DequantizeLinear", build.constant("bias", layer.bias, np.int32), scale, axis=0),
    )
    levels = build.add("QuantizeLinear", build.add("Conv", *operands, **conv.attributes), one, zero)

    if by_axis:
        steps, zeros = (
            build.constant("output_step", grid.output_step),
            build.constant("output_zero", grid.output_zero, np.uint8),
        )
        result = build.add("DequantizeLinear", levels, steps, zeros, axis=1)
    else:
        output_zero = build.constant("output_zero", grid.output_zero.view(each_channel))
        centred = build.add("Sub", build.add("DequantizeLinear", levels, one, zero), output_zero)
        result = build.add("Mul", centred, build.constant("output_step", grid.output_step.view(each_channel)))
    build.replace_anchor(result)


def _comes_from_silu(value: ir.Value | None) -> bool:
    """There ONNX Runtime keeps channels first, and a step for each is free. Channels last, it is 50 times slower."""
    producer = value.producer() if value else None
    return producer is not None and any(node.op_type == "Sigmoid" for node in producer.predecessors())


def _with_four_bit_weights(build: Builder, conv: ir.Node) -> None:
    """They are expanded for each call, and the arithmetic stays in floats."""
    source = conv.inputs[1]
    assert source is not None
    weight = _tensor(source)
    levels, scale = to_four_bits(weight)
    stored = build.weight(f"{source.name}_quantized", levels.to(torch.int8), ml_dtypes.int4)
    rows = build.add("DequantizeLinear", stored, build.constant("scale", scale), axis=1, block_size=BLOCK)
    conv.replace_input_with(1, build.reshape(rows, *weight.shape))


def _stored_as_fp16(build: Builder, weight: ir.Value) -> None:
    if (half := _tensor(weight).half()).isfinite().all():
        stored = build.weight(f"{weight.name}_fp16", half, np.float16)
        weight.replace_all_uses_with(build.add("Cast", stored, to=ir.DataType.FLOAT))


def _tensor(value: ir.Value | None) -> Tensor:
    assert value is not None and value.const_value is not None
    return torch.from_numpy(value.const_value.numpy())
