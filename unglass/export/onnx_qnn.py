"""8-bit weights and 16-bit activations for Qualcomm's NPU, by ONNX Runtime's own quantizer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
from onnxruntime.quantization import CalibrationDataReader, QDQQuantizer, QuantType, create_calibrator
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config

from unglass.runtime.framing import Tensors

HEADROOM = 4  # two of the 16 bits, so that a photo beyond the calibrated extremes is not clipped


class _Reader(CalibrationDataReader):
    def __init__(self, samples: Iterator[Tensors]) -> None:
        self._samples = samples

    def get_next(self) -> Tensors | None:
        return next(self._samples, None)


def end_constants_names(model: ir.Model) -> None:
    """The quantizer copies a shared constant by adding a digit to its name, which must not make another's."""
    for constant in list(model.graph.initializers.values()):
        constant.name = f"{constant.name}_"


def quantize_for_qnn(source: Path, samples: Iterator[Tensors]) -> onnx.ModelProto:
    """Leaves scratch files beside `source`."""
    reader, types = _Reader(samples), {"activation_type": QuantType.QUInt16, "weight_type": QuantType.QInt8}
    config = get_qnn_qdq_config(source, reader, per_channel=True, **types)
    kinds = config.op_types_to_quantize
    calibrator = create_calibrator(source, kinds, str(source.with_stem("watched")), use_external_data_format=True)
    calibrator.collect_data(reader)
    ranges = calibrator.compute_data()
    del calibrator
    for seen in ranges.data.values():
        seen.lowest, seen.highest = (np.asarray(end * HEADROOM, end.dtype) for end in seen.range_value)
    quantizer = QDQQuantizer(
        onnx.load(source),
        True,
        False,
        config.weight_type,
        config.activation_type,
        ranges,
        [],
        [],
        kinds,
        config.extra_options,
    )
    return quantizer.quantize_model()
