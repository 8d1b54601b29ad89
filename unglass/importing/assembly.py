"""Their U-Net and pose MLP, with the other parts of the pipeline that they were trained in."""

from dataclasses import dataclass

from accelerate import init_empty_weights

from unglass.importing.conventions import Axes, reorder_pose, reorder_streams
from unglass.importing.state import KeyMap, State, fitted
from unglass.model.dual_view import DualViewModel
from unglass.model.presets import Base
from unglass.model.sampler import Schedule
from unglass.runtime.errors import UnglassError


class Misfits(UnglassError):
    def __init__(self, lines: list[str]) -> None:
        super().__init__(f"{len(lines)} of the keys do not fit, as listed above; rename or drop them with --key-map")
        self.lines = lines


@dataclass(frozen=True)
class Declared:
    streams: list[int]
    prediction_type: str
    pose_parts: list[int]
    pose_axes: Axes
    pose_inverted: bool
    pose_gamma: float
    attention: str | None


def assemble(state: State, key_map: KeyMap, base: Base, declared: Declared) -> tuple[DualViewModel, list[str]]:
    """The model, and the keys that the map dropped."""
    own = {"attention": declared.attention, "pose_inverted": declared.pose_inverted}
    # Version 2 only where a reader of version 1 would compute something else.
    config = base.config.model_copy(
        update=own | {"pose_gamma": declared.pose_gamma, "format_version": 2 if any(own.values()) else 1}
    )
    schedule = Schedule({**base.schedule.scheduler.config, "prediction_type": declared.prediction_type})
    with init_empty_weights(include_buffers=False):
        model = base.model(config, schedule)
    parts = {"unet": model.denoiser.unet, "pose_mlp": model.pose_mlp}
    needed = {f"{part}.{key}": value for part, module in parts.items() for key, value in module.state_dict().items()}
    found, misfits, dropped = fitted(state, key_map, needed)
    if misfits:
        raise Misfits(misfits)
    unet, mlp = (
        {key.removeprefix(f"{part}."): value for key, value in found.items() if key.startswith(f"{part}.")}
        for part in parts
    )
    reorder_streams(unet, declared.streams)
    reorder_pose(mlp, declared.pose_parts, declared.pose_axes)
    for module, weights in zip(parts.values(), (unet, mlp), strict=True):
        module.load_state_dict(weights, assign=True)
    return model.eval(), dropped
