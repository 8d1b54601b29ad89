"""The model cut into the graphs of a bundle."""

from collections.abc import Callable, Sequence
from inspect import signature

import torch
from torch import Tensor, nn

from unglass.model.autoencoders import LearnedAutoencoder
from unglass.model.correction import (
    AUTOENCODER_NOISE_POWER,
    coarse_correction,
    confidence,
    detail_change,
    fine_correction,
)
from unglass.model.dual_view import DualViewModel
from unglass.model.fusion import compute_view_terms, fuse_views
from unglass.model.sampler import advance
from unglass.runtime.framing import Tensors


class StageGraph(nn.Module):
    """A function whose parameters name the graph's inputs, with the module that holds its weights."""

    def __init__(
        self,
        function: Callable[..., Sequence[Tensor]],
        outputs: Sequence[str],
        weights: nn.Module | None = None,
        heavy: bool = False,
    ) -> None:
        super().__init__()
        self.function, self.weights = function, weights
        self.inputs, self.outputs = list(signature(function).parameters), list(outputs)
        self.heavy = heavy  # worth a lower precision; the others are cheap, or compute coordinates
        self.eval()

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(*tensors))

    def named(self, results: Sequence[Tensor]) -> Tensors:
        return {port: result.detach().contiguous().numpy() for port, result in zip(self.outputs, results, strict=True)}

    def convolutions(self) -> list[tuple[str, str, nn.Conv2d]]:
        """Each one's path in this module, its name for users, and itself."""
        found = self.named_modules()
        return [(path, layer_name(path), layer) for path, layer in found if isinstance(layer, nn.Conv2d)]


def layer_name(path: str) -> str:
    """As in the checkpoint's own files."""
    return path.removeprefix("weights.").removeprefix("unet.").removeprefix("vae.")


def module_of(node: torch.fx.Node) -> str:
    paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
    return layer_name(paths[-1]) if paths else ""


def stage_graphs(model: DualViewModel) -> dict[str, StageGraph]:
    autoencoder, scale = model.autoencoder, model.autoencoder.scale

    def denoise(
        noisy: Tensor, latent1: Tensor, latent2: Tensor, time: Tensor, embedding: Tensor, cues: Tensor | None = None
    ) -> Sequence[Tensor]:
        return model.denoiser(noisy, torch.cat([latent1, latent2], 1) * scale, time, embedding, cues)

    def step(noisy: Tensor, prediction: Tensor, coefficients: Tensor) -> Sequence[Tensor]:
        following, clean = advance(noisy, prediction, coefficients)
        return following, clean[:, : autoencoder.channels] / scale

    def finish(view1: Tensor, scene: Tensor, mixture: Tensor) -> Sequence[Tensor]:
        correction = coarse_correction(scene, mixture)
        return correction, detail_change(correction, view1, AUTOENCODER_NOISE_POWER)

    def finish_guided(
        view1: Tensor, scene: Tensor, mixture: Tensor, extras: Tensor, bands: Tensor, match: Tensor
    ) -> Sequence[Tensor]:
        correction = coarse_correction(scene, mixture) + fine_correction(extras, bands)
        return correction, detail_change(correction, view1), confidence(extras, match)

    def weigh(
        view1: Tensor, view2: Tensor, scene: Tensor, mixture: Tensor, extras: Tensor, bands: Tensor, match: Tensor
    ) -> Sequence[Tensor]:
        correction = coarse_correction(scene, mixture) + fine_correction(extras, bands)
        return compute_view_terms(view1, view2, correction, extras, match)

    learned = isinstance(autoencoder, LearnedAutoencoder)
    graphs = {
        "vae_encoder": StageGraph(lambda image: [autoencoder.encode(image * 2 - 1)], ["latent"], autoencoder, learned),
        "pose_mlp": StageGraph(lambda pose, known: [model.pose_mlp(pose, known)], ["embedding"], model.pose_mlp),
        "sampler": StageGraph(step, ["following", "scene"]),
        # These two names are Optimum's.
        "vae_decoder": StageGraph(
            lambda latent_sample: [autoencoder.decode(latent_sample)], ["sample"], autoencoder, learned
        ),
    }
    if model.aligner is None:
        return graphs | {
            "unet": StageGraph(
                lambda noisy, latent1, latent2, time, embedding: denoise(noisy, latent1, latent2, time, embedding)[:1],
                ["prediction"],
                model.denoiser,
                heavy=True,
            ),
            "finish": StageGraph(finish, ["correction", "detail"]),
        }
    graphs |= {
        "aligner": StageGraph(model.aligner.forward, ["aligned", "cues", "bands", "match"]),
        "unet": StageGraph(denoise, ["prediction", "extras"], model.denoiser, heavy=True),
    }
    if model.fuses_views:
        graphs["weigh"] = StageGraph(weigh, ["terms", "totals"])
    finish_function = fuse_views if model.fuses_views else finish_guided
    return graphs | {"finish": StageGraph(finish_function, ["correction", "detail", "confidence"])}
