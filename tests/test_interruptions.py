"""Real processes, killed or left without room midway."""

import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from unittest import mock

import pytest

from unglass.runtime import drafts
from unglass.runtime.atomic import check_replaceable, files_in, replacing_folder, write_file
from unglass.training import trainer

DECODER = ["--size=32x32", "--steps=1", "--only=vae_decoder"]
# Kills itself, so that no clean-up runs, just before it renames or deletes the nth file whose name holds the mark.
DYING = """
import os, signal, sys
left, mark = int(sys.argv.pop(1)), sys.argv.pop(1)
def die(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and mark in os.path.basename(arguments[0]):
        left -= 1 if event == "os.rename" or not mark else 0
        if left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
"""
REPLACE = """
from pathlib import Path
from unglass.runtime.atomic import replacing_folder
with replacing_folder(Path(sys.argv[-1], "out"), "result", lambda folder: {"a", "b"}) as draft:
    for name in "ab":
        (draft / name).write_text("new")
"""
COMMAND = "\nfrom unglass.cli.app import main\nmain()"
WAITING = "from unglass.cli.scratch import use_scratch_folder\nuse_scratch_folder()\ninput('ready\\n')"


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


def killed_at(nth, mark, program, *arguments):
    command = [sys.executable, "-B", "-c", DYING + program, *map(str, (nth, mark, *arguments))]
    return subprocess.run(command).returncode == -signal.SIGKILL


@pytest.mark.parametrize("nth", range(1, 7))
def test_a_swap_killed_at_any_point_gives_one_whole_result(tmp_path, nth):
    for name in ("a", "b", "mine"):
        write_file(tmp_path / "out" / name, b"old")
    assert killed_at(nth, "", REPLACE, tmp_path)
    assert check_replaceable(tmp_path / "out", "result", lambda folder: {"a", "b"}) == {"mine"}
    kept = b"old" if nth <= 2 else b"new"
    assert contents(tmp_path) == {"out/a": kept, "out/b": kept, "out/mine": b"old"}
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


def test_a_living_writers_draft_stays_unless_its_number_was_reused(tmp_path, monkeypatch):
    with replacing_folder(tmp_path / "out", "result", lambda folder: set()) as draft:
        assert drafts.abandoned(tmp_path / "out", "partial") == []
        monkeypatch.setattr("psutil.Process.create_time", lambda self: time.time() + 60)
        assert drafts.abandoned(tmp_path / "out", "partial") == [draft]
        monkeypatch.undo()


@pytest.fixture
def jobs(tmp_path, sd_checkpoint, photo_folder, captured):
    shutil.copytree(captured / "shop window", captured / "tram")
    training = ["--checkpoint", sd_checkpoint, "--size=32x32", "--steps=4", "--batch-size=1", "--save-every=0"]
    return {
        "export": ["export", sd_checkpoint, *DECODER, "--target=onnx", "--precision=fp32"],
        "export-coreml": ["export", sd_checkpoint, *DECODER, "--target=coreml", "--no-golden"],
        "calibrate": ["calibrate", sd_checkpoint, *DECODER],
        "train": ["train", photo_folder, *training],
        "run": ["run", captured],
    }


@pytest.mark.parametrize("job", ["export", "calibrate", "run"])
def test_a_killed_job_loses_nothing_and_the_next_leaves_no_drafts(cli, jobs, tmp_path, job):
    out = tmp_path / "results" / "out"
    cli(*jobs[job], "--out", out)
    write_file(out / "notes.txt", b"mine")
    before = contents(out)
    assert killed_at(1, ".partial-", COMMAND, *jobs[job], "--out", out)
    assert list(out.parent.rglob(".*.partial-*")) and set(before.values()) <= set(contents(out.parent).values())
    cli(*jobs[job], "--out", out)
    assert files_in(out.parent) == [f"out/{name}" for name in before] and list(out.parent.iterdir()) == [out]


def test_a_killed_jobs_temporary_files_are_removed_and_a_living_ones_stay(jobs, tmp_path, monkeypatch):
    (shared := tmp_path / "shared").mkdir()
    monkeypatch.setenv("TMPDIR", str(shared))
    assert killed_at(1, ".partial-", COMMAND, *jobs["export-coreml"], "--out", tmp_path / "out")
    (left,) = shared.glob("unglass-*.d")
    assert files_in(left) and not list(shared.glob("*.mlpackage"))

    with subprocess.Popen([sys.executable, "-c", WAITING], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as living:
        living.stdout.readline()
        (kept,) = shared.glob("unglass-*.d")
        subprocess.run([sys.executable, "-c", WAITING], input=b"\n", check=True)
        assert kept != left and list(shared.glob("unglass-*.d")) == [kept]
        living.communicate(b"\n")
    assert not list(shared.glob("unglass-*"))


def test_training_killed_while_it_saves_goes_on_from_the_save_before(cli, jobs, tmp_path):
    out = tmp_path / "results" / "out"
    assert killed_at(3, ".partial-", COMMAND, *jobs["train"], "--out", out) and not out.exists()
    with mock.patch.object(trainer, "_save", wraps=trainer._save) as save:
        cli(*jobs["train"], "--out", out)
    assert [call.args[2].step for call in save.call_args_list] == [3, 4] and list(out.parent.iterdir()) == [out]


def test_a_terminated_job_removes_its_draft(jobs, tmp_path):
    out = tmp_path / "results" / "out"
    running = subprocess.Popen([sys.executable, "-m", "unglass", *map(str, jobs["export"]), "--out", out])
    while running.poll() is None and not list(out.parent.glob(".*/golden")):
        time.sleep(0.01)
    running.terminate()
    assert running.wait() == 128 + signal.SIGTERM and not list(out.parent.iterdir())


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("job", ["export", "export-coreml", "calibrate", "train"])
def test_a_failed_write_gets_one_line_and_changes_nothing(refused, jobs, bundle_copy, tmp_path, job):
    out, before = bundle_copy if "export" in job else tmp_path / "new", contents(tmp_path)
    with files_limited_to(14_000):
        assert "cannot write" in refused(*jobs[job], "--out", out)
    assert contents(tmp_path) == before


def test_a_batch_without_room_keeps_its_earlier_photos(cli, jobs, tmp_path):
    cli(*jobs["run"], "--out", tmp_path / "out")
    before = contents(tmp_path)
    with files_limited_to(1000):
        assert "0 written, 2 failed" in cli(*jobs["run"], "--out", tmp_path / "out", "--strength=0.5", code=2)
    assert contents(tmp_path) == before
