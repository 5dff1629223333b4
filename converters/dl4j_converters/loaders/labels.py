"""The names of a model's classes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from dl4j_converters.containers.entries import loose_file, source_name
from dl4j_converters.containers.signatures import refuse_placeholder
from dl4j_converters.containers.text import plain_text
from dl4j_converters.errors import FileFormatError, ShapeError, first_few, located

LabelSource = str | os.PathLike[str] | Iterable[str]
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def read_labels(
    source: LabelSource, count: int | None = None, encoding: str | None = None
) -> tuple[str, ...]:
    """The labels of a list, a text file or a folder of class folders.

    `count` is the width of the output. One output takes one label, or two: for 0 and for 1.
    """
    with located(source_name(source)):
        if isinstance(source, set | frozenset | dict | bytes):
            raise TypeError(f"labels must be a list in class order, not a {type(source).__name__}")
        if not isinstance(source, str | os.PathLike):
            labels = tuple(map(str, source))
        elif Path(source).is_dir():
            labels = tuple(class_folders(source))
        else:
            labels = _in_file(source)
        if not labels:
            raise FileFormatError("there are no labels")
        if count is not None and len(labels) != count and (count, len(labels)) != (1, 2):
            shown = first_few([repr(label[:40]) for label in labels], 5)
            raise ShapeError(
                f"there are {len(labels)} labels ({shown}), but the model gives {count} scores; "
                "give one label for each, with no header"
            )
    return labels


def class_folders(folder: str | os.PathLike[str]) -> dict[str, list[Path]]:
    """The files by the name of their folder, as ParentPathLabelGenerator orders the classes."""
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


def files_in(folder: Path) -> Iterator[Path]:
    """At any depth and through links, without hidden files and those of the system."""

    def refuse(error: OSError) -> None:
        raise FileFormatError(f"cannot list {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        # A link to a folder that the walk is already in would repeat its files.
        below = Path(parent).relative_to(folder)
        entered = {(folder / each).resolve() for each in (below, *below.parents)}
        onward = (name for name in folders if Path(parent, name).resolve() not in entered)
        folders[:] = sorted(filter(_is_own, onward), key=java_order)
        yield from (Path(parent, name) for name in sorted(filter(_is_own, files), key=java_order))


def _is_own(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _SYSTEM_FILES


def java_order(name: str) -> bytes:
    return name.encode("utf-16-be", "surrogatepass")


def _in_file(file: str | os.PathLike[str]) -> tuple[str, ...]:
    entry = loose_file(file)
    if entry.size:
        refuse_placeholder(entry.head())
    text = plain_text(entry.read(), "expected one label on each line").strip()
    with suppress(ValueError, RecursionError):
        if isinstance(tree := json.loads(text), list):
            return tuple(map(str, tree))
        if isinstance(tree, dict):
            raise FileFormatError("it is a JSON object; expected a list, or one label on each line")
    lines = [line for line in map(_label, text.splitlines()) if line]
    if len(lines) == 1:
        # All on one line, as Java prints a list.
        parts = re.split(r"[,;\t]", lines[0] if '"' not in text else text)
        parts[0], parts[-1] = parts[0].removeprefix("["), parts[-1].removesuffix("]")
        if len(parts) > 1:
            return tuple(filter(None, map(_label, parts)))
    return _by_index(lines) or tuple(lines)


def _label(line: str) -> str:
    """Without the quotes and the empty cells that a spreadsheet adds."""
    line = line.strip().rstrip(",;\t ")
    quoted = re.fullmatch(r'"(.*)"', line)
    return quoted[1].replace('""', '"') if quoted else line


def _by_index(lines: list[str]) -> tuple[str, ...] | None:
    """Lines such as `2,cat`, whose numbers count from 0, may stand in any order."""
    matches = (re.fullmatch(r"([0-9]{1,9})\s*[,;:=\t]\s*(\D.*)", line) for line in lines)
    names = {int(match[1]): _label(match[2]) for match in matches if match}
    if sorted(names) != list(range(len(lines))):
        return None
    return tuple(names[index] for index in sorted(names))
