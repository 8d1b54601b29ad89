"""One folder for a command's temporary files, which run to gigabytes, so that a killed command's can be found."""

import atexit
import secrets
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

PREFIX = "unglass-scratch-"


@cache
def use_scratch_folder() -> None:
    """Until this process ends. A lock marks it as in use: containers may share a folder, but no process numbers."""
    parent = Path(tempfile.gettempdir())
    for earlier in parent.glob(f"{PREFIX}*.d"):
        with suppress(OSError):  # it is in use, or another user's
            _remove(earlier, _locked(earlier))
    folder = parent / f"{PREFIX}{secrets.token_hex(4)}.d"
    atexit.register(_remove, folder, _locked(folder))
    folder.mkdir(mode=0o700)
    tempfile.tempdir = str(folder)


def _locked(folder: Path) -> FileLock:
    lock = FileLock(folder.with_suffix(".lock"), blocking=False, thread_local=False)
    lock.acquire()
    return lock


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)
