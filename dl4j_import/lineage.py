"""The files that a model was loaded from, for an export to name by their hashes."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dl4j_converters.formats.table import files_in_folder
from dl4j_converters.options import Options


@dataclass(frozen=True)
class _File:
    """Hashed only when asked, since most loads lead to no export."""

    path: Path
    stamp: tuple[int, ...]

    def sha256(self) -> str | None:
        """None if the file is no longer the one that was loaded."""
        with suppress(OSError):
            if _stamp(self.path) == self.stamp:
                with self.path.open("rb") as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()
        return None


@dataclass(frozen=True)
class Lineage:
    # By role: a file, or the hash of bytes.
    files: Mapping[str, _File | str]
    has_normalizer: bool
    swaps_red_blue: bool

    def hashes(self) -> dict[str, str]:
        found = {role: x if isinstance(x, str) else x.sha256() for role, x in self.files.items()}
        return {role: digest for role, digest in found.items() if digest}


def note_lineage(model: Any, source: Any, options: Options) -> None:
    given = {"source": source, "weights": options.weights, "normalizer": options.normalize}
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
        given["source"], weights = files_in_folder(Path(source))
        given["weights"] = options.weights or weights
    files: dict[str, _File | str] = {}
    for role, each in given.items():
        if isinstance(each, bytes | bytearray | memoryview):
            files[role] = hashlib.sha256(each).hexdigest()
        # Unlike Path's, this test does not raise for text that is too long to be a name.
        elif isinstance(each, str | os.PathLike) and os.path.isfile(each):  # noqa: PTH113
            files[role] = _File(Path(each).absolute(), _stamp(Path(each)))
    model._dl4j_lineage = Lineage(files, bool(options.normalize), bool(options.swap_red_blue))


def lineage_of(model: Any) -> Lineage | None:
    return getattr(model, "_dl4j_lineage", None)


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
