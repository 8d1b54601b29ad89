import json

import cv2
import numpy as np
import pytest
from made_clips import HEIGHT, WIDTH, error, scene, through_glass, write_folder, write_video
from PIL import ExifTags, Image, ImageCms
from scipy.spatial.transform import Rotation
from simulated_phone import Phone, assert_pose

import unglass
from unglass.clips import stretch
from unglass.clips.live import as_seen_by_still
from unglass.clips.matching import Picture
from unglass.clips.opening import open_clip
from unglass.clips.pairing import Choice
from unglass.clips.search import unfit_because
from unglass.clips.video import Video
from unglass.evaluation.scores import score
from unglass.runtime.photos import load_photo

GLASS = [through_glass(2 * index) for index in range(7)]


def gain(cleaned, before, truth):
    after, before = (score(Image.fromarray(np.asarray(one)), Image.fromarray(truth)) for one in (cleaned, before))
    return after.matched_psnr - before.matched_psnr


def as_movie(frame):
    """Narrower, smaller, brighter and warmer than the still."""
    small = cv2.resize(frame[12:-12, 16:-16], (192, 144), interpolation=cv2.INTER_AREA)
    return np.rint(255 * (small / 255) ** 0.8 * (1, 0.95, 0.9)).astype(np.uint8)


def test_the_sharp_frame_of_a_video_is_cleaned(cli, tmp_path):
    frames = [frame if index == 4 else cv2.blur(frame, (3, 1)) for index, frame in enumerate(GLASS)]
    clip = write_video(tmp_path / "clip.mp4", frames).rename(tmp_path / "no suffix")
    assert "from frame 4, with" in cli("run", clip, "--out", tmp_path / "a.png", "--reflection", tmp_path / "b.png")
    assert gain(Image.open(tmp_path / "a.png"), GLASS[4], scene(8)) > 2
    assert np.mean(Image.open(tmp_path / "b.png")) > 10


def test_a_named_frame_of_a_burst_is_cleaned_and_no_frame_is_overwritten(cli, refused, tmp_path):
    burst = write_folder(tmp_path / "burst", [*GLASS[:3], GLASS[0], *GLASS[4:6]])
    assert "frame 3" not in cli("run", burst, "--frame", 0, "--out", tmp_path / "a.png")  # which is a copy of it
    assert gain(Image.open(tmp_path / "a.png"), GLASS[0], scene(0)) > 2
    assert "also an input" in refused("run", burst, "--frame", 0, "--no-detect", "--out", burst / "3.png")
    assert "frames 0 to 5" in refused("run", burst, "--frame", 6, "--out", tmp_path / "a.png")
    assert "holds no pairs" in refused("run", burst, "--out", tmp_path / "cleaned")
    assert "is for a video" in refused("run", burst / "0.png", "--frame", 0, "--out", tmp_path / "a.png")
    assert "--out2" in refused("run", burst, "--out", tmp_path / "a.png", "--out2", tmp_path / "b.png")


@pytest.mark.parametrize("cause", ["no reflection", "too little motion", "nothing to track"])
def test_a_frame_is_written_unchanged_with_the_reason(cause, cli, tmp_path):
    noise = np.random.default_rng(0).normal(0, 1.5, (6, HEIGHT, WIDTH, 1))
    frames = {
        "no reflection": [scene(2 * index) for index in range(6)] + noise,
        "too little motion": [GLASS[0]] * 6 + noise,
        "nothing to track": np.full((6, HEIGHT, WIDTH, 3), 90),
    }[cause]
    frames = frames.clip(0, 255).astype(np.uint8)
    printed = cli("run", write_folder(tmp_path / "burst", frames), "--frame", 2, "--out", tmp_path / "a.png")
    assert "left unchanged" in printed and cause in printed and "--min-confidence 0" in printed
    assert np.array_equal(Image.open(tmp_path / "a.png"), frames[2])


def test_zero_min_confidence_overrides_the_detector(tmp_path, monkeypatch):
    monkeypatch.setattr("unglass.clips.search._shows_reflection", lambda *_: False)
    burst = write_folder(tmp_path / "burst", GLASS[:5])
    assert "no reflection" in unglass.clean_clip(burst, frame=0, min_confidence=0.01).result.unchanged_because
    assert gain(unglass.clean_clip(burst, frame=0, min_confidence=0).result.image, GLASS[0], scene(0)) > 2


@pytest.mark.parametrize("frames", [GLASS[::4], [GLASS[0]] * 2], ids=["cleaned", "declined"])
def test_a_clips_mask_is_applied_validated_and_never_overwritten(frames, tmp_path):
    burst, mask = write_folder(tmp_path / "burst", frames), np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[:, :100] = 255
    Image.fromarray(mask).save(mask_path := tmp_path / "mask.png")
    result = unglass.clean_clip(burst, frame=0, mask=mask_path).result
    changed = (result.array != frames[0]).any(2)
    assert not changed[:, 100:].any() and changed.any() == (frames[0] is not frames[1])
    with pytest.raises(unglass.UnglassError, match="also an input"):
        result.save(mask_path, overwrite=True)
    with pytest.raises(unglass.UnglassError, match="aspect ratio"):
        unglass.clean_clip(burst, frame=0, mask=mask.T)


