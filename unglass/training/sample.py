"""The one synthetic pair that the demo, the golden tensors and the timings use, from photos that scikit-image ships."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from skimage import data

from unglass.runtime.framing import Size
from unglass.training import optics
from unglass.training.pairs import Pair
from unglass.training.rig import Rig
from unglass.training.synthesis import Setting, Surface, render
from unglass.training.textures import canvas_size

SAMPLE_SIZE = Size(512, 384)


def sample_pair() -> Pair:
    """A cup of coffee 4 m away, and an astronaut's reflection at 1.4 m, seen from 7 cm apart."""

    def plane(photo: np.ndarray, brightness: float, metres: float) -> Surface:
        canvas = canvas_size(SAMPLE_SIZE)
        crop = photo[: photo.shape[1] * 3 // 4, : photo.shape[0] * 4 // 3]
        light = optics.to_linear(cv2.resize(crop, canvas, interpolation=cv2.INTER_CUBIC)) * brightness
        return Surface(light, np.full(SAMPLE_SIZE[::-1], 1 / metres, np.float32))

    rig = Rig(SAMPLE_SIZE, (26, 26), Rotation.from_rotvec([0.5, -1, 0.4], degrees=True), np.array([0.07, 0.02, 0]))
    setting = Setting(rig, [plane(data.coffee(), 0.7, 4)], [plane(data.astronaut(), 0.2, 1.4)])
    return render(setting, np.random.default_rng(0))
