"""The default detector's parts, the renderer and the scoring, each against an independent result."""

import cv2
import numpy as np
import pytest
from skimage import data
from sklearn.metrics import roc_curve
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from unglass.detection import rendering
from unglass.detection.context import WIDE, enclosure, over_time
from unglass.detection.evidence import Evidence, gather
from unglass.detection.motion import dominant_motion
from unglass.detection.network import Network
from unglass.detection.rendering import render_clip
from unglass.detection.residuals import cell_products, shapes_of, unexplained, without_first
from unglass.detection.scoring import Curve, blur_scores, difference_scores
from unglass.detection.training import as_network
from unglass.detection.windows import windows


@pytest.mark.parametrize("length", range(8))
def test_windows_are_the_slices_around_each_item(length):
    items = list(range(length))
    assert list(windows(iter(items), 2)) == [(items[max(0, i - 2) : i + 3], min(i, 2)) for i in items]


def test_residuals_are_those_of_least_squares():
    images = list(np.random.default_rng(0).standard_normal((4, 40, 16), np.float32))
    left = without_first(cell_products(images, 8), 3)
    *regressors, target = (image[32:40, 8:16].ravel() for image in images)
    assert left.shape == (1, 1, 5, 2)
    assert left[0, 0, 4, 1] == pytest.approx(np.linalg.lstsq(np.transpose(regressors), target)[1][0] / 64, rel=1e-4)


def test_a_small_shift_and_a_change_of_exposure_are_explained_and_another_picture_is_not():
    now, other = (cv2.GaussianBlur(p[100:164, 200:264].astype("f4"), (0, 0), 1) for p in (data.camera(), data.brick()))
    moved = 1.05 * cv2.warpAffine(now, np.float32([[1, 0, 0.3], [0, 1, 0]]), (64, 64), borderMode=cv2.BORDER_REFLECT)

    def share_left(difference):
        cues = np.exp(unexplained([*shapes_of(now), *[difference] * 5], 8, 0))
        return cues[11].sum() / cues[3].sum()

    assert share_left(moved - now) < 0.03 and share_left(other) > 0.3


def test_the_dominant_motion_ignores_a_moving_object():
    scene, thing = data.camera(), data.gravel()
    frames = [scene[100 + 3 * time : 340 + 3 * time, 100 - 12 * time : 420 - 12 * time].copy() for time in (-1, 0, 1)]
    for time, frame in enumerate(frames):
        frame[20:90, 20 + 5 * time : 90 + 5 * time] = thing[:70, :70]
    dominant = dominant_motion(frames[1], frames[::2])
    centres = [cv2.perspectiveTransform(np.float32([[[160, 120]]]), one).ravel() for one in dominant.homographies]
    np.testing.assert_allclose(centres, [(148, 123), (172, 117)], atol=0.1)
    assert dominant.agreeing < dominant.tracks


@pytest.mark.parametrize(("speed", "steps"), [(1, [0, 1, 2, 1, 4, 1, 2, 1, 1, 0]), (14, [0, *[1] * 8, 0])])
def test_far_neighbours_are_used_unless_the_camera_is_fast(speed, steps):
    frames = (data.astronaut()[60:252, speed * time : speed * time + 256].copy() for time in range(10))
    assert [one.step for one in gather(frames)] == steps


def test_evidence_is_carried_along_the_motion():
    def evidence(column):
        values = np.zeros((3, 9, WIDE + 1), np.float32)
        values[..., 0], values[1, column, 1] = 1, 5
        return Evidence(values, 1, [np.array([[1.0, 0, shift], [0, 1, 0], [0, 0, 1]]) for shift in (-2, 2)], 50)

    pooled = over_time([evidence(2), evidence(4), evidence(6)], 1)
    np.testing.assert_allclose(pooled[1, :, WIDE], [0, 0, 0, 0, 5, 0, 0, 0, 0], atol=0.05)


def test_enclosure_of_a_cell_with_evidence_on_three_sides():
    odds = np.array([[0, 4, 0], [3, -1, 2], [0, -2, 0]], np.float32)
    assert [float(one[1, 1]) for one in enclosure(odds)] == [-1, 2, 3, 4]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_stored_network_predicts_as_scikit_learn_does():
    inputs = np.random.default_rng(0).normal([5, -2, 0], [3, 0.2, 1], (300, 3))
    scaler = StandardScaler().fit(inputs)
    model = MLPClassifier((8, 4), max_iter=60, random_state=0).fit(scaler.transform(inputs), inputs.prod(axis=1) > 0)
    network = Network.model_validate_json(as_network(model, scaler).model_dump_json())
    expected = model.predict_proba(scaler.transform(inputs))[:, 1]
    np.testing.assert_allclose(1 / (1 + np.exp(-network.log_odds(inputs))), expected, atol=1e-3)


def test_the_curve_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    truths = rng.random((3, 50, 60)) < 0.3
    scores = np.clip(rng.normal(0.4 + 0.2 * truths, 0.15), 0, 1)
    curve = Curve()
    for score, truth in zip(scores, truths, strict=True):
        curve.add(score, truth)
    expected = np.interp(0.1, *roc_curve(truths.ravel(), scores.ravel())[:2])
    assert curve.detected_at(0.1) == pytest.approx(expected, abs=0.003)


def test_the_baselines_flag_change_and_blur():
    frames = [np.dstack([data.gravel()[:100, :200]] * 3) for _ in range(3)]
    frames[1][:, 100:] = cv2.GaussianBlur(frames[1][:, 100:], (0, 0), 3)
    for score in (difference_scores(frames)[1], blur_scores(frames)[1]):
        assert score[:, -1].min() > score[:, 0].max()


def test_rendered_masks_are_where_the_glass_changes_the_picture(monkeypatch):
    monkeypatch.setattr(rendering, "record", lambda _, lights: [cv2.convertScaleAbs(one, alpha=255) for one in lights])
    photos, inside, outside = [data.astronaut(), data.coffee(), data.chelsea()], [], []
    for seed in range(12):
        (frames, masks), (bare, no_masks) = (render_clip(photos, seed, 5, (128, 96), on, True) for on in (True, False))
        assert frames[0].shape == (96, 128, 3) and frames[0].dtype == np.uint8 and not np.any(no_masks)
        change = np.abs(np.array(frames, float) - bare).mean(axis=3)
        inside.append(change[np.array(masks)])
        outside.append(change[~np.array(masks)])
    assert np.median(np.concatenate(inside)) > 10 and np.quantile(np.concatenate(outside), 0.8) < 1


def test_rendering_is_repeatable():
    first, again, other = (render_clip([data.coffee()], seed, 5, (128, 96)).frames for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
