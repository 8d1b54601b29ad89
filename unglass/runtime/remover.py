"""Photos in, a full-resolution photo out."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from unglass.runtime.atomic import refuse_overwriting
from unglass.runtime.bundle import SHIPPED_BUNDLE, Bundle
from unglass.runtime.coreml_engine import CoreMLEngine, has_coreml
from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size, Tensors, build_burst_inputs, bundle_inputs
from unglass.runtime.limits import MAX_VIEW_COUNT
from unglass.runtime.manifest import Target
from unglass.runtime.mask import fit_mask, load_mask
from unglass.runtime.onnx_engine import OnnxEngine
from unglass.runtime.ownership import allow_overwrite
from unglass.runtime.photos import Photo, View, load_photo, second_view_in
from unglass.runtime.pose import Pose
from unglass.runtime.progress import Report, silent
from unglass.runtime.retouch import apply_correction, removed_light
from unglass.runtime.stages import Engine, OneGraphAtATime, run_burst, run_stages

Views = View | Sequence[View] | None
Poses = Pose | Sequence[Pose | None] | None

MAX_STRENGTH = 2
SAME_PHOTO_RMS = 0.75 / 255  # more than decoding or saving again changes, in grey blocks of 4x4 at working size
OVERRIDE_HINT = "; --min-confidence 0 cleans it anyway"
_ONE_VIEW = "no reflection could be told from the scene in one photo alone"
_TWO_VIEWS = "the views do not match, or show no reflection that moved between them"
_SAME_VIEW = "the photos are the same, and not a small step apart"


@dataclass(frozen=True)
class Result:
    _before: Photo = field(repr=False)
    _after: Photo = field(repr=False)
    _sources: tuple[Path | None, ...] = field(repr=False)
    confidence: float | None  # the model's estimate of the chance that it improves the photo, if it has one
    unchanged_because: str | None = None
    _notes: list[str] = field(default_factory=list, init=False, repr=False, compare=False)

    @property
    def image(self) -> Image.Image:
        """Upright 8-bit RGB, at view 1's size."""
        return self._after.pixels

    @property
    def array(self) -> np.ndarray:
        """The same pixels, height x width x 3: uint16 if view 1 has more than 8 bits, and otherwise uint8."""
        return np.array(self.image if self._after.deep is None else self._after.deep)

    @property
    def original(self) -> Image.Image:
        """View 1, upright."""
        return self._before.pixels

    @property
    def reflection(self) -> Image.Image:
        """The light that was removed; black if none was."""
        return removed_light(self.original, self.image)

    @property
    def notes(self) -> list[str]:
        """The parts of view 1 that the file from the last `save` lacks, such as a gain map in a PNG."""
        return list(self._notes)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """In the format that the name ends in, with view 1's metadata, gain map, colour profile, alpha and depth."""
        self._notes[:] = self._save(self._after, Path(path), overwrite)

    def save_reflection(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        photo = replace(self._before, pixels=self.reflection, deep=None, alpha=None, bits=8, gain_map=None)
        self._save(photo, Path(path), overwrite)

    def _save(self, photo: Photo, path: Path, overwrite: bool) -> list[str]:
        refuse_overwriting(path, self._sources)
        with allow_overwrite(overwrite):
            return photo.save(path)


def check_options(strength: float, min_confidence: float | None = None) -> None:
    if not 0 <= strength <= MAX_STRENGTH:
        raise UnglassError(f"the strength must be from 0 to {MAX_STRENGTH}, not {strength}")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise UnglassError(f"the minimum confidence must be from 0 to 1, not {min_confidence}")


def _list_views(views: Views) -> list[View]:
    if isinstance(views, Sequence) and not isinstance(views, str | bytes):
        return list(views)
    return [] if views is None else [cast(View, views)]


def _list_poses(poses: Poses, view_count: int) -> list[Pose | None]:
    """A pose or None for each of `view_count` further views. A single pose is that of the first of them."""
    is_list = isinstance(poses, list | tuple)
    pose_list = cast("list[Pose | None]", list(poses) if isinstance(poses, list | tuple) else [poses])
    for pose in pose_list:
        if not isinstance(pose, Pose | None):
            is_view = isinstance(pose, str | os.PathLike | Image.Image | np.ndarray)
            hint = "; give several further views as one list" if is_view else ""
            raise UnglassError(f"a pose must be an unglass.Pose or None, not a {type(pose).__name__}{hint}")
    if any(pose_list) and not view_count:
        raise UnglassError("a pose relates two photos, but only one was given")
    if is_list and len(pose_list) != view_count:
        raise UnglassError(f"expected one pose or None per further view ({view_count}), got {len(pose_list)}")
    return (pose_list + [None] * view_count)[:view_count]


def _same_photo(first: np.ndarray, second: np.ndarray) -> bool:
    difference = np.einsum("chw,c->hw", (first - second)[0], np.array([0.299, 0.587, 0.114], np.float32))
    return bool(np.square(np.asarray(Image.fromarray(difference).reduce(4))).mean() < SAME_PHOTO_RMS**2)


class Cleaner:
    """Everything around a model, which a subclass runs."""

    size: Size
    min_confidence: float
    max_view_count: int

    def infer(self, pairs: Sequence[Tensors], report: Report) -> Tensors:
        """From a bundle's inputs, one set for each further view, to its outputs."""
        raise NotImplementedError

    def remove(
        self,
        view1: View,
        view2: Views = None,
        pose: Poses = None,
        *,
        strength: float = 1.0,
        mask: View | None = None,
        min_confidence: float | None = None,
        report: Report = silent,
    ) -> Result:
        """Clean `view1`.

        Args:
            view1: The photo to clean. Without a further view, it is declined unless `min_confidence` is 0.
            view2: The same scene from a small step away, or a list of up to 7 such views.
            pose: Of view 2 relative to view 1, or a list with a pose or None for each further view.
            strength: Scales the change, from 0 to 2.
            mask: White where the photo may change, at any size with view 1's aspect ratio.
            min_confidence: From 0 to 1, in place of the bundle's threshold. At 0, no photo is declined.
            report: Called as the work proceeds.

        Raises:
            UnglassError: An argument is invalid, or a photo is unreadable.
        """
        check_options(strength, min_confidence)
        threshold = self.min_confidence if min_confidence is None else min_confidence
        others = _list_views(view2)
        if len(others) >= self.max_view_count:
            raise UnglassError(f"this model takes at most {self.max_view_count} views, not {len(others) + 1}")
        first, photos = self._load(view1, others)
        poses = _list_poses(pose, len(photos))
        mask_photo = None if mask is None else load_mask(mask)
        region = None if mask_photo is None else fit_mask(mask_photo, first.pixels.size)
        sources = tuple(photo.source for photo in (first, *photos, mask_photo) if photo)

        pairs = build_burst_inputs(first, list(zip(photos, poses, strict=True)), self.size) if photos else []
        pairs = [inputs for inputs in pairs if not _same_photo(inputs["view1"], inputs["view2"])]
        if not pairs and threshold > 0:  # one viewpoint holds no evidence of a second layer, whatever the model says
            return Result(first, first, sources, 0.0, (_SAME_VIEW if photos else _ONE_VIEW) + OVERRIDE_HINT)
        pairs = pairs or [bundle_inputs(first, None, None, self.size)]

        outputs = self.infer(pairs, report)
        if not all(np.isfinite(value).all() for value in outputs.values()):
            raise UnglassError("the model gave NaN or infinity; check a bundle with `unglass verify`")
        confidence = outputs["confidence"].item() if "confidence" in outputs else None
        if confidence is not None and confidence < threshold:
            return Result(first, first, sources, confidence, _TWO_VIEWS + OVERRIDE_HINT)
        correction, detail = (outputs[name] * np.float32(strength) for name in ("correction", "detail"))
        cleaned = apply_correction(first, pairs[0]["view1"], correction, detail, region)
        return Result(first, cleaned, sources, confidence)

    def _load(self, view1: View, others: Sequence[View]) -> tuple[Photo, list[Photo]]:
        """Without `others`, a stereo file gives its own second view."""
        if not others:
            first = load_photo(view1)
            return first, list(filter(None, [second_view_in(first)]))
        with ThreadPoolExecutor(1) as helper:
            # Only their working size is needed, and a JPEG decodes much faster when smaller.
            # Two threads cannot decode one open image, so view 1 is not submitted again.
            jobs = [None if view is view1 else helper.submit(load_photo, view, 2 * max(self.size)) for view in others]
            first = load_photo(view1)
            return first, [job.result() if job else first for job in jobs]


class Remover(Cleaner):
    """Loads a bundle once (by default, the shipped one) and cleans any number of photos with it.

    The default `target` is Core ML where the machine, the install and the bundle all have it, and otherwise ONNX.
    With `low_memory`, each graph is loaded for its stages and unloaded after them.
    """

    def __init__(
        self,
        bundle: str | os.PathLike[str] | None = None,
        *,
        target: Target | None = None,
        compute_units: str | None = None,
        low_memory: bool = False,
    ) -> None:
        opened = Bundle(SHIPPED_BUNDLE if bundle is None else Path(bundle))
        self._manifest = opened.manifest
        if target is None:
            usable = has_coreml() and "coreml" in opened.manifest.targets and find_spec("coremltools")
            target = "coreml" if usable or compute_units else "onnx"
        opened.check_target(target)
        if target == "onnx" and compute_units:
            raise UnglassError("compute units are Core ML's, and the target is ONNX")

        def load(graphs: list[str]) -> Engine:
            return (
                OnnxEngine(opened, graphs, low_memory)
                if target == "onnx"
                else CoreMLEngine(opened, graphs, compute_units)
            )

        self._engine: Engine = OneGraphAtATime(load) if low_memory else load(list(opened.manifest.graphs))
        self._constants = opened.read_tensors(self._manifest.constants)
        self.size, self.min_confidence = self._manifest.size, self._manifest.min_confidence
        self.max_view_count = MAX_VIEW_COUNT if self._manifest.burst else 2

    def infer(self, pairs: Sequence[Tensors], report: Report) -> Tensors:
        manifest, given = self._manifest, [inputs | self._constants for inputs in pairs]
        if manifest.burst and len(given) > 1:
            tensors = run_burst(manifest.stages, manifest.burst, self._engine, given, report)
        else:
            tensors = run_stages(manifest.stages, self._engine, given[0], report)
        return {name: tensors[name] for name in manifest.outputs}
