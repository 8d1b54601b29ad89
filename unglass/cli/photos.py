"""`run`: the command that cleans photos."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import unglass
from unglass.cli.clips import clip_among
from unglass.cli.poses import FormatOption, FrontOption, GyroUnitOption, OrientationOption, TimesOption, UnitOption
from unglass.cli.terminal import BundleOption, OverwriteOption, UnitsOption, progress
from unglass.clips.kinds import is_photo, is_video
from unglass.runtime.atomic import check_outputs
from unglass.runtime.errors import UnglassError

if TYPE_CHECKING:
    from unglass.runtime.remover import Remover, Result


def run(
    view1: Annotated[Path, typer.Argument(help="A photo, stereo photo or video; a folder of pairs, or of frames.")],
    out: Annotated[Path, typer.Option(help="A JPEG, HEIC, AVIF, PNG, WebP or TIFF; for pairs, a folder.")],
    views: Annotated[
        list[Path] | None, typer.Argument(help="Up to 7 more photos, each a small step away; or a Live Photo's movie.")
    ] = None,
    bundle: BundleOption = None,
    frame: Annotated[
        int | None, typer.Option(help="For a clip: the frame to clean, from 0.", show_default="the best")
    ] = None,
    no_detect: Annotated[bool, typer.Option("--no-detect", help="For a clip: clean it whatever the verdict.")] = False,
    motion_photo: Annotated[bool, typer.Option("--motion-photo", help="Take view 2 from the movie inside.")] = False,
    imu: Annotated[Path | None, typer.Option(metavar="LOG", help="A motion log or a capture file.")] = None,
    times: TimesOption = None,
    clip_start: Annotated[
        float | None,
        typer.Option(help="A video's first frame, in seconds since the log's first row.", show_default="0"),
    ] = None,
    orientation: OrientationOption = None,
    front: FrontOption = None,
    log_format: FormatOption = None,
    time_unit: UnitOption = None,
    gyro_unit: GyroUnitOption = None,
    strength: Annotated[float, typer.Option(help="Scales the change, from 0 to 2.")] = 1.0,
    mask: Annotated[Path | None, typer.Option(help="An image that is white where the photo may change.")] = None,
    min_confidence: Annotated[
        float | None, typer.Option(help="From 0 to 1; 0 cleans a declined photo.", show_default="the bundle's")
    ] = None,
    out2: Annotated[Path | None, typer.Option(help="Also clean view 2, and write it here.")] = None,
    reflection: Annotated[Path | None, typer.Option(help="Also write the light that was removed from view 1.")] = None,
    suffix: Annotated[str | None, typer.Option(help="For pairs: the format, as png.", show_default="view 1's")] = None,
    target: Annotated[
        Literal["onnx", "coreml"] | None, typer.Option(show_default="coreml on macOS if it can, else onnx")
    ] = None,
    compute_units: UnitsOption = None,
    low_memory: Annotated[bool, typer.Option("--low-memory", help="Keep one graph in memory at a time.")] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Clean a photo, a clip's best frame, or a folder of pairs."""
    from concurrent.futures import ThreadPoolExecutor

    from unglass.runtime.photos import load_photo, output_format, second_view_in

    views = views or []
    view2 = views[0] if views else None
    if len(views) > 1 and any(map(is_video, (view1, *views))):
        raise UnglassError("a video is given alone, or after a Live Photo's still, with no further views")
    if mask and out2:
        raise UnglassError("--mask is a region of view 1, so it cannot be combined with --out2")
    options: dict[str, Any] = {"strength": strength, "min_confidence": min_confidence}
    reading: dict[str, Any] = {"times": times, "orientation": orientation, "front": front}
    reading |= {"log_format": log_format, "time_unit": time_unit, "gyro_unit": gyro_unit}
    if not imu and (stray := _first_given(reading | {"clip_start": clip_start})):
        raise UnglassError(f"{stray} describes a log; give the log with --imu")
    clip = view1 if motion_photo else clip_among(view1, view2, out)
    if motion_photo and (view2 or not is_photo(view1)):
        raise UnglassError("--motion-photo is for one photo that holds its own movie")
    choosing: dict[str, Any] = {"frame": frame, "clip_start": clip_start, "no_detect": no_detect or None}
    if not clip and (stray := _first_given(choosing)):
        raise UnglassError(f"{stray} is for a video, or a folder of frames, that gives one photo")
    engine: dict[str, Any] = {"target": target, "compute_units": compute_units, "low_memory": low_memory}
    if view1.is_dir() and not clip:
        if view2 or imu or out2 or reflection or mask:
            raise UnglassError("a folder's pairs hold their own views and logs, take no mask, and give one photo each")
        return _run_folder(partial(unglass.Remover, bundle, **engine), view1, out, suffix, overwrite, options)
    if suffix:
        raise UnglassError("--suffix is for a folder of pairs; one photo takes its format from --out")
    for path in filter(None, (out, out2, reflection)):
        output_format(path)
    check_outputs([out, out2, reflection], [view1, *views, imu, mask, *_list_frames(view1)], overwrite)

    notes = []
    with progress() as report:
        if clip:
            if out2:
                raise UnglassError("--out2 is for two photos; clean another frame of a clip with --frame")
            log = unglass.ClipLog(imu, clip_start, **reading) if imu else None
            still = view1 if view2 or motion_photo else None
            other_model = unglass.Remover(bundle, **engine) if bundle or any(engine.values()) else None
            choosing = {"frame": frame, "still": still, "detect": not no_detect, "remover": other_model}
            cleaned = unglass.clean_clip(clip, **choosing, **options, log=log, mask=mask, report=report)
            results, notes = {out: cleaned.result}, cleaned.notes
        else:
            relative = unglass.read_pose(imu, photos=(view1, view2 or view1), **reading) if imu else None
            with ThreadPoolExecutor(1) as helper:
                decoding = helper.submit(load_photo, view1)
                remover, first = unglass.Remover(bundle, **engine), decoding.result()
            results = {out: remover.remove(first, views, relative, **options, mask=mask, report=report)}
            if out2:
                if not (other := view2 or second_view_in(first)):
                    raise UnglassError("--out2 is view 2's result, but only one photo was given")
                others = [view1, *views[1:]]
                results[out2] = remover.remove(other, others, relative and relative.inverted(), **options)
    for path, result in results.items():
        result.save(path, overwrite=overwrite)
        _announce(path, result, *notes)
    if reflection:
        results[out].save_reflection(reflection, overwrite=overwrite)
        print(f"wrote {reflection}")


