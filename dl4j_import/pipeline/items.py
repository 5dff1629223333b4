"""Files, folders, sentences, sequences and rows, as one example after another."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np

from dl4j_converters.containers.inflating import GZIP_MAGIC
from dl4j_converters.containers.text import plain_text, text_bytes
from dl4j_converters.errors import (
    ChoiceError,
    FileFormatError,
    ModelError,
    UnsupportedError,
    located,
)
from dl4j_converters.loaders import images, sentences, sequences, table
from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.columns import ColumnNames, ColumnOrder
from dl4j_converters.loaders.folders import (
    Content,
    Kind,
    content_of,
    files_in,
    files_of_kind,
    kinds_by_name,
)
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.images_formats import format_of
from dl4j_converters.loaders.images_mnist import IMAGES_MAGIC
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.sequences_files import feature_files
from dl4j_converters.loaders.table import Table
from dl4j_converters.network.types import Shape
from dl4j_import.inspection.report import Port
from dl4j_import.pipeline.choices import image_size_choice
from dl4j_import.pipeline.functions import Function, examples_from, files_for_function
from dl4j_import.pipeline.item import Arrays, Item
from dl4j_import.pipeline.mnist import scaled_once

AnyLoader = Images | Sentences | Sequences | Table | Function
_MAY_READ_SENTENCES = (
    "If it reads sentences, pass --word-vectors and --max-length (loader=Sentences(...))"
)


@dataclass(frozen=True)
class ModelInput:
    """What a model and the user's options tell about the input that a loader must fill."""

    port: Port
    holds_sentence: bool
    is_shape_stated: bool
    dtype: Literal["float32", "float64"]
    releases: tuple[str, ...]
    trained_columns: ColumnNames | None


