"""A checkpoint run in PyTorch, on the path that a bundle's photos take."""

from collections.abc import Sequence

import torch

from unglass.model.correction import MIN_CONFIDENCES
from unglass.model.dual_view import DualViewModel
from unglass.runtime.framing import Tensors
from unglass.runtime.limits import MAX_VIEW_COUNT
from unglass.runtime.progress import Report
from unglass.runtime.remover import Cleaner


class CheckpointCleaner(Cleaner):
    def __init__(self, model: DualViewModel, steps: int | None = None) -> None:
        self._model, self._steps = model, steps or model.config.steps
        self.size, self.min_confidence = model.config.size, MIN_CONFIDENCES[model.config.aligner]
        self.max_view_count = MAX_VIEW_COUNT if model.fuses_views else 2

    def infer(self, pairs: Sequence[Tensors], report: Report) -> Tensors:
        given = {name: torch.cat([torch.from_numpy(inputs[name]) for inputs in pairs]) for name in pairs[0]}
        outputs = self._model.predict(**given | {"view1": given["view1"][:1]}, steps=self._steps)
        return {name: value.numpy() for name, value in outputs._asdict().items() if value is not None}
