"""A normalizer that is stated in words, as `--normalizer` and the corrections take it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.columns import ColumnNames
from dl4j_converters.loaders.table import Table, training_arrays
from dl4j_converters.normalizers.stated import Normalizer

_NUMBERS = {"low": float, "high": float, "bits": int}
_OF_A_TABLE = ("label", "columns", "skip_rows", "decimal", "encoding", "fit_labels")
_EXAMPLES = {"skip_rows": "1", "decimal": "comma"}
_SETTINGS = {
    "image": ("low", "high", "bits"),
    "vgg16": (),
    "standardize": (),
    "min-max": ("low", "high"),
}


@dataclass(frozen=True)
class Words:
    kind: str
    files: tuple[str, ...]
    settings: dict[str, str]

    def __str__(self) -> str:
        parts = [*self.files, *(f"{name}={value}" for name, value in self.settings.items())]
        return f"{self.kind}:{','.join(parts)}" if parts else self.kind

    def starting_at(self, folder: Path) -> Words:
        return replace(self, files=tuple(str(folder / file) for file in self.files))

    def normalizer(self, encoding: str | None = None) -> Normalizer:
        """Raises ModelError for a bad file, and another ValueError for wrong words."""
        stated = _stated(self.kind, list(self.files), self.settings, encoding)
        return replace(stated, _files=self.files)


def words_of(choice: object, folder: Path = Path()) -> Words | None:
    """None for anything but words, such as the name of a file in `folder`."""
    if not isinstance(choice, str):
        return None
    kind, _, rest = choice.partition(":")
    kind = kind.lower().replace("_", "-")
    if kind not in _SETTINGS or (folder / choice).is_file():
        return None
    files, settings = [], {}
    for part in filter(None, map(str.strip, rest.split(","))):
        if setting := re.fullmatch(r"([a-z_-]+)=(.*)", part):
            settings[setting[1].replace("-", "_")] = setting[2]
        else:
            files.append(str(Path(part).expanduser()))
    return Words(kind, tuple(files), settings)


def normalizer(text: str, encoding: str | None = None) -> str | Normalizer:
    return words.normalizer(encoding) if (words := words_of(text)) else text


def normalizer_files(choice: Any) -> tuple[Any, ...]:
    return choice._files if isinstance(choice, Normalizer) else (choice,)


def _stated(
    kind: str, files: list[str], settings: dict[str, str], encoding: str | None
) -> Normalizer:
    is_fixed = kind in ("image", "vgg16")
    is_table = not is_fixed and len(files) == 1 and not files[0].lower().endswith(".npy")
    known = (*_SETTINGS[kind], *(_OF_A_TABLE if is_table else ()))
    if unknown := [*(name for name in settings if name not in known), *(files * is_fixed)]:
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
    if fits_labels is None or (fits_labels and len(ends) != 2):
        raise ValueError("fit_labels is true or false, and true needs label=FIRST:LAST")
    word = settings.get("decimal", "")
    decimal: Any = {"": None, "point": ".", "comma": ","}.get(word, word)
    table = Table(
        ends[0] if len(ends) == 1 else ends or None,
        columns=_columns(settings.get("columns", ""), "+") or None,
        skip_rows=int(settings["skip_rows"]) if "skip_rows" in settings else None,
        decimal=decimal,
        encoding=settings.get("encoding", encoding),
        dtype="float64",
    )
    try:
        features, labels, names = training_arrays(table, file, fits_labels)
    except FileFormatError as error:
        # A table's advice names flags, and those are for the inputs.
        if setting := re.search(r"\((skip_rows|decimal)=\)", str(error)):
            raise FileFormatError(
                f"{error}. For a normalizer's data, put that after the file's name, as in "
                f"FILE,{setting[1]}={_EXAMPLES[setting[1]]}"
            ) from None
        raise
    return [features, labels] if fits_labels else [features], names


def _columns(text: str, separator: str) -> tuple[int | str, ...]:
    parts = text.split(separator) if text else []
    return tuple(int(part) if re.fullmatch(r"-?\d+", part) else part for part in parts)
