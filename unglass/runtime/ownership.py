"""The overwrite rule: an existing file is replaced only if unglass wrote it, at that path, and it is unmodified.

An output can be a byte-for-byte copy of a user's photo, so the evidence is kept outside the file, in a per-user SQLite
database. Any failure of that database leaves a file unrecognised, and never fails a write.

Libraries are imported on first use, because `unglass --help` loads this module.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from unglass.runtime.errors import UnglassError, first_line

if TYPE_CHECKING:
    from sqlite3 import Connection

STATE_DIRECTORY_VARIABLE = "UNGLASS_STATE_DIR"
DATABASE_NAME = "outputs-v1.sqlite3"  # the format version is in the name, so that releases can share a state directory
MAX_RECORD_COUNT = 200_000
LOCK_TIMEOUT_SECONDS = 10
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS outputs (id INTEGER PRIMARY KEY, key BLOB NOT NULL, digest BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS outputs_by_key ON outputs (key);
"""

# A context variable reaches `replacing_file` through the encoders, which then need no `overwrite` parameter.
_overwrite_allowed = ContextVar("overwrite_allowed", default=False)


class _Record(NamedTuple):
    key: bytes  # hash of the resolved path, size and modification time
    digest: bytes  # SHA-256 of the content


@contextmanager
def allow_overwrite(overwrite: bool) -> Iterator[None]:
    """If `overwrite`, this thread may replace any regular file until the block ends."""
    token = _overwrite_allowed.set(overwrite)
    try:
        yield
    finally:
        _overwrite_allowed.reset(token)


def check_ownership(path: Path) -> None:
    """Raise UnglassError unless `path` is absent, an unmodified output, or a file under `allow_overwrite(True)`."""
    if not path.exists():
        return
    if path.is_dir():
        raise UnglassError(f"the output {path} is a folder; name a file")
    if not path.is_file():
        raise UnglassError(f"the output {path} is not a regular file; choose another name")
    if _overwrite_allowed.get():
        return
    import sqlite3

    try:
        if _is_recorded(path):
            return
        reason = "unglass has no record of writing it, or it was modified since"
    except (OSError, sqlite3.Error) as error:
        reason = f"cannot check that unglass wrote it: {first_line(error)}; see {STATE_DIRECTORY_VARIABLE}"
    raise UnglassError(f"{path} exists ({reason}); choose another name, or pass --overwrite (Python: overwrite=True)")


def record_outputs(targets_by_draft: Mapping[Path, Path]) -> None:
    """Call this before the drafts are renamed, so that neither a kill nor another process finds an unrecorded output.

    A target's earlier records stay valid until they are evicted, in case the rename does not happen.
    """
    import sqlite3

    with suppress(OSError, sqlite3.Error):
        records = [_compute_record(draft, target) for draft, target in targets_by_draft.items()]
        try:
            _insert_records(records)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            get_database_path().unlink(missing_ok=True)
            _insert_records(records)


def get_database_path() -> Path:
    if override := os.environ.get(STATE_DIRECTORY_VARIABLE):
        return Path(override) / DATABASE_NAME
    from platformdirs import user_state_path

    with suppress(RuntimeError):
        if (directory := user_state_path("unglass", appauthor=False)).is_absolute():  # "~" may be left unexpanded
            return directory / DATABASE_NAME
    raise OSError("the user has no home directory")


def _is_recorded(path: Path) -> bool:
    """One descriptor gives both status and content, as another process may replace `path`. Only a known key is read."""
    from hashlib import file_digest

    with path.open("rb") as file:
        key = _compute_key(path, os.fstat(file.fileno()))
        with _open_database() as database:
            rows = database.execute("SELECT digest FROM outputs WHERE key = ?", [key]).fetchall()
        return bool(rows) and (file_digest(file, "sha256").digest(),) in rows


def _compute_record(draft: Path, target: Path) -> _Record:
    from hashlib import file_digest

    with draft.open("rb") as file:
        return _Record(_compute_key(target, os.fstat(file.fileno())), file_digest(file, "sha256").digest())


def _compute_key(path: Path, status: os.stat_result) -> bytes:
    """The modification time distinguishes an output from an identical original that was later moved to its path."""
    from hashlib import blake2b

    identity = f"{status.st_size}:{status.st_mtime_ns}:{os.path.normcase(path.resolve())}"
    return blake2b(os.fsencode(identity), digest_size=16).digest()


def _insert_records(records: list[_Record]) -> None:
    with _open_database() as database:
        database.executemany("INSERT INTO outputs (key, digest) VALUES (?, ?)", records)
        database.execute("DELETE FROM outputs WHERE id <= (SELECT max(id) FROM outputs) - ?", [MAX_RECORD_COUNT])


@contextmanager
def _open_database() -> Iterator[Connection]:
    """Commits when the block ends."""
    import sqlite3

    path = get_database_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS, isolation_level="IMMEDIATE")) as database:
        database.executescript(_SCHEMA)
        with database:
            yield database
