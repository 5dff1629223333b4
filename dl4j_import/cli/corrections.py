"""`--corrections` for the commands that run one model."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.normalizer_text import is_normalizer_text, text_in_folder
from dl4j_import.api.data_way import data_files
from dl4j_import.api.settings import SETTINGS
from dl4j_import.api.toml_text import heading
from dl4j_import.migration.corrections import Correction, read_corrections


def fill_from_corrections(arguments: Namespace) -> None:
    """Give each setting that has no flag on the command line its value from the model's entry."""
    folder, correction = _entry(Path(arguments.model), arguments.corrections)
    values = _from_here(correction, folder)
    if plugin := values.pop("plugin", None):
        arguments.plugin = [*arguments.plugin, plugin]
    for row in SETTINGS:
        is_taken = row.key in values and arguments.command in row.commands
        if is_taken and getattr(arguments, row.name) is None:
            setattr(arguments, row.name, values[str(row.key)])
    if arguments.command == "evaluate" and not arguments.data:
        paths = (path for role, path in data_files(correction) if role.startswith("test_data"))
        arguments.data = [str(folder / path) for path in paths]


def _entry(model: Path, file: Path) -> tuple[Path, Correction]:
    """The migrated folder is the one from which a heading leads to the model."""
    entries = read_corrections(file.parent, file).by_source
    whole, own = (Path(os.path.normpath(each.absolute())) for each in (model, file.parent))
    # Unless the file lies in that folder, the longest heading tells.
    lies_there = any((own / source).exists() for source in entries)
    above = [
        each
        for each in whole.parents
        if whole.relative_to(each).as_posix() in entries and (each == own or not lies_there)
    ]
    if not above:
        raise FileFormatError(
            f"{file} has no entry for {model}; its heading is the model's path from the migrated "
            f"folder, such as {heading(f'models/{whole.name}')}"
        )
    return above[-1], entries[whole.relative_to(above[-1]).as_posix()]


def _from_here(correction: Correction, folder: Path) -> dict[str, Any]:
    """The values, with their paths as the command line would have them."""
    values = {**correction, "weights": correction.get("weights") or None}
    for key in ("weights", "plugin", "normalizer", *dict(data_files(correction))):
        if isinstance(values.get(key), str):
            values[key] = str(folder / values[key])
    if is_normalizer_text(correction.get("normalizer"), folder):
        values["normalizer"] = text_in_folder(correction["normalizer"], folder)
    return values
