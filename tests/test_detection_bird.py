"""The paper's detector, part by part."""

import cv2
import numpy as np
import pytest
from scipy.signal import correlate2d
from skimage import data
from skimage.metrics import structural_similarity
from sklearn.ensemble import AdaBoostClassifier

from unglass.detection.bird import appearance, boosting
from unglass.detection.bird.combination import published, strength
from unglass.detection.bird.layers import intrinsic, separate
from unglass.detection.bird.measures import measure
from unglass.detection.bird.priors import Priors, geodesics
from unglass.detection.bird.tracks import Points, covered, patches, track


def some_patches(photo, count=3):
    return np.stack([photo[100 + 60 * i : 150 + 60 * i, 200:250] for i in range(count)]).astype(np.float32)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_tracks_follow_a_pan_and_new_ones_start():
    frames = [data.astronaut()[50:250, 10 * time : 10 * time + 240].copy() for time in range(12)]
    points = track([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
    steps = np.diff(points.place, axis=0)[np.diff(points.track) == 0]
    np.testing.assert_allclose(np.median(steps, axis=0), (-10, 0), atol=0.05)
    assert np.bincount(points.track).min() >= 5 and points.frame[points.starts()].max() > 0


def test_a_patch_and_its_mask_are_centred_on_the_point():
    frame, place = data.astronaut(), np.float32([[124.5, 74.5]])
    assert np.array_equal(patches([frame], Points(np.array([0]), np.array([0]), place))[0], frame[50:100, 100:150])
    assert np.argwhere(covered(np.array([[10, 100]]), frame.shape))[[0, -1]].tolist() == [[75, 0], [124, 34]]


def test_structure_similarity_is_ssim_without_luminance():
    first, second = some_patches(data.camera()), some_patches(data.camera()[1:] * 0.8 + 30)
    settings = {"data_range": 255, "K1": 1e4, "use_sample_covariance": False}  # so large a K1 makes luminance 1
    expected = [
        structural_similarity(a.astype(float), b.astype(float), **settings) for a, b in zip(first, second, strict=True)
    ]
    np.testing.assert_allclose(appearance.structure_similarity(first, second), expected, atol=1e-3)


def test_gngc_is_one_for_channels_that_differ_by_a_gain_and_low_for_strangers():
    gravel = some_patches(data.gravel())
    np.testing.assert_allclose(appearance.generalised_correlation(gravel, 200 - gravel / 2), 1, atol=1e-3)
    assert appearance.generalised_correlation(gravel, some_patches(data.grass())).max() < 0.3


def test_sharpness_of_a_ramp():
    ramp = np.tile(np.clip((np.arange(50, dtype=np.float32) - 20) * 20, 0, 120), (1, 50, 1))
    assert appearance.mean_gradient(ramp) == pytest.approx(120 / 50)
    # Fifty edges, each 6 pixels wide where 3 would be noticed.
    assert appearance.sharpness(ramp) == pytest.approx((50 * 2**3.6) ** (-1 / 3.6))


def test_autocorrelation_change_is_that_of_scipy():
    greys = some_patches(data.camera(), 2)
    first, second = (correlate2d(grey, grey) / grey.sum() ** 2 for grey in greys.astype(float))
    expected = np.sqrt(((first - second) ** 2).sum()) / 100
    np.testing.assert_allclose(appearance.autocorrelation_changes(greys, np.array([1, 0]))[0], expected, rtol=1e-3)


def test_colour_separation_recovers_layers_of_different_colours():
    down, across = (np.tile(np.sin(np.arange(50, dtype=np.float32) / period) * 50, (1, 50, 1)) for period in (2, 3))
    down = down.swapaxes(1, 2)
    from_red, from_blue = separate(down + 0.4 * across, across + 0.3 * down)
    assert correlation(from_red, down) > 0.999 and correlation(from_blue, across) > 0.999


def test_the_intrinsic_image_drops_what_passes_over_a_track():
    still = some_patches(data.gravel(), 2)
    greys = np.repeat(still, 5, axis=0)
    for index, grey in enumerate(greys):
        grey[:, 4 * index : 4 * index + 3] += 80
    np.testing.assert_allclose(intrinsic(greys, np.array([0, 5])), still - still.mean((1, 2), keepdims=True), atol=0.1)


def test_the_temporal_detectors_respond_to_a_second_layer():
    scene, reflected = data.astronaut(), data.coffee()
    bare = [scene[60:260, 100 + 2 * time : 340 + 2 * time].copy() for time in range(5)]
    mixed = [cv2.addWeighted(f, 0.6, reflected[100 + 5 * t : 300 + 5 * t, 150:390], 0.4, 0) for t, f in enumerate(bare)]
    without, with_glass = (np.median(measure(frames)[1], axis=0) for frames in (bare, mixed))
    assert with_glass[1] < without[1] and without[1] > 0.99
    assert (with_glass[5:] > 2 * without[5:]).all()


def test_the_published_table():
    stumps = published().stumps
    plain = [0, 0.9, 0.99, 20, 0.1, 0.1, 1, 1e-6, 0]
    values = np.array([plain, [0, 0.5, 0.9, 5, 0.01, 0.4, 3, 1e-5, 0], [*plain[:5], 0.4, *plain[6:]]])
    np.testing.assert_allclose(strength(stumps, values), [0, 4.18, 1.31])


def test_the_stumps_rank_points_as_scikit_learn_does():
    values = np.random.default_rng(0).normal(size=(500, 9))
    is_glass = values[:, 1] - values[:, 7] + values[:, 4] / 2 > 0
    expected = AdaBoostClassifier(n_estimators=20, random_state=0).fit(values[:, 1:8], is_glass)
    tiny = values * [1, 1, 1, 1, 1, 1, 1, 1e-8, 1]
    found = strength(boosting.fit_stumps(tiny, is_glass, 0), tiny)
    assert correlation(found, expected.decision_function(values[:, 1:8])) == pytest.approx(1)


def test_a_geodesic_goes_round_a_bright_pixel():
    distances = geodesics(np.array([[0, 1, 0], [0, 0.1, 0]]))
    assert distances[0, 2] == pytest.approx(0.02, abs=1e-6)


@pytest.fixture
def priors():
    """Six still tracks over three frames. The last two lie beyond an edge, and the first two share a patch."""
    frame = np.zeros((100, 500, 3), np.uint8)
    frame[:, 350:] = 255
    places = np.repeat([[20, 50], [40, 50], [120, 50], [300, 50], [400, 50], [470, 50]], 3, axis=0)
    return Priors([frame] * 3, Points(np.repeat(np.arange(6), 3), np.tile(np.arange(3), 6), places))


def labels(*rows):
    return np.array([[mark == "x" for mark in row] for row in rows]).T.ravel()


def test_refinement_drops_points_without_two_near_neighbours(priors):
    assert (priors.supported(labels("xxx.xx", "xx....", "......")) == labels("xxx...", "......", "......")).all()


def test_dilation_runs_along_tracks_and_across_patches(priors):
    assert (priors.dilated(labels("......", "x.....", "......")) == labels("x.....", "xx....", "x.....")).all()


def test_opening_drops_labels_that_their_track_did_not_start_with(priors):
    assert (priors.opened(labels("..x...", "..xx..", "...x..")) == labels(*["..x..."] * 3)).all()


def test_hysteresis_admits_weak_points_only_beside_strong_ones(priors):
    strict, loose = priors.labels([labels(*["xxx..."] * 3), labels(*["xxxxxx"] * 3)])
    assert (strict == labels(*["xxx..."] * 3)).all() and (loose == labels(*["xxxx.."] * 3)).all()
