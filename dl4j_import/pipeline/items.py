"""Files, folders, sentences and rows, as one example after another."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.containers.text import plain_text
from dl4j_converters.errors import FileFormatError, ModelError, UnsupportedError, located
from dl4j_converters.loaders import images, table
from dl4j_converters.loaders.base import fitted
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.labels import files_in
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.loaders.table import Table
from dl4j_converters.network.types import Shape
from dl4j_import.api import warn
from dl4j_import.report import Port

AnyLoader = Images | Sentences | Table
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data")


@dataclass(frozen=True)
class Item:
    name: str
    # Gives DL4J's arrays for a batch of this one example, or raises a ModelError.
    read: Callable[[], list[np.ndarray]]


class Reader:
    """Reads with the user's loader, or else with the one that suits the model and each file."""

    def __init__(self, loader: AnyLoader | None, port: Port, holds_sentence: bool) -> None:
        self._port, self._holds_sentence = port, holds_sentence
        self._inferred: dict[type, AnyLoader] = {}
        self.given: AnyLoader | None = None if loader is None else self._fitted(loader)

    def _fitted(self, loader: Any) -> Any:
        if isinstance(loader, Images) and self._port.image_shape:
            loader = fitted(loader, self._port.image_shape, ("channels", "height", "width"))
        loader = fitted(loader, _told_shape(self._port), self._port.axes)
        if isinstance(loader, Images) and loader.height is None:
            warn([_open_size_warning(self._port)])
        return loader

    def _default(self, cls: type) -> AnyLoader:
        if cls not in self._inferred:
            self._inferred[cls] = self._fitted(cls())
        return self._inferred[cls]

    @property
    def loader(self) -> AnyLoader | None:
        """The user's, or `Images` if the model shows that it takes images."""
        is_image = self._port.image_shape or len(self._port.shape or ()) == 3
        if self.given is None and is_image and not self._holds_sentence:
            return self._default(Images)
        return self.given

    def loader_for(self, item: Any) -> AnyLoader:
        if self.given is not None:
            return self.given
        rank, suffix = len(self._port.shape or ()), Path(_name(item)).suffix.lower()
        is_image = suffix in images.SUFFIXES or not is_path(item) or Path(item).is_dir()
        if rank in (1, 3) and is_image:
            return self._default(Images)
        if rank == 1 and (suffix in _TABLE_SUFFIXES or self.loader is None):
            return self._default(Table)
        if self.loader is None:
            raise UnsupportedError(
                "the model takes neither an image nor a row of a table. If it reads sentences, "
                "pass --word-vectors and --max-length (loader=Sentences(...))"
            )
        return self.loader

    def items(self, inputs: Any) -> Iterator[Item]:
        is_one = is_path(inputs) or isinstance(inputs, bytes) or hasattr(inputs, "read")
        for each in [inputs] if is_one else inputs:
            if isinstance(self.given, Sentences) and isinstance(each, str):
                yield Item(each, partial(self.given.arrays, [each]))
            elif is_path(each) and Path(each).is_dir():
                yield from _or_failure(each, self._in_folder(Path(each)))
            else:
                yield from _or_failure(each, self._in_file(each))

    def _in_folder(self, folder: Path) -> Iterator[Item]:
        found = sorted(files_in(folder))
        suffixes = self._suffixes_among({file.suffix.lower() for file in found})
        files = [file for file in found if file.suffix.lower() in suffixes]
        if not files:
            endings = ", ".join(sorted(suffixes))
            raise FileFormatError(f"the folder holds no file that ends in one of {endings}")
        for file in files:
            yield from _or_failure(file, self._in_file(file))

    def _suffixes_among(self, present: set[str]) -> Collection[str]:
        """Those of the files to read in a folder."""
        if isinstance(self.loader, Sentences):
            return (".txt",)
        if self.loader is not None:
            return images.SUFFIXES if isinstance(self.loader, Images) else _TABLE_SUFFIXES
        if present.isdisjoint(images.SUFFIXES):
            return (*images.SUFFIXES, *_TABLE_SUFFIXES)
        # A .txt file beside images is a list of labels or a note.
        if present.intersection(_TABLE_SUFFIXES) - {".txt"}:
            raise FileFormatError(
                "the folder holds both images and tables, and the model does not tell which it "
                "takes; name the files, or pass --image-shape or a flag for tables (loader=)"
            )
        return images.SUFFIXES

    def _in_file(self, file: Any) -> Iterator[Item]:
        loader = self.loader_for(file)
        if isinstance(loader, Images):
            yield Item(_name(file), partial(loader.arrays, [file]))
        else:
            yield from _lines(loader, file)


def _told_shape(port: Port) -> Shape | None:
    """An image's open size is told after all, if a later flatten takes no other."""
    only = {axis: sizes[0] for axis, sizes in (port.fitting_sizes or {}).items() if not sizes[1:]}
    if port.shape is None or port.axes is None or only.keys() != {"height", "width"}:
        return port.shape
    return tuple(only.get(axis, size) for axis, size in zip(port.axes, port.shape, strict=True))


def _open_size_warning(port: Port) -> str:
    return (
        "the file does not record the size of its images, so they are not resized. Pass the size "
        "that your application loaded them at, as --input-shape "
        f"{','.join(port.axes or ()).upper()} (input_shapes=)"
        + ("; several sizes fit, and `inspect` prints them" if port.fitting_sizes else "")
    )


def _lines(loader: Sentences | Table, file: Any) -> Iterator[Item]:
    if isinstance(loader, Table):
        for number, row in table.rows(loader, file):
            yield Item(f"{_name(file)}:{number}", partial(_given, row))
        return
    if not (text := text_of(file)).strip():
        raise FileFormatError("it holds no sentence")
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if line.strip():
            yield Item(line, partial(_sentence, loader, line, f"{_name(file)}, line {number}"))


def _sentence(loader: Sentences, sentence: str, place: str) -> list[np.ndarray]:
    with located(place):
        return loader.arrays([sentence])


def _given(row: np.ndarray | ModelError) -> list[np.ndarray]:
    if isinstance(row, ModelError):
        raise row
    return [row[None]]


def _or_failure(source: Any, items: Iterable[Item]) -> Iterator[Item]:
    """What stops a whole file or folder becomes one more item, which raises it."""
    try:
        with located(_name(source)):
            yield from items
    except ModelError as error:
        yield Item(_name(source), partial(_given, error))


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _name(item: Any) -> str:
    return str(item if is_path(item) else getattr(item, "name", "(in memory)"))


def text_of(file: Any) -> str:
    try:
        data = Path(file).read_bytes() if is_path(file) else file
        return plain_text(data if isinstance(data, bytes) else data.read(), "expected sentences")
    except OSError as error:
        raise FileFormatError(f"it cannot be read: {error.strerror}") from error
