"""Stand-ins for the paths that native code cannot open, though Python can.

TensorFlow reads a path as a pattern. On Windows it also fails on one that is not ASCII, is on a
network share, or is long, and libjpeg and Java's command line have faults of the same kind.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dl4j_converters.containers.atomic import staging_folder

_IS_WINDOWS = sys.platform == "win32"
# Windows allows 259 characters. A folder of ours and TensorFlow's temporary names take 120.
_LONGEST = 135


def is_plain(path: Path) -> bool:
    text = str(path.absolute())
    if _IS_WINDOWS:
        is_share = text.startswith(("\\\\", "//"))
        return text.isascii() and "[" not in text and not is_share and len(text) <= _LONGEST
    return not re.search(r"[\[*?\\\ud800-\udfff]", text)


def plain_temp() -> Path:
    """The user's folder for temporary files, or the system's if the user's path is not plain."""
    own = Path(tempfile.gettempdir())
    if is_plain(own):
        return own
    return Path(os.environ["SYSTEMROOT"], "Temp") if _IS_WINDOWS else Path("/tmp")


@contextmanager
def plain_temporary_files() -> Iterator[None]:
    """For a library that hands temporary files of its own to native code."""
    before, tempfile.tempdir = tempfile.gettempdir(), str(plain_temp())
    try:
        yield
    finally:
        tempfile.tempdir = before


@contextmanager
def plain_folder(near: Path | None = None) -> Iterator[Path]:
    """A temporary folder with a plain path. It is inside `near` if that is plain."""
    if near is not None and is_plain(near):
        with staging_folder(near) as folder:
            yield folder
    else:
        with tempfile.TemporaryDirectory(dir=plain_temp(), ignore_cleanup_errors=True) as name:
            yield Path(name)


@contextmanager
def folder_to_read(path: Path) -> Iterator[str]:
    """Yields the folder's path, or that of a copy if it is not plain."""
    if is_plain(path):
        yield str(path)
        return
    with plain_folder() as copy:
        _copy_contents(path, copy)
        yield str(copy)


@contextmanager
def folder_to_write(path: Path) -> Iterator[str]:
    """Yields a plain path to write a folder to. What is written ends up at `path`."""
    if is_plain(path):
        yield str(path)
        return
    with plain_folder() as draft:
        yield str(draft)
        _copy_contents(draft, path)


def _copy_contents(source: Path, target: Path) -> None:
    """Unlike a move or `copytree`, this leaves the temporary folder's permissions behind."""
    target.mkdir(exist_ok=True)
    for entry in source.iterdir():
        if entry.is_dir():
            _copy_contents(entry, target / entry.name)
        else:
            shutil.copyfile(entry, target / entry.name)
