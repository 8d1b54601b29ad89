"""A saved .mlpackage, read back as coremltools' MIL."""

from pathlib import Path

import coremltools as ct
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import Function, Operation

from unglass.runtime.errors import explained


def load_functions(package: Path) -> list[Function]:
    """One, or the pieces of a pipeline in order."""
    with explained(f"cannot read {package}", Exception):  # protobuf, the weight reader and MIL share no narrower base
        spec = ct.utils.load_spec(str(package))
        pieces, weights = spec.pipeline.models or [spec], str(package / "Data/com.apple.CoreML/weights")
        return [load(piece, piece.specificationVersion, weights).functions["main"] for piece in pieces]


def is_constant(op: Operation) -> bool:
    """A plain constant, or a compressed weight."""
    return op.op_type == "const" or op.op_type.startswith("constexpr_")
