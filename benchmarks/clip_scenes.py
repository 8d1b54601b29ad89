"""Hand-held clips through glass with their clean frames, rendered from the surfaces that training pairs are made of."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from unglass.detection.staging import motion_blur
from unglass.runtime.folders import find_photos
from unglass.runtime.framing import Size
from unglass.training import optics
from unglass.training.rig import Rig
from unglass.training.synthesis import Setting, random_setting


@dataclass(frozen=True)
class Rendered:
    frame: np.ndarray
    clean: np.ndarray


def some_photos(folder: Path, rng: np.random.Generator, count: int) -> list[np.ndarray]:
    files = find_photos(folder)
    return [np.asarray(Image.open(files[i]).convert("RGB")) for i in rng.choice(len(files), count, replace=False)]


class Scene:
    """A sweep of `metres` in `seconds`, at an uneven speed, with a pan and a shaking hand."""

    def __init__(self, photos: Path, seed: int, size: Size, seconds: float, metres: float, glass: bool = True) -> None:
        self.rng = rng = np.random.default_rng(seed)
        chosen = some_photos(photos, rng, 4)
        self.setting: Setting = random_setting(chosen, rng, size, rng.uniform(0.4, 0.7) * glass)
        self.seconds, self.step = seconds, self.setting.rig.step / np.linalg.norm(self.setting.rig.step) * metres
        self.pan = rng.normal(0, rng.choice([0.5, 2, 4]), 3) * (0.6, 1, 0.3)  # degrees over the clip
        self.shake = rng.normal(0, rng.uniform(0.02, 0.2), (4, 3))
        self.hertz, self.phases = rng.uniform(0.5, 5, (4, 1)), rng.uniform(0, 2 * np.pi, (4, 3))
        self.unevenness, self.noise = rng.uniform(-1, 1), rng.uniform(0.5, 2.5)
        self.shutter = rng.choice([1 / 500, 1 / 100, 1 / 40])

    def rig(self, time: float) -> Rig:
        share = time / self.seconds
        travelled = share - 0.5 + self.unevenness * np.sin(2 * np.pi * share) / (2 * np.pi)
        turn = self.pan * (share - 0.5) + (self.shake * np.sin(2 * np.pi * self.hertz * time + self.phases)).sum(0)
        focal = self.setting.rig.focals_35mm[0]
        return Rig(
            self.setting.rig.size, (focal, focal), Rotation.from_rotvec(turn, degrees=True), self.step * travelled
        )

    def at(self, time: float) -> Rendered:
        rig = self.rig(time)
        light, reflection = self.setting.compose(rig)
        mixture = light if reflection is None else light + reflection
        pitch, yaw, _ = (rig.rotation.inv() * self.rig(time + self.shutter).rotation).as_rotvec()
        blurred = motion_blur(mixture, np.array([yaw, -pitch]) * rig.intrinsics(0)[0, 0])
        # The truth is sharp, so that cleaning a blurred frame scores as the worse photo that it is.
        return Rendered(optics.record(optics.to_pixels(blurred), self.rng, self.noise, 92), optics.to_pixels(light))
