"""A checkpoint: a diffusers-style folder of safetensors and JSON."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from unglass.model.autoencoders import Autoencoder, LearnedAutoencoder, PyramidAutoencoder, autoencoder_class
from unglass.model.config import CONFIG, read_config
from unglass.model.dual_view import DualViewModel
from unglass.model.sampler import Schedule
from unglass.runtime.atomic import check_replaceable, replacing_folder
from unglass.runtime.errors import UnglassError, explained

SHIPPED_CHECKPOINT = Path(__file__).parents[1] / "shipped" / "mobile"
WEIGHTS = "diffusion_pytorch_model.safetensors"
SCHEDULER = "scheduler/scheduler_config.json"
PROMPT = "prompt.safetensors"
FILES = {
    CONFIG,
    SCHEDULER,
    PROMPT,
    f"pose_mlp/{WEIGHTS}",
    *(f"{part}/{name}" for part in ("unet", "vae") for name in (WEIGHTS, "config.json")),
}


def check_free(folder: Path) -> None:
    """A new checkpoint never replaces anything: weights may have taken weeks."""
    check_replaceable(folder, "new or empty folder", lambda _: None)


def save_checkpoint(model: DualViewModel, folder: Path) -> None:
    with replacing_folder(folder, "new or empty folder", lambda _: None) as draft:
        write_checkpoint(model, draft)


def write_checkpoint(model: DualViewModel, folder: Path) -> None:
    model.config.write(folder / CONFIG)
    _write_config(model.schedule.scheduler, folder / SCHEDULER)
    for name, part in _parts(model).items():
        write_tensors(part.state_dict(), folder / name / WEIGHTS)
        if hasattr(part, "config"):
            _write_config(part, folder / name / "config.json")
    if model.config.prompt_tokens:
        write_tensors({"embedding": model.denoiser.prompt}, folder / PROMPT)


def load_checkpoint(folder: Path | None = None) -> DualViewModel:
    folder = folder or SHIPPED_CHECKPOINT
    config = read_config(folder)
    failures = (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError)
    with explained(f"the checkpoint {folder} does not fit together", *failures):
        schedule = Schedule(_read_json(folder / SCHEDULER))
        with init_empty_weights(include_buffers=False):
            autoencoder: Autoencoder = PyramidAutoencoder()
            if not config.guided:
                vae_config = _read_json(folder / "vae/config.json")
                autoencoder = LearnedAutoencoder(autoencoder_class(vae_config).from_config(vae_config))
            model = DualViewModel(config, _read_json(folder / "unet/config.json"), autoencoder, schedule)
        for name, part in _parts(model).items():
            _load_weights(part, folder / name / WEIGHTS)
        if config.prompt_tokens:
            model.denoiser.prompt.copy_(read_tensors(folder / PROMPT)["embedding"])
    return model.eval()


def fingerprint(model: DualViewModel) -> str:
    """SHA-256 of the weights, however they were stored."""
    digest = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        digest.update(name.encode())
        digest.update(tensor.cpu().contiguous().numpy())
    return digest.hexdigest()


def read_tensors(path: Path) -> dict[str, Tensor]:
    with explained(f"cannot read {path}", OSError, SafetensorError):
        return load_file(path)


def write_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with explained(f"cannot write {path.name}", SafetensorError):
        save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, path)


def _parts(model: DualViewModel) -> dict[str, nn.Module]:
    parts = {"unet": model.denoiser.unet, "pose_mlp": model.pose_mlp}
    return parts | ({"vae": model.autoencoder.vae} if isinstance(model.autoencoder, LearnedAutoencoder) else {})


def _load_weights(part: nn.Module, path: Path) -> None:
    stored, needed = read_tensors(path), part.state_dict()
    for name in sorted(stored.keys() | needed.keys()):
        if name not in stored or name not in needed:
            raise UnglassError(f"{path} does not fit its config: {name} is {'extra' if name in stored else 'missing'}")
        if stored[name].shape != needed[name].shape:
            shapes = f"{tuple(stored[name].shape)}, not {tuple(needed[name].shape)}"
            raise UnglassError(f"{path} does not fit its config: {name} is {shapes}")
        if not torch.isfinite(stored[name]).all():
            raise UnglassError(f"{path} is damaged: {name} holds NaN or infinity")
    part.load_state_dict({name: tensor.float() for name, tensor in stored.items()}, assign=True)


def _read_json(path: Path) -> dict[str, Any]:
    with explained(f"cannot read {path}", OSError, ValueError):
        return dict(json.loads(path.read_bytes()))


def _write_config(part: Any, path: Path) -> None:
    """Without diffusers' private keys, which record the path that a model was loaded from."""
    public = {key: value for key, value in json.loads(part.to_json_string()).items() if not key.startswith("_")}
    name = next(kind.__name__ for kind in type(part).__mro__ if not kind.__name__.startswith("_"))
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"_class_name": name, **public}, indent=1) + "\n", encoding="utf-8")
