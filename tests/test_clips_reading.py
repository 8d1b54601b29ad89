import io

import av
import numpy as np
import pytest
from made_clips import HEIGHT, WIDTH, add_tone, as_yuv, error, scene, write_folder, write_video
from PIL import ExifTags, Image, ImageCms, ImageOps

from unglass import UnglassError
from unglass.clips import clip as limits
from unglass.clips import container
from unglass.clips.opening import open_clip

FRAMES = [scene(3 * index) for index in range(24)]
COLOURS = np.array([[200, 30, 30], [30, 180, 40], [40, 50, 190], [128, 128, 128], [20, 20, 20], [190, 150, 120]])
CHART = COLOURS[None].repeat(64, 0).repeat(32, 1)


def patches(rgb):
    return np.asarray(rgb)[32, 16::32].astype(float)


def assert_shows(clip, frames, indices=None):
    for index, frame in zip(indices or range(len(frames)), clip.frames(1000, indices), strict=True):
        assert np.argmin([error(frame[::4, ::4], other[::4, ::4]) for other in frames]) == index
        assert error(frame, frames[index]) < 5


@pytest.mark.parametrize(
    ("turn", "tag"),
    [
        ((0,), 1),
        ((0, True), 2),
        ((180,), 3),
        ((0, False, True), 4),
        ((-90, True), 5),
        ((-90,), 6),
        ((90, True), 7),
        ((90,), 8),
    ],
)
def test_rotation_and_mirror_tags_mean_what_exif_does(turn, tag, tmp_path):
    clip, expected = open_clip(write_video(tmp_path / "Été 窓.MOV", FRAMES[:2], turn=turn)), Image.fromarray(FRAMES[0])
    expected.getexif()[ExifTags.Base.Orientation] = tag
    expected = ImageOps.exif_transpose(expected)
    assert (clip.size, clip.orientation.exif_tag) == (expected.size, tag)
    assert error(clip.photos([0])[0].pixels, expected) < 3
    assert np.array_equal(clip.orientation.stored(np.asarray(expected)), FRAMES[0])
    assert next(clip.frames(128)).shape[:2] == (expected.height // 2, expected.width // 2)


@pytest.mark.parametrize(
    ("matrix", "full", "bits"), [(1, False, 8), (6, False, 8), (6, True, 8), (1, True, 10), (9, False, 10)]
)
def test_matrices_ranges_and_depths(matrix, full, bits, tmp_path):
    kind = {"codec": "libx265", "pixels": "yuv420p10le"} if bits == 10 else {}
    path = write_video(
        tmp_path / "a.mp4", [as_yuv(CHART / 255, matrix, full, bits)], tags=(matrix, 1 + full, 1, 1), **kind
    )
    photo = open_clip(path).photos([0])[0]
    assert np.abs(patches(photo.pixels) - COLOURS).max() <= 2 and photo.icc_profile is None
    assert np.abs(patches(next(open_clip(path).frames(1000))) - COLOURS).max() <= 2
    assert (photo.bits, photo.deep is None) == (bits, bits == 8)


def pq(nits):
    power = (nits / 1e4) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    light = nits / 1000 * (nits / 1000 @ (0.2627, 0.678, 0.0593))[..., None] ** (-0.2 / 1.2)
    return np.where(light <= 1 / 12, np.sqrt(3 * light), 0.17883277 * np.log(abs(12 * light - 0.28466892)) + 0.55991073)


@pytest.mark.parametrize(("curve", "code"), [(pq, 16), (hlg, 18)])
def test_hdr_keeps_ordinary_colours_and_the_detail_in_highlights(curve, code, tmp_path):
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    ordinary = ((CHART / 255 + 0.055) / 1.055) ** 2.4 @ to_bt2020.T * 203
    bright = np.ones_like(ordinary) * np.repeat([120, 160, 203, 300, 500, 1000], 32)[:, None]
    frames = [as_yuv(curve(nits), 9, bits=10) for nits in (ordinary, bright)]
    clip = open_clip(
        write_video(tmp_path / "a.mov", frames, codec="libx265", pixels="yuv420p10le", tags=(9, 1, 9, code))
    )
    first, second = map(patches, clip.frames(1000))
    assert np.abs(first - COLOURS).max() <= 4 and clip.photos([0])[0].icc_profile is None
    assert (np.diff(second[:, 1]) >= 3).all() and second[2, 1] > 225


def test_display_p3_keeps_its_pixels_and_gets_its_profile(tmp_path):
    photo = open_clip(write_video(tmp_path / "a.mov", [as_yuv(CHART / 255)], tags=(1, 1, 12, 1))).photos([0])[0]
    assert np.abs(patches(photo.pixels) - COLOURS).max() <= 2
    assert "Display P3" in ImageCms.getProfileDescription(io.BytesIO(photo.icc_profile))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"g": "5", "sound": 1}),
        ("a.mp4", {"x264-params": "keyint=6:open-gop=1"}),
        ("a.mp4", {"g": "5", "muxer": {"movflags": "frag_keyframe+empty_moov"}}),
        ("a.mov", {"codec": "libx265", "x265-params": "keyint=6:min-keyint=6"}),
        ("a.mkv", {"g": "5", "sound": 2}),
        ("a.webm", {"codec": "libvpx-vp9", "crf": "10", "b": "0", "deadline": "realtime", "g": "5"}),
        ("a.ts", {"g": "5"}),
        ("a.avi", {"g": "5"}),
    ],
)
def test_any_frames_can_be_had_from_any_container(name, options, tmp_path):
    clip = open_clip(write_video(tmp_path / name, FRAMES, **options))
    for indices in (None, [23], [5, 6], [1, 11, 12, 22], [0, 18, 19]):
        assert_shows(clip, FRAMES, indices)


