"""SHA-256, by which exports, comparisons and migrations name their files."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

# Merely running a generated project makes these.
_CACHES = {"__pycache__", ".pytest_cache", ".ruff_cache"}


def sha256(source: Path | bytes | bytearray | memoryview | Iterable[bytes]) -> str:
    """Hashes a file, a folder, or bytes that come whole or in pieces.

    A folder's hash is that of the lines that `sha256sum` gives for its files, sorted by path.
    Python's caches do not count.
    """
    if isinstance(source, Path) and source.is_dir():
        files = (f.relative_to(source) for f in source.rglob("*") if f.is_file())
        names = sorted(f.as_posix() for f in files if _CACHES.isdisjoint(f.parent.parts))
        return sha256(os.fsencode(f"{sha256(source / name)}  {name}\n") for name in names)
    if isinstance(source, Path):
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256()
    for piece in [source] if isinstance(source, bytes | bytearray | memoryview) else source:
        digest.update(piece)
    return digest.hexdigest()
