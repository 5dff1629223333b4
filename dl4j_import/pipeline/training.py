"""Labelled raw data as the batches that DL4J's iterators made of it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
from dl4j_converters.loaders import table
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
from dl4j_converters.loaders.table import Table
from dl4j_converters.network.traversal import holds
from dl4j_converters.nodes.pooling import GlobalPoolingLayer
from dl4j_import.models.lineage import is_untrained
from dl4j_import.pipeline.feed import Feed
from dl4j_import.pipeline.items import AnyLoader, is_path, text_of

_UNMASKED = (
    "the model takes no mask, so the padding of a batch's shorter sentences would count, which "
    "DL4J masks. Pass batch_size=1, or leave masks=False out if you passed it"
)


@dataclass(frozen=True)
class Examples:
    # Gives DL4J's arrays for the examples at these positions.
    read: Callable[[np.ndarray], list[np.ndarray]]
    targets: np.ndarray
    # Whether a batch of several would need a mask that the model does not take.
    lacks_mask: bool = False


def examples(
    feed: Feed, loader: AnyLoader, labels: Sequence[str] | None, data: Any, encoding: str | None
) -> Examples:
    if len(feed.outputs) > 1 or feed.classes is None:
        raise UnsupportedError(
            "a pipeline makes batches only for a model with one output, which is a row of scores; "
            "pass a loader's `arrays` and your own labels to `fit`"
        )
    if isinstance(loader, Table):
        features, targets = table.examples(loader, data, feed.classes, labels)
        return Examples(lambda at: [features[at]], targets)
    pairs = _in_class_folders(loader, Path(data), encoding) if is_path(data) else list(data)
    if not pairs:
        raise FileFormatError("there are no examples to train on")
    items, classes = [item for item, _ in pairs], [label for _, label in pairs]
    targets, lacks_mask = _one_hot(classes, labels, feed.classes, feed.model), False
    if isinstance(loader, Sentences):
        lengths = _known_word_counts(loader, items)
        items, targets = [items[index] for index in lengths], targets[list(lengths)]
        is_padded = len(set(lengths.values())) > 1
        lacks_mask = is_padded and len(feed.model.inputs) == 1 and _heeds_mask(feed.model, loader)
    return Examples(lambda at: loader.arrays([items[index] for index in at]), targets, lacks_mask)


def _in_class_folders(
    loader: Images | Sentences, folder: Path, encoding: str | None
) -> list[tuple[Any, str]]:
    kind: Kind = "image" if isinstance(loader, Images) else "text"
    classes = {file: name for name, files in class_folders(folder).items() for file in files}
    contents = {file: content_of(file) for file in classes}
    for file in files_in(folder):
        # A text beside the class folders is a list of labels or a note.
        if file not in classes and kind == "image" and kind in content_of(file).kinds:
            contents[file] = Content(obstacle="not in the folder of a class")
    with located(str(folder)):
        pairs = [(file, classes[file]) for file in files_of_kind(contents, kind)]
    if kind == "image":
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
        if not is_untrained(model):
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
    return Choice(
        "labels",
        "The model does not record which score stands for which class. Tell the Pipeline.",
        (
            Candidate("FOLDER", "Java took them from this folder's names", "labels=FOLDER"),
            Candidate(names, "a list, once you have put it in Java's order", f"labels={listed}"),
        ),
        "Look for ParentPathLabelGenerator or a list of names in the Java program.",
    )


def _known_word_counts(loader: Sentences, sentences: Sequence[str]) -> dict[int, int]:
    """By the index of each sentence that has a known word."""
    counts, dropped = {}, []
    for index, sentence in enumerate(sentences):
        try:
            counts[index] = int(loader.arrays([sentence])[1].sum())
        except FileFormatError:
            dropped.append(sentence)
    if not counts:
        raise FileFormatError("no sentence has a word that the word vectors know")
    if dropped:
        message = (
            f"{len(dropped)} of {len(sentences)} sentences have no known word and are left out, "
            f"as in DL4J. The first is {dropped[0][:80]!r}"
        )
        warn([message])
    return counts


def _heeds_mask(model: Any, loader: Sentences) -> bool:
    """The mask of a sentence that is laid out as an image matters only to global pooling."""
    from dl4j_converters.lowering.origin import origin_of

    origin = origin_of(model)
    vertices = origin.network.vertices.values() if origin and origin.network else ()
    return loader.layout == "sequence" or any(holds(each, GlobalPoolingLayer) for each in vertices)


class Batches:
    """One epoch each time that it is iterated, in a new order if it shuffles."""

    def __init__(
        self, feed: Feed, data: Examples, size: int, shuffle: bool, seed: int | None
    ) -> None:
        if data.lacks_mask and size > 1:
            raise UnsupportedError(_UNMASKED)
        self._feed, self._data, self._size = feed, data, size
        self._random = np.random.default_rng(seed) if shuffle else None

    def __len__(self) -> int:
        return -(-len(self._data.targets) // self._size)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        count = len(self._data.targets)
        order = self._random.permutation(count) if self._random else np.arange(count)
        for start in range(0, count, self._size):
            yield self._batch(order[start : start + self._size])

    def _batch(self, positions: np.ndarray) -> tuple[Any, ...]:
        feed, arrays = self._feed, self._data.read(positions)
        with located("a batch"):
            feed.require_fit(arrays[0].shape[1:])
        inputs = feed.typed_inputs(arrays)
        targets = self._data.targets[positions].astype(feed.model.inputs[0].dtype)
        axis = feed.time_axis(feed.output_name)
        if axis is None:
            return inputs, targets
        # The label stands at the sentence's last word, and a label mask hides the other steps.
        mask = arrays[1]
        last = np.diff(mask, append=0) < 0
        steps = targets[:, None, :] * last[:, :, None]
        return inputs, np.moveaxis(steps, 1, axis), last.astype(targets.dtype)

    def as_dataset(self) -> Any:
        import tensorflow as tf

        model = self._feed.model
        dtype = model.inputs[0].dtype
        inputs = tuple(tf.TensorSpec(x.shape, x.dtype) for x in model.inputs)
        specs = [
            inputs if len(inputs) > 1 else inputs[0],
            tf.TensorSpec(model.outputs[0].shape, dtype),
        ]
        if self._feed.time_axis(self._feed.output_name):
            specs.append(tf.TensorSpec((None, None), dtype))
        dataset = tf.data.Dataset.from_generator(self.__iter__, output_signature=tuple(specs))
        return dataset.apply(tf.data.experimental.assert_cardinality(len(self))).prefetch(1)
