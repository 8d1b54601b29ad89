import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from skimage import data

from unglass import Pose, UnglassError
from unglass.parity.metrics import psnr
from unglass.runtime import photos
from unglass.runtime.atomic import write_file
from unglass.runtime.photos import opening


def gain(result, view, truth):
    before, after = (psnr(np.asarray(image, float), np.asarray(truth, float), 255) for image in (view, result))
    return after - before


def test_paths_images_and_arrays_give_one_result(remover, views):
    expected = np.asarray(remover.remove(*views).image)
    assert not np.array_equal(expected, Image.open(views[0]))
    for convert in (str, Image.open, lambda path: np.asarray(Image.open(path)) / 255):
        assert np.array_equal(remover.remove(*map(convert, views)).image, expected)


@pytest.mark.parametrize("size", [(512, 384), (2000, 1500), (1280, 720)])
@pytest.mark.parametrize("degrees", [0, 90])
def test_any_size_and_shape_is_cleaned_at_full_resolution(remover, sample, size, degrees):
    first, second, truth = (
        photo.pixels.resize(size).rotate(degrees, expand=True) for photo in (*sample.views, sample.truths[0])
    )
    result = remover.remove(first, second)
    assert result.image.size == first.size and result.unchanged_because is None
    assert gain(result.image, first, truth) > 3


def test_threads_that_share_a_remover_each_get_their_own_result(remover, views):
    jobs = [views, views[::-1], views[:1]]
    alone = [remover.remove(*job).image.tobytes() for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: remover.remove(*job).image.tobytes(), jobs * 3)) == alone * 3
    assert len(set(alone)) == 3


@pytest.mark.parametrize("other", [data.rocket(), np.full((384, 512, 3), 255, np.uint8)], ids=["unrelated", "blank"])
def test_a_wrong_second_photo_leaves_the_first_unchanged(cli, views, tmp_path, other):
    Image.fromarray(other).save(views[1])
    assert "left unchanged, because the views do not match" in cli("run", *views, "--out", tmp_path / "out.png")
    assert np.array_equal(Image.open(tmp_path / "out.png"), Image.open(views[0]))


def test_the_same_photo_twice_is_left_unchanged(remover, views, tmp_path):
    image = Image.open(views[0])
    image.resize((4032, 3024)).save(large := tmp_path / "large.jpg")
    image.save(again := tmp_path / "again.jpg", quality=90)
    for first, second in ((image, image), (large, str(large)), (views[0], again)):
        result = remover.remove(first, second)
        assert "are the same" in result.unchanged_because
        assert np.array_equal(result.image, first if first is image else Image.open(first))


def test_the_strength_scales_the_change(remover, views, refused, tmp_path):
    original = np.asarray(Image.open(views[0]), float)
    none, half, full = (np.asarray(remover.remove(*views, strength=value).image) - original for value in (0, 0.5, 1))
    unclipped = (original + full) % 255 > 0
    assert not none.any() and np.abs(full).mean() > 3 and np.abs(half - full / 2)[unclipped].max() <= 0.5
    for value in ("-1", "2.5", "nan"):
        assert "from 0 to 2" in refused("run", *views, "--out", tmp_path / "out.png", f"--strength={value}")


def test_view_2_and_the_reflection_are_written_on_request(cli, sample, views, tmp_path):
    out, out2, reflection = (tmp_path / f"{name}.png" for name in ("out", "out2", "reflection"))
    (tmp_path / "poses.txt").write_text("0 0 0 0 0 0 0 1\n1 7 2 0 0 -0.01 0 1\n")
    cli("run", *views, "--imu", tmp_path / "poses.txt", "--out", out, "--out2", out2, "--reflection", reflection)
    assert gain(Image.open(out2), sample.views[1].pixels, sample.truths[1].pixels) > 3
    view, truth, found = (
        (np.asarray(image) / 255) ** 2.2
        for image in (Image.open(views[0]), sample.truths[0].pixels, Image.open(reflection))
    )
    assert np.corrcoef(found.ravel(), (view - truth).ravel())[0, 1] > 0.7


def test_a_malformed_exif_tag_is_dropped_and_the_rest_kept(remover, sample, tmp_path):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Phone", ExifTags.Base.ImageDescription: "high", ExifTags.Base.Orientation: 6})
    text_as_resolution = exif.tobytes().replace(b"\x01\x0e\x00\x02", b"\x01\x1a\x00\x02")
    assert text_as_resolution != exif.tobytes()
    sample.views[0].pixels.save(tmp_path / "in.jpg", exif=text_as_resolution)
    remover.remove(tmp_path / "in.jpg", sample.views[1]).save(tmp_path / "out.png")
    assert dict(Image.open(tmp_path / "out.png").getexif()) == {ExifTags.Base.Make: "Phone"}


