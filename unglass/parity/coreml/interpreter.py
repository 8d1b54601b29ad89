"""Run a saved Core ML package, operator by operator.

Each operator computes in fp32, and its result is rounded to the type that the package declares, so fp16's coarse
steps and its overflow both show. The Neural Engine's arithmetic inside an operator is not modelled.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch
from coremltools.converters.mil.mil import Operation, Var, types
from torch import Tensor

from unglass.parity.coreml.operators import ASSUMED, OPERATORS, TENSORS
from unglass.parity.coreml.package import is_constant, load_functions
from unglass.runtime.bundle import Bundle
from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.framing import Tensors

_TYPES = {types.fp16: torch.float16, types.fp32: torch.float32, types.int32: torch.int32, types.bool: torch.bool}
_TYPES |= {types.uint8: torch.uint8, types.int8: torch.int8}


class Interpreter:
    def __init__(self, package: Path) -> None:
        self._name, functions = package.name, load_functions(package)
        operations = [op for function in functions for op in function.operations if not is_constant(op)]
        self._outputs = {var for function in functions for var in function.outputs}
        self._ports = {name for function in functions for name in function.inputs}
        if unknown := sorted({op.op_type for op in operations} - OPERATORS.keys()):
            raise UnglassError(f"the Core ML interpreter has no operator {', '.join(unknown)}, which {package} uses")
        self._steps = [(op, self._with_settings(op)) for op in operations]
        self._last_reader = {var: op for op in operations for var in op.get_flattened_inputs()}

    def __call__(self, inputs: Tensors) -> Tensors:
        wanted = {var for var in self._outputs if var.name not in self._ports}
        return {var.name: value.contiguous().numpy() for var, value in self.results(inputs) if var in wanted}

    def results(self, inputs: Tensors) -> Iterator[tuple[Var, Tensor]]:
        """Every operator's result, in order."""
        ports = {name: torch.tensor(value) for name, value in inputs.items()}  # and what one piece hands the next
        values: dict[Var, Tensor] = {}

        def read(given: Var | Iterable[Var]) -> Any:
            if not isinstance(given, Var):
                return [read(var) for var in given]
            value = ports[given.name] if given.op is None else values[given] if given in values else _constant(given)
            return value.float() if value.is_floating_point() else value

        for op, function in self._steps:
            with explained(self._cannot_run(op), RuntimeError, ValueError, LookupError):
                results = function(**{name: read(given) for name, given in op.inputs.items() if name in TENSORS})
                for var, result in zip(op.outputs, [results] if isinstance(results, Tensor) else results, strict=True):
                    if result.shape != var.shape:
                        raise ValueError(f"it gives the shape {tuple(result.shape)}, not {var.shape}")
                    values[var] = result.to(_TYPES[var.dtype])
            ports |= {var.name: values[var] for var in op.outputs if var in self._outputs}
            yield from ((var, values[var]) for var in op.outputs)
            for var in op.get_flattened_inputs():
                if self._last_reader[var] is op:
                    values.pop(var, None)

    def _with_settings(self, op: Operation) -> Callable[..., Any]:
        with explained(self._cannot_run(op), TypeError):
            settings = {name: np.asarray(var.val).tolist() for name, var in op.inputs.items() if name not in TENSORS}
            if unknown := [name for name, value in settings.items() if value is None]:
                raise TypeError(f"its {unknown[0]} is not a constant")
            for name, allowed in ASSUMED.get(op.op_type, {}).items():
                if (value := settings.pop(name, allowed[0])) not in allowed:
                    raise TypeError(f"{name}={value} is not supported")
            signature(OPERATORS[op.op_type]).bind(**settings, **dict.fromkeys(TENSORS & op.inputs.keys()))
        return partial(OPERATORS[op.op_type], **settings)

    def _cannot_run(self, op: Operation) -> str:
        return f"the Core ML interpreter cannot run {op.op_type} ({op.outputs[0].name}) in {self._name}"


class InterpreterEngine:
    name = "unglass's interpreter, not Apple's Core ML"

    def __init__(self, bundle: Bundle, graphs: Iterable[str]) -> None:
        self.graphs = {graph: Interpreter(bundle.graph_path(graph, "coreml")) for graph in graphs}

    def __call__(self, graph: str, inputs: Tensors) -> Tensors:
        return self.graphs[graph](inputs)


def _constant(var: Var) -> Tensor:
    """Weights stay as stored, and are expanded for each use, so that a large model fits in memory."""
    value = var.val if var.op.op_type == "const" else var.op.materialized_val_inference()
    return torch.tensor(np.asarray(value)).to(_TYPES[var.dtype])
