"""A working-size correction applied to the full-size photo, and the light that it took away."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from unglass.runtime.framing import Size, needs_turning
from unglass.runtime.photos import Photo
from unglass.runtime.photos.gain_map import GainMap

GAMMA = 2.2
_THREADS = 2  # more would wait for the interpreter's lock
_ROWS_AT_ONCE = 16  # keeps a strip of a 12 MP photo in the cache
_DOMINANT_FRACTION = 0.5  # where at least this fraction of the light is removed, the gain is the reflection's
_NEGLIGIBLE_FRACTION = 0.03
_LUMA_BIN_SIZE = 8


def apply_correction(
    photo: Photo, view: np.ndarray, correction: np.ndarray, detail: np.ndarray, mask: Image.Image | None = None
) -> Photo:
    """Add the enlarged correction, and `detail` times what the photo has that its working-size `view` lacks.

    `mask`, an 8-bit grey image of the photo's size, scales the change at each pixel.
    """
    if not correction.any() and not detail.any():
        return photo
    (width, height), deep = photo.pixels.size, photo.deep
    turn = needs_turning(photo.pixels, Size(view.shape[3], view.shape[2]))
    correction = correction.mean(1, keepdims=True) if photo.grey else correction
    white, depth = (255, cv2.CV_8U) if deep is None else (65535, cv2.CV_16U)
    offset = (correction - detail * view) * white
    offsets, slopes = (np.rot90(planes[0], -int(turn), axes=(1, 2)) for planes in (offset, 1 + detail))
    rows = min(offsets.shape[1], height)
    position = np.clip((np.arange(height) + 0.5) * rows / height - 0.5, 0, rows - 1)
    result, deep_result = Image.new("RGB", (width, height), None), None if deep is None else np.empty_like(deep)

    def widen(planes: np.ndarray) -> np.ndarray:
        """A row a line, with three values a pixel as in the photo."""
        fitting = min(planes.shape[2], width), rows  # OpenCV's bilinear filter only suits enlarging
        small = [np.asarray(Image.fromarray(plane).resize(fitting, Image.Resampling.BILINEAR)) for plane in planes]
        return cv2.resize(np.dstack(small * (3 // len(small))), (width, rows)).reshape(rows, -1)

    def retouch_strip(top: int) -> None:
        here = position[top : top + _ROWS_AT_ONCE]
        first, last, bottom = int(here[0]), math.ceil(here[-1]), top + len(here)
        weights = np.maximum(1 - np.abs(here[:, None] - np.arange(first, last + 1)), 0).astype(np.float32)
        # Row by row: OpenBLAS would spread a whole strip over threads of its own, which contend with ours.
        slope, added = ((weights[:, None] @ wide[first : last + 1]).reshape(-1, width, 3) for wide in wides)
        if mask is not None:
            share = cv2.merge([np.asarray(mask.crop((0, top, width, bottom))) / np.float32(255)] * 3)
            slope, added = 1 + share * (slope - 1), share * added
        before = np.asarray(photo.pixels.crop((0, top, width, bottom))) if deep is None else deep[top:bottom]
        after = cv2.add(cv2.multiply(slope, before, dtype=cv2.CV_32F), added, dtype=depth)  # rounds and clips
        if deep_result is not None:
            deep_result[top:bottom], after = after, cv2.convertScaleAbs(after, alpha=1 / 257)
        result.paste(Image.fromarray(after), (0, top))

    def retouch_share(share: int) -> None:
        for top in np.array_split(range(0, height, _ROWS_AT_ONCE), _THREADS)[share]:
            retouch_strip(int(top))

    with ThreadPoolExecutor(_THREADS) as pool:
        wides = list(pool.map(widen, (slopes, offsets)))
        list(pool.map(retouch_share, range(_THREADS)))
    gain_map = photo.gain_map and attenuate_gain_map(photo.gain_map, photo.pixels, result, mask)
    return replace(photo, pixels=result, deep=deep_result, gain_map=gain_map)


def attenuate_gain_map(
    gain_map: GainMap, before: Image.Image, after: Image.Image, mask: Image.Image | None = None
) -> GainMap:
    """Where light was removed, lower the gain towards that of unaffected pixels with the same cleaned luma.

    Scaling it towards zero instead would leave a dark ghost wherever the scene has a gain of its own. Every encoding of
    the gain is monotonic, so the samples are interpolated without being decoded. Those where `mask` is 0 are kept.
    """
    samples = gain_map.samples
    size = samples.shape[1], samples.shape[0]
    luma_before, luma_after = (
        np.asarray(image.convert("L").resize(size, Image.Resampling.BOX)) for image in (before, after)
    )
    light = ((np.arange(256) / 255) ** GAMMA + 0.005).astype(np.float32)  # the offset discounts rounding in shadows
    fraction = 1 - cv2.LUT(luma_after, light) / cv2.LUT(luma_before, light)
    weight = np.clip((fraction - _NEGLIGIBLE_FRACTION) / (_DOMINANT_FRACTION - _NEGLIGIBLE_FRACTION), 0, 1)
    weight = cv2.dilate(weight, np.ones((3, 3), np.uint8))  # a gain map's edges are softer than the photo's
    if mask is not None:
        weight *= np.asarray(mask.resize(size, Image.Resampling.BOX)) > 0
    step = max(1, max(size) // 512)
    is_reference = weight[::step, ::step] <= np.median(weight[::step, ::step])
    reference_luma, reference_samples = luma_after[::step, ::step][is_reference], samples[::step, ::step][is_reference]
    curves = [_fit_gain_curve(reference_luma, channel) for channel in reference_samples.T]
    change = (np.dstack([cv2.LUT(luma_after, curve) for curve in curves]) - samples) * weight[..., None]
    if not (gain_map.parameters and gain_map.parameters.base_is_hdr):
        change = np.minimum(change, 0)
    return replace(gain_map, samples=np.rint(samples + change).astype(samples.dtype))


def _fit_gain_curve(luma: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The median gain map sample for each of the 256 luma values, interpolated between bins."""
    bins = luma // _LUMA_BIN_SIZE
    masks = [bins == index for index in np.unique(bins)]
    centres, medians = [luma[mask].mean() for mask in masks], [np.median(samples[mask]) for mask in masks]
    return np.interp(np.arange(256), centres, medians).astype(np.float32)


def removed_light(before: Image.Image, after: Image.Image) -> Image.Image:
    """Light adds linearly, so this is the reflection as a photo of it alone would look."""
    light = (np.arange(256) / 255) ** GAMMA
    table = np.rint(np.maximum(light[:, None] - light, 0) ** (1 / GAMMA) * 255).astype(np.uint8)
    return Image.fromarray(table[np.asarray(before), np.asarray(after)])
