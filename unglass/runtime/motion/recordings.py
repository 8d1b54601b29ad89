"""The tables in a log: one file, a folder or zip of them, or Sensor Logger's JSON."""

import codecs
import csv
import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np

from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.motion.formats import plain_name
from unglass.runtime.motion.tables import Table, text_table

MAX_BYTES = 2**30  # of one file, unpacked
CHUNK_BYTES = 2**21
_TEXT = (".csv", ".txt", ".tsv", ".gcsv")
_EUROC_PATHS = ("imu0/data.csv", "mav0/imu0/data.csv")
_NUMBERS = ("time", "seconds_elapsed", "qx", "qy", "qz", "qw", "x", "y", "z")


class _Sample(msgspec.Struct, gc=False):
    """Of Sensor Logger's JSON, which writes its numbers as text. Naming the fields makes it several times faster."""

    sensor: str
    time: float = math.nan
    seconds_elapsed: float = math.nan
    qx: float = math.nan
    qy: float = math.nan
    qz: float = math.nan
    qw: float = math.nan
    x: float = math.nan
    y: float = math.nan
    z: float = math.nan
    platform: Any = None
    standardisation: Any = None


@dataclass(frozen=True)
class Recording:
    tables: dict[str, Callable[[], Table]]  # by `plain_name`, each read when needed
    metadata: dict[str, Any]

    @property
    def standardised_ios(self) -> bool:
        """Sensor Logger then rewrites its quaternions, in a way that it does not document."""
        settings = {str(key).lower(): str(value).lower() for key, value in self.metadata.items()}
        return settings.get("platform") == "ios" and settings.get("standardisation") == "true"

    def read_ahead(self, names: Iterable[str], pool: Executor) -> Recording:
        """The same, with these tables already on their way. A failure shows only when its table is asked for."""
        started = {name: pool.submit(self.tables[name]).result for name in names if name in self.tables}
        return replace(self, tables=self.tables | started)


def open_recording(path: Path) -> Recording:
    if path.is_dir():
        return folder_recording(path)
    return {".zip": zip_recording, ".json": json_recording}.get(path.suffix.lower(), file_recording)(path)


def file_recording(path: Path) -> Recording:
    """A lone file is still subject to the metadata beside it."""
    beside = path.with_name("Metadata.csv")
    metadata = _metadata(read_chunks(beside)) if beside.is_file() else {}
    return Recording({plain_name(path.stem): lambda: text_table(str(path), path.stem, read_chunks(path))}, metadata)


def folder_recording(folder: Path) -> Recording:
    names = [*(path.name for path in folder.iterdir()), *_EUROC_PATHS]
    return _of_files(folder, {name: partial(read_chunks, folder / name) for name in names if (folder / name).is_file()})


def zip_recording(path: Path) -> Recording:
    def unpack(member: zipfile.ZipInfo) -> Iterator[bytes]:
        _check_size(f"{path}/{member.filename}", member.file_size)
        with (
            explained(f"cannot unpack {path}", Exception),  # each codec has its own
            zipfile.ZipFile(path) as archive,
            archive.open(member) as file,
        ):
            yield from iter(partial(file.read, CHUNK_BYTES), b"")

    with explained(f"cannot unpack {path}", OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return _of_files(path, {member.filename: partial(unpack, member) for member in archive.infolist()})


def json_recording(path: Path) -> Recording:
    with explained(f"cannot read the motion log {path}", OSError):
        _check_size(str(path), path.stat().st_size)
        content = path.read_bytes()
    start = len(codecs.BOM_UTF8) if content.startswith(codecs.BOM_UTF8) else 0
    with explained(f"cannot read {path} as Sensor Logger's JSON", msgspec.DecodeError):
        samples = msgspec.json.decode(memoryview(content)[start:], type=list[_Sample], strict=False)
    sensors: dict[str, list[_Sample]] = defaultdict(list)
    for sample in samples:
        sensors[sample.sensor].append(sample)

    def table(name: str) -> Table:
        rows = sensors[name]
        titles = [title for title in _NUMBERS if not math.isnan(getattr(rows[0], title))]

        def parse(some: Sequence[_Sample], columns: Sequence[int]) -> np.ndarray:
            return np.column_stack([np.fromiter(map(attrgetter(titles[index]), some), float) for index in columns])

        return Table(f"{path}, {name}", name, titles, len(titles), rows, np.arange(len(rows)), "sample", parse)

    metadata = msgspec.structs.asdict(sensors["Metadata"][0]) if "Metadata" in sensors else {}
    return Recording({plain_name(name): partial(table, name) for name in sensors}, metadata)


def read_chunks(path: Path) -> Iterator[bytes]:
    with explained(f"cannot read the motion log {path}", OSError), path.open("rb") as file:
        _check_size(str(path), path.stat().st_size)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def _get_table_name(path: PurePosixPath) -> str:
    """EuRoC names the directory after the sensor, as in imu0/data.csv, and Gyroflow the file after the video."""
    if path.name == "data.csv" and re.fullmatch(r"[a-z_]+\d", path.parent.name):
        return plain_name(path.parent.name)
    return plain_name(path.name if path.suffix.lower() == ".gcsv" else path.stem)


def _of_files(home: Path, files: dict[str, Callable[[], Iterator[bytes]]]) -> Recording:
    def table(name: str) -> Table:
        return text_table(f"{home}/{name}", PurePosixPath(name).stem, files[name]())

    names: dict[str, str] = {}
    for name in sorted(files):
        path = PurePosixPath(name)
        is_table = path.suffix.lower() in _TEXT and not path.name.startswith(".")
        if is_table and names.setdefault(_get_table_name(path), name) != name:
            raise UnglassError(f"{home} holds both {names[_get_table_name(path)]} and {name}; give one recording")
    metadata = _metadata(files[names["metadata"]]()) if "metadata" in names else {}
    return Recording({plain: partial(table, name) for plain, name in names.items()}, metadata)


def _metadata(chunks: Iterator[bytes]) -> dict[str, Any]:
    lines = next(chunks, b"")[:10_000].decode("utf-8-sig", errors="replace").replace(";", ",").splitlines()
    return next(csv.DictReader(lines), {})


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise UnglassError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MB for a motion log")