def test_a_long_clip_is_sampled_until_a_stretch_has_a_reflection(tmp_path, monkeypatch):
    monkeypatch.setattr(stretch, "FRAMES_EACH_WAY", 3)
    monkeypatch.setattr(stretch, "SECONDS_EACH_WAY", 0.1)
    frames = [through_glass(2 * index - 60) if 24 <= index < 38 else GLASS[0] for index in range(100)]
    clip, decode, seen = write_video(tmp_path / "a.mp4", frames, g="10"), Video.decoded, set()
    monkeypatch.setattr(Video, "decoded", lambda video, indices: seen.update(indices) or decode(video, indices))
    cleaned = unglass.clean_clip(clip)
    assert 24 <= cleaned.frame < 38 and not cleaned.result.unchanged_because and len(seen) < 25


def test_a_live_photos_still_is_cleaned_at_its_own_size_with_its_metadata(cli, refused, tmp_path):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[ExifTags.Base.Model] = "A phone"
    before, truth = (cv2.resize(one, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC) for one in (GLASS[2], scene(4)))
    still, out = tmp_path / "IMG.JPG", tmp_path / "a.png"
    Image.fromarray(before).save(still, exif=exif, icc_profile=profile, quality=95)
    movie = write_video(tmp_path / "IMG.MOV", [np.rot90(as_movie(frame)).copy() for frame in GLASS], turn=(-90,))
    assert "taken at frame 2" in cli("run", still, movie, "--out", out)
    cleaned = Image.open(out)
    assert (cleaned.getexif()[ExifTags.Base.Model], cleaned.info["icc_profile"]) == ("A phone", profile)
    assert gain(cleaned, before, truth) > 2

    assert "no movie inside" in refused("run", still, "--motion-photo", "--out", out)
    (tmp_path / "PXL.MP.jpg").write_bytes(still.read_bytes() + movie.read_bytes())
    cli("run", tmp_path / "PXL.MP.jpg", "--motion-photo", "--no-detect", "--out", tmp_path / "b.png")
    assert np.array_equal(Image.open(tmp_path / "b.png"), cleaned)

    Image.fromarray(np.random.default_rng(0).integers(0, 255, before.shape, np.uint8)).save(tmp_path / "other.jpg")
    assert "matches no frame" in refused("run", tmp_path / "other.jpg", movie, "--out", out)
    assert "after a Live Photo's still" in refused("run", movie, still, "--out", out)


def test_a_movies_frame_is_given_the_stills_crop_and_tone():
    partner = as_seen_by_still(load_photo(GLASS[2]), Picture(as_movie(GLASS[2])), Picture(as_movie(GLASS[5])))
    assert error(np.asarray(partner.pixels)[16:-16, 20:-20], GLASS[5][16:-16, 20:-20]) < 3.5
    assert error(partner.pixels, GLASS[5]) < 5


@pytest.mark.parametrize(("turn", "orientation"), [(-90, 6), (0, 1), (180, 3), (90, 8)])
def test_a_videos_times_and_rotation_tag_place_it_in_the_log(turn, orientation, tmp_path):
    log = tmp_path / "arkit.csv"
    log.write_text(Phone(orientation).logs()[log.name][0])
    clip = open_clip(write_video(tmp_path / "a.mp4", GLASS[:4], turn=(turn,), stamps=[900, 930, 1500, 1560]))
    for timing in ({"start": 0.45}, {"times": (0.45, 1.55)}):
        assert_pose(unglass.ClipLog(log, **timing).pose(clip, 1, 2))
    still = unglass.ClipLog(log).pose(clip, 0, 1)  # before the phone moves
    assert Rotation.from_quat(still.rotation_wxyz, scalar_first=True).magnitude() < 1e-6


def test_run_uses_the_log(cli, refused, tmp_path):
    log, capture, out = tmp_path / "arkit.csv", tmp_path / "capture.json", tmp_path / "a.png"
    log.write_text(Phone(1).logs()[log.name][0])
    capture.write_text(json.dumps({"format_version": 1, "shots": [{"orientation": 6}] * 2}))
    burst, video = write_folder(tmp_path / "burst", GLASS[::4]), write_video(tmp_path / "a.mp4", GLASS[::4])
    cleaned = unglass.clean_clip(burst, frame=0, log=unglass.ClipLog(log, times=(0.5, 1.5)))
    assert_pose(cleaned.pose)
    cli("run", burst, "--frame", 0, "--imu", log, "--times", 0.5, 1.5, "--out", out)
    assert np.array_equal(Image.open(out), cleaned.result.image)
    assert not np.array_equal(cleaned.result.image, unglass.clean_clip(burst, frame=0).result.image)
    assert "--times" in refused("run", burst, "--imu", log, "--out", out)
    assert "not within" in refused("run", video, "--imu", log, "--clip-start", 5, "--out", out)
    assert "whole length" in refused("run", video, "--imu", capture, "--out", out)


@pytest.mark.parametrize(
    ("confidence", "detect", "cleaned"), [(0.7, True, False), (0.7, False, True), (0.99, True, False)]
)
def test_no_confidence_overrides_the_detector(confidence, detect, cleaned):
    plain = {index: Picture(scene(2 * index)) for index in range(6)}
    assert (unfit_because(Choice(0, [5], confidence, moved=True), plain, detect) is None) == cleaned