class Reader:
    """Reads with the user's loader, or else with the one that suits the model and each file."""

    def __init__(self, loader: AnyLoader | None, model: ModelInput, encoding: str | None) -> None:
        self._model, self._port, self.encoding = model, model.port, encoding
        self._order = ColumnOrder(model.trained_columns)
        axes = model.port.axes or ()
        self._step_axis = axes.index("time") + 1 if "time" in axes else None
        self._inferred: dict[type, AnyLoader] = {}
        self._built: Any = None
        self.given: AnyLoader | None = None if loader is None else self._sized(loader)

    def attend(self, model: Any) -> None:
        """Takes from the Keras model what only its layers tell."""
        self._built, self._inferred = model, {}
        if isinstance(self.given, Images):
            self.given = scaled_once(self.given, model)

    def _sized(self, loader: Any) -> Any:
        if callable(loader) and not isinstance(loader, type):
            return loader
        if isinstance(loader, Table | Sequences):
            encoding, dtype = loader.encoding or self.encoding, loader.dtype or self._model.dtype
            in_order: Any = table.in_order if isinstance(loader, Table) else sequences.in_order
            loader = in_order(replace(loader, encoding=encoding, dtype=dtype), self._order)
        if isinstance(loader, Images):
            loader = images.for_releases(loader, self._model.releases)
            loader = loader if self._built is None else scaled_once(loader, self._built)
            if self._port.image_shape:
                # It is flattened below, once it has the image's sizes.
                if loader.layout == "flat":
                    loader = replace(loader, layout="channels_first")
                loader = sized_for(loader, self._port.image_shape, ("channels", "height", "width"))
        loader = sized_for(loader, _told_shape(self._port), self._port.axes)
        is_open = isinstance(loader, Images) and loader.height is None
        if is_open and "height" in (self._port.axes or ()) and not self._model.is_shape_stated:
            raise ChoiceError([image_size_choice(self._port)])
        return loader

    def _default(self, cls: type) -> AnyLoader:
        if cls not in self._inferred:
            self._inferred[cls] = self._sized(cls())
        return self._inferred[cls]

    @property
    def loader(self) -> AnyLoader | None:
        """The user's, or the one that the model shows that it needs."""
        is_image = self._port.image_shape or len(self._port.shape or ()) == 3
        if self.given is None and is_image and not self._model.holds_sentence:
            return self._default(Images)
        if self.given is None and "time" in (self._port.axes or ()):
            return self._default(Sequences)
        return self.given

    def loader_for(self, item: Any) -> AnyLoader:
        if self.given is not None:
            return self.given
        if isinstance(self.loader, Sequences):
            return self.loader
        rank = len(self._port.shape or ())
        kinds = _kinds_of(Path(item)) if is_path(item) and not Path(item).is_dir() else ("image",)
        if rank == 1 and hasattr(item, "peek") and not self._begins_as_image(item.peek()):
            kinds = ("table",)
        if rank in (1, 3) and "image" in kinds:
            return self._default(Images)
        if rank == 1 and ("table" in kinds or self.loader is None):
            return self._default(Table)
        if self.loader is None:
            raise UnsupportedError(
                "the model takes neither an image, a sequence nor a row of a table. "
                f"{_MAY_READ_SENTENCES}. For other data, pass a function as the loader"
            )
        return self.loader

    def _begins_as_image(self, head: bytes) -> bool:
        """For a stream, such as standard input. A gzip is taken to hold what the model shows."""
        if head.startswith(GZIP_MAGIC):
            return self.loader is not None
        return bool(format_of(head)) or head.startswith(IMAGES_MAGIC)

    def items(self, inputs: Any) -> Iterator[Item]:
        is_one = is_path(inputs) or isinstance(inputs, bytes) or hasattr(inputs, "read")
        for each in [inputs] if is_one else inputs:
            if isinstance(self.given, Sentences) and isinstance(each, str):
                yield _sentence_item(self.given, each, "")
            elif is_path(each) and os.path.isdir(each):  # noqa: PTH112 (a text may be too long for Path)
                yield from _or_failure(each, self._in_folder(Path(each)))
            else:
                yield from _or_failure(each, self._in_file(each))

    def _in_folder(self, folder: Path) -> Iterator[Item]:
        for file in self._files_in(folder):
            yield from _or_failure(file, self._in_file(file))

    def _files_in(self, folder: Path) -> Iterable[Path]:
        if callable(self.loader):
            return files_for_function(sorted(files_in(folder)))
        if isinstance(self.loader, Sequences):
            return feature_files(folder)
        contents = {file: content_of(file) for file in sorted(files_in(folder))}
        return files_of_kind(contents, self._kind_among(contents))

    def _kind_among(self, contents: dict[Path, Content]) -> Kind:
        """That of the files to read in a folder."""
        if isinstance(self.loader, Sentences):
            return "sentences"
        if self.loader is not None:
            return "image" if isinstance(self.loader, Images) else "table"
        if not _has_image(contents):
            return "table"
        if _has_table(contents):
            raise FileFormatError(
                "the folder holds both images and tables, and the model does not tell which it "
                "takes; name the files, or pass --image-shape or a flag for tables (loader=)"
            )
        return "image"

    def _in_file(self, file: Any) -> Iterator[Item]:
        loader = self.loader_for(file)
        if isinstance(loader, Images):
            for each in images.pictures(loader, file):
                yield Item(
                    _name(file) + each.suffix, partial(self._pixels, each), region=each.region
                )
        elif isinstance(loader, Sequences):
            yield from self._sequences(loader, file)
        elif callable(loader):
            yield from _from_function(loader, file, self._step_axis)
        else:
            yield from _lines(loader, file, self.encoding)

    def _pixels(self, picture: images.Picture) -> Arrays:
        if isinstance(picture.source, np.ndarray):
            # An idx file may have been opened before the model told how to scale it.
            picture = replace(picture, loader=cast(Images, self.given or self._default(Images)))
        return picture.arrays()

    def _sequences(self, loader: Sequences, file: Any) -> Iterator[Item]:
        try:
            for suffixes, steps in sequences.blocks_in(loader, file):
                yield Item(
                    _name(file), partial(_given, steps), partial(_of_steps, loader), suffixes
                )
        except FileFormatError as error:
            is_table = is_path(file) and kinds_by_name(Path(file)) == ("table", "text")
            if self.given is not None or is_table:
                raise
            raise FileFormatError(
                f"{error}. The model takes a sequence. {_MAY_READ_SENTENCES}", error.remedy
            ) from None


