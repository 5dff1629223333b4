"""Puts each recording's own corrections under the user's."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from dl4j_converters.errors import Advice, FileFormatError, ModelError
from dl4j_converters.loaders.normalizer_text import (
    files_and_settings,
    is_normalizer_text,
    text_in_folder,
)
from dl4j_import.api.data_parsers import function_in_file
from dl4j_import.api.data_settings import DATA_SETTINGS
from dl4j_import.api.data_way import data_files, possible_loaders
from dl4j_import.api.toml_text import heading
from dl4j_import.migration.corrections import Correction, Corrections, by_model, read_corrections
from dl4j_import.migration.found import INSIDE, Findings, FoundModel
from dl4j_import.migration.job import lies_in
from dl4j_import.migration.recorded import Recorded

_LOADERS_OF_KEY = {row.name: row.loaders for row in DATA_SETTINGS if row.loaders}


def corrected(
    findings: Findings, corrections: Corrections, root: Path
) -> tuple[dict[str, FoundModel], dict[str, Correction]]:
    """The models and their corrections, both by source."""
    found = {str(model.location): model for model in findings.models}
    # The models of a damaged recording are not known, so their headings cannot be checked.
    headings = {
        source: correction
        for source, correction in corrections.by_source.items()
        if source in found or not source.startswith(findings.damaged_recordings)
    }
    copies = {source: list(map(str, model.copies)) for source, model in found.items()}
    stated = by_model(replace(corrections, by_source=headings), copies)
    for source, model in found.items():
        if model.recorded:
            try:
                stated[source] = _merged(
                    model.recorded, stated.get(source, {}), root.resolve(), found
                )
            except ModelError as error:
                found[source] = replace(model, refusal=Advice(str(error), error.remedy))
    return found, stated


def _merged(
    recorded: Recorded, users: Correction, root: Path, sources: Collection[str]
) -> Correction:
    corrections = read_corrections(recorded.folder, None)
    for name in corrections.by_source:
        if (recorded.folder.relative_to(root) / name).as_posix() not in sources:
            raise FileFormatError(
                f"{corrections.path} has the heading {heading(name)}, which names no network of "
                "the recording; correct it, or remove it"
            )
    own = corrections.by_source.get(recorded.network.model, {})
    own = {key: value for key, value in own.items() if _stands(key, value, users)}
    # To trust the user's file is not to trust this one.
    if "plugin" in own or function_in_file(own.get("loader")):
        raise FileFormatError(
            f"{corrections.path} names code, which was not run. If you trust it, state it in a "
            "file that you pass as --corrections"
        )
    if not all(lies_in(recorded.folder / path, recorded.folder) for path in _paths(own)):
        raise FileFormatError(
            f"{corrections.path} names a file outside the recording, or has a link that leads "
            "there; only a file passed as --corrections may do so"
        )
    return dict(sorted((_from_root(own, recorded.folder, root) | users).items()))


def _stands(key: str, value: Any, users: Correction) -> bool:
    """A loader that the user states puts aside the recorded settings of another."""
    own = (value,) if key == "loader" else _LOADERS_OF_KEY.get(key)
    kinds = possible_loaders(users)
    return key not in users and not (own and kinds and set(own).isdisjoint(kinds))


def _paths(correction: Mapping[str, Any]) -> list[str]:
    paths = [correction.get("weights"), normalizer := correction.get("normalizer")]
    if isinstance(normalizer, str):
        files, settings = files_and_settings(normalizer)
        paths += [*files, settings.get("process")]
    paths += [path for _, path in data_files(correction)]
    named = [path for path in paths if isinstance(path, str)]
    # Of an archive's entry, it is the archive that gets opened.
    return [*named, *(path.split(INSIDE)[0] for path in named)]


def _from_root(correction: Correction, folder: Path, root: Path) -> Correction:
    prefix, values = folder.relative_to(root), dict(correction)

    def moved(path: str) -> str:
        return str(PurePosixPath(prefix.as_posix(), path))

    for key in {"weights", "normalizer", *dict(data_files(correction))} & values.keys():
        value = values[key]
        if key == "normalizer" and is_normalizer_text(value, folder):
            values[key] = text_in_folder(value, prefix)
        elif isinstance(value, str):
            values[key] = moved(value)
        elif not isinstance(value, bool):
            values[key] = tuple(map(moved, value))
    return values
