"""Build files as text, from inside one folder only. Nothing in them is ever run."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from dl4j_converters.containers.text import decoded
from dl4j_converters.errors import FileFormatError

GROUP = r"org\.(?:deeplearning4j|nd4j)"
_MOST_BYTES = 1 << 20
_MOST_STEPS = 50
_LONGEST_VERSION = 200
_REFERENCE = re.compile(r"\$\{([^}]*)\}|\$([\w.]*\w)")


@dataclass(frozen=True)
class Dependency:
    file: Path
    artifact: str
    # It keeps a `$` where a variable has no value.
    version: str


@dataclass(frozen=True)
class BuildTree:
    root: Path

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def upwards(self, folder: Path) -> list[Path]:
        return [each for each in (folder, *folder.parents) if each.is_relative_to(self.root)]

    def text(self, path: Path) -> str:
        """Empty for a file that is not there, or lies outside the root."""
        try:
            if not (path.is_file() and path.resolve().is_relative_to(self.root)):
                return ""
            if path.stat().st_size > _MOST_BYTES:
                raise self.unreadable(path, "it is too large")
            return "\n".join(decoded(path.read_bytes()).splitlines())
        except OSError as error:
            raise self.unreadable(path, error.strerror) from None

    def unreadable(self, path: Path, cause: object) -> FileFormatError:
        return FileFormatError(f"{self.name(path)} cannot be read ({cause})")


def expanded(version: str, values: Callable[[str], Iterable[str]]) -> set[str]:
    """What a version can come to, once its variables are replaced by their values."""
    done, waiting = set[str](), [version.strip()]
    for _ in range(_MOST_STEPS):
        if not waiting:
            return done
        text = waiting.pop()[:_LONGEST_VERSION]
        if (found := _REFERENCE.search(text)) and (
            known := set(values(found[1] or found[2] or ""))
        ):
            waiting += [text[: found.start()] + v.strip() + text[found.end() :] for v in known]
        else:
            done.add(text)
    return {version[:_LONGEST_VERSION]}