def _of_steps(loader: Sequences, arrays: Arrays) -> Arrays:
    return sequences.batch_of(loader, arrays[0])


def _from_function(function: Function, source: Any, step_axis: int | None) -> Iterator[Item]:
    examples = examples_from(function, source, step_axis)
    for number, arrays in enumerate(examples, 1):
        name = _name(source) if len(examples) == 1 else f"{_name(source)}:{number}"
        yield Item(name, arrays.copy)


def _told_shape(port: Port) -> Shape | None:
    """An image's open size is told after all, if a later flatten takes no other."""
    only = {axis: sizes[0] for axis, sizes in (port.fitting_sizes or {}).items() if len(sizes) < 2}
    if port.shape is None or port.axes is None or only.keys() != {"height", "width"}:
        return port.shape
    return tuple(only.get(axis, size) for axis, size in zip(port.axes, port.shape, strict=True))


def _lines(loader: Sentences | Table, file: Any, encoding: str | None) -> Iterator[Item]:
    if isinstance(loader, Table):
        for numbers, rows in table.blocks(loader, file):
            yield Item(f"{_name(file)}:", partial(_given, rows), suffixes=numbers)
        return
    if not (text := text_of(file, encoding)).strip():
        raise FileFormatError("it holds no sentence")
    name = _name(file)
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if line.strip():
            yield _sentence_item(loader, line, f"{name}, line {number}")


def _sentence_item(loader: Sentences, sentence: str, place: str) -> Item:
    return Item(sentence, partial(_words, loader, sentence, place), partial(_of_words, loader))


def _words(loader: Sentences, sentence: str, place: str) -> Arrays:
    try:
        return [np.array(sentences.word_rows(loader, [sentence]))]
    except ModelError:
        with located(place):
            raise


def _of_words(loader: Sentences, arrays: Arrays) -> Arrays:
    return sentences.batch_of(loader, arrays[0], np.ones(arrays[0].shape, np.float32))


def _given(rows: np.ndarray | ModelError) -> Arrays:
    if isinstance(rows, ModelError):
        raise rows
    return [rows]


def _or_failure(source: Any, items: Iterable[Item]) -> Iterator[Item]:
    """What stops a whole file or folder becomes one more item, which raises it."""
    try:
        with located(_name(source)):
            yield from items
    except ModelError as error:
        yield Item(_name(source), partial(_given, error))


def are_images(paths: Iterable[Path]) -> bool:
    """Whether these files and folders give images, and no table."""
    contents: dict[Path, Content] = {}
    for path in paths:
        if path.is_dir():
            with suppress(ModelError):
                contents |= {file: content_of(file) for file in files_in(path)}
        elif "image" in _kinds_of(path):
            contents[path] = Content(("image",))
        else:
            return False
    return _has_image(contents) and not _has_table(contents)


def _kinds_of(file: Path) -> tuple[Kind, ...]:
    """For a file that the user named, which is read even if it is a pipe or will be refused."""
    content = content_of(file)
    return ("image",) if content.is_foreign_image else content.kinds or kinds_by_name(file)


def _has_image(contents: dict[Path, Content]) -> bool:
    return any("image" in each.kinds for each in contents.values())


def _has_table(contents: dict[Path, Content]) -> bool:
    # A .txt file beside images is a list of labels or a note.
    return any(
        "table" in content.kinds and "sentences" not in kinds_by_name(file)
        for file, content in contents.items()
    )


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _name(item: Any) -> str:
    return str(item if is_path(item) else getattr(item, "name", "(in memory)"))


def text_of(file: Any, encoding: str | None = None) -> str:
    return plain_text(text_bytes(file), "expected sentences", encoding)
