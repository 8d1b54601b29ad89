"""The settings of a training run, and each preset's defaults."""

from typing import Literal

from pydantic import Field

from unglass.runtime.framing import Size
from unglass.runtime.versioned import Record


class Recipe(Record):
    size: Size
    steps: int = Field(ge=1)
    batch_size: int = Field(ge=1)  # in each process
    learning_rate: float = Field(gt=0)
    seed: int = Field(default=0, ge=0)
    optimizer: Literal["adamw", "muon"] = "adamw"
    second_stage_share: float = 0.5  # of the steps
    rehearsal_share: float = 0.0  # of the second stage's pairs, still drawn as in the first
    no_glass_share: float = 0.0  # of synthetic pairs, and half as many of the faint lone views
    faint_lone_share: float = 0.0  # of pairs: one view of a fainter reflection, in place of view dropout
    last_timestep_share: float = 0.0  # of samples; the rest take a uniform timestep
    uses_per_pair: int = 1
    weight_decay: float = 0.01
    student_steps: int | None = Field(default=None, ge=1)  # set when distilling
    teacher_share: float = 0.0  # of the finished weights, taken from those that the run began with

    @property
    def new_each_step(self) -> float:
        return self.batch_size / self.uses_per_pair

    def stage_at(self, step: int) -> int:
        return 2 if step >= self.steps * (1 - self.second_stage_share) else 1


def default_recipe(preset: str, size: Size) -> Recipe:
    if preset == "sd21":
        return Recipe(size=size, steps=100_000, batch_size=8, learning_rate=2e-5)
    return Recipe(
        size=size,
        steps=6_000,
        batch_size=4,
        learning_rate=7e-4,
        optimizer="muon",
        second_stage_share=0.7,
        rehearsal_share=0.7,
        no_glass_share=0.2,
        faint_lone_share=0.04,
        last_timestep_share=0.95,
        uses_per_pair=6,  # on a CPU a pair costs more to render and align than to train on
        weight_decay=0.1,  # with no norms, weights that grow over a long run would suit neither int8 nor fp16
    )


def distillation_recipe(preset: str, size: Size, student_steps: int) -> Recipe:
    """On pairs as at the end of training, but under another seed, so that they are new to the teacher."""
    own = {"steps": 10_000, "learning_rate": 5e-6}
    if preset == "mobile":
        own = {"steps": 400, "learning_rate": 1e-4, "uses_per_pair": 3, "teacher_share": 0.5, "rehearsal_share": 0.85}
    common = {"student_steps": student_steps, "seed": 1, "second_stage_share": 1.0}
    return default_recipe(preset, size).model_copy(update=own | common)
