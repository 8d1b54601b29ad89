"""What PyTorch made of one pair: the tensors that a bundle is held to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from unglass.runtime.bundle import Bundle
from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Tensors
from unglass.runtime.versioned import Record, read_record

SAMPLES_PER_LAYER = 128
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall in step with no row or channel


class Layer(Record):
    """A few values of one layer's output, in the first call of its graph."""

    tensor: str  # its name in both targets' graphs
    module: str
    size: int
    span: float
    samples: list[float]


class Layers(Record):
    format_version: Literal[1]
    layers: list[Layer]


@dataclass(frozen=True)
class Reference:
    pair: str
    tensors: Tensors  # the inputs, and every stage's outputs
    probes: dict[str, Tensors]  # by what was changed: the changed inputs, and the correction that they give
    layers: Callable[[str], list[Layer]]  # of a graph


def layer_samples(values: np.ndarray) -> np.ndarray:
    return values.flat[(np.arange(SAMPLES_PER_LAYER) * _GOLDEN_RATIO % 1 * values.size).astype(int)]


def golden_reference(bundle: Bundle) -> Reference:
    manifest = bundle.manifest
    if not manifest.golden:
        raise UnglassError(f"{bundle.folder} has no golden tensors; give its checkpoint with --checkpoint")

    def layers(graph: str) -> list[Layer]:
        return read_record(Layers, bundle.checked(manifest.layers[graph]), 1).layers if graph in manifest.layers else []

    probes = {name: bundle.read_tensors(stored) for name, stored in manifest.probes.items()}
    return Reference("the golden pair", bundle.read_tensors(manifest.golden), probes, layers)
