"""What a checkpoint says of itself, beyond the configs of diffusers' own classes."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size
from unglass.runtime.versioned import Record, read_record

FORMAT_VERSION = 3
CONFIG = "unglass.json"
AlignerKind = Literal["planar", "dense"]


class ModelConfig(Record):
    format_version: Literal[1, 2, 3]
    preset: Literal["sd21", "mobile"]
    size: Size  # the default working size
    steps: int = Field(ge=1)  # the default number of sampler steps
    frame_aware_blocks: tuple[int, ...]  # indices of the U-Net's up blocks
    pose_gamma: float = 0.15
    pose_inverted: bool = False  # version 2: the pose MLP wants camera 1 in camera 2's axes
    attention: str | None = None  # version 2: `module:Class`, in place of our frame-aware attention
    # A guided model aligns the views, reads the aligner's cues, and also predicts fine detail and a confidence.
    guided: bool = False
    # Version 3: with the dense aligner, the U-Net also predicts where there is a reflection, and its own error.
    aligner: AlignerKind = "planar"
    group_norm: bool = True
    prompt_tokens: int = Field(ge=0)  # with none, the U-Net has no cross-attention


def read_config(checkpoint: Path) -> ModelConfig:
    if not (checkpoint / CONFIG).is_file():
        raise UnglassError(f"{checkpoint} is not a checkpoint: it has no {CONFIG}")
    return read_record(ModelConfig, checkpoint / CONFIG, FORMAT_VERSION)
