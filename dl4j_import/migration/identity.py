"""Tells whether an output folder belongs to the project that is being migrated."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dl4j_import.migration.found import File
from dl4j_import.migration.manifest import Migration
from dl4j_import.models.hashing import sha256

_ORIGIN = re.compile(r'\[remote "origin"\][^\[]*?\burl\s*=\s*(?:\w+://)?(?:\S*@)?(\S+)')


def marks_of(project: Path, output: Path) -> list[str]:
    """Hashes of where the project lies and of where it was cloned from, which are both private."""
    project = project.resolve()
    way = str(project)
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError):
        way = os.path.relpath(project, output.resolve())
    marks = [Path(way).as_posix(), *_origin(project)]
    return [sha256(os.fsencode(each)) for each in marks]


def _origin(project: Path) -> list[str]:
    """The address of its Git repository, with no login, and its path in there. Git is not run."""
    for folder in (project, *project.parents):
        with suppress(OSError):
            if (folder / ".git").exists():
                config = folder / ".git/config"
                text = config.read_text("utf-8", "replace") if config.is_file() else ""
                inside = project.relative_to(folder).as_posix()
                return [f"{address} {inside}" for address in _ORIGIN.findall(text)]
    return []


def is_same_project(last: Migration, project: Path, output: Path, files: Sequence[File]) -> bool:
    """Its marks tell a project whose models have changed, and its models one that has moved."""
    if set(last.marks) & set(marks_of(project, output)):
        return True
    has_its_name = last.folder == project.resolve().name
    if not last.marks:
        # The first releases kept no marks.
        paths = {str(each.location) for each in files}
        shares_a_path = any(each.source in paths for each in last.models)
        if has_its_name and (shares_a_path or output.resolve().is_relative_to(project.resolve())):
            return True
    if not last.models:
        # Only a run that came to its end, and has left nothing, gives the folder up.
        return last.complete and not (last.leftovers or last.spared)
    hashes = {each.sha256 for each in files}
    is_still_here = [
        all(row["sha256"] in hashes for row in model.files if row["role"] in ("model", "weights"))
        for model in last.models
    ]
    return all(is_still_here) or (has_its_name and any(is_still_here))
