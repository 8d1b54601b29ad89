"""A verdict as one HTML page that needs no other file."""

import base64
import io
from pathlib import Path

import numpy as np
from jinja2 import Environment
from PIL import Image

from unglass.parity.verdict import Photos, Verdict

DIFFERENCE_GAIN = 20


def html_report(verdict: Verdict) -> bytes:
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(template)
    return page.render(verdict=verdict, pictures=_pictures).encode(errors="replace")


def _pictures(photos: Photos, target: str) -> dict[str, str]:
    difference = np.abs(photos.actual - photos.expected) * DIFFERENCE_GAIN
    panels = {
        "Before": photos.before,
        "After, PyTorch": photos.expected,
        f"After, {target}": photos.actual,
        f"Their difference, times {DIFFERENCE_GAIN}": np.nan_to_num(difference, nan=1),
    }
    return {title: _data_url(image) for title, image in panels.items()}


def _data_url(image: np.ndarray) -> str:
    pixels = np.rint(np.nan_to_num(image[0]).clip(0, 1) * 255).astype(np.uint8).transpose(1, 2, 0)
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=92)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
