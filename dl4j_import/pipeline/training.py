"""Labelled raw data as the examples that DL4J's iterators made of it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.errors import (
    Candidate,
    Choice,
    ChoiceError,
    FileFormatError,
    ShapeError,
    UnsupportedError,
    first_few,
    located,
    warn,
)
from dl4j_converters.loaders import sentences, sequences_data, table
from dl4j_converters.loaders.folders import (
    Content,
    Kind,
    content_of,
    files_in,
    files_of_kind,
    java_order,
)
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.labels import class_folders
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.sequences_files import numeric_order
from dl4j_converters.loaders.table import Table
from dl4j_converters.network.types import is_sequence
from dl4j_converters.shell import shell_word
from dl4j_import.models.facts import facts_of, lacks_training
from dl4j_import.pipeline.batches import Batches, Examples, Labelled, scored, with_targets
from dl4j_import.pipeline.feed import Feed
from dl4j_import.pipeline.functions import (
    Function,
    examples_from,
    files_for_function,
    joined,
    labels_for_each,
)
from dl4j_import.pipeline.items import AnyLoader, is_path, text_of
from dl4j_import.pipeline.mnist import mnist_examples

__all__ = ["Batches", "examples", "pieces", "scored"]


def examples(
    feed: Feed, loader: AnyLoader, labels: Sequence[str] | None, data: Any, encoding: str | None
) -> Examples:
    _require_row_of_scores(feed)
    assert feed.classes
    if isinstance(loader, Table):
        if isinstance(data, list | tuple):
            raise UnsupportedError("a table's labelled data is one file; join the files into one")
        features, targets = table.examples(loader, data, feed.classes, labels)
        return with_targets(lambda at: [features[at]], targets)
    if isinstance(loader, Sequences):
        return _of_sequences(feed, loader, labels, _sequence_sources(feed, loader, labels, data))
    if isinstance(loader, Images) and (mnist := mnist_examples(loader, data)):
        read, digits = mnist
        return with_targets(read, _one_hot(digits, None, feed.classes, feed.model))
    items, classes = _items_and_labels(loader, data, encoding)
    if callable(loader):
        return _of_function(feed, loader, labels, items, classes)
    targets = _one_hot(classes, labels, feed.classes, feed.model)
    if isinstance(loader, Sentences):
        return _of_sentences(feed, loader, items, targets)
    # Images that keep their own sizes may not fit into one batch.
    extents = None if loader.height and loader.width else range(len(items))
    return with_targets(lambda at: loader.arrays([items[i] for i in at]), targets, False, extents)


def pieces(
    feed: Feed,
    loader: AnyLoader,
    labels: Sequence[str] | None,
    data: Any,
    encoding: str | None,
    size: int,
) -> Iterator[Examples]:
    """The examples of `size` files at a time, for a single pass that holds no others."""
    _require_row_of_scores(feed)
    if isinstance(loader, Sequences):
        sources = _sequence_sources(feed, loader, labels, data)
        for start in range(0, len(sources), size):
            yield _of_sequences(feed, loader, labels, sources[start : start + size])
    elif callable(loader):
        items, given = _items_and_labels(loader, data, encoding)
        if labels is None and all(isinstance(each, str) for each in given):
            # A piece may lack some of the classes, so their order is settled for all at once.
            _one_hot(given, labels, feed.classes or 0, feed.model)
            labels = sorted(set(given), key=java_order)
        for start in range(0, len(items), size):
            piece = slice(start, start + size)
            yield _of_function(feed, loader, labels, items[piece], given[piece])
    else:
        yield examples(feed, loader, labels, data, encoding)


def _require_row_of_scores(feed: Feed) -> None:
    if len(feed.outputs) > 1 or feed.classes is None:
        raise UnsupportedError(
            "a pipeline makes batches only for a model with one output, which is a row of scores; "
            "pass a loader's `arrays` and your own labels to `fit`"
        )


def _sequence_sources(
    feed: Feed, loader: Sequences, labels: Sequence[str] | None, data: Any
) -> list[tuple[Any, Any]]:
    assert feed.classes
    classifies = feed.facts.activation in ("softmax", "sigmoid")
    sources: Any = sequences_data.label_sources(loader, data, classifies)
    if sources is None:
        files, classes = _items_and_labels(loader, data, None)
        sources = list(zip(files, _one_hot(classes, labels, feed.classes, feed.model), strict=True))
    if not sources:
        raise FileFormatError("there are no labelled examples")
    return list(sources)


def _of_sequences(
    feed: Feed, loader: Sequences, labels: Sequence[str] | None, sources: list[tuple[Any, Any]]
) -> Examples:
    assert feed.classes
    pairs = sequences_data.labelled(loader, sources, sequences_data.Outputs(feed.classes, labels))

    def read(positions: np.ndarray) -> Labelled:
        arrays, targets = sequences_data.aligned(loader, [pairs[index] for index in positions])
        return Labelled(arrays, *targets)

    if not feed.takes_mask and any(len(targets) > len(steps) for steps, targets in pairs):
        raise UnsupportedError(
            "a sequence has more labels than steps, which needs a mask; load or convert the model "
            "with masks=True"
        )
    is_padded = len({len(steps) for steps, _ in pairs}) > 1
    lengths = [max(map(len, pair)) for pair in pairs]
    return Examples(len(pairs), read, is_padded and not feed.takes_mask, lengths)


def _of_function(
    feed: Feed, function: Function, labels: Sequence[str] | None, items: list[Any], given: list[Any]
) -> Examples:
    """An input's label is for all of its examples, or is a list with an entry for each."""
    assert feed.classes
    step_axis = feed.step_axis if is_sequence(feed.input) else None
    found, each_label = [], []
    for item, label in zip(items, given, strict=True):
        with located(str(item)[:200] if is_path(item) else ""):
            own = examples_from(function, item, step_axis)
            each_label += labels_for_each(label, len(own), feed.classes)
            for arrays in own:
                feed.require_fit(arrays[0].shape[1:])
        found += own
    if all(isinstance(label, np.ndarray) for label in each_label):
        targets = np.stack(each_label)
    else:
        targets = _one_hot(each_label, labels, feed.classes, feed.model)
    shapes = [arrays[0].shape for arrays in found]
    lacks_mask = step_axis is not None and len(set(shapes)) > 1 and not feed.takes_mask
    return with_targets(
        lambda at: joined([found[i] for i in at], step_axis), targets, lacks_mask, shapes
    )


