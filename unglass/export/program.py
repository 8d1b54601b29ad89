"""The stages and constants of a bundle, wired up and runnable in PyTorch."""

from collections.abc import Sequence
from functools import cached_property

import torch

from unglass.export.graphs import StageGraph, stage_graphs
from unglass.model.dual_view import DualViewModel
from unglass.model.lean import lean_copy
from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size, Tensors
from unglass.runtime.manifest import BurstProgram, Stage
from unglass.runtime.stages import run_stages


class Program:
    def __init__(self, model: DualViewModel, size: Size, steps: int) -> None:
        model.check_size(size)
        self.model, self.size, self.steps = model, size, steps
        self.graphs = stage_graphs(model)
        self.outputs = self.graphs["finish"].outputs
        self.stages: list[Stage] = []
        self.constants: Tensors = {"noisy_0": model.starting_noise(size).numpy()}

        if model.config.guided:
            self._call("aligner")
        self._call("vae_encoder", image="view1", latent="latent1")
        self._call("vae_encoder", image="aligned" if model.config.guided else "view2", latent="latent2")
        self._call("pose_mlp", known="pose_known")
        for index, (timestep, coefficients) in enumerate(model.schedule.steps(steps)):
            own = {
                port: f"{port}_{index}" for port in ("noisy", "time", "coefficients", "prediction", "extras", "scene")
            }
            self.constants[own["time"]] = model.time_features(timestep).numpy()
            self.constants[own["coefficients"]] = coefficients.numpy()
            self._call("unet", **own)
            self._call("sampler", following=f"noisy_{index + 1}", **own)
        self._call("vae_decoder", latent_sample=own["scene"], sample="decoded_scene")
        self._call("vae_decoder", latent_sample="latent1", sample="decoded_mixture")
        decoded = {"scene": "decoded_scene", "mixture": "decoded_mixture", "extras": "extras_0"}
        self.burst = None
        if model.fuses_views:
            self._call("weigh", **decoded)
            self.burst = BurstProgram(view_stage_count=len(self.stages), summed=self.graphs["weigh"].outputs)
        self._call("finish", **decoded)

    @cached_property
    def lean_graphs(self) -> dict[str, StageGraph]:
        """These are exported, and the model as it was trained gives what they are held to."""
        return stage_graphs(lean_copy(self.model))

    def chosen(self, only: Sequence[str]) -> list[str]:
        if unknown := [name for name in only if name not in self.graphs]:
            raise UnglassError(f"there is no graph {unknown[0]}; this model has {', '.join(sorted(self.graphs))}")
        return [name for name in self.graphs if not only or name in only]

    def heavy(self, only: Sequence[str]) -> list[str]:
        return [name for name in self.chosen(only) if self.graphs[name].heavy]

    def run(self, inputs: Tensors) -> Tensors:
        return run_stages(self.stages, self.engine, inputs | self.constants)

    @torch.no_grad()
    def engine(self, name: str, inputs: Tensors) -> Tensors:
        graph = self.graphs[name]
        return graph.named(graph(*(torch.from_numpy(inputs[port]) for port in graph.inputs)))

    def calls(self, name: str, tensors: Tensors) -> list[Tensors]:
        """What the graph `name` was given each time, in a run that left `tensors`."""
        stages = (stage for stage in self.stages if stage.graph == name)
        return [{port: tensors[tensor] for port, tensor in stage.inputs.items()} for stage in stages]

    def _call(self, name: str, **renamed: str) -> None:
        graph = self.graphs[name]
        inputs, outputs = ({port: renamed.get(port, port) for port in ports} for ports in (graph.inputs, graph.outputs))
        self.stages.append(Stage(graph=name, inputs=inputs, outputs=outputs))
