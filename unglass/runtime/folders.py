"""Folders of photos, and folders of pairs: each pair is a folder with a photo named view1."""

from pathlib import Path

from unglass.runtime.errors import UnglassError
from unglass.runtime.limits import MAX_VIEW_COUNT
from unglass.runtime.photos import FORMATS
from unglass.runtime.pose import Pose

VIEW_ROLES = tuple(f"view{number}" for number in range(1, MAX_VIEW_COUNT + 1))
ROLES = (*VIEW_ROLES, "truth", "truth2")
LOG_NAMES = ("capture", "poses", "imu")
_SUFFIXES = {*FORMATS, ".mpo"}


def find_photos(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UnglassError(f"{folder} is not a folder")
    visible = (path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts))
    return sorted(path for path in visible if path.suffix.lower() in _SUFFIXES and path.is_file())


def find_pairs(folder: Path) -> list[Path]:
    """At any depth."""
    return sorted({path.parent for path in find_photos(folder) if path.stem.lower() == "view1"})


def named_pairs(folder: Path) -> dict[str, Path]:
    if not (pairs := find_pairs(folder)):
        raise UnglassError(f"{folder} holds no pairs: each is a folder with a photo named view1")
    return {pair.resolve().name if pair == folder else pair.relative_to(folder).as_posix(): pair for pair in pairs}


def pair_files(folder: Path) -> dict[str, Path]:
    """The photos by their role, and the motion log, if any, as "log"."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name, is_photo = path.stem.lower(), path.suffix.lower() in _SUFFIXES
        if name in (ROLES if is_photo else LOG_NAMES):
            role = name if is_photo else "log"
            if role in files:
                raise UnglassError(f"{folder} holds both {files[role].name} and {path.name}; keep one")
            files[role] = path
    return files


def get_further_views(files: dict[str, Path], max_view_count: int) -> list[Path]:
    """`view2` and those after it, as far as a model with `max_view_count` takes them."""
    return [files[role] for role in VIEW_ROLES[1:] if role in files][: max_view_count - 1]


def pair_pose(files: dict[str, Path]) -> Pose | None:
    if "log" not in files or "view2" not in files:
        return None
    from unglass.runtime.motion.log import read_pose  # SciPy is slow to import

    return read_pose(files["log"], photos=(files["view1"], files["view2"]))
