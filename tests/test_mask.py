"""`--mask` and `mask=`."""

import numpy as np
import pytest
from made_clips import HEIGHT, WIDTH, through_glass
from PIL import ExifTags, Image

from unglass import UnglassError

VIEWS = through_glass(0), through_glass(8)
REGION = np.zeros((HEIGHT, WIDTH), bool)
REGION[40:120, 16:160] = True
WHITE = np.full((HEIGHT, WIDTH), 255, np.uint8)


@pytest.fixture(scope="module")
def unmasked(remover):
    array = remover.remove(*VIEWS).array
    assert all((array != VIEWS[0])[area].mean() > 0.5 for area in (REGION, ~REGION))
    return array


@pytest.mark.parametrize(
    "mask",
    [
        pytest.param(REGION, id="boolean"),
        pytest.param(REGION.astype(np.uint8), id="labels"),
        pytest.param(REGION.astype(float), id="float"),
        pytest.param(REGION * np.uint16(65535), id="16-bit"),
        pytest.param(Image.fromarray(REGION), id="1-bit"),
        pytest.param(np.dstack([WHITE, WHITE, WHITE, WHITE * REGION]), id="alpha"),
    ],
)
def test_the_change_is_complete_inside_and_zero_outside(remover, unmasked, mask):
    actual = remover.remove(*VIEWS, mask=mask).array
    np.testing.assert_array_equal(actual[~REGION], VIEWS[0][~REGION])
    assert np.abs(actual[REGION] - unmasked[REGION].astype(float)).mean() < 1e-3


@pytest.mark.parametrize("mask", [REGION[::8, ::8], REGION.repeat(3, 0).repeat(3, 1)], ids=["smaller", "larger"])
def test_resizing_a_mask_changes_no_pixel_outside_it(remover, unmasked, mask):
    actual, interior = remover.remove(*VIEWS, mask=mask).array, np.s_[48:112, 24:152]
    np.testing.assert_array_equal(actual[~REGION], VIEWS[0][~REGION])
    assert np.abs(actual[interior] - unmasked[interior].astype(float)).mean() < 1e-3


def test_16_bit_pixels_outside_are_identical(remover):
    view = VIEWS[0] * np.uint16(256) + np.random.default_rng(0).integers(0, 256, VIEWS[0].shape, np.uint16)
    result = remover.remove(view, VIEWS[1], mask=REGION)
    assert (result.array != view)[REGION].mean() > 0.5 and not (result.array != view)[~REGION].any()
    assert not np.asarray(result.reflection)[~REGION].any()


def test_a_grey_mask_scales_the_change_as_the_strength_does(remover):
    masked, weakened = (remover.remove(*VIEWS, **option).array for option in ({"mask": WHITE // 5}, {"strength": 0.2}))
    assert (masked != VIEWS[0]).any() and np.abs(masked - weakened.astype(float)).mean() < 1e-3


def test_a_mask_refers_to_the_upright_photo(cli, refused, tmp_path):
    exif, paths = Image.Exif(), [tmp_path / name for name in ("view1.png", "view2.png")]
    exif[ExifTags.Base.Orientation] = 6
    for view, path in zip(VIEWS, paths, strict=True):
        Image.fromarray(view).save(path, exif=exif)
    mask_path, output_path, upright = tmp_path / "mask.png", tmp_path / "out.png", np.rot90(REGION, -1)
    Image.fromarray(REGION).save(mask_path)
    assert "256x192; expected" in refused("run", *paths, "--mask", mask_path, "--out", output_path)
    for mask, options in ((upright, {}), (REGION, {"exif": exif})):
        Image.fromarray(mask).save(mask_path, **options)
        cli("run", *paths, "--mask", mask_path, "--out", output_path, "--min-confidence=0")
        changed = (np.asarray(Image.open(output_path)) != np.rot90(VIEWS[0], -1)).any(2)
        assert changed[upright].any() and not changed[~upright].any()


def test_an_invalid_mask_is_refused_and_nothing_is_written(refused, views, captured, tmp_path):
    Image.fromarray(WHITE).save(mask_path := tmp_path / "mask.png")
    Image.fromarray(WHITE * 0).save(tmp_path / "black.png")
    Image.new("RGBA", (4, 3), (255, 255, 255, 0)).save(tmp_path / "transparent.png")
    before, command = set(tmp_path.iterdir()), ["run", *views, "--out", tmp_path / "out.png", "--mask"]
    for name in ("black.png", "transparent.png"):
        assert "entirely black or transparent" in refused(*command, tmp_path / name)
    assert "absent.png" in refused(*command, tmp_path / "absent.png")
    assert "--out2" in refused(*command, mask_path, "--out2", tmp_path / "out2.png")
    assert "take no mask" in refused("run", captured, "--mask", mask_path, "--out", tmp_path / "cleaned")
    assert "also an input" in refused("run", *views, "--mask", mask_path, "--out", mask_path, "--overwrite")
    assert set(tmp_path.iterdir()) == before


def test_saving_never_replaces_the_mask(remover, tmp_path):
    Image.fromarray(WHITE).save(mask_path := tmp_path / "mask.png")
    for mask in (mask_path, Image.open(mask_path)):
        with pytest.raises(UnglassError, match="also an input"):
            remover.remove(*VIEWS, mask=mask).save(mask_path, overwrite=True)
