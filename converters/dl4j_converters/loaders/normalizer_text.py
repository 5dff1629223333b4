"""A normalizer that is stated as text, such as `image:low=-1` or `standardize:train.csv`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.columns import ColumnNames
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.sequences_data import fitted_rows
from dl4j_converters.loaders.table import Table, training_arrays
from dl4j_converters.normalizers.stated import Normalizer

_NUMBERS = {"low": float, "high": float, "bits": int}
_OF_A_TABLE = (
    *("label", "columns", "skip_rows", "decimal", "encoding", "process", "processed"),
    "fit_labels",
)
_OF_WINDOWS = ("window", "horizon", "stride")
_EXAMPLES = {"skip_rows": "1", "decimal": "comma"}
_SETTINGS = {
    "image": ("low", "high", "bits"),
    "vgg16": (),
    "standardize": (),
    "min-max": ("low", "high"),
}


def is_normalizer_text(choice: object, folder: Path = Path()) -> bool:
    """Tell a kind of normalizer from anything else, such as the name of a file in `folder`."""
    return (
        isinstance(choice, str) and _kind(choice) in _SETTINGS and not (folder / choice).is_file()
    )


def parse_normalizer(
    text: str,
    encoding: str | None = None,
    folder: Path = Path(),
    process: object = None,
    columns: Sequence[int | str] | None = None,
) -> Normalizer:
    """Make the normalizer. A bad file raises ModelError, and wrong text another ValueError.

    `encoding`, `process` and `columns` are those of the model's inputs.
    """
    files, settings = _in_folder(text, folder)
    if process and _is_fitted_on_table(_kind(text), files):
        _require_stage(files[0], settings, process)
    read = (*files, *([settings["process"]] if "process" in settings else []))
    normalizer = _stated(_kind(text), files, settings, encoding)
    if columns and _is_fitted_on_table(_kind(text), files) and not settings.get("columns"):
        _require_matching_names(files[0], normalizer._columns, columns)
    return replace(normalizer, _files=read)


def _is_fitted_on_table(kind: str, files: list[str]) -> bool:
    is_fitted = kind in ("standardize", "min-max")
    return is_fitted and len(files) == 1 and not files[0].lower().endswith(".npy")


def _require_stage(file: str, settings: dict[str, str], process: object) -> None:
    """Rows before and after a process can look alike, and give other statistics."""
    if "process" not in settings and settings.get("processed", "").lower() != "true":
        raise ValueError(
            f"the inputs go through a process, so say whether {file} must too. After its name, "
            f"add ,process={process} if it holds raw rows, or ,processed=true if it holds the "
            "process's result"
        )


def _require_matching_names(
    file: str, fitted: ColumnNames | None, columns: Sequence[int | str]
) -> None:
    """Only names on both sides let `ColumnOrder` hold the inputs to the statistics' order."""
    if fitted and all(isinstance(column, str) for column in columns):
        return
    raise ValueError(
        f"the inputs' columns are chosen, so say which columns of {file} they are. After its "
        f"name, add ,columns={'+'.join(map(str, columns))} if it is laid out like the inputs, or "
        "else list its own columns so, in the model's order"
    )


def files_and_settings(text: str) -> tuple[list[str], dict[str, str]]:
    """Split what follows the kind."""
    files, settings = [], {}
    for part in filter(None, map(str.strip, text.partition(":")[2].split(","))):
        if setting := re.fullmatch(r"([a-z_-]+)=(.*)", part):
            settings[setting[1].replace("-", "_")] = setting[2]
        else:
            files.append(str(Path(part).expanduser()))
    return files, settings


def _in_folder(text: str, folder: Path) -> tuple[list[str], dict[str, str]]:
    files, settings = files_and_settings(text)
    if "process" in settings:
        settings["process"] = str(folder / Path(settings["process"]).expanduser())
    return [str(folder / file) for file in files], settings


def text_in_folder(text: str, folder: Path) -> str:
    """Put `folder` before the paths in the text."""
    files, settings = _in_folder(text, folder)
    parts = [*files, *map("=".join, settings.items())]
    return f"{_kind(text)}:{','.join(parts)}" if parts else _kind(text)


def normalizer_files(choice: Any) -> tuple[Any, ...]:
    """List the files that a value of `normalize` is read from."""
    return choice._files if isinstance(choice, Normalizer) else (choice,)


def _kind(text: str) -> str:
    return text.partition(":")[0].lower().replace("_", "-")


