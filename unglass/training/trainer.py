"""The training loop: resumable, on however many processes Accelerate launched."""

import copy
import hashlib
import time
from collections import deque
from contextlib import closing
from multiprocessing.pool import ThreadPool
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
import psutil
import torch
from accelerate import Accelerator
from torch import Tensor

from unglass.model import checkpoint
from unglass.model.dual_view import DualViewModel
from unglass.runtime.atomic import check_replaceable, replacing_folder
from unglass.runtime.errors import UnglassError
from unglass.runtime.progress import Report, silent
from unglass.runtime.versioned import Record, read_record
from unglass.training.distillation import Sampler, blend_with_teacher, distillation_loss, new_student
from unglass.training.drawing import Batch, Lots
from unglass.training.examples import batches
from unglass.training.losses import denoising_loss
from unglass.training.optimizer import Optimizer
from unglass.training.recipe import Recipe
from unglass.training.sources import open_source

RUN = "training.json"
OPTIMIZER = "optimizer.safetensors"
LARGEST_LOT = 64
_OPTIONS = {"size", "steps", "batch_size", "learning_rate", "seed", "uses_per_pair", "student_steps", "teacher_share"}


class Run(Record):
    format_version: Literal[1]
    step: int
    recipe: Recipe
    processes: int
    start_sha256: str  # the weights that the run began with
    data_sha256: str  # the names of the photos or pairs


def train(
    model: DualViewModel,
    data: Path,
    out: Path,
    recipe: Recipe,
    save_every: float = 300,
    report: Report = silent,
) -> None:
    """Train `model` into the checkpoint `out`, saving every `save_every` seconds. Resumes the same run found there.

    If the recipe has student steps, `model` is the teacher, and a copy of it is trained.
    """
    model.check_size(recipe.size)
    teacher = None
    if recipe.student_steps:
        teacher, model = model, new_student(model, recipe.student_steps)
    start = teacher or (copy.deepcopy(model) if recipe.teacher_share else None)
    source = open_source(data, recipe.size, for_training=True)
    accelerator = Accelerator(mixed_precision="bf16" if _has_fast_bf16() else "no")
    names = "\n".join(path.relative_to(data).as_posix() for path in source.paths)
    run = Run(
        format_version=1,
        step=0,
        recipe=recipe,
        processes=accelerator.num_processes,
        start_sha256=checkpoint.fingerprint(model),
        data_sha256=hashlib.sha256(names.encode(errors="surrogateescape")).hexdigest(),
    )
    run = _resumed(out, run)
    first_step, recipe = run.step, run.recipe
    if first_step == recipe.steps:
        return
    if first_step == 0:
        # A damaged photo should stop the run now, not hours in.
        share = source.paths[accelerator.process_index :: accelerator.num_processes]
        with ThreadPool() as pool:
            for number, _ in enumerate(pool.imap(source.check, share)):
                report("checking the photos", number, len(share))
    else:
        model = checkpoint.load_checkpoint(out)
    model.denoiser.to(memory_format=torch.channels_last)
    replica = accelerator.prepare(model.train())
    optimizer = Optimizer(model, recipe, torch.bfloat16 if _has_fast_bf16() else torch.float32)
    if first_step:
        optimizer.restore(checkpoint.read_tensors(out / OPTIMIZER))

    if teacher:
        teacher.denoiser.to(memory_format=torch.channels_last)
        frozen = accelerator.prepare_model(teacher.requires_grad_(False), evaluation_mode=True)
        teaching = Sampler(frozen, teacher.schedule, teacher.config.steps)

    def loss_of(batch: Batch, rng: np.random.Generator, step: int) -> Tensor:
        if teacher:
            student = Sampler(replica, model.schedule, model.config.steps)
            return distillation_loss(student, teaching, batch, recipe.last_timestep_share, rng)
        return denoising_loss(replica, model.schedule, batch, recipe.last_timestep_share, rng, step / recipe.steps)

    saved_at = time.monotonic()
    losses: deque[float] = deque(maxlen=200)
    lot_size, workers = _feeding(accelerator, recipe)
    with closing(batches(model, Lots(source, recipe, accelerator.process_index, lot_size), first_step, workers)) as fed:
        for step, batch in enumerate(fed, first_step):
            loss = loss_of(batch, np.random.default_rng([recipe.seed, accelerator.process_index, 1, step]), step)
            accelerator.backward(loss)
            gradient_norm = accelerator.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step(step)
            model.zero_grad()
            if not torch.isfinite(gradient_norm):  # only now, as asking waits for a GPU to finish
                raise UnglassError(f"training diverged at step {step + 1}; try a lower --learning-rate")
            if start and step + 1 == recipe.steps:
                blend_with_teacher(model, start, recipe.teacher_share)
            if accelerator.is_main_process:
                if step + 1 == recipe.steps or time.monotonic() - saved_at >= save_every:
                    _save(model, optimizer, run.model_copy(update={"step": step + 1}), out)
                    saved_at = time.monotonic()
                losses.append(loss.item())
                report(f"stage {recipe.stage_at(step)}, loss {fmean(losses):.4f}", step + 1, recipe.steps)
    accelerator.wait_for_everyone()
    accelerator.end_training()


def _feeding(accelerator: Accelerator, recipe: Recipe) -> tuple[int, int]:
    """How many pairs to align at once, and how many workers draw them. Only beside a GPU are cores free for that."""
    if accelerator.device.type == "cpu":
        return 1, 0
    cores = len(psutil.Process().cpu_affinity()) if psutil.LINUX else psutil.cpu_count()
    return min(recipe.batch_size, LARGEST_LOT), max(1, cores // torch.accelerator.device_count() - 2)


def _has_fast_bf16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return not torch.backends.mps.is_available() and torch.cpu._is_avx512_bf16_supported()


def _run_files(folder: Path) -> set[str] | None:
    return checkpoint.FILES | {RUN, OPTIMIZER} if (folder / RUN).is_file() else None


def _resumed(out: Path, wanted: Run) -> Run:
    """A run keeps the settings that no option chooses, even if their defaults have changed since it began."""
    check_replaceable(out, "training run", _run_files)
    if not (out / RUN).exists():
        return wanted
    found = read_record(Run, out / RUN, newest_version=1)
    before, now = (
        {
            **run.recipe.model_dump(include=_OPTIONS),
            "number of processes": run.processes,
            "starting checkpoint": run.start_sha256[:12],
            "list of photos": run.data_sha256[:12],
        }
        for run in (found, wanted)
    )
    for setting, value in before.items():
        if value != now[setting]:
            change = f"{setting} ({value}, not {now[setting]})"
            raise UnglassError(f"{out} holds a run that differs in its {change}; choose another --out")
    return found


def _save(model: DualViewModel, optimizer: Optimizer, run: Run, out: Path) -> None:
    with replacing_folder(out, "training run", _run_files) as draft:
        checkpoint.write_checkpoint(model, draft)
        run.write(draft / RUN)
        if run.step < run.recipe.steps:
            checkpoint.write_tensors(optimizer.state(), draft / OPTIMIZER)
