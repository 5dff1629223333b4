"""Whenever a run of `migrate` is stopped, the next one finishes the job."""

import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from dl4j_import import ExportError
from dl4j_import.migration import page
from dl4j_import.migration.converting import JobResult
from migrations import InProcess, run_with, saved

STEPS = ("mkdir", "rename", "replace", "fsync", "unlink", "rmdir", "chmod")


class FolderAndFile(InProcess):
    """Writes a folder and a file, which like real outputs differ each time."""

    def __init__(self, before=lambda: None):
        self.before = before

    def call(self, function, listener, group=None):
        self.before()
        job, drafts = function.args
        (drafts / job.name).mkdir()
        for name in (f"{job.name}/saved_model.pb", f"{job.name}/variables", f"{job.name}.keras"):
            (drafts / name).write_text(f"{job.files['model'].sha256} {os.urandom(8).hex()}")
        return JobResult(outputs=[[job.name], [f"{job.name}.keras"]])


def run(repo, output="out", **options):
    return run_with(FolderAndFile(**options), repo, output)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def before_each_step(patch, action):
    def wrapped(function):
        def step(*arguments, **options):
            action()
            return function(*arguments, **options)

        return step

    for name in STEPS:
        patch.setattr(os, name, wrapped(getattr(os, name)))


@pytest.fixture(params=["first run", "later run"])
def start(request, repo, monkeypatch):
    """An output folder with files of the user's, in which m.zip is yet to be converted."""
    monkeypatch.setattr(page, "render", lambda migration: page.MARK)
    folder = repo.parent / "start"
    if request.param == "later run":
        saved(repo / "m.zip", 0)
        run(repo, folder)
    saved(repo / "m.zip", 1)
    (folder / ".partial-notes").mkdir(parents=True)
    (folder / ".partial-notes/mine").write_text("mine")
    return folder


def assert_next_run_finishes(repo, folder):
    migration = run(repo, folder)
    assert migration and migration.complete and not migration.leftovers and not migration.spared
    names = {path.name for path in folder.iterdir()}
    assert names == {
        "m",
        "m.keras",
        "manifest.json",
        "proposed.toml",
        "report.html",
        ".partial-notes",
    }
    files, digest = contents(folder), migration.models[0].files[0]["sha256"]
    for name in ("m/saved_model.pb", "m/variables", "m.keras"):
        assert files[name].startswith(digest)
    assert files[".partial-notes/mine"] == "mine"


def states_of_a_run(repo, folder, monkeypatch):
    """A kill leaves the folder as it is at that moment, so copies stand for killed runs."""
    states, busy = {}, []

    def copy():
        if not busy:
            busy.append(True)
            state = str((contents(folder), sorted(folder.rglob("*"))))
            if state not in states:
                states[state] = shutil.copytree(folder, f"{folder}-{len(states)}")
            busy.clear()

    with monkeypatch.context() as patch:
        before_each_step(patch, copy)
        run(repo, folder)
    return [repo.parent / each for each in states.values()]


@pytest.mark.long
def test_a_kill_at_any_step(repo, start, monkeypatch):
    states = states_of_a_run(repo, start, monkeypatch)
    assert len(states) > 15
    for state in states:
        edited = shutil.copytree(state, state.with_name(f"{state.name} edited"))
        assert_next_run_finishes(repo, state)
        (edited / "m").mkdir(exist_ok=True)
        for name in ("m.keras", "m/notes"):
            (edited / name).write_text("mine")
        migration = run(repo, edited)
        assert not migration and not migration.leftovers
        assert contents(edited)["m.keras"] == contents(edited)["m/notes"] == "mine"


@pytest.mark.long
def test_a_second_kill_at_any_step_of_the_recovery(repo, start, monkeypatch):
    old = contents(start).get("m.keras")
    states = states_of_a_run(repo, start, monkeypatch)
    unrecorded = next(each for each in states if contents(each).get("m.keras") != old)
    with (unrecorded / ".partial-run/journal").open("a") as journal:
        journal.write('\n["a line that was cut sh')
    for state in states_of_a_run(repo, unrecorded, monkeypatch):
        assert_next_run_finishes(repo, state)


@pytest.mark.long
@pytest.mark.parametrize("fault", ["full for a moment", "full for good", "ctrl+c"])
def test_a_fault_at_any_step(repo, start, monkeypatch, fault):
    for number in itertools.count():
        folder, steps = shutil.copytree(start, f"{start}-{number}"), itertools.count()

        def fail(steps=steps, number=number):
            step = next(steps)
            if step == number and fault == "ctrl+c":
                raise KeyboardInterrupt
            if step == number or (step > number and fault == "full for good"):
                raise OSError(errno.ENOSPC, "No space left on device")

        worker = FolderAndFile()

        def call(function, *arguments, real=worker.call, **options):
            try:
                return real(function, *arguments, **options)
            except OSError as error:
                return JobResult(errors=[str(error)])

        worker.call = call
        with monkeypatch.context() as patch:
            before_each_step(patch, fail)
            try:
                run_with(worker, repo, folder)
            except ExportError as error:
                assert "No space left" in str(error)
            except KeyboardInterrupt:
                pass
        assert_next_run_finishes(repo, repo.parent / folder)
        if next(steps) <= number:
            break
    assert number > 15


def test_a_second_run_at_once_is_refused_and_disturbs_nothing(repo):
    def second():
        for _ in range(2):
            with pytest.raises(ExportError, match="another run of migrate is writing to out"):
                run(repo)

    saved(repo / "m.zip", 0)
    assert run(repo, before=second)
    assert run(repo).models[0].reused


def test_a_report_that_is_edited_during_a_run_is_kept(repo):
    saved(repo / "m.zip", 0)
    report = repo.parent / "out/report.html"
    with pytest.raises(ExportError, match="not replaced"):
        run(repo, before=lambda: report.write_text("mine"))
    assert report.read_text() == "mine"
    report.unlink()
    assert run(repo).models[0].reused


def test_a_link_that_the_user_put_in_an_output_is_kept(repo):
    saved(repo / "m.zip", 0)
    run(repo)
    (link := repo.parent / "out/m/data").symlink_to(repo)
    saved(repo / "m.zip", 1)
    assert "has been changed" in run(repo).models[0].errors[0]
    assert link.is_symlink()


@pytest.mark.long
def test_a_killed_run_takes_its_worker_along_and_frees_the_folder(repo):
    saved(repo / "m.zip", 0)
    # The worker keeps this pipe open for as long as it lives.
    (repo.parent / "a.py").write_text(
        "import sys, time\nprint('busy', file=sys.stderr, flush=True)\ntime.sleep(60)"
    )
    command = ["-c", "from dl4j_import import migrate; migrate('my repo', 'out', plugins='a.py')"]
    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "0"}
    with subprocess.Popen(
        [sys.executable, *command], stderr=subprocess.PIPE, env=environment
    ) as first:
        try:
            assert any(line.strip() == b"busy" for line in first.stderr)
            with pytest.raises(ExportError, match="another run"):
                run(repo)
        finally:
            first.kill()
        first.communicate(timeout=30)
    assert run(repo)
    names = {path.name for path in (repo.parent / "out").iterdir()}
    assert names == {"m", "m.keras", "manifest.json", "proposed.toml", "report.html"}
