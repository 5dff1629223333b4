"""Makes a `DataWay` of stated settings, for the command line and for `migrate`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.table import Table
from dl4j_import.api.data_parsers import function_in_file
from dl4j_import.api.data_settings import DATA_SETTINGS
from dl4j_import.api.plugins import run_file
from dl4j_import.pipeline.kept_settings import loader_keywords
from dl4j_import.pipeline.sentences import Sentences, WordVectors
from dl4j_import.pipeline.way import DataWay, UserFunction

# Values by their key in the corrections. What is not stated is absent.
Stated = Mapping[str, Any]
_LOADERS_OF_KEY = {row.name: row.loaders for row in DATA_SETTINGS if row.loaders}
_PATHS = ("labels", "word_vectors", "process", "training_data", "test_data")
_NEEDS = {"sentences": ("word_vectors", "max_length")}
# The keys that a loader's class knows by another name.
_KEYWORDS = {"label_column": "label", "image_overload": "overload"}
_CLASSES = {"images": Images, "table": Table, "sequences": Sequences, "sentences": Sentences}


def possible_loaders(stated: Stated, spell: Callable[[str], str] = str) -> tuple[str, ...]:
    """The loaders that have all the stated settings, or none if nothing is said of a loader.

    Raises a ValueError, in which `spell` names the settings, if they do not go together.
    """
    owners = {key: kinds for key, kinds in _LOADERS_OF_KEY.items() if key in stated}
    possible: tuple[str, ...]
    if "loader" in stated:
        possible, first = (stated["loader"],), f"{spell('loader')} {stated['loader']}"
    elif owners:
        possible, first = next((kinds, spell(key)) for key, kinds in owners.items())
    else:
        return ()
    for key, kinds in owners.items():
        possible = tuple(kind for kind in possible if kind in kinds)
        if not possible:
            raise ValueError(
                f"{spell(key)} is for the loader {' or '.join(kinds)}, and does not go with "
                f"{first}; give the settings of one loader, not a mixture"
            )
    if missing := [spell(key) for key in _NEEDS.get(possible[0], ()) if key not in stated]:
        raise ValueError(f"the settings for sentences need {' and '.join(missing)}")
    for key in ("horizon", "stride"):
        if key in stated and "window" not in stated:
            raise ValueError(f"{spell(key)} needs {spell('window')}")
    return possible


def data_files(stated: Stated) -> Iterator[tuple[str, str]]:
    """The role and the path of each file or folder that the settings name."""
    for key in _PATHS:
        value = stated.get(key)
        if isinstance(value, str):
            yield key, value
        elif value and key != "labels":
            yield from zip((key, f"{key} labels"), value, strict=True)
    if function := function_in_file(stated.get("loader")):
        yield "loader", function[0]


def way_of(
    stated: Stated, folder: Path, takes_sequences: Callable[[], bool], kept: Stated | None = None
) -> DataWay:
    """Build the loader, which runs the user's file if it is a function. Paths start at `folder`.

    `takes_sequences` is asked only about settings that a table and sequences both have. `kept`
    holds a Keras file's settings, which complete those of a loader of the same kind.
    """
    paths = {role: folder / path for role, path in data_files(stated)}
    values = {**stated, **paths}
    for key in ("training_data", "test_data"):
        if labels := paths.get(f"{key} labels"):
            values[key] = (paths[key], labels)
    kinds, function, loader = possible_loaders(stated), None, None
    if named := function_in_file(stated.get("loader")):
        function = UserFunction(paths["loader"], named[1])
        loader = _defined(function)
    elif kinds:
        is_sequence = len(kinds) > 1 and takes_sequences()
        kind = "sequences" if is_sequence else kinds[0]
        try:
            loader = _loader(kind, values, kept if kept and kept.get("loader") == kind else {})
        except ModelError:
            raise
        except ValueError as error:
            raise ModelError(f"the loader's settings do not go together: {error}") from None
    plain = ("labels", "encoding", "threshold", "overlap", "word_vectors")
    training = ("training_data", "test_data", "batch_size", "epochs")
    others = {key: values.get(key) for key in (*plain, *training)}
    return DataWay(loader, function, root=folder, **others)


def _defined(function: UserFunction) -> Any:
    found = run_file(str(function.file), "loader").get(function.name)
    if not callable(found):
        raise ModelError(f"the loader's file {function.file} defines no function {function.name}")
    return found


def _loader(kind: str, values: Stated, kept: Stated) -> Any:
    own = {_KEYWORDS.get(key, key): values[key] for key in _LOADERS_OF_KEY if key in values}
    if "image_shape" in own:
        own["channels"], own["height"], own["width"] = own.pop("image_shape")
    if "word_vectors" in own:
        encoding = values.get("encoding") or kept.get("encoding")
        own["vectors"] = WordVectors(own.pop("word_vectors"), encoding=encoding)
    if "keep_unknown" in own:
        own["unknown"] = "vector" if own.pop("keep_unknown") else "remove"
    if own.get("preprocessor") is False:
        own["preprocessor"] = None
    return _CLASSES[kind](**loader_keywords(kept, own))
