"""The TOML file in which a user says, for single models, what their files leave open."""

from __future__ import annotations

import difflib
import json
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.options import Reading

FILE_NAME = "dl4j-import.toml"


@dataclass(frozen=True)
class Correction:
    """Files are named as the manifest names them, from the migrated folder."""

    input_shape: InputShapes | None = None
    release: str | None = None
    weights: Literal[False] | str | None = None
    normalizer: bool | str | None = None
    labels: str | tuple[str, ...] | None = None
    plugin: str | None = None
    pretrained_embeddings: Reading | None = None
    helpers: bool | None = None
    dtype: Literal["float32"] | None = None
    skip: bool = False

    def stated(self) -> dict[str, Any]:
        values = {key: value for key, value in vars(self).items() if value is not None}
        del values["skip"]
        return values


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
                if by_source.setdefault(_path(source), correction) is not correction:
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


def heading(source: str) -> str:
    return f"[{quoted(source)}]"


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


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
        read, expected = _KEYS[key]
        with located(key):
            values[key] = read(value)
            if values[key] is None:
                raise FileFormatError(f"expected {expected}, not {json.dumps(value, default=str)}")
    return Correction(**values)


# Each of these gives None for a value that it does not take.


def _path(value: Any) -> Any:
    return str(PurePosixPath(value)) if isinstance(value, str) and value else None


def _shape(value: Any) -> Any:
    if not (isinstance(value, list) and value):
        return None
    is_sound = all(size in ("?", -1) or (type(size) is int and size > 0) for size in value)
    return tuple(None if size in ("?", -1) else size for size in value) if is_sound else None


def _shapes(value: Any) -> Any:
    if isinstance(value, dict):
        named = {name: _shape(each) for name, each in value.items()}
        return None if None in named.values() else named
    if isinstance(value, list) and value and all(map(_shape, value)):
        return list(map(_shape, value))
    return _shape(value)


def _labels(value: Any) -> Any:
    is_list = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return tuple(value) if is_list else _path(value)


def _one_of(*choices: Any) -> Callable[[Any], Any]:
    # In Python, 0 equals False.
    return lambda value: next((each for each in choices if each == value), None)


_KEYS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "input_shape": (_shapes, 'sizes such as [3, 224, 224] or [8, "?"], or { name = [sizes] }'),
    "release": (lambda value: RELEASES[release_index(value)], "a release"),
    "weights": (
        lambda value: value if value is False else _path(value),
        "a path in quotes, or false",
    ),
    "normalizer": (
        lambda value: value if isinstance(value, bool) else _path(value),
        'true, false, a path in quotes, or a kind such as "image"',
    ),
    "labels": (_labels, "a path in quotes, or a list of names in quotes"),
    "plugin": (_path, "a path in quotes"),
    "pretrained_embeddings": (
        _one_of("as_restored", "as_trained"),
        '"as_restored" or "as_trained"',
    ),
    "helpers": (_one_of(True, False), "true or false"),
    "dtype": (_one_of("float32"), '"float32"'),
    "skip": (_one_of(True, False), "true or false"),
}