def _items_and_labels(
    loader: AnyLoader, data: Any, encoding: str | None
) -> tuple[list[Any], list[Any]]:
    if callable(loader) and is_path(data) and Path(data).is_file():
        raise FileFormatError(
            f"{data} is one file, but a function as the loader gives no labels. Give a folder that "
            "has a folder for each class, or pairs of an input and its labels. A project's "
            "train.py also takes an .npz file of arrays"
        )
    pairs = _in_class_folders(loader, Path(data), encoding) if is_path(data) else list(data)
    if not pairs:
        raise FileFormatError("there are no labelled examples")
    if any(is_path(pair) for pair in pairs):
        raise FileFormatError("expected pairs of an input and its label, but found a path alone")
    return [item for item, _ in pairs], [label for _, label in pairs]


def _in_class_folders(
    loader: AnyLoader, folder: Path, encoding: str | None
) -> list[tuple[Any, str]]:
    classes = {file: name for name, files in class_folders(folder).items() for file in files}
    if callable(loader):
        return [(file, classes[file]) for file in files_for_function(classes)]
    kind: Kind = "image" if isinstance(loader, Images) else "text"
    if isinstance(loader, Sequences):
        kind, classes = (
            "table",
            {file: classes[file] for file in sorted(classes, key=numeric_order)},
        )
    contents = {file: content_of(file) for file in classes}
    for file in files_in(folder):
        # A text beside the class folders is a list of labels or a note.
        if file not in classes and kind != "text" and kind in content_of(file).kinds:
            contents[file] = Content(obstacle="not in the folder of a class")
    with located(str(folder)):
        pairs = [(file, classes[file]) for file in files_of_kind(contents, kind)]
    if kind != "text":
        return pairs
    # As for FileLabeledSentenceProvider, a whole file is one sentence.
    return [(_whole_text(file, encoding), name) for file, name in pairs]


