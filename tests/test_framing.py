import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation

from unglass import Pose
from unglass.runtime.framing import Size, bundle_inputs
from unglass.runtime.photos import Photo, load_photo

SIZE = Size(64, 48)


def test_focal_lengths_are_in_frame_widths_and_heights(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 72}
    Image.new("RGB", (360, 240)).save(tmp_path / "tele.jpg", exif=exif)
    inputs = bundle_inputs(load_photo(tmp_path / "tele.jpg"), None, None, SIZE)
    np.testing.assert_allclose(inputs["focal"], [[2, 3] * 2])
    inputs = bundle_inputs(Photo(Image.new("RGB", (360, 240))), None, None, SIZE)
    np.testing.assert_allclose(inputs["focal"], [[26 / 36, 26 / 24] * 2], 1e-6)


def test_an_unknown_pose_is_flagged_and_a_lone_view_is_at_the_identity(sample):
    assert bundle_inputs(*sample.views, None, SIZE)["pose_known"] == 0
    lone = bundle_inputs(sample.views[0], None, None, SIZE)
    assert lone["pose_known"] == 1 and lone["pose"].tolist() == [[0, 0, 0, 1, 0, 0, 0]]
    assert np.array_equal(lone["view1"], lone["view2"])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("shape", [(640, 360), (360, 640)], ids=["portrait", "wide"])
def test_pose_and_focal_lengths_follow_the_pixels(shape, seed):
    """A dot drawn where each camera sees a point must be where the bundle's inputs say that it is."""
    rng = np.random.default_rng(seed)
    rotation, step = Rotation.from_rotvec(rng.normal(0, 0.05, 3)), rng.normal(0, 0.1, 3)
    point = np.array([*rng.uniform(-0.3, 0.3, 2), 3])
    photos = []
    for seen in (point, rotation.inv().apply(point - step)):
        x, y = seen[:2] / seen[2] * 26 / np.hypot(36, 24) * np.hypot(*shape) + np.array(shape[::-1]) / 2
        canvas = cv2.circle(np.zeros((*shape, 3), np.uint8), (int(x), int(y)), 15, (255,) * 3, -1)
        photos.append(Photo(Image.fromarray(canvas)))
    inputs = bundle_inputs(*photos, Pose(step, rotation.as_quat(scalar_first=True)), SIZE)

    rays = []
    for view, focal in zip((inputs["view1"], inputs["view2"]), inputs["focal"].reshape(2, 2), strict=True):
        moments = cv2.moments(view[0, 0])
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
        rays.append(np.array([*(centre / SIZE - 0.5) / focal, 1]))
    direction, wxyz = np.split(inputs["pose"][0], [3])
    seen = Rotation.from_quat(wxyz, scalar_first=True).inv().apply(rays[0] * 3 - direction * np.linalg.norm(step))
    np.testing.assert_allclose(seen / seen[2], rays[1], atol=0.004)
