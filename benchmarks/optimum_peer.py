"""Optimum's export and runtime, for sd21_speed.py. Runs in an environment of its own, which has no unglass.

optimum_peer.py CHECKPOINT GRAPH FOLDER            exports
optimum_peer.py CHECKPOINT GRAPH FOLDER IN OUT     runs each input of IN.npy, and saves the results and seconds
"""

import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime as ort
import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from optimum.exporters.onnx import export, model_configs
from optimum.onnxruntime import modeling_diffusion


def export_graph(checkpoint: Path, graph: str, folder: Path) -> None:
    """As Optimum prepares a pipeline's parts. Its U-Net has diffusers' own attention, and no pose."""
    if graph == "unet":
        model = UNet2DConditionModel.from_pretrained(checkpoint / "unet", class_embed_type=None)
        config = model_configs.UNetOnnxConfig(model.config, task="semantic-segmentation")
    else:
        model = AutoencoderKL.from_pretrained(checkpoint / "vae")
        kind = model_configs.VaeEncoderOnnxConfig if graph == "vae_encoder" else model_configs.VaeDecoderOnnxConfig
        config = kind(model.config, task="semantic-segmentation")
        model.forward = {
            "vae_encoder": lambda sample: {"latent_parameters": model.encode(x=sample)["latent_dist"].parameters},
            "vae_decoder": lambda latent_sample: model.decode(z=latent_sample),
        }[graph]
    model.save_config(folder)
    export(model, config, folder / "model.onnx", input_shapes={"batch_size": 1, "height": 16, "width": 16})


def run_graph(graph: str, folder: Path, inputs: np.ndarray, out: Path) -> None:
    kinds = {"unet": "ORTUnet", "vae_encoder": "ORTVaeEncoder", "vae_decoder": "ORTVaeDecoder"}
    session = ort.InferenceSession(str(folder / "model.onnx"), providers=["CPUExecutionProvider"])
    part = getattr(modeling_diffusion, kinds[graph])(session, None, use_io_binding=False)
    prompt = torch.randn(1, 77, part.config.get("cross_attention_dim", 1))
    call = {
        "unet": lambda x: part(x, torch.tensor(999.0), prompt)["sample"],
        "vae_encoder": lambda x: part(x * 2 - 1)["latent_dist"].mean,
        "vae_decoder": lambda x: part(x)["sample"],
    }[graph]
    results, seconds = [], []
    for given in torch.from_numpy(inputs):
        start = time.perf_counter()
        results.append(call(given).numpy())
        seconds.append(time.perf_counter() - start)
    np.savez(out, results=results, seconds=seconds)


if __name__ == "__main__":
    checkpoint, graph, folder, *files = sys.argv[1:]
    if files:
        run_graph(graph, Path(folder), np.load(files[0]), Path(files[1]))
    else:
        export_graph(Path(checkpoint), graph, Path(folder))
