"""Two views through glass with what lies behind it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unglass.runtime.folders import pair_files, pair_pose
from unglass.runtime.framing import Size, Tensors, bundle_inputs, needs_turning, to_working_size
from unglass.runtime.photos import Photo, load_photo
from unglass.runtime.pose import Pose


@dataclass(frozen=True)
class Pair:
    views: tuple[Photo, Photo]
    truths: tuple[Photo | None, Photo | None]
    pose: Pose | None

    def inputs(self, size: Size) -> Tensors:
        return bundle_inputs(*self.views, self.pose, size)

    def truths_at(self, size: Size) -> list[np.ndarray | None]:
        turn = needs_turning(self.views[0].pixels, size)
        return [None if truth is None else to_working_size(truth.pixels, size, turn) for truth in self.truths]


def read_pair(folder: Path) -> Pair:
    """Without `view2`, the first view stands for both."""
    files = pair_files(folder)
    photos = {role: load_photo(path) for role, path in files.items() if role in ("view1", "view2", "truth", "truth2")}
    first, truth = photos["view1"], photos.get("truth")
    if "view2" not in photos:
        return Pair((first, first), (truth, truth), Pose())
    return Pair((first, photos["view2"]), (truth, photos.get("truth2")), pair_pose(files))
