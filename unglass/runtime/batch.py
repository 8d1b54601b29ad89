"""A folder of pairs, cleaned one after another."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from unglass.runtime.atomic import check_outputs
from unglass.runtime.errors import UnglassError
from unglass.runtime.folders import ROLES, find_photos, get_further_views, named_pairs, pair_files, pair_pose
from unglass.runtime.photos import FORMATS, output_format
from unglass.runtime.progress import Report, silent
from unglass.runtime.remover import Cleaner, Result, check_options


class Cleaned(NamedTuple):
    path: Path
    result: Result


class Job(NamedTuple):
    files: dict[str, Path]  # by role
    output_path: Path


Plan = dict[str, Job | UnglassError]  # by pair name


def plan_pairs(folder: Path, out: Path, suffix: str | None = None, overwrite: bool = False) -> Plan:
    """Each pair's output is `out`/its name, by default in view 1's format. A bad pair gets its error instead.

    An output that fails `check_outputs` raises, so that the whole batch is refused before anything is written.
    """
    pairs, plan, output_names = named_pairs(folder), Plan(), set[str]()
    if suffix:
        output_format(out / f"*{suffix}")
    if out.is_file() or (out.suffix.lower() in FORMATS and not out.is_dir()):
        raise UnglassError(f"{folder} is a folder of pairs, so the output {out} must be a folder too")
    for name, pair in pairs.items():
        try:
            files = pair_files(pair)
            own_suffix = files["view1"].suffix if files["view1"].suffix.lower() in FORMATS else ".jpg"
            path = out / f"{name}{suffix or own_suffix}"
            target = path.resolve()
            if target.stem.lower() in ROLES and target.is_relative_to(folder.resolve()):
                raise UnglassError(f"its result {path} would be one of the inputs")
            if str(target).casefold() in output_names:
                raise UnglassError(f"its result {path} is another pair's too")
            output_names.add(str(target).casefold())
            plan[name] = Job(files, path)
        except (UnglassError, OSError) as error:
            plan[name] = UnglassError(str(error))
    inputs = (path for path in find_photos(folder) if path.stem.lower() in ROLES)
    check_outputs((job.output_path for job in plan.values() if isinstance(job, Job)), inputs, overwrite)
    return plan


def clean_pairs(
    cleaner: Cleaner,
    plan: Plan,
    strength: float = 1,
    overwrite: bool = False,
    report: Report = silent,
    min_confidence: float | None = None,
) -> Iterator[tuple[str, Cleaned | UnglassError]]:
    """A pair that fails gives its error, and the others go on."""
    check_options(strength, min_confidence)
    for index, (name, job) in enumerate(plan.items()):
        report(name, index, len(plan))
        if isinstance(job, UnglassError):
            yield name, job
            continue
        try:
            views, pose = get_further_views(job.files, cleaner.max_view_count), pair_pose(job.files)
            result = cleaner.remove(job.files["view1"], views, pose, strength=strength, min_confidence=min_confidence)
            result.save(job.output_path, overwrite=overwrite)
        except (UnglassError, OSError) as error:
            yield name, UnglassError(str(error))
        else:
            yield name, Cleaned(job.output_path, result)
