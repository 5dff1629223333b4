"""Which Java files belong to a file's project. No other is ever read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from dl4j_converters.formats.dl4j.legacy.build_files import is_project, upwards

_PACKAGE = re.compile(rb"^(?:\xef\xbb\xbf)?\s*package\s+([\w.]+)", re.MULTILINE)
_HEAD_BYTES = 1 << 16
# What a build has copied or generated.
_OUTPUT_FOLDERS = {"target", "build", "out", "bin"}


@dataclass(frozen=True)
class SourceTree:
    root: Path
    # False for a folder that nothing marks as a project, and that may hold anything.
    is_deep: bool = True

    def files(self) -> Iterator[Path]:
        for folder, inner, names in os.walk(self.root):
            here = Path(folder)
            inner[:] = [name for name in inner if self.is_deep and not is_derived(here / name)]
            for path in (here / name for name in names if name.endswith(".java")):
                if not path.is_symlink() or path.resolve().is_relative_to(self.root):
                    yield path


def is_derived(folder: Path) -> bool:
    """Whether a tool has made it, so that any source in it is a copy."""
    is_output = folder.name in _OUTPUT_FOLDERS and is_project(folder.parent)
    return is_output or folder.name.startswith(".")


def tree_of(file: Path, boundary: Path | None = None) -> SourceTree:
    """Its build with the modules beside it or, without a build, its topmost package."""
    if nearest := next(filter(is_project, upwards(file.parent)), None):
        tree = SourceTree(list(takewhile(is_project, upwards(nearest)))[-1])
    elif (package := _package(file)) and file.parent.parts[-len(package) :] == package:
        tree = SourceTree(file.parents[len(package) - 1])
    else:
        tree = SourceTree(file.parent, is_deep=False)
    return tree if boundary is None or tree.root.is_relative_to(boundary) else SourceTree(boundary)


def _package(file: Path) -> tuple[str, ...]:
    with suppress(OSError), file.open("rb") as stream:
        if match := _PACKAGE.search(stream.read(_HEAD_BYTES)):
            return tuple(match[1].decode().split("."))
    return ()
