import cv2
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from skimage import data

from unglass.model.alignment.aligner import Aligner
from unglass.model.alignment.bounds import lower_bounds
from unglass.model.alignment.imaging import sample
from unglass.model.alignment.planar import rotation_homography, solve
from unglass.parity.metrics import psnr

STILL = torch.tensor([[0.0, 0, 0, 1, 0, 0, 0]])
FOCAL = torch.tensor([[0.75, 1.0, 0.75, 1.0]])
CENTRE = np.s_[..., 100:-100, 130:-130]


@pytest.fixture(params=["planar", "dense"])
def aligner(request):
    return Aligner(request.param)


def tensor(image):
    return torch.from_numpy(image).permute(2, 0, 1)[None].float().contiguous()


def picture(photo):
    return cv2.resize(photo, (512, 384)).astype(np.float32) / 255


def moved(image, x, y, degrees=0.0, zoom=1.0):
    matrix = cv2.getRotationMatrix2D((255.5, 191.5), degrees, zoom) + np.array([[0, 0, x], [0, 0, y]])
    return cv2.warpAffine(image, matrix, (512, 384), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT).clip(0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_the_rotation_homography_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    rotation, focal = Rotation.random(rng=rng), rng.uniform(0.5, 2, 4)
    first, second = np.diag([*2 * focal[:2], 1]), np.diag([*2 * focal[2:], 1])
    found = rotation_homography(torch.tensor(rotation.as_quat(scalar_first=True)[None]), torch.tensor(focal[None]))
    np.testing.assert_allclose(found, second @ rotation.inv().as_matrix() @ np.linalg.inv(first), atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_solve_agrees_with_numpy(seed):
    rng = np.random.default_rng(seed)
    jacobian = rng.normal(size=(8, 200)) * rng.uniform(10, 1000, (8, 1))
    matrix, vector = jacobian @ jacobian.T, rng.normal(size=(8, 1))
    np.testing.assert_allclose(solve(torch.tensor(matrix), torch.tensor(vector)), np.linalg.solve(matrix, vector), 1e-2)


@pytest.mark.parametrize(
    "motion", [(0, 0), (13.3, -7.6), (100, 0), (0, -75), (-30, 20, 4), (10, 10, -2, 1.05)], ids=str
)
def test_view_2_lands_on_view_1_without_a_pose_despite_another_exposure(aligner, motion):
    scene = picture(data.coffee())
    aligned = aligner(tensor(scene), tensor(moved(scene, *motion) * 0.85), STILL, FOCAL).aligned
    assert psnr(aligned.numpy()[CENTRE], tensor(scene).numpy()[CENTRE], 1) > 34


def test_the_pose_and_focal_lengths_bridge_what_the_search_cannot(aligner):
    scene = picture(data.coffee())
    second = tensor(moved(scene, 0, 0, degrees=30, zoom=0.7))  # the camera rolled clockwise, on a wider lens
    pose = torch.tensor([[0, 0, 0, np.cos(np.pi / 12), 0, 0, np.sin(np.pi / 12)]]).float()
    told = aligner(tensor(scene), second, pose, FOCAL * torch.tensor([1, 1, 0.7, 0.7])).aligned
    assert psnr(told.numpy()[CENTRE], tensor(scene).numpy()[CENTRE], 1) > 30


def test_sampling_repeats_the_border_as_torch_does():
    torch.manual_seed(0)
    image, positions = torch.rand(1, 3, 6, 9), torch.randn(1, 2, 20, 20)
    expected = torch.nn.functional.grid_sample(image, positions.movedim(1, -1), "bilinear", "border", False)
    torch.testing.assert_close(sample(image, positions), expected)


def test_both_layers_motions_are_found(aligner):
    scene, reflection = picture(data.coffee()) * 0.75, picture(data.astronaut()) * 0.2
    second = moved(scene, 10, 4) + moved(reflection, 34, -8)
    motion = aligner.find_motion(tensor(scene + reflection), tensor(second), STILL, FOCAL)
    pixels = np.array([256, 192])
    np.testing.assert_allclose((motion.plane[:2, 2] / motion.plane[2, 2]).numpy() * pixels, [10, 4], atol=0.5)
    np.testing.assert_allclose(motion.second[0, :, 48, 64].numpy() * pixels, [24, -12], atol=1.5)


@pytest.mark.parametrize(("direction", "expected"), [((1, 0), [24, 0]), ((0, -1), [0, 24])])
def test_the_direction_chooses_between_two_motions_that_fit_alike(aligner, direction, expected):
    scene, reflection = picture(data.coffee()) * 0.75, picture(data.astronaut()) * 0.2
    second = scene + (moved(reflection, 24, 0) + moved(reflection, 0, 24)) / 2
    pose = torch.tensor([[*direction, 0, 1, 0, 0, 0]]).float()
    motion = aligner.find_motion(tensor(scene + reflection), tensor(second), pose, FOCAL)
    np.testing.assert_allclose(motion.second[0, :, 48, 64].numpy() * [256, 192], expected, atol=3)


def test_the_bounds_rebuild_a_reflection_wider_than_its_parallax():
    reflection = torch.zeros(1, 1, 4, 32)
    reflection[..., 10:16] = 0.3
    difference = reflection - reflection.roll(2, -1)
    other_flow = torch.tensor([2 * 2 / 32, 0]).view(1, 2, 1, 1).expand(1, 2, 4, 32)
    for bound in lower_bounds(reflection + 0.5, difference, other_flow * 0, other_flow):
        torch.testing.assert_close(bound, reflection, atol=0.01, rtol=0)


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_blank_views_of_another_size_stay_finite(aligner, level):
    view = torch.full((1, 3, 96, 64), level)
    aligned, cues, bands, match = aligner(view, view, STILL, FOCAL)
    assert cues.shape == (1, aligner.cue_channels, 24, 16) and bands.shape == (1, aligner.band_channels, 96, 64)
    assert cues.isfinite().all() and match.abs() < 0.01 and bands.abs().max() < 1e-4
    torch.testing.assert_close(aligned, view)
