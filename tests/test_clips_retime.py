import av
import cv2
import numpy as np
import pytest
from made_clips import (
    HEIGHT,
    WIDTH,
    as_yuv,
    decoded,
    error,
    scene,
    through_glass,
    window,
    write_folder,
    write_video,
)

from unglass.clips import stored
from unglass.clips.flow import WORSE_FIT, coarsened
from unglass.clips.opening import open_clip
from unglass.detection.detector import Detection

FRAMES = [scene(3 * index) for index in range(6)]


def sound_of(path):
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
    return frames[0].time, np.concatenate([frame.to_ndarray()[0] for frame in frames])


@pytest.mark.parametrize("option", ["--masks", "--no-masks"])
def test_new_frames_show_the_moment_between(option, cli, tmp_path):
    truth = [through_glass(2 * index) for index in range(11)]
    clip = write_folder(tmp_path / "burst", [frame[1:].copy() for frame in truth[::2]])
    assert "12 frames at 60 a second" in cli("retime", clip, option, "--out", tmp_path / "b.mp4")
    frames = [frame.to_ndarray(format="rgb24") for frame in decoded(tmp_path / "b.mp4")]
    for index in range(1, 10, 2):
        assert error(frames[index - 1], truth[index - 1][1:]) < 3.5
        blend = np.mean([truth[index - 1], truth[index + 1]], 0)
        assert error(frames[index], truth[index][1:]) < 0.5 * error(blend, truth[index])


@pytest.mark.parametrize("name", ["b.mov", "b.MP4"])
def test_timing_orientation_hdr_and_sound_are_kept(name, cli, tmp_path):
    stamps, tags = [0, 20, 50, 61, 100, 120], (9, 1, 9, 18)
    kind = {"codec": "libx265", "pixels": "yuv420p10le", "tags": tags, "turn": (-90, True), "sound": 0.23}
    clip = write_video(tmp_path / "a.mov", [as_yuv(frame / 255, 9, bits=10) for frame in FRAMES], stamps=stamps, **kind)
    cli("retime", clip, "--no-masks", "--out", tmp_path / name)
    before, after = decoded(clip), decoded(tmp_path / name)
    times = [0, 10, 20, 35, 50, 55.5, 61, 80.5, 100, 110, 120]
    np.testing.assert_allclose([frame.time * 600 for frame in after[:-1]], times)
    for old, new in zip(before, after[::2], strict=True):
        assert (new.colorspace, new.color_range, new.color_primaries, new.color_trc) == tags
        assert (
            new.format.name == "yuv420p10le"
            and error(old.to_ndarray(format="rgb24"), new.to_ndarray(format="rgb24")) < 3
        )
        assert bytes(new.side_data["DISPLAYMATRIX"]) == bytes(old.side_data["DISPLAYMATRIX"])
    assert error(after[1].to_ndarray(format="rgb24"), scene(1.5)) < 4
    with av.open(clip) as old, av.open(tmp_path / name) as new:
        old, new = old.streams.video[0], new.streams.video[0]
        assert (new.duration * new.time_base, new.cctx.codec_tag) == (old.duration * old.time_base, "hvc1")
    np.testing.assert_equal(sound_of(tmp_path / name), sound_of(clip))


def test_full_range_stays_full_range(cli, tmp_path):
    clip = write_video(tmp_path / "a.mkv", [as_yuv(frame / 255, 6, True) for frame in FRAMES], tags=(6, 2, 1, 1))
    cli("retime", clip, "--no-masks", "--out", tmp_path / "b.mkv")
    assert error(decoded(tmp_path / "b.mkv")[3].to_ndarray(format="rgb24"), scene(4.5)) < 4


def test_a_cut_is_not_blended(cli, refused, tmp_path):
    clip = write_video(tmp_path / "a.mp4", FRAMES[:3] + [window("coffee", 100 + 4 * index) for index in range(3)])
    assert "at 1 cut" in cli("retime", clip, "--no-masks", "--out", tmp_path / "b.mp4")
    assert error(decoded(tmp_path / "b.mp4")[5].to_ndarray(format="rgb24"), FRAMES[2]) < 4
    assert "also an input" in refused("retime", clip, "--out", clip)
    assert "must end in" in refused("retime", clip, "--out", tmp_path / "b.gif")


def test_motion_is_coarser_only_inside_the_mask_and_where_that_fits():
    rng, mask = np.random.default_rng(0), np.zeros((HEIGHT, WIDTH), np.float32)
    first, second = (cv2.cvtColor(scene(time), cv2.COLOR_RGB2GRAY) for time in (0, 2))
    wavering = cv2.resize(rng.normal((-4, 0), 1, (24, 32, 2)).astype(np.float32), (WIDTH, HEIGHT))
    mask[:, :128] = 1
    flow = coarsened(wavering, mask, first, second, WORSE_FIT)
    assert error(flow[:, :110], (-4, 0)) < 0.3 * error(wavering[:, :110], (-4, 0))
    assert np.array_equal(flow[:, 145:], wavering[:, 145:])

    true = np.zeros_like(wavering)  # the top half moves, and the rest stands
    true[:96, :, 0], second[96:] = -4, first[96:]
    assert error(coarsened(true, mask, first, second, WORSE_FIT), true) < 0.3 * error(
        coarsened(true, mask, first, second, np.inf), true
    )


def test_masks_are_turned_back_to_lie_on_the_stored_frames(tmp_path):
    class BrightPixels:
        def detect(self, frames):
            return (Detection(frame[..., 0] > 128, None, 0) for frame in frames)

    clip = open_clip(write_video(tmp_path / "a.mp4", FRAMES[:1], turn=(90,)))
    assert error(next(stored.stored_masks(clip, BrightPixels())), FRAMES[0][..., 0] > 128) < 0.02
