"""What a run keeps in the output folder while it lasts, so that it may be stopped at any moment.

Files are made in the area, and noted in its journal before they move out. So whatever a stopped run
left is either in the area, which the next run clears, or known by its hash.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath

import filelock

from dl4j_converters.containers.atomic import STAGING_PREFIX, staging_folder
from dl4j_converters.errors import ExportError

AREA, _LOCK, _JOURNAL = f"{STAGING_PREFIX}run", ".migrate.lock", "journal"


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExportError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def work_area(output: Path) -> Iterator[WorkArea]:
    """Keeps other runs out of the folder. The system lifts the lock of one that is killed."""
    lock = filelock.FileLock(output / _LOCK, timeout=0)
    with _writing(output):
        output.mkdir(parents=True, exist_ok=True)
        for each in (output / _LOCK, output / AREA, output / AREA / _JOURNAL):
            if each.is_symlink():
                raise ExportError(f"{each} is a link, so it is not written to; remove it")
        try:
            lock.acquire()
        except filelock.Timeout:
            raise ExportError(
                f"another run of migrate is writing to {output}; wait for it to end, or choose "
                "another output folder"
            ) from None
    try:
        yield WorkArea(output)
    finally:
        # Before the release, since afterwards the file may be another run's.
        with suppress(OSError):
            (output / _LOCK).unlink()
        lock.release()


class WorkArea:
    def __init__(self, output: Path) -> None:
        self._output, self._path = output, (output / AREA).absolute()
        self._journal = self._path / _JOURNAL

    def recover(self) -> list[tuple[str, str]]:
        """Clears what stopped runs left, and gives the name and hash of each file they moved."""
        with _writing(self._output):
            self._clear_drafts()
            lines = self._journal.read_bytes().splitlines() if self._journal.is_file() else []
        moves = []
        for line in lines:
            # The file of a line that was cut short never moved.
            with suppress(ValueError):
                match json.loads(line):
                    case [str(name), str(value)] if _is_output_name(name):
                        moves.append((name, value))
        return moves

    @contextmanager
    def drafts(self) -> Iterator[Path]:
        with ExitStack() as stack:
            with _writing(self._output):
                self._path.mkdir(exist_ok=True)
                folder = stack.enter_context(staging_folder(self._path))
            yield folder

    def note(self, name: str, value: str) -> None:
        with _writing(self._output / name):
            _append(self._journal, f"\n{json.dumps([name, value])}")

    def move_out(self, draft: Path, name: str) -> None:
        """The output is at every moment the old one, the new one, or absent."""
        target = self._output / name
        with _writing(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            # What is private stays private, on disks that know permissions.
            with suppress(OSError):
                shutil.copymode(target, draft)
            if not target.is_dir():
                draft.replace(target)
                return
            with self.drafts() as spare:
                try:
                    target.rename(spare / "old")
                    draft.rename(target)
                except BaseException:
                    if not target.exists():
                        (spare / "old").rename(target)
                    raise

    def write(self, name: str, text: str) -> None:
        with self.drafts() as folder, _writing(self._output / name):
            _append(folder / name, text)
            self.move_out(folder / name, name)

    def remove(self) -> None:
        """For when the manifest knows all that the journal does."""
        # The area stays if somebody has put a file of their own in it.
        with suppress(OSError):
            self._clear_drafts()
            self._journal.unlink(missing_ok=True)
            self._path.rmdir()

    def _clear_drafts(self) -> None:
        for drafts in self._path.glob(STAGING_PREFIX + "[0-9a-f]" * 8):
            shutil.rmtree(drafts, ignore_errors=True)


def _is_output_name(name: str) -> bool:
    path = PurePath(name)
    return bool(path.name) and not path.anchor and "\0" not in name


def _append(path: Path, text: str) -> None:
    with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
        file.flush()
        # Some disks report that they are full only now; and a crash must not leave an empty file.
        os.fsync(file.fileno())
