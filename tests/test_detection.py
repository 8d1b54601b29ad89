"""The detector as its callers see it, on clips cut from photos by slicing, which no training clip is."""

import json
import subprocess
import sys
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from unglass import UnglassError
from unglass.cli.detector_training import train_detector
from unglass.detection.combinations import SHIPPED, SHIPPED_BIRD
from unglass.detection.detector import WORKING_SIDE, Detection, Detector, Tally, hysteresis

HEIGHT, WIDTH = 216, 288
PANE = np.s_[40:180, 110:260]


@cache
def photos():
    return [cv2.resize(photo, (600, 480)) for photo in (data.astronaut(), data.coffee(), data.chelsea())]


def cut(photo, time, velocity):
    left, top = 150 + time * velocity[0], 130 + time * velocity[1]
    return photo[top : top + HEIGHT, left : left + WIDTH].astype(float)


def clip(length=7, pan=(2, 0), slide=(-1, 2), glass=True):
    """An opaque square crosses the left of the frame."""
    (scene, reflected, thing), rng = photos(), np.random.default_rng(0)
    for time in range(-(length // 2), length - length // 2):
        frame = cut(scene, time, pan)
        if glass:
            frame[PANE] = 0.65 * frame[PANE] + 0.35 * cut(reflected, time, slide)[PANE]
        top = 80 + 3 * time
        frame[top : top + 60, 20:80] = thing[200:260, 200:260]
        yield np.clip(frame + rng.normal(0, 1.5, frame.shape), 0, 255).astype(np.uint8)


def tally_of(detections):
    tally = Tally()
    for detection in detections:
        tally.add(detection)
    return tally


@pytest.mark.parametrize(
    "motion",
    [
        {},
        {"pan": (0, 0)},
        {"pan": (3, 1), "slide": (0, 0)},
        {"length": 5, "pan": (14, -5), "slide": (22, 3)},
        {"length": 18, "pan": (1, 0), "slide": (0, 1)},
    ],
    ids=["pan", "still scene", "still reflection", "burst", "slow"],
)
def test_the_pane_is_masked_and_the_occluder_is_not(motion):
    detections = list(Detector().detect(clip(**motion)))
    truth = np.zeros((HEIGHT, WIDTH), bool)
    truth[PANE] = True
    masks = np.array([detection.mask for detection in detections])
    assert len(masks) == motion.get("length", 7)
    assert masks[:, truth].mean() > 0.9 and masks[:, ~truth].mean() < 0.1
    assert not masks[len(masks) // 2, 90:130, 30:70].any()
    assert tally_of(detections).verdict == "reflection"


@pytest.mark.parametrize("pan", [(0, 0), (2, 0), (14, -5)])
def test_an_occluder_alone_is_no_reflection(pan):
    tally = tally_of(Detector().detect(clip(pan=pan, glass=False)))
    assert tally.verdict == "none" and tally.coverage < 0.05


def test_one_frame_repeated_is_no_reflection():
    assert tally_of(Detector().detect([next(clip(glass=False))] * 6)).verdict == "none"


@pytest.mark.parametrize("size", [(1999, 1501), (85, 64)])
def test_masks_have_the_size_of_the_frames(size):
    detections = list(Detector().detect(cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in clip(5)))
    mask, score, tracks = detections[2]
    assert mask.shape == size[::-1] and mask.dtype == bool and mask[size[1] // 2, size[0] * 2 // 3]
    assert score.dtype == np.float32 and max(score.shape) == min(size[0], WORKING_SIDE)
    assert 0 <= score.min() < score.max() <= 1 and tracks > 0


@pytest.mark.parametrize(("combination", "most"), [(SHIPPED, 11), (SHIPPED_BIRD, 25)], ids=["default", "bird"])
def test_only_a_few_frames_are_read_ahead(combination, most):
    read = []
    frames = (read.append(None) or frame[60:156, 80:208] for frame in clip(48, pan=(1, 0), slide=(0, 1)))
    ahead = [len(read) - done for done, _ in enumerate(Detector(combination).detect(frames))]
    assert len(ahead) == 48 and max(ahead) <= most


def test_a_clip_may_open_on_black():
    frames = [np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 5 + list(clip())
    detections = list(Detector().detect(frames))
    assert not detections[2].mask.any() and detections[9].mask[PANE].mean() > 0.8


@pytest.mark.parametrize("combination", [SHIPPED, SHIPPED_BIRD], ids=["default", "bird"])
@pytest.mark.parametrize(
    ("shapes", "noise", "message"),
    [
        ([], 0, "needs 5 frames or more, and the clip has 0"),
        ([(90, 120, 3)] * 4, 0, "the clip has 4"),
        ([(40, 120, 3)] * 5, 0, "too small: they are 120x40"),
        ([(70, 4000, 3)] * 5, 0, "too small: they are 4000x70"),
        ([(90, 120, 3)] * 6 + [(120, 90, 3)], 0, "change size, from 120x90 to 90x120"),
        ([(90, 120)] * 5, 0, "HxWx3 uint8"),
        ([(90, 120, 3)] * 5, 0, "nothing to track"),
        ([(180, 240, 3)] * 5, 2, "nothing to track"),
    ],
)
def test_unusable_clips_are_refused(combination, shapes, noise, message):
    rng = np.random.default_rng(0)
    with pytest.raises(UnglassError, match=message):
        list(Detector(combination).detect(rng.normal(128, noise, shape).astype(np.uint8) for shape in shapes))


def test_a_weak_region_is_masked_only_if_it_holds_a_strong_score():
    score = np.float32([[0.3, 0.9, 0.3, 0.1, 0.6, 0.3]])
    assert hysteresis(score, 0.2, 0.7, (6, 1)).tolist() == [[True, True, True, False, False, False]]


def test_the_verdict_needs_more_than_a_doubtful_mask():
    def detection(score, rows):
        scores = np.zeros((10, 10), np.float32)
        scores[:rows] = score
        return Detection(scores > 0, scores, 50)

    doubtful = tally_of([detection(0.6, 8), detection(0.6, 2)])
    assert (doubtful.verdict, doubtful.coverage) == ("none", pytest.approx(0.5))
    assert tally_of([detection(1, 2)] * 3).verdict == "reflection"
    assert (Tally().verdict, Tally().coverage) == ("none", 0)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda record: record.update(format_version=2), "format version 2"),
        (lambda record: record.update(method="other"), "damaged: method"),
        (lambda record: record["judge"]["layers"][0]["biases"].pop(), "layers do not fit"),
        (lambda record: record["judge"]["layers"][0]["weights"].pop(), "train it again"),
    ],
)
def test_unusable_combinations_are_refused(tmp_path, edit, message):
    record = json.loads(SHIPPED.read_text())
    edit(record)
    (tmp_path / "edited.json").write_text(json.dumps(record))
    with pytest.raises(UnglassError, match=message):
        list(Detector(tmp_path / "edited.json").detect(clip(5)))


def test_detecting_loads_no_training_library():
    program = "import sys, unglass.detection.detector as d; d.Detector(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "sklearn", "scipy", "skimage", "matplotlib"} & set(loaded)


@pytest.mark.parametrize(("method", "clips"), [("two-motions", 6), ("bird", 2)])
def test_training_is_repeatable_and_its_file_runs(tmp_path, method, clips):
    for index, photo in enumerate([*photos(), data.rocket()]):
        Image.fromarray(photo).save(tmp_path / f"{index}.jpg")
    files = [tmp_path / "first.json", tmp_path / "second.json"]
    for out in files:
        train_detector(tmp_path, out, method, clips)
    assert files[0].read_bytes() == files[1].read_bytes()
    assert json.loads(files[0].read_text())["method"] == method
    assert len(list(Detector(files[0]).detect(clip(5)))) == 5


def test_training_needs_photos(tmp_path):
    with pytest.raises(UnglassError, match="needs three or more photos, and has 0"):
        train_detector(tmp_path, tmp_path / "out.json")