def test_a_pose_reaches_the_model(cli, remover, views, tmp_path):
    (tmp_path / "poses.txt").write_text("0 0 0 0 0 0 0 1\n1 7 2 0 0 -0.01 0 1\n")
    cli("run", *views, "--imu", tmp_path / "poses.txt", "--out", tmp_path / "out.png")
    written = Image.open(tmp_path / "out.png")
    assert np.array_equal(written, remover.remove(*views, Pose((7, 2, 0), (1, 0, -0.01, 0))).image)
    assert not np.array_equal(written, remover.remove(*views).image)


@pytest.mark.parametrize("given", ["jpg", "tif"])
@pytest.mark.parametrize("wanted", ["jpg", "png", "webp", "tif"])
def test_the_result_is_upright_and_keeps_its_metadata(remover, sample, tmp_path, given, wanted):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "Phone"})
    upright = sample.views[0].pixels
    upright.rotate(90, expand=True).save(tmp_path / f"in.{given}", exif=exif, icc_profile=profile)
    remover.remove(tmp_path / f"in.{given}", sample.views[1], strength=0.1).save(tmp_path / f"out.{wanted}")
    written = Image.open(tmp_path / f"out.{wanted}")
    assert written.info["icc_profile"] == profile and written.getexif()[ExifTags.Base.Make] == "Phone"
    assert ExifTags.Base.Orientation not in written.getexif()
    assert psnr(np.asarray(written, float), np.asarray(upright, float), 255) > 20


def test_alpha_is_kept_and_16_bit_grey_is_scaled(remover, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 50, 4), np.uint8)
    remover.remove(pixels, min_confidence=0).save(tmp_path / "out.png")
    assert np.array_equal(np.asarray(Image.open(tmp_path / "out.png"))[..., 3], pixels[..., 3])
    Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)).save(tmp_path / "grey.png")
    assert photos.load_photo(tmp_path / "grey.png").pixels.getpixel((0, 0)) == (100, 100, 100)


def test_run_and_verify_never_import_torch(views, sd_bundle, tmp_path):
    program = "import sys; sys.modules.update(torch=None, coremltools=None); import unglass.__main__"

    def without_torch(*arguments):
        return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)

    assert "wrote" in without_torch("run", *views, "--out", tmp_path / "out.jpg").stdout
    assert "PASSED" in without_torch("verify", sd_bundle).stdout
    assert "pip install 'unglass[full]'" in without_torch("export", "--out", tmp_path / "b").stderr


def test_bad_photos_and_outputs_lose_nothing(refused, views, tmp_path, monkeypatch):
    first, second = views
    (tmp_path / "cut.jpg").write_bytes(first.read_bytes()[:9000])
    (tmp_path / "text.jpg").write_text("not a photo")
    (tmp_path / "link.jpg").symlink_to(second)
    write_file(out := tmp_path / "earlier.png", b"an earlier result")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    assert "absent.jpg: No such file" in refused("run", first, tmp_path / "absent.jpg", "--out", out)
    assert "truncated" in refused("run", tmp_path / "cut.jpg", second, "--out", out)
    assert "not a JPEG" in refused("run", tmp_path / "text.jpg", "--out", out)
    assert "also an input" in refused("run", *views, "--out", first)
    assert "also an input" in refused("run", *views, "--out", tmp_path / "link.jpg")
    assert "must end in" in refused("run", *views, "--out", tmp_path / "out.doc")
    assert "cannot write" in refused("run", *views, "--out", out / "out.png")
    assert "--imu" in refused("run", *views, "--out", out, "--times", 0, 1)
    assert "also an input" in refused("run", *views, "--out", out, "--reflection", second)
    assert "different names" in refused("run", *views, "--out", out, "--out2", out)
    assert "only one photo" in refused("run", first, "--out", out, "--out2", tmp_path / "out2.png")
    monkeypatch.setattr(opening, "MAX_PIXELS", 1000)
    assert "512x384" in refused("run", first, "--out", out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_python_callers_get_the_same_guards(remover, views):
    for view in (views[0], Image.open(views[0])):
        with pytest.raises(UnglassError, match="also an input"):
            remover.remove(view).save(views[0])
    for array in (np.zeros((3, 40, 50), np.uint8), np.full((40, 50, 3), 200.0), np.zeros((0, 0, 3), np.uint8)):
        with pytest.raises(UnglassError, match="array"):
            remover.remove(array)
    with pytest.raises(UnglassError, match="only one"):
        remover.remove(views[0], pose=Pose())


def test_onnx_runtimes_telemetry_is_off_before_it_loads():
    check = "import os, sys, unglass; print('onnxruntime' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    plain = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", check], env=plain).split() == [b"False", b"1"]