def test_variable_timing_a_late_start_and_odd_sides(tmp_path):
    stamps, frames = [6000, 6020, 6030, 6100, 6107], [frame[:-1, :-3].copy() for frame in FRAMES[:5]]
    clip = open_clip(write_video(tmp_path / "a.mp4", frames, stamps=stamps, pixels="yuv444p"))
    np.testing.assert_allclose(clip.seconds * 600, np.subtract(stamps, 6000))
    assert clip.size == (WIDTH - 3, HEIGHT - 1)
    assert_shows(clip, frames)


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path):
    clip = open_clip(write_video(tmp_path / "a.mov", FRAMES, stamps=range(-140, 340, 20), g="5"))
    assert len(clip) == 17
    assert_shows(clip, FRAMES[7:])


@pytest.mark.parametrize(
    ("name", "muxer"),
    [("a.mp4", None), ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}), ("a.mkv", None), ("a.avi", None)],
)
def test_a_file_that_is_cut_short_is_refused_before_decoding(name, muxer, tmp_path):
    path = write_video(tmp_path / name, FRAMES, muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 15 // 16])
    with pytest.raises(UnglassError, match="cut short"):
        open_clip(path)


def test_what_is_not_a_clip_is_named(tmp_path):
    with av.open(tmp_path / "sound.mp4", "w") as output:
        add_tone(output, 0.2)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "nothing").mkdir()
    Image.fromarray(FRAMES[0]).save(tmp_path / "one.jpg")
    causes = {"sound.mp4": "no video", "empty.mp4": "not an MP4", "absent.mov": "No such", "nothing": "no frames"}
    for name, cause in (causes | {"one.jpg": "one photo"}).items():
        with pytest.raises(UnglassError, match=cause):
            open_clip(tmp_path / name)


def test_neither_a_playlist_nor_a_name_leads_to_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.ts", FRAMES[:3])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.ts\n")
    for name in ("list.mp4", "file:other.ts"):
        with av.open(name) as unguarded:
            assert len(list(unguarded.decode(video=0))) == 3
        with pytest.raises(UnglassError, match="cannot read the video"):
            open_clip(name)


def test_limits(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", FRAMES[:5])
    monkeypatch.setattr(limits, "MAX_FRAMES", 4)
    for source in (path, write_video(tmp_path / "a.mkv", FRAMES[:5]), write_folder(tmp_path / "burst", FRAMES[:5])):
        with pytest.raises(UnglassError, match="more than 4 frames"):
            open_clip(source)
    monkeypatch.setattr(container, "MAX_FRAME_PIXELS", 10_000)
    with pytest.raises(UnglassError, match="at most 10,000 pixels"):
        open_clip(path)


def test_a_folder_is_in_natural_order_and_of_one_size(tmp_path):
    folder = write_folder(tmp_path / "burst", FRAMES[:11], "IMG_{}.PNG")
    for stray in ("._IMG_1.PNG", "notes.txt"):
        (folder / stray).write_text("stray")
    turned, exif = Image.fromarray(np.rot90(FRAMES[11])), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    turned.save(folder / "img_11.jpg", exif=exif, quality=95)
    assert_shows(open_clip(folder), FRAMES[:12])
    turned.save(folder / "IMG_12.png")
    with pytest.raises(UnglassError, match=r"IMG_0\.PNG is 256x192, IMG_12\.png is 192x256"):
        open_clip(folder)
    turned.save(folder / "IMG_3.jpg")
    with pytest.raises(UnglassError, match="keep one"):
        open_clip(folder)
