"""The dense aligner, against OpenCV's DIS flow, measured disparities and synthetic motion."""

import cv2
import numpy as np
import pytest
import torch
from skimage import data

from unglass.model.alignment.aligner import Aligner
from unglass.model.alignment.imaging import moved, project, resize

WIDTH, HEIGHT = 512, 384
IDENTITY_POSE, FOCAL = torch.tensor([[0.0, 0, 0, 1, 0, 0, 0]]), torch.tensor([[0.75, 1.0, 0.75, 1.0]])
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH), np.float32)
INTERIOR = np.s_[24:-24, 48:-48]


def to_working_size(image):
    return cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def find_motion(first, second, kind="dense"):
    views = [torch.from_numpy(view).permute(2, 0, 1)[None] / 255 for view in (first, second)]
    return Aligner(kind).find_motion(*views, IDENTITY_POSE, FOCAL)


def compute_pixel_flow(motion):
    """From view 1 to view 2, with the homography included: (H, W, 2)."""
    flow = motion.dense.flow if motion.dense else motion.dominant
    offsets = project(motion.plane, *moved(flow).split(1, 1)) - moved(flow * 0)
    return resize(offsets, torch.empty(HEIGHT, WIDTH))[0].permute(1, 2, 0).numpy() * (WIDTH / 2, HEIGHT / 2)


def warp_image(image, flow):
    x, y = (np.float32(grid + flow[..., axis]) for axis, grid in enumerate((COLUMNS, ROWS)))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def test_a_real_stereo_pair_is_aligned_nearly_as_well_as_by_dis():
    left, right, disparity = data.stereo_motorcycle()
    first, second = to_working_size(left), to_working_size(right)
    greys = [cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in (first, second)]
    flows = {kind: compute_pixel_flow(find_motion(first, second, kind)) for kind in ("dense", "planar")}
    flows["dis"] = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*greys, None)
    residuals = {name: cv2.absdiff(first, warp_image(second, flow))[INTERIOR].mean() for name, flow in flows.items()}
    assert residuals["dense"] < 1.1 * residuals["dis"] and residuals["dense"] < 0.5 * residuals["planar"]

    expected = -cv2.resize(disparity, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST_EXACT) * WIDTH / left.shape[1]
    is_known = np.isfinite(expected)
    outliers = {name: (np.abs(flow[..., 0] - expected)[is_known] > 2).mean() for name, flow in flows.items()}
    assert outliers["dense"] < 1.1 * outliers["dis"]


def test_a_known_non_planar_flow_is_recovered():
    second = to_working_size(data.astronaut()[:384])
    expected = np.dstack([12 + 9 * np.sin(ROWS / 45) * np.cos(COLUMNS / 70), -5 + 5 * np.sin(COLUMNS / 60)])
    errors = np.linalg.norm(compute_pixel_flow(find_motion(warp_image(second, expected), second)) - expected, axis=2)
    assert np.median(errors[INTERIOR]) < 0.5 and np.percentile(errors[INTERIOR], 90) < 1.5


def test_validity_is_low_where_view_2_is_occluded():
    """A square moves 24 px to the right over a static background, and covers columns 320 to 344 of it."""
    first, second = (np.dstack([data.gravel()[:HEIGHT]] * 3) for _ in range(2))
    first[112:272, 160:320] = second[112:272, 184:344] = data.grass()[:160, :160, None]
    motion = find_motion(first, second)
    validity, flow = resize(motion.dense.validity, torch.empty(HEIGHT, WIDTH))[0, 0], compute_pixel_flow(motion)
    assert validity[128:256, 324:340].mean() < 0.3
    for columns, expected in ((np.s_[176:304], (24, 0)), (np.s_[360:480], (0, 0))):
        assert validity[128:256, columns].mean() > 0.9
        assert flow[128:256, columns].mean((0, 1)) == pytest.approx(expected, abs=0.5)
