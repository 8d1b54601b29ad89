"""A small perceptron, kept as JSON."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from unglass.runtime.errors import UnglassError
from unglass.runtime.versioned import Record


class Layer(Record):
    weights: Annotated[list[list[float]], Field(min_length=1)]  # inputs x outputs
    biases: list[float]


class Network(Record):
    """Rectified layers, then a linear one."""

    layers: Annotated[list[Layer], Field(min_length=1)]

    @model_validator(mode="after")
    def _layers_fit(self) -> Self:
        for layer, outputs in zip(self.layers, [*(len(layer.weights) for layer in self.layers[1:]), 1], strict=True):
            if any(len(row) != outputs for row in [*layer.weights, layer.biases]):
                raise ValueError("its layers do not fit together")
        return self

    @cached_property
    def _arrays(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.array(layer.weights, np.float32), np.array(layer.biases, np.float32)) for layer in self.layers]

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        if (taken := len(self.layers[0].weights)) != inputs.shape[-1]:
            raise UnglassError(f"the detector's file takes {taken} cues, not {inputs.shape[-1]}; train it again")
        values = inputs.reshape(-1, inputs.shape[-1]).astype(np.float32)
        for index, (weights, biases) in enumerate(self._arrays):
            values = (np.maximum(values, 0) if index else values) @ weights + biases
        return values.reshape(inputs.shape[:-1])
