"""Which files hold sequences, in which order, and which label file belongs to each."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

from dl4j_converters.errors import FileFormatError, first_few, located
from dl4j_converters.loaders.folders import Content, content_of, files_in, files_of_kind


def feature_files(sources: Any) -> Iterator[Any]:
    """The files of one or several files and folders, without a `labels` folder's."""
    is_one = isinstance(sources, str | bytes | os.PathLike) or hasattr(sources, "read")
    for source in [sources] if is_one else sources:
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            features, _ = labelled_folders(Path(source)) or (Path(source), None)
            yield from _tables_in(features)
        else:
            yield source


def labelled_folders(folder: Path) -> tuple[Path, Path] | None:
    """The folders `features` and `labels` in it, if it has both."""
    try:
        inside = {each.name.lower(): each for each in folder.iterdir() if each.is_dir()}
    except OSError:
        return None
    if {"features", "labels"} <= inside.keys():
        return inside["features"], inside["labels"]
    return None


def _tables_in(folder: Path) -> list[Path]:
    contents = {}
    for file in sorted(files_in(folder), key=numeric_order):
        content = content_of(file)
        # A label file may hold just one number, which anywhere else is no table.
        is_numbered = "text" in content.kinds and file.name.isdecimal()
        contents[file] = Content(("table",)) if is_numbered else content
    with located(str(folder)):
        return files_of_kind(contents, "table")


def numeric_order(file: Path) -> list[Any]:
    """2.csv comes before 10.csv, as in a NumberedFileInputSplit."""
    parts = re.split(r"([0-9]+)", file.as_posix())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def paired(features: Path, labels: Path) -> list[tuple[Path, Path]]:
    """By name, or else by the numbers in the names. By position, one lost file would shift all."""
    if not (features.is_dir() or labels.is_dir()):
        return [(features, labels)]
    if features.resolve() == labels.resolve():
        raise FileFormatError(f"{features} is given for both the features and the labels")
    ours, theirs = _tables_in(features), _tables_in(labels)
    unpaired = []
    for key in (_name, _numbers):
        left, right = _by_key(ours, features, key), _by_key(theirs, labels, key)
        pairs = [(file, right[each]) for each, file in left.items() if each in right]
        if len(pairs) == len(ours) == len(theirs):
            return pairs
        found = {file for pair in pairs for file in pair}
        unpaired.append([str(file) for file in (*ours, *theirs) if file not in found])
    raise FileFormatError(
        "each sequence needs one label file with the same name or number, but these have no "
        f"partner: {first_few(min(unpaired, key=len), 6)}"
    )


def _by_key(
    files: Sequence[Path], folder: Path, key: Callable[[Path], Hashable]
) -> dict[Hashable, Path]:
    return {found: file for file in files if (found := key(file.relative_to(folder)))}


def _name(file: Path) -> str:
    return re.sub(r"(\.[a-z]+)?(\.gz)?$", "", file.as_posix().casefold(), count=1)


def _numbers(file: Path) -> tuple[Any, ...]:
    numbers = tuple(map(int, re.findall(r"[0-9]+", file.name)))
    return (file.parent, *numbers) if numbers else ()
