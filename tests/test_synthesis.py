from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skimage import data
from skimage.registration import phase_cross_correlation

from unglass import Pose
from unglass.runtime.framing import Size
from unglass.training.curriculum import reflection_intensity, with_dropout
from unglass.training.pairs import Pair
from unglass.training.rig import Rig, random_rig
from unglass.training.synthesis import Setting, Surface, random_setting, render, render_burst, synthesise

SIZE = Size(360, 240)  # at 36 mm, the focal length is then 360 px


def plane(photo, metres):
    return Surface(np.dstack([photo / 255 * 0.4] * 3).astype(np.float32), np.full(SIZE[::-1], 1 / metres, np.float32))


def light(photo):
    return (np.asarray(photo.pixels)[..., 1] / 255) ** 2.2


def test_each_layer_moves_by_focal_length_times_step_over_depth():
    rig = Rig(SIZE, (36, 36), Rotation.identity(), np.array([0.1, -0.05, 0]))
    pair = render(Setting(rig, [plane(data.gravel(), 3)], [plane(data.grass(), 1)]), np.random.default_rng(0))
    scenes = [light(truth) for truth in pair.truths]
    reflections = [light(view) - scene for view, scene in zip(pair.views, scenes, strict=True)]
    assert tuple(phase_cross_correlation(*scenes)[0]) == (-6, 12)
    assert tuple(phase_cross_correlation(*reflections)[0]) == (-18, 36)


def test_a_burst_shares_view_1_and_each_view_has_its_own_parallax():
    steps = np.array([[0.1, -0.05, 0], [-0.05, 0, 0], [0, 0.075, 0]])
    rigs = [Rig(SIZE, (36, 36), Rotation.identity(), step) for step in steps]
    setting = Setting(rigs[0], [plane(data.gravel(), 3)], [plane(data.grass(), 1)])
    pairs = render_burst(setting, rigs, np.random.default_rng(0))
    for pair, step in zip(pairs, steps, strict=True):
        assert pair.views[0].pixels == pairs[0].views[0].pixels
        scenes = [light(truth) for truth in pair.truths]
        reflections = [light(view) - scene for view, scene in zip(pair.views, scenes, strict=True)]
        assert phase_cross_correlation(*scenes)[0] == pytest.approx(360 * step[1::-1] / 3)
        assert phase_cross_correlation(*reflections)[0] == pytest.approx(360 * step[1::-1] / 1)


def test_a_nearer_layer_occludes_and_the_wall_around_a_pane_has_no_reflection():
    def create_surface(level, metres, columns=None):
        surface = plane(np.full(SIZE[::-1], 255 * level / 0.4), metres)
        if columns is None:
            return surface
        opacity = np.zeros(SIZE[::-1], np.float32)
        opacity[:, columns] = 1
        return replace(surface, opacity=opacity)

    rig = Rig(SIZE, (36, 36), Rotation.identity(), np.array([0.1, 0, 0]))
    layers, wall = [create_surface(0.1, 9), create_surface(0.2, 2, np.s_[100:150])], create_surface(0.3, 1, np.s_[300:])
    scene, reflection = Setting(rig, layers, [create_surface(0.05, 4)], wall).compose(rig)
    # The object moves left by 360 * 0.1 / 2 = 18 px, and the wall by 36 px.
    np.testing.assert_allclose(scene[120, :, 0], np.repeat([0.1, 0.2, 0.1, 0.3], [82, 50, 132, 96]), atol=1e-3)
    np.testing.assert_allclose(reflection[120, :, 0], np.repeat([0.05, 0], [264, 96]), atol=1e-3)


def test_the_scene_does_not_depend_on_the_reflections_intensity():
    photos = [data.chelsea(), data.rocket()]
    clear, glazed = (random_setting(photos, np.random.default_rng(2), SIZE, intensity) for intensity in (0, 0.6))
    assert glazed.reflection and not clear.reflection
    np.testing.assert_array_equal(clear.compose(clear.rig)[0], glazed.compose(glazed.rig)[0])


@pytest.mark.parametrize("seed", range(10))
def test_the_rig_projects_as_opencv_does(seed):
    rng = np.random.default_rng(seed)
    rig, depth = random_rig(rng, SIZE), rng.uniform(1, 9)
    x, y = rig.seen_in_first(np.full(SIZE[::-1], 1 / depth, np.float32))
    point = np.linalg.inv(rig.intrinsics(1)) @ [50, 200, 1] * depth
    expected, _ = cv2.projectPoints(point[None], rig.rotation.as_rotvec(), rig.step, rig.intrinsics(0), None)
    np.testing.assert_allclose([x[200, 50], y[200, 50]], expected.ravel(), atol=1e-2)
    measured = Rotation.from_quat(rig.measured_pose(rng).rotation_wxyz, scalar_first=True)
    assert np.degrees((measured.inv() * rig.rotation).magnitude()) < 2


@pytest.mark.parametrize("harsh", [False, True])
def test_the_truth_is_the_view_without_its_reflection(harsh):
    photos = [data.chelsea(), data.rocket()]

    def excess(intensity):
        """The mean over several scenes, as some reflections are faint or partial by design."""
        pairs = [synthesise(photos, np.random.default_rng(seed), SIZE, intensity, harsh) for seed in range(4)]
        return np.mean([np.asarray(pair.views[1].pixels, float) - pair.truths[1].pixels for pair in pairs])

    assert abs(excess(0)) < 0.5 and 1 < excess(0.4) < excess(0.9)


def test_the_stages_have_the_papers_intensities():
    rng = np.random.default_rng(0)
    first, second = (np.array([reflection_intensity(stage, rng) for _ in range(5000)]) for stage in (1, 2))
    assert (first.min(), first.mean(), first.max()) == pytest.approx((0.3, 0.5, 0.7), abs=0.01)
    assert (second.min(), second.mean(), second.std(), second.max()) == pytest.approx((0.4, 0.8, 0.19, 1.2), abs=0.01)


def test_dropout_has_the_papers_rates():
    rng, pair = np.random.default_rng(0), Pair(("a", "b"), ("A", "B"), Pose((1, 0, 0)))
    drawn = [with_dropout(pair, rng) for _ in range(10_000)]
    lone = [one for one in drawn if one.views != pair.views]
    assert len(lone) / len(drawn) == pytest.approx(1 - 0.85**2, abs=0.015)
    assert np.mean([one.pose is None for one in drawn]) == pytest.approx(0.25, abs=0.015)
    assert {one.views + one.truths for one in lone} == {tuple("aaAA"), tuple("bbBB")}
    assert {one.pose for one in lone} == {None, Pose()}