def _stated(
    kind: str, files: list[str], settings: dict[str, str], encoding: str | None
) -> Normalizer:
    is_fixed = kind in ("image", "vgg16")
    is_table = _is_fitted_on_table(kind, files)
    known: tuple[str, ...] = _SETTINGS[kind]
    if is_table:
        own = (*_OF_WINDOWS, "align") if _has_sequences(files[0], settings) else ("rows", "window")
        known += (*_OF_A_TABLE, *own)
    if unknown := [*(name for name in settings if name not in known), *(files if is_fixed else ())]:
        takes = ", ".join(f"{name}=" for name in known) or "no setting"
        raise ValueError(f"{kind} takes {takes} here, not {unknown[0]!r}")
    numbers = {name: _NUMBERS[name](settings[name]) for name in settings if name in _NUMBERS}
    if is_fixed:
        return Normalizer.vgg16() if kind == "vgg16" else Normalizer.image_scaler(**numbers)
    if not files:
        raise ValueError(f"name the training data, as {kind}:FILE, or two files of statistics")
    fit, read = {
        "standardize": (Normalizer.standardize, Normalizer.standardize_from_files),
        "min-max": (Normalizer.min_max, Normalizer.min_max_from_files),
    }[kind]
    if len(files) > 1:
        return read(*files, **numbers)
    if not is_table:
        return fit(_array(files[0]), **numbers)
    arrays, names = _table(files[0], settings, encoding)
    # Java fitted in the model's number type, which is not known yet.
    rounded = fit(*(array.astype(np.float32) for array in arrays), **numbers)
    return replace(rounded, _columns=names, _in_float64=fit(*arrays, **numbers))


def _has_sequences(file: str, settings: dict[str, str]) -> bool:
    return "window" in settings or Path(file).is_dir()


def _array(file: str) -> np.ndarray:
    try:
        with Path(file).open("rb") as stream:
            return np.lib.format.read_array(stream)
    except ValueError as error:
        raise FileFormatError(f"{file}: it is not a .npy file of numbers ({error})") from None


def _table(
    file: str, settings: dict[str, str], encoding: str | None
) -> tuple[list[np.ndarray], ColumnNames | None]:
    """The features and any labels to fit on, and the features' names."""
    ends: Any = _columns(settings.get("label", ""), ":")
    fits_labels = {"false": False, "true": True}.get(settings.get("fit_labels", "false").lower())
    has_sequences = _has_sequences(file, settings)
    if fits_labels is None or (fits_labels and len(ends) != 2 and not has_sequences):
        raise ValueError("fit_labels is true or false, and true needs label=FIRST:LAST")
    word = settings.get("decimal", "")
    decimal: Any = {"": None, "point": ".", "comma": ","}.get(word, word)
    shared: dict[str, Any] = {
        "label": ends[0] if len(ends) == 1 else ends or None,
        "columns": _columns(settings.get("columns", ""), "+") or None,
        "skip_rows": int(settings["skip_rows"]) if "skip_rows" in settings else None,
        "decimal": decimal,
        "process": settings.get("process"),
        "encoding": settings.get("encoding", encoding),
        "dtype": "float64",
    }
    try:
        if has_sequences:
            shared |= {name: int(settings[name]) for name in _OF_WINDOWS if name in settings}
            shared["align"] = settings.get("align", "end")
            features, labels, names = fitted_rows(Sequences(**shared), file, fits_labels)
        else:
            chosen = _rows(settings["rows"]) if "rows" in settings else None
            features, labels, names = training_arrays(Table(**shared), file, fits_labels, chosen)
    except FileFormatError as error:
        # A table's advice names flags, and those are for the inputs.
        if error.remedy and (setting := error.remedy.option) in _EXAMPLES:
            raise FileFormatError(
                f"{error}. For a normalizer's data, put that after the file's name, as in "
                f"FILE,{setting}={_EXAMPLES[setting]}"
            ) from None
        raise
    return [features, labels] if fits_labels else [features], names


def _columns(text: str, separator: str) -> tuple[int | str, ...]:
    parts = text.split(separator) if text else []
    return tuple(int(part) if re.fullmatch(r"-?\d+", part) else part for part in parts)


def _rows(text: str) -> range:
    found = re.fullmatch(r"(?:([1-9][0-9]*):)?([0-9]+)", text)
    if not (found and (chosen := range(int(found[1] or 1) - 1, int(found[2])))):
        raise ValueError(f"rows is a count such as 32, or FIRST:LAST counted from 1, not {text!r}")
    return chosen
