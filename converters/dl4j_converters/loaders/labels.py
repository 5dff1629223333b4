"""The names of a model's classes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from dl4j_converters.containers.entries import source_name
from dl4j_converters.errors import ChoiceError, FileFormatError, ShapeError, first_few, located
from dl4j_converters.loaders.folders import files_in, java_order
from dl4j_converters.loaders.labels_text import labels_in_file
from dl4j_converters.loaders.releases import is_between, release_choice, release_names

LabelSource = str | os.PathLike[str] | Iterable[str]
_LIST_THEM = (
    "Give --labels (labels=) a list or a file with the names in the order that Java's "
    "`getLabels()` gave"
)


def read_labels(
    source: LabelSource,
    count: int | None = None,
    encoding: str | None = None,
    releases: Sequence[str] = (),
) -> tuple[str, ...]:
    """The labels of a list, a text file or a folder of class folders.

    `count` is the width of the output. One output takes one label, or two: for 0 and for 1.
    A folder's order is that of DataVec in `releases`, or else in the last release.
    """
    counts = [] if count is None else [count, max(count, 2)]
    with located(source_name(source)):
        if isinstance(source, set | frozenset | dict | bytes):
            raise TypeError(f"labels must be a list in class order, not a {type(source).__name__}")
        if not isinstance(source, str | os.PathLike):
            labels = tuple(map(str, source))
        elif Path(source).is_dir():
            labels = _in_datavecs_order(list(class_folders(source)), release_names(releases))
        else:
            labels = labels_in_file(source, counts, encoding)
        if not labels:
            raise FileFormatError("there are no labels")
        if counts and len(labels) not in counts:
            shown = first_few([repr(label[:40]) for label in labels], 5)
            raise ShapeError(
                f"there are {len(labels)} labels ({shown}), but the model gives {count} scores; "
                "give one label for each, with no header"
            )
    return labels


def _in_datavecs_order(names: list[str], releases: tuple[str, ...]) -> tuple[str, ...]:
    orders = {release: _folder_order(names, release) for release in releases}
    first, *others = set(orders.values())
    if not others and not isinstance(first, str):
        return first
    if all(isinstance(order, str) for order in orders.values()):
        raise FileFormatError(
            f"the DataVec of this model's release {orders[releases[-1]]}. {_LIST_THEM}"
        )
    meanings = {
        release: f"{order}, so list the labels instead"
        if isinstance(order, str)
        else first_few(order, 8)
        for release, order in orders.items()
    }
    raise ChoiceError([release_choice("the order of these folders", meanings)])


def _folder_order(names: list[str], release: str) -> tuple[str, ...] | str:
    """The folders in the order of ParentPathLabelGenerator's classes, or why they have none."""
    if is_between(release, last="0.6.0") and len(names) > 1:
        return "took the folders in the order in which it happened to meet their files"
    cuts_names = is_between(release, last="alpha")
    classes: dict[str, str] = {}
    for name in names:
        label = name.rsplit(".", 1)[0] if cuts_names else name
        if classes.setdefault(label, name) != name:
            return (
                f"cut names at the last dot, and made one class of {classes[label]!r} and {name!r}"
            )
    return tuple(classes[label] for label in sorted(classes, key=java_order))


def class_folders(folder: str | os.PathLike[str]) -> dict[str, list[Path]]:
    """The files by the name of their folder, with the names in Java's order."""
    root = Path(folder)
    found: dict[str, list[Path]] = {}
    for file in files_in(root):
        # A file beside the class folders, such as a list of labels, belongs to no class.
        if file.parent != root:
            found.setdefault(file.parent.name, []).append(file)
    if not found:
        with located(str(folder)):
            raise FileFormatError("it holds no folder with a file; expected one for each class")
    return {name: found[name] for name in sorted(found, key=java_order)}
