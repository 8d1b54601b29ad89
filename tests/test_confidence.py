"""When a photo is declined, and how `--min-confidence` overrides that."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from unglass.runtime.framing import Size
from unglass.runtime.remover import Cleaner

PHONE_FILES = Path(__file__).parents[2] / "shared/data/phone-files"
FIRST, SECOND = np.random.default_rng(0).integers(100, 200, (2, 24, 32, 3), np.uint8)


class ConstantCleaner(Cleaner):
    """Subtracts 51 levels from any photo. A `confidence` of None stands for a model that estimates none."""

    size, min_confidence, max_view_count = Size(32, 24), 0.5, 2

    def __init__(self, confidence):
        self.outputs = {"correction": np.full((1, 3, 24, 32), -0.2, "f"), "detail": np.zeros((1, 1, 24, 32), "f")}
        self.outputs |= {} if confidence is None else {"confidence": np.float32([[confidence]])}

    def infer(self, pairs, report):
        return self.outputs


@pytest.mark.parametrize(
    ("second", "confidence", "min_confidence", "reason"),
    [
        (SECOND, 0.5, None, None),
        (SECOND, 0.25, None, "views do not match"),
        (SECOND, 0.25, 0.25, None),
        (SECOND, 0.75, 0.8, "views do not match"),
        (SECOND, 0.0, 0, None),
        (SECOND, None, 1, None),
        (None, 1.0, None, "one photo alone"),
        (None, None, None, "one photo alone"),
        (None, 1.0, 0.01, "one photo alone"),
        (None, 0.0, 0, None),
        (FIRST.copy(), 1.0, None, "are the same"),
        (FIRST.copy(), 1.0, 0, None),
    ],
)
def test_the_threshold_decides(second, confidence, min_confidence, reason):
    result = ConstantCleaner(confidence).remove(FIRST, second, min_confidence=min_confidence)
    np.testing.assert_array_equal(result.array, FIRST if reason else FIRST - 51)
    if reason:
        assert reason in result.unchanged_because and "--min-confidence 0" in result.unchanged_because
    else:
        assert result.unchanged_because is None


def test_a_lone_photo_is_cleaned_only_on_request(cli, sd_bundle, views, tmp_path):
    output_path = tmp_path / "out.png"
    for options in ([], ["--bundle", sd_bundle]):
        message = cli("run", views[0], "--out", output_path, *options)
        assert "left unchanged" in message and "--min-confidence 0" in message
        assert np.array_equal(Image.open(output_path), Image.open(views[0]))
        assert "left unchanged" not in cli("run", views[0], "--out", output_path, "--min-confidence", 0, *options)
    assert not np.array_equal(Image.open(output_path), Image.open(views[0]))


def test_the_threshold_applies_to_a_directory_of_pairs(cli, captured, tmp_path):
    (captured / "shop window" / "view2.png").unlink()
    assert "left unchanged" in cli("run", captured, "--out", tmp_path / "out")
    assert "left unchanged" not in cli("run", captured, "--out", tmp_path / "out", "--min-confidence=0")


@pytest.mark.parametrize("value", ["-0.1", "1.5", "nan", "inf"])
def test_a_threshold_out_of_range_is_refused(refused, views, captured, tmp_path, value):
    for arguments in ([*views, "--out", tmp_path / "out.png"], [captured, "--out", tmp_path / "out"]):
        assert "from 0 to 1" in refused("run", *arguments, f"--min-confidence={value}")
    assert not list(tmp_path.glob("out*"))


@pytest.mark.skipif(not PHONE_FILES.is_dir(), reason="the measuring data is not beside the checkout")
@pytest.mark.parametrize("name", ["field_no_glass.mov", "pond_no_glass.mpo", "sea_burst"])
def test_a_phones_file_without_glass_is_left_unchanged(cli, tmp_path, name):
    assert "left unchanged, because" in cli("run", PHONE_FILES / name, "--out", tmp_path / "out.jpg")
