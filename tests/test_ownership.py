"""How outputs are recognised, and what happens when their database is lost, damaged, full or shared."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from unglass import UnglassError
from unglass.runtime import ownership
from unglass.runtime.atomic import check_outputs, replacing_file, write_file
from unglass.runtime.ownership import STATE_DIRECTORY_VARIABLE, allow_overwrite, get_database_path

WRITER_PROGRAM = """
import sys
from pathlib import Path
from unglass.runtime.atomic import write_file
print(flush=True)
sys.stdin.read()
for index in range(30):
    for name in ("shared", f"{sys.argv[2]}-{index}"):
        write_file(Path(sys.argv[1], name), f"{sys.argv[2]} {index}".encode())
"""


@pytest.fixture
def output(tmp_path, monkeypatch):
    """A recorded output, alone in its directory and in its database."""
    monkeypatch.setenv(STATE_DIRECTORY_VARIABLE, str(tmp_path / "state"))
    write_file(path := tmp_path / "photos" / "clean.jpg", b"output")
    return path


def assert_protected(path, message="--overwrite"):
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(UnglassError, match=message):
        check_outputs([path], [])
    with pytest.raises(UnglassError, match=message):
        write_file(path, b"replacement")
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_an_output_is_recognised_under_any_name_and_has_no_sidecar(output, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(output.parent)
    monkeypatch.chdir(tmp_path)
    for path in (output, output.relative_to(tmp_path), tmp_path / "link" / output.name):
        write_file(path, str(path).encode())
        assert output.read_text() == str(path)
    assert list(output.parent.iterdir()) == [output]


def test_an_edit_that_preserves_size_and_modification_time_is_detected(output):
    status = output.stat()
    output.write_bytes(b"edited")
    os.utime(output, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert_protected(output)


def test_an_identical_file_at_another_path_is_protected(output):
    assert_protected(shutil.copy2(output, output.with_name("kept.jpg")))


def test_an_identical_original_moved_to_the_outputs_path_is_protected(output):
    original = shutil.copy(output, output.with_name("original.jpg"))
    os.utime(original, (1e9, 1e9))
    assert_protected(original.replace(output))


def test_a_file_created_during_the_write_is_protected(output):
    path = output.with_name("late.jpg")
    with pytest.raises(UnglassError, match="--overwrite"), replacing_file(path) as draft:
        draft.write_bytes(b"output")
        path.write_bytes(b"user's")
    assert path.read_bytes() == b"user's"


def test_the_permission_to_overwrite_ends_with_its_block(output):
    with pytest.raises(KeyError), allow_overwrite(True):
        raise KeyError
    output.write_bytes(b"edited")
    assert_protected(output)


def test_a_special_file_is_never_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(UnglassError, match="not a regular file"):
        check_outputs([pipe], [], overwrite=True)


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100, "truncated"])
def test_a_lost_or_damaged_database_refuses_and_is_rebuilt(output, content):
    database_path = get_database_path()
    if content is None:
        shutil.rmtree(database_path.parent)
    else:
        database_path.write_bytes(database_path.read_bytes()[:5000] if content == "truncated" else content)
    assert_protected(output)
    with allow_overwrite(True):
        write_file(output, b"second")
    write_file(output, b"third")
    assert output.read_bytes() == b"third"


def test_an_unwritable_state_directory_does_not_fail_a_write(output, monkeypatch):
    monkeypatch.setenv(STATE_DIRECTORY_VARIABLE, str(output / "state"))  # unlike a mode, this also stops root
    write_file(path := output.with_name("new.jpg"), b"first")
    assert_protected(path, STATE_DIRECTORY_VARIABLE)
    with allow_overwrite(True):
        write_file(path, b"second")
    assert path.read_bytes() == b"second"


def test_a_locked_database_does_not_fail_a_write_or_get_deleted(output, monkeypatch):
    monkeypatch.setattr(ownership, "LOCK_TIMEOUT_SECONDS", 0.01)
    with closing(sqlite3.connect(get_database_path())) as database:
        database.execute("BEGIN EXCLUSIVE")
        write_file(output.with_name("new.jpg"), b"first")
    write_file(output, b"second")
    assert_protected(output.with_name("new.jpg"))


def test_the_default_database_is_in_the_home_directory(tmp_path, monkeypatch):
    monkeypatch.delenv(STATE_DIRECTORY_VARIABLE)
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for content in (b"first", b"second"):
        write_file(tmp_path / "clean.jpg", content)
    assert len(list((tmp_path / "home").rglob("unglass/outputs-v1.sqlite3"))) == 1


def test_a_user_without_a_home_directory_gets_no_stray_files(tmp_path, monkeypatch):
    for name in (STATE_DIRECTORY_VARIABLE, "XDG_STATE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path / "clean.jpg", b"output")
    assert list(tmp_path.iterdir()) == [tmp_path / "clean.jpg"]


def test_the_oldest_records_are_evicted(output, monkeypatch):
    monkeypatch.setattr(ownership, "MAX_RECORD_COUNT", 3)
    newer_paths = [output.with_name(f"{index}.jpg") for index in range(3)]
    for path in newer_paths:
        write_file(path, b"output")
    check_outputs(newer_paths, [])
    assert_protected(output)


def test_concurrent_processes_lose_no_record(output):
    get_database_path().unlink()
    command, pipes = (
        [sys.executable, "-c", WRITER_PROGRAM, output.parent],
        dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
    )
    writers = [subprocess.Popen([*command, name], **pipes) for name in "abcd"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 4
    paths = set(output.parent.iterdir()) - {output}
    assert len(paths) == 4 * 30 + 1
    check_outputs(paths, [])