def _whole_text(file: Path, encoding: str | None) -> str:
    with located(str(file)):
        return text_of(file, encoding)


def _one_hot(
    found: Sequence[Any], labels: Sequence[str] | None, classes: int, model: Any
) -> np.ndarray:
    # A single output tells two classes apart, and its target is the class itself.
    count = max(classes, 2)
    names = sorted(set(map(str, found)), key=java_order)
    if labels is None and all(isinstance(each, Integral) for each in found):
        labels = [str(index) for index in range(count)]
    elif labels is None:
        if len(names) != count:
            raise ShapeError(
                f"the model tells {count} classes apart, but the data has {len(names)}: "
                f"{first_few(names)}. Pass all of the model's classes as labels="
            )
        # Only a model that has learnt nothing may be given any order.
        if not lacks_training(model):
            raise ChoiceError([_order_choice(names)])
        labels = names
    index = {name: position for position, name in enumerate(labels)}
    if unknown := [name for name in names if name not in index]:
        raise ShapeError(
            f"the data has classes that are not among the labels: {first_few(unknown)}. The "
            f"labels are {first_few(list(index))}"
        )
    if repeated := [name for name in names if labels.index(name) != index[name]]:
        raise ShapeError(
            f"several of the model's labels are called {repeated[0]!r}, so the data's class can be "
            "either. Give each another name"
        )
    targets = np.zeros((len(found), count), np.float32)
    targets[np.arange(len(found)), [index[str(name)] for name in found]] = 1
    return targets[:, -classes:]


def _order_choice(names: list[str]) -> Choice:
    listed = json.dumps(names, ensure_ascii=False)
    flag = f"--labels {shell_word(','.join(names))}"
    return Choice(
        "labels",
        "The model does not record which score stands for which class.",
        (
            Candidate("FOLDER", "Java took them from this folder's names", "labels=FOLDER"),
            Candidate(
                names, "a list, once you have put it in Java's order", f"labels={listed}", flag
            ),
        ),
        "Look for ParentPathLabelGenerator or a list of names in the Java program.",
    )


def _of_sentences(feed: Feed, loader: Sentences, texts: list[str], targets: np.ndarray) -> Examples:
    rows = [sentences.rows_of(loader, text) for text in texts]
    dropped = [text for text, each in zip(texts, rows, strict=True) if not each]
    if len(dropped) == len(texts):
        raise FileFormatError("no sentence has a word that the word vectors know")
    if dropped:
        message = (
            f"{len(dropped)} of {len(texts)} sentences have no known word and are left out, "
            f"as in DL4J. The first is {dropped[0][:80]!r}"
        )
        warn([message])
    targets, rows = targets[list(map(bool, rows))], [each for each in rows if each]
    lengths = list(map(len, rows))
    lacks_mask = len(set(lengths)) > 1 and not feed.takes_mask and _heeds_mask(feed.model, loader)

    def read(positions: np.ndarray) -> list[np.ndarray]:
        return sentences.padded_batch(loader, [rows[index] for index in positions])

    return with_targets(read, targets, lacks_mask, lengths)


def _heeds_mask(model: Any, loader: Sentences) -> bool:
    """The mask of a sentence that is laid out as an image matters only to global pooling."""
    return loader.layout == "sequence" or facts_of(model).has_global_pooling
