"""Output that appears whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from dl4j_converters.errors import ExportError

STAGING_PREFIX = ".partial-"


def check_target(path: Path, overwrite: bool) -> None:
    """Refuse before any work is done. An empty file or folder counts as free."""
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise ExportError(f"{path} is a device or a pipe, so it is not replaced; name a file")
        if not path.exists() or not (any(path.iterdir()) if path.is_dir() else path.stat().st_size):
            return
    except OSError as error:
        raise ExportError(f"cannot write {path}: {error.strerror}") from None
    if not overwrite:
        raise ExportError(f"{path} already exists; pass --force (overwrite=True) to replace it")
    if path.is_dir() and not (path / "saved_model.pb").is_file():
        raise ExportError(f"{path} is a folder that holds no SavedModel, so it is not replaced")


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder in `parent`, whose files get the permissions that they would get there."""
    folder = parent / f"{STAGING_PREFIX}{secrets.token_hex(4)}"
    # On Windows, tempfile's mode 0o700 bars other users from the files even after they have moved
    # out. Elsewhere it only hides the drafts.
    folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def staged(
    path: Path,
    overwrite: bool,
    companion: Path | None = None,
    outdated: Callable[[Path, Path], Iterable[Path]] = lambda old, new: (),
) -> Iterator[Path]:
    """Yields a path to write to, and moves what is there to `path` if the block succeeds.

    A `companion` is a file that appears with it or not at all. The block writes it under its own
    name, beside the yielded path.

    A folder is merged into one that exists. `outdated` takes the two, and names the files of the
    old one that are to go, relative to it. Its other files stay, unless new ones have their names.
    """
    paths = [path, companion] if companion else [path]
    for each in paths:
        check_target(each, overwrite)
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with staging_folder(target.parent) as folder:
            fresh = folder / f"new{path.suffix}"
            yield fresh
            _flush(fresh)
            for each in paths:
                check_target(each, overwrite)
            with _brought_along(companion, folder) if companion else nullcontext():
                if target.is_dir() and fresh.is_dir():
                    _merge(target, fresh, outdated(path, fresh), folder / "old")
                else:
                    _replace(target, fresh)
    except OSError as error:
        raise ExportError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _brought_along(companion: Path, folder: Path) -> Iterator[None]:
    """Moves it into place, and brings back what was there if the block fails."""
    target, fresh, spare = companion.resolve(), folder / companion.name, folder / "old-companion"
    _flush(fresh)
    try:
        if target.exists():
            with suppress(OSError):
                shutil.copymode(target, fresh)
            target.rename(spare)
        fresh.rename(target)
        yield
    except BaseException:
        if spare.exists():
            spare.replace(target)
        elif not fresh.exists():
            target.unlink()
        raise


def _flush(fresh: Path) -> None:
    """Some disks report that they are full only now; and a crash must not leave an empty file."""
    for path in fresh.rglob("*") if fresh.is_dir() else [fresh]:
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def _replace(target: Path, fresh: Path) -> None:
    if target.is_dir():
        if any(target.iterdir()):
            raise ExportError(f"{target} is a folder, so no file replaces it; choose another name")
        target.rmdir()
    if target.is_file() and fresh.is_file():
        # A private file stays private, on disks that know permissions.
        with suppress(OSError):
            shutil.copymode(target, fresh)
    if not (target.is_file() and fresh.is_dir()):
        fresh.replace(target)
        return
    # A folder cannot replace a file in one step.
    _move_all([(target, fresh.with_name("old")), (fresh, target)])


def _merge(target: Path, fresh: Path, outdated: Iterable[Path], spare: Path) -> None:
    """The other files never move, so that not even a crash can lose them."""
    names = {path.relative_to(fresh) for path in fresh.rglob("*")}
    files = {name for name in names if (fresh / name).is_file()}
    for name in sorted(names - files):
        if (target / name).is_symlink():
            raise ExportError(f"{target / name} is a link, so it is not written to; remove it")
        (target / name).mkdir(exist_ok=True)
    # The files at the top leave first and arrive last, so that no mixture opens as a model.
    leaving = sorted({*outdated, *files}, key=lambda name: len(name.parts))
    arriving = [name for name in reversed(leaving) if name in files]
    spare.mkdir()
    moves = [(target / name, spare / str(index)) for index, name in enumerate(leaving)]
    moves = [(old, away) for old, away in moves if old.is_file() or old.is_symlink()]
    _move_all([*moves, *((fresh / name, target / name) for name in arriving)])


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Moves everything back if one move fails."""
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.rename(source)
        raise
