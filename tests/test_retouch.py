import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from unglass.model.correction import detail_change
from unglass.runtime.framing import Size, to_working_size
from unglass.runtime.photos import load_photo
from unglass.runtime.retouch import apply_correction, removed_light


def tensor(image):
    return image.transpose(2, 0, 1)[None]


def corrected(pixels, *tensors):
    photo = apply_correction(load_photo(pixels), *tensors)
    return np.array(photo.pixels if photo.deep is None else photo.deep, float)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(48, 64), (301, 403), (403, 301), (90, 500), (100, 100)])
def test_the_correction_is_enlarged_as_opencv_would(shape, depth):
    rng = np.random.default_rng(0)
    white = np.iinfo(depth).max
    photo = rng.integers(0, white + 1, (*shape, 3), depth)
    view, correction, detail = (rng.normal(0, 0.2, (48, 64, planes)).astype(np.float32) for planes in (3, 3, 1))

    def enlarged(small):
        upright = cv2.rotate(small, cv2.ROTATE_90_CLOCKWISE) if shape[0] > shape[1] else small
        return np.atleast_3d(cv2.resize(upright, shape[::-1]))

    expected = np.clip(photo * (1 + enlarged(detail)) + white * enlarged(correction - detail * view), 0, white)
    result = corrected(photo, tensor(view), tensor(correction), tensor(detail))
    assert np.abs(result - expected).max() < 0.5 + white * 0.01 / 255


@pytest.mark.parametrize("correction", [0, 1e-6])  # exactly 0 skips the computation
@pytest.mark.parametrize("shape", [(1, 1), (7, 5), (3, 900), (480, 640)])
def test_a_zero_correction_changes_no_pixel(shape, correction):
    photo, zeros = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8), np.zeros((1, 3, 48, 64), "f")
    assert np.array_equal(corrected(photo, zeros + 0.5, zeros + correction, zeros[:, :1]), photo)


def test_a_sharp_reflection_leaves_no_outline_and_the_scene_keeps_its_grain():
    truth = np.full((768, 1024, 3), 80, np.uint8)
    truth[:, 640:] += np.random.default_rng(0).integers(0, 60, (768, 384, 1), np.uint8)
    mixture = cv2.rectangle(truth.copy(), (101, 203), (410, 570), (180,) * 3, 5)
    view, wanted = (to_working_size(Image.fromarray(image), Size(128, 96), False) for image in (mixture, truth))
    detail = detail_change(torch.from_numpy(wanted - view), torch.from_numpy(view)).numpy()
    guided, plain = (np.abs(corrected(mixture, view, wanted - view, share) - truth) for share in (detail, detail * 0))
    assert plain.max() > 50 and guided.max() < 4 and guided[:, 640:].max() == 0


def test_the_removed_light_is_a_difference_of_linear_light():
    before, after = (Image.new("RGB", (2, 2), colour) for colour in ((255, 100, 50), (186, 100, 60)))
    assert removed_light(before, after).getpixel((0, 0)) == (186, 0, 0)  # 186 is half of full light
