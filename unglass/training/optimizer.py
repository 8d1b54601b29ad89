"""AdamW, or Muon for the hidden layers beside it, with state that saves as plain tensors."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from unglass.training.recipe import Recipe

WARMUP_SHARE = 0.035
DECAY_SHARE = 0.7
MOMENTUM = 0.95
_END_LAYERS = ("conv_in", "conv_out", "pose_mlp", "time_emb")


class Muon(torch.optim.Optimizer):
    """`torch.optim.Muon` with `match_rms_adamw`, but orthogonalising in `dtype`, and matrices of one shape together.

    PyTorch's always uses bfloat16, which takes 40% of a training step on a CPU that has to emulate it.
    """

    def __init__(self, matrices: list[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self._weight_decay, self._dtype = weight_decay, dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[matrix.shape].append(matrix)
                if not self.state[matrix]:
                    self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        for shape, matrices in by_shape.items():
            gradients = [matrix.grad for matrix in matrices]
            momenta = [self.state[matrix]["momentum_buffer"] for matrix in matrices]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            updates = _orthogonalize(torch.stack(gradients).lerp_(torch.stack(momenta), MOMENTUM).to(self._dtype))
            torch._foreach_mul_(matrices, 1 - group["lr"] * self._weight_decay)
            torch._foreach_add_(matrices, updates.float().unbind(), alpha=-0.2 * max(shape) ** 0.5 * group["lr"])


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps on (N, rows, columns), with the coefficients of Jordan et al. (2024)."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices


class Optimizer:
    def __init__(self, model: nn.Module, recipe: Recipe, dtype: torch.dtype = torch.float32) -> None:
        self._recipe = recipe
        self._matrices: list[tuple[Tensor, Tensor]] = []
        rest = []
        for name, weight in model.named_parameters():
            if recipe.optimizer == "muon" and weight.ndim > 1 and not any(layer in name for layer in _END_LAYERS):
                self._matrices.append((weight, _as_matrix(weight.detach())))
            elif weight.requires_grad:
                rest.append(weight)
        decay = recipe.weight_decay
        self._parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(rest, weight_decay=decay, fused=True)]
        if self._matrices:
            matrices = [matrix for _, matrix in self._matrices]
            self._parts.append(Muon(matrices, decay, dtype))

    def step(self, step: int) -> None:
        """The rate warms up, holds, then falls to zero in a straight line."""
        steps = self._recipe.steps
        share = min((step + 1) / (WARMUP_SHARE * steps), 1, (steps - step) / (DECAY_SHARE * steps))
        for weight, matrix in self._matrices:
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = self._recipe.learning_rate * share
            part.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{index}.{weight}.{name}": value
            for index, part in enumerate(self._parts)
            for weight, entries in part.state_dict()["state"].items()
            for name, value in entries.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [part.state_dict() for part in self._parts]
        for key, value in tensors.items():
            index, weight, name = key.split(".")
            # The fused AdamW walks raw memory, so a moment must be laid out as its weight is.
            laid_out = value.contiguous(memory_format=torch.channels_last) if value.ndim == 4 else value
            states[int(index)]["state"].setdefault(int(weight), {})[name] = laid_out
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _as_matrix(weight: Tensor) -> Tensor:
    """Muon takes only matrices: this one shares the memory of a channels-last kernel."""
    return weight.movedim(1, -1).view(len(weight), -1)
