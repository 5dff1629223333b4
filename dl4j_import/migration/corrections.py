"""The TOML file in which a user says, for single models, what their files leave open."""

from __future__ import annotations

import difflib
import json
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.loaders.normalizer_text import files_and_settings
from dl4j_import.api import setting_parsers
from dl4j_import.api.data_way import possible_loaders
from dl4j_import.api.settings import NAME_OF_KEY, SETTINGS
from dl4j_import.api.toml_text import heading, quoted

FILE_NAME = "dl4j-import.toml"
_KEYS = (*NAME_OF_KEY, "skip")
# One model's values by key. Files are named as the manifest names them, from the migrated folder.
Correction = dict[str, Any]


@dataclass(frozen=True)
class Corrections:
    path: Path
    # Whether the user pointed to the file. One that came with the folder may be anyone's.
    is_trusted: bool
    by_source: Mapping[str, Correction] = field(default_factory=dict)


def read_corrections(folder: Path, named: Path | None) -> Corrections:
    path = named or folder / FILE_NAME
    if named is None and not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
        return Corrections(path, False)
    with located(str(path)):
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise FileFormatError(f"cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise FileFormatError("it is not UTF-8 text, as TOML must be; save it so") from None
        except tomllib.TOMLDecodeError as error:
            raise FileFormatError(
                f"it is not valid TOML: {error}. Each model has one heading, its path in quotes "
                'with forward slashes, such as ["models/cnn.zip"]'
            ) from None
        by_source: dict[str, Correction] = {}
        for source, table in tables.items():
            with located(heading(source)):
                correction = _correction(table)
                if by_source.setdefault(setting_parsers.path(source), correction) is not correction:
                    raise FileFormatError("another heading names the same model; merge the two")
    return Corrections(path, named is not None, by_source)


def by_model(
    corrections: Corrections, names: Mapping[str, Collection[str]]
) -> dict[str, Correction]:
    """`names` has each model's copies, any of which a heading may name."""
    owners = {name: source for source, copies in names.items() for name in (source, *copies)}
    chosen: dict[str, Correction] = {}
    for name, correction in corrections.by_source.items():
        with located(str(corrections.path)), located(heading(name)):
            if name not in owners:
                raise FileFormatError(
                    f"no model was found there{_hint(name, owners)}. Paths start at the migrated "
                    "folder. Correct the heading, or remove it if the model is gone"
                )
            if chosen.setdefault(owners[name], correction) != correction:
                raise FileFormatError(
                    f"identical copies of {owners[name]} are converted once, but have different "
                    "corrections; keep one of them"
                )
    return chosen


def named_files(corrections: Corrections) -> set[str]:
    """The weights and normalizers that the corrections give to some model."""
    paths = []
    for correction in corrections.by_source.values():
        for text in (correction.get("weights"), correction.get("normalizer")):
            if isinstance(text, str):
                paths += [text, *files_and_settings(text)[0]]
    return {Path(path).as_posix() for path in paths}


def _hint(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word, list(known), 1)
    return f" (did you mean {quoted(close[0])}?)" if close else ""


def _correction(table: Any) -> Correction:
    if not isinstance(table, dict):
        raise FileFormatError('put it under a model\'s heading, such as ["models/cnn.zip"]')
    values = {}
    for key, value in table.items():
        if key not in _KEYS and isinstance(value, dict):
            raise FileFormatError('put the model\'s path in quotes, as in ["cnn.zip"]')
        if key not in _KEYS:
            raise FileFormatError(
                f"{key} is not a correction{_hint(key, _KEYS)}; choose from {', '.join(_KEYS)}"
            )
        with located(key):
            values[key] = _parsed(key, value)
    if values.get("skip") is False:
        del values["skip"]
    try:
        possible_loaders(values)
    except ValueError as error:
        raise FileFormatError(str(error)) from None
    return dict(sorted(values.items()))


def _parsed(key: str, value: Any) -> Any:
    kinds = [row.parsers for row in SETTINGS if row.key == key] or [setting_parsers.SWITCH]
    for kind in kinds:
        if (parsed := kind.toml(value)) is not None:
            return parsed
    expected = ", or ".join(kind.expected for kind in kinds)
    raise FileFormatError(f"expected {expected}, not {json.dumps(value, default=str)}")
