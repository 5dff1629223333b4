"""Finds the files of the build that a folder lies in. They are only read, and never run."""
# Where a folder may not be entered, os.path answers False and pathlib raises.
# ruff: noqa: PTH110, PTH111, PTH112, PTH113

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dl4j_converters.containers.text import decoded
from dl4j_converters.errors import FileFormatError

_PROJECT_FILES = (
    *("pom.xml", "build.sbt", "build.sc", "build.mill", "project.clj", "build.boot", "deps.edn"),
    *("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
    *("gradle.properties", "gradle/libs.versions.toml"),
)
_HELPER_FILES = (
    *("*.gradle", "*.gradle.kts", "*.sbt", "gradle.lockfile", ".mvn/*.config"),
    *("gradle/*.gradle", "gradle/*.kts", "gradle/*.toml", "project/*.scala"),
)
_CODE_SUFFIXES = (".gradle", ".kts", ".kt", ".groovy", ".java")
_NAMED_SUFFIXES = (".gradle", ".kts", ".properties", ".toml")
# A module, a parent or a script that a file names, less a variable such as $rootDir in front.
_NAMED_PATH = re.compile(
    r"""(?:["']|<module>|<relativePath>)\s*(?:\$[\w.{}]+/)?([\w.:/\\ -]{1,200})(?=["'<\n])"""
)
_MOST_FILES = 500
_MOST_BYTES = 1 << 20
_MOST_ENTRIES = 2000


def build_files(folder: Path) -> dict[Path, str]:
    """The text of each file, the nearest project's first. Raises if one cannot be read."""
    projects = [each for each in upwards(folder) if is_project(each)]
    texts: dict[Path, str] = {}
    # Both lists grow while they are read.
    for project in projects:
        files = list(_own_files(project))
        for file in files:
            if file in texts or not os.path.isfile(file):
                continue
            if len(texts) == _MOST_FILES or file.stat().st_size > _MOST_BYTES:
                raise FileFormatError("the build is too large to read")
            texts[file] = "\n".join(decoded(file.read_bytes()).splitlines())
            for path in _named_paths(texts[file], {file.parent, project}):
                if path.suffix in _NAMED_SUFFIXES or path.name.endswith("pom.xml"):
                    files.append(path)
                elif path not in projects and is_project(path):
                    projects.append(path)
        # sbt names a module by a variable, and Gradle's settings may list them in a loop.
        inner = sorted(islice(project.iterdir(), _MOST_ENTRIES))
        projects += [p for p in inner if p not in projects and not p.is_symlink() if is_project(p)]
    return texts


def upwards(folder: Path) -> Iterator[Path]:
    for each in (folder, *folder.parents):
        yield each
        # A submodule's .git is a file, and the build may go on above it.
        if os.path.isdir(each / ".git"):
            return


def is_project(folder: Path) -> bool:
    """A stray build file does not make one project of a home folder or of the temporary one."""
    if not any(os.path.isfile(folder / name) for name in _PROJECT_FILES):
        return False
    shared = (Path(os.path.expanduser("~")), Path(tempfile.gettempdir()))
    return not any(each.resolve().is_relative_to(folder) for each in shared)


def _own_files(project: Path) -> Iterator[Path]:
    yield from (project / name for name in _PROJECT_FILES)
    for pattern in _HELPER_FILES:
        yield from sorted(project.glob(pattern))
    for name in ("buildSrc", "build-logic"):
        sources = islice((project / name).glob("src/main/**/*"), _MOST_ENTRIES)
        yield from sorted(each for each in sources if each.suffix in _CODE_SUFFIXES)


def _named_paths(text: str, bases: set[Path]) -> Iterator[Path]:
    for name in dict.fromkeys(_NAMED_PATH.findall(text)):
        relative = re.sub(r"[:\\]", "/", name.strip()).lstrip("/")
        for base in sorted(bases):
            if os.path.exists(base / relative):
                yield (base / relative).resolve()
