"""Checks of output paths, and writes that either finish or leave the earlier result as it was."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unglass.runtime.drafts import abandoned, beside
from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.ownership import allow_overwrite, check_ownership, record_outputs

Owned = Callable[[Path], set[str] | None]  # lists the files of a folder of one kind, or gives None for any other


def refuse_overwriting(output: Path, inputs: Iterable[Path | None]) -> None:
    """An output may not be an input, nor a folder that holds one, under any name or link."""
    for given in inputs:
        if given is None or not given.exists() or not output.exists():
            continue
        if output.samefile(given):
            raise UnglassError(f"the output {output} is also an input; choose another name")
        if given.resolve().is_relative_to(output.resolve()):
            raise UnglassError(f"the output {output} holds the input {given}; choose another name")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None], overwrite: bool = False) -> None:
    """Call this before the work: no output file is an input or another output, and each passes `check_ownership`."""
    output_paths, resolved_names = list(filter(None, outputs)), set[str]()
    inputs_by_file_id = {_get_file_id(path): path for path in filter(None, inputs) if path.exists()}
    for path in output_paths:
        if path.exists():  # a lookup, as a batch has thousands of both
            refuse_overwriting(path, [inputs_by_file_id.get(_get_file_id(path))])
        if (name := str(path.resolve()).casefold()) in resolved_names:
            raise UnglassError(f"{path} is given for two outputs, which need different names")
        resolved_names.add(name)
    with allow_overwrite(overwrite):
        for path in output_paths:
            check_ownership(path)


def _get_file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def write_file(path: Path, content: bytes) -> None:
    with replacing_file(path) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Give a name to write to, and swap that file in for `path` once it is whole, if `check_ownership` permits."""
    target = path.resolve()
    draft = beside(target, "partial")
    with explained(f"cannot write {path}", OSError):
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target)
        try:
            yield draft
            record_outputs({draft: target})
            check_ownership(path)  # a file may have appeared or changed since `check_outputs`
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_replaceable(path: Path, kind: str, owned: Owned) -> set[str]:
    """Returns the files that the user added. First it undoes or ends a swap that a killed run left half done."""
    target = path.resolve()
    for earlier in abandoned(target, "earlier"):
        with suppress(OSError):  # another process of the same run may be first
            if target.exists():
                _retire(earlier, target, set(files_in(earlier)) - (owned(earlier) or set()))
            else:
                earlier.rename(target)
    _remove_abandoned(target)
    if not path.exists():
        return set()
    if Path.cwd().is_relative_to(path.resolve()):
        raise UnglassError(f"{path} is or holds the current folder, so it cannot be replaced; name a folder inside it")
    if path.is_dir() and not any(path.iterdir()):
        return set()
    ours = owned(path) if path.is_dir() else None
    if ours is None:
        raise UnglassError(f"{path} exists and is not a {kind}, so it is left alone; choose another name")
    return set(files_in(path)) - ours


@contextmanager
def replacing_folder(path: Path, kind: str, owned: Owned) -> Iterator[Path]:
    """Give an empty folder to fill, and swap it in for `path` once it is whole. Files that the user added stay."""
    with explained(f"cannot write {path}", OSError):
        check_replaceable(path, kind, owned)
        target = path.resolve()
        draft, earlier = beside(target, "partial"), beside(target, "earlier")
        draft.mkdir(parents=True)
        try:
            yield draft
            _open_permissions(draft)
            added = check_replaceable(path, kind, owned)
            if clashes := sorted(name for name in added if (draft / name).exists()):
                raise UnglassError(f"{path / clashes[0]} was added to the {kind} and would be lost; move it first")
            if target.exists():
                target.rename(earlier)
            draft.rename(target)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)
            shutil.rmtree(draft, ignore_errors=True)
        if earlier.exists():
            _retire(earlier, target, added)


def check_recorded_directory(path: Path, kind: str, owned: Owned, names: Iterable[str], overwrite: bool) -> None:
    """`check_replaceable`, and `check_ownership` for the earlier result's files and for `names`, the new result's."""
    check_replaceable(path, kind, owned)
    if path.is_dir():
        with allow_overwrite(overwrite):
            for name in sorted({*names, *(owned(path) or ())}):
                check_ownership(path / name)


@contextmanager
def replacing_recorded_directory(path: Path, kind: str, owned: Owned, overwrite: bool) -> Iterator[Path]:
    """`replacing_folder` for a result whose files users may edit, so that each is subject to the overwrite rule."""
    with replacing_folder(path, kind, owned) as draft:
        yield draft
        names = files_in(draft)
        check_recorded_directory(path, kind, owned, names, overwrite)
        record_outputs({draft / name: path.resolve() / name for name in names})
        for name in check_replaceable(path, kind, owned).intersection(names):
            (path / name).unlink()  # passed the check above, but `replacing_folder` would refuse it as a user's file


def _retire(earlier: Path, target: Path, added: set[str]) -> None:
    for name in added:
        if (target / name).exists():
            raise FileExistsError(f"{name} is kept in {earlier}")
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (earlier / name).rename(target / name)
    # Renamed first, so that a half-deleted folder is never taken for a result to restore.
    shutil.rmtree(earlier.rename(beside(target, "partial")), ignore_errors=True)


def _remove_abandoned(target: Path) -> None:
    for draft in abandoned(target, "partial"):
        with suppress(OSError):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def _open_permissions(folder: Path) -> None:
    """safetensors and coremltools write for the owner alone; follow the umask, as the folder itself did."""
    mode = folder.stat().st_mode & 0o777
    for path in folder.rglob("*"):
        path.chmod(mode if path.is_dir() else mode & 0o666)


def files_in(folder: Path) -> list[str]:
    """Relative paths, without the file that macOS leaves in every folder that it shows."""
    found = (path for path in folder.rglob("*") if (path.is_symlink() or path.is_file()) and path.name != ".DS_Store")
    return sorted(path.relative_to(folder).as_posix() for path in found)
