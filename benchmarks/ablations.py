"""What the shipped model loses when one of its parts is switched off, without retraining: ablations.py PAIRS..."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from unglass.evaluation.checkpoint_cleaner import CheckpointCleaner
from unglass.evaluation.pairs import evaluate, score_table
from unglass.model.alignment.motion import Motion
from unglass.model.attention import FrameAwareAttention
from unglass.model.checkpoint import load_checkpoint
from unglass.model.pose_mlp import PoseMLP
from unglass.runtime import remover
from unglass.runtime.framing import Size, Tensors, build_burst_inputs
from unglass.runtime.photos import Photo
from unglass.runtime.pose import Pose


def find_zero_motion(find_motion: Callable[..., Motion], *inputs: torch.Tensor) -> Motion:
    found = find_motion(*inputs)
    still = torch.zeros_like(found.dominant)
    dense = found.dense and found.dense._replace(flow=torch.zeros_like(found.dense.flow))
    return found._replace(plane=torch.eye(3), dominant=still, second=still, free=still, dense=dense)


def build_inputs_without_poses(first: Photo, others: Sequence[tuple[Photo, Pose | None]], size: Size) -> list[Tensors]:
    return build_burst_inputs(first, [(photo, None) for photo, _ in others], size)


def replaced(owner: Any, name: str, function: Callable[..., object]) -> AbstractContextManager[object]:
    return mock.patch.object(owner, name, function)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    model = load_checkpoint()
    cleaner, embed = CheckpointCleaner(model), PoseMLP.forward
    cleaner.min_confidence = 0  # or a crippled model would just leave every photo alone
    ablations = {
        "nothing": nullcontext(),
        "the second view": replaced(cleaner, "remove", lambda first, *_: CheckpointCleaner.remove(cleaner, first)),
        "alignment": replaced(model.aligner, "find_motion", partial(find_zero_motion, model.aligner.find_motion)),
        "the pose": replaced(remover, "build_burst_inputs", build_inputs_without_poses),
        "the pose's embedding": replaced(PoseMLP, "forward", lambda mlp, pose, known: embed(mlp, pose, known * 0)),
        "frame-aware attention": replaced(FrameAwareAttention, "__call__", lambda _, attn, hidden, **__: hidden * 0),
    }
    print("without: PSNR gain / matched gain on " + ", ".join(sys.argv[1:]))
    for name, ablation in ablations.items():
        with ablation:
            means = [score_table(list(evaluate(cleaner, Path(folder)))).mean(0) for folder in sys.argv[1:]]
        print(f"{name:<24}" + "".join("{:+8.2f} /{:+6.2f}".format(*(after - before)) for before, after in means))


if __name__ == "__main__":
    main()
