"""Look inside a graph: how near it comes to fp16's limit, and at which layer it leaves PyTorch."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from unglass.parity.metrics import IDENTICAL_DB, psnr
from unglass.runtime.bundle import Bundle
from unglass.runtime.framing import Tensors
from unglass.runtime.golden import Layer
from unglass.runtime.limits import FP16_MAX
from unglass.runtime.manifest import Target
from unglass.runtime.stages import NamedEngine

HEALTHY_MARGIN_DB = 10  # layers this far above the floor count as equally right


class Peak(NamedTuple):
    tensor: str
    magnitude: float

    @property
    def headroom_db(self) -> float:
        if not math.isfinite(self.magnitude):
            return -math.inf
        return 20 * math.log10(FP16_MAX / self.magnitude) if self.magnitude else IDENTICAL_DB


class Insides(Protocol):
    def fp16_peak(self, graph: str, inputs: Tensors) -> Peak | None:
        """None for a graph without fp16 tensors."""

    def samples(self, graph: str, inputs: Tensors, layers: Sequence[Layer]) -> Tensors:
        """By `Layer.tensor`, for those layers that the converter kept."""


def open_insides(bundle: Bundle, target: Target, engine: NamedEngine) -> Insides:
    if target == "onnx":
        from unglass.parity.onnx_insides import OnnxInsides

        return OnnxInsides(bundle)
    from unglass.parity.coreml.insides import CoreMLInsides

    return CoreMLInsides(bundle, engine)


def worst_peak(peaks: Iterable[Peak]) -> Peak | None:
    """The first tensor that overflows, since the later ones only inherit that; or else the largest."""
    return min(peaks, key=lambda peak: peak.headroom_db if peak.headroom_db >= 0 else -1, default=None)


def steepest_fall(
    layers: Sequence[Layer], found: Tensors, floor: float, must_cross: bool
) -> tuple[Layer, float] | None:
    """The layer where agreement falls furthest, and its dB: a small fault may cross the floor only layers later."""
    blamed, lowest, largest_fall = None, floor + HEALTHY_MARGIN_DB, 0.0
    for layer in (layer for layer in layers if layer.tensor in found):
        db = psnr(found[layer.tensor], np.array(layer.samples), layer.span)
        if lowest - db > largest_fall:
            blamed, largest_fall = (layer, db), lowest - db
        lowest = min(lowest, db)
        if db < floor:
            return blamed
    return None if must_cross else blamed
