"""Someone's saved weights, renamed and checked key by key."""

import json
import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from unglass.model.checkpoint import read_tensors
from unglass.runtime.errors import UnglassError, explained

State = dict[str, Tensor]
KeyMap = dict[str, str | None]


def read_state(path: Path) -> State:
    """A nested dictionary's keys are joined by dots. What is no tensor, such as an epoch count, is no weight."""
    if path.suffix.lower() == ".safetensors":
        return read_tensors(path)
    with explained(f"cannot read {path}", OSError, RuntimeError, EOFError, ValueError, LookupError):
        try:
            content = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            raise UnglassError(f"{path} is not plain weights; save the model's state_dict() as safetensors") from None
    return _flattened(content, "")


def _flattened(content: object, name: str) -> State:
    if not isinstance(content, Mapping):
        return {name: content} if isinstance(content, Tensor) else {}
    parts = (_flattened(value, f"{name}.{key}".removeprefix(".")) for key, value in content.items())
    return {key: value for part in parts for key, value in part.items()}


def read_key_map(path: Path) -> KeyMap:
    with explained(f"cannot read {path}", OSError, ValueError):
        content = json.loads(path.read_bytes())
    if not isinstance(content, dict) or not all(isinstance(new, str | None) for new in content.values()):
        raise UnglassError(f'{path} must map starts of keys to new ones or to null, as {{"model.": "unet."}}')
    return content


def fitted(state: State, key_map: KeyMap, needed: State) -> tuple[State, list[str], list[str]]:
    """The weights under our names, every misfit, and the keys that the map drops. The longest matching start wins."""
    found: State = {}
    misfits, dropped = [], []
    for key, tensor in state.items():
        start = max((start for start in key_map if key.startswith(start)), key=len, default="")
        if (new_start := key_map.get(start, "")) is None:
            dropped.append(key)
            continue
        name = new_start + key.removeprefix(start)
        label = key if name == key else f"{key} (as {name})"
        if name not in needed:
            misfits.append(f"has no place: {label}")
            continue
        if name in found:
            misfits.append(f"given twice: {label}")
        elif tensor.shape != needed[name].shape:
            misfits.append(f"wrong shape: {label} is {tuple(tensor.shape)}, not {tuple(needed[name].shape)}")
        elif not tensor.is_floating_point() or not tensor.float().isfinite().all():
            misfits.append(f"not finite floats: {label}")
        found[name] = tensor.float()
    return found, misfits + [f"missing: {name}" for name in needed if name not in found], dropped
