"""Keeps a command from writing over the files that it reads, even with --force."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dl4j_converters.errors import ExportError, ModelError
from dl4j_converters.formats.dl4j.beside import parameters_beside
from dl4j_converters.formats.table import dl4j_files


def protect_sources(output: Path, sources: Sequence[Any]) -> None:
    """Refuses an output that is, holds or is a part of one of the sources that are paths."""
    paths = [Path(source) for source in sources if isinstance(source, str)]
    if os.path.exists(output):  # noqa: PTH110  (Path's raises for a name that is too long)
        paths += filter(None, map(_parameters_of, list(paths)))
    for path in paths:
        if _would_replace(output.resolve(), path.resolve()):
            raise ExportError(f"writing {output} would replace {path}; choose another output")


def _parameters_of(source: Path) -> Path | None:
    """The file that reading would pair with this one, if this is a configuration."""
    configuration = source / "configuration.json" if source.is_dir() else source
    with suppress(ModelError, OSError):
        if configuration.is_file() and not zipfile.is_zipfile(configuration):
            found = parameters_beside(configuration)
            return found if isinstance(found, Path) else None
    return None


def _would_replace(output: Path, source: Path) -> bool:
    if source.is_relative_to(output) or not (output.is_file() and source.exists()):
        return source.is_relative_to(output)
    # A folder's model is its configuration.json or, without one, the zip that it holds.
    is_part = output.is_relative_to(source) and (
        output.name == "configuration.json"
        or (not (source / "configuration.json").exists() and _is_model_archive(output))
    )
    return is_part or output.samefile(source)


def _is_model_archive(path: Path) -> bool:
    with suppress(ModelError), dl4j_files(path) as container:
        return "coefficients.bin" in container.entries or path.suffix.lower() == ".zip"
    return False
