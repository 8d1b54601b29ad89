"""Compare the dense aligner with OpenCV's DIS flow on pairs without glass: alignment.py PAIRS

The residual is the median over pairs of the mean absolute difference in grey levels at 512x384, without the 80 leftmost
columns, which view 2 of a stereo pair does not see. Exits with 1 if ours exceeds DIS's by more than 10%.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch

from unglass.model.alignment.aligner import Aligner
from unglass.runtime.folders import find_pairs
from unglass.runtime.framing import Size, Tensors
from unglass.training.pairs import read_pair

SIZE, SKIPPED_COLUMN_COUNT, MAX_RATIO = Size(512, 384), 80, 1.1


def align_with_dis(view1: np.ndarray, view2: np.ndarray) -> np.ndarray:
    first, second = (cv2.cvtColor(np.rint(view).astype(np.uint8), cv2.COLOR_RGB2GRAY) for view in (view1, view2))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(first, second, None)
    grid = np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype(np.float32)
    return cv2.remap(view2, grid + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@torch.no_grad()
def compute_residuals(inputs: Tensors) -> list[float]:
    """Ours, then DIS's."""
    aligned = Aligner("dense")(
        *(torch.from_numpy(inputs[name]) for name in ("view1", "view2", "pose", "focal"))
    ).aligned
    view1, view2, ours = (
        255 * np.ascontiguousarray(image[0].transpose(1, 2, 0))
        for image in (inputs["view1"], inputs["view2"], aligned.numpy())
    )
    return [np.abs(view1 - image)[:, SKIPPED_COLUMN_COUNT:].mean() for image in (ours, align_with_dis(view1, view2))]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ours, dis = np.median(
        [compute_residuals(read_pair(pair).inputs(SIZE)) for pair in find_pairs(Path(sys.argv[1]))], 0
    )
    print(f"residual: unglass {ours:.2f}, DIS {dis:.2f}, ratio {ours / dis:.3f}; the target is {MAX_RATIO}")
    sys.exit(bool(ours > MAX_RATIO * dis))


if __name__ == "__main__":
    main()