def _first_given(options: dict[str, Any]) -> str | None:
    return next((f"--{name.replace('_', '-')}" for name, value in options.items() if value is not None), None)


def _list_frames(path: Path) -> list[Path]:
    """A burst's files; none if `path` is not a directory."""
    if not path.is_dir():
        return []
    from unglass.clips.burst import frame_files

    return frame_files(path)


def _run_folder(
    load_remover: Callable[[], Remover],
    folder: Path,
    out: Path,
    suffix: str | None,
    overwrite: bool,
    options: dict[str, Any],
) -> None:
    from unglass.runtime.batch import clean_pairs, plan_pairs

    plan = plan_pairs(folder, out, suffix and f".{suffix.lstrip('.')}", overwrite)
    done = failed = 0
    with progress() as report:
        for name, outcome in clean_pairs(load_remover(), plan, **options, overwrite=overwrite, report=report):
            if isinstance(outcome, UnglassError):
                print(f"error: {name}: {outcome}", file=sys.stderr)
                failed += 1
            else:
                _announce(*outcome)
                done += 1
    print(f"{done} written, {failed} failed")
    if failed:
        raise typer.Exit(2)


def _announce(path: Path, result: Result, *notes: str) -> None:
    facts = [] if result.confidence is None else [f"confidence {result.confidence:.2f}"]
    facts += [f"left unchanged, because {result.unchanged_because}"] if result.unchanged_because else []
    print("; ".join([", ".join([f"wrote {path}", *facts]), *notes, *result.notes]))
