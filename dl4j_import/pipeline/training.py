"""Labelled raw data as the batches that DL4J's iterators made of it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.errors import (
    FileFormatError,
    ModelWarning,
    ShapeError,
    UnsupportedError,
    first_few,
    located,
)
from dl4j_converters.loaders import images, table
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.labels import class_folders, java_order
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.loaders.table import Table
from dl4j_import.pipeline.feed import Feed
from dl4j_import.pipeline.items import AnyLoader, is_path, text_of

_UNMASKED = (
    "the model takes no mask, so the padding of a batch's shorter sentences counts in training. "
    "DL4J's iterator passes a mask; where the network uses it, load with masks=True"
)


@dataclass(frozen=True)
class Examples:
    # Gives DL4J's arrays for the examples at these positions.
    read: Callable[[np.ndarray], list[np.ndarray]]
    targets: np.ndarray


def examples(feed: Feed, loader: AnyLoader, labels: Sequence[str] | None, data: Any) -> Examples:
    if len(feed.outputs) > 1 or feed.classes is None:
        raise UnsupportedError(
            "a pipeline makes batches only for a model with one output, which is a row of scores; "
            "pass a loader's `arrays` and your own labels to `fit`"
        )
    if isinstance(loader, Table):
        features, targets = table.examples(loader, data, feed.classes, labels)
        return Examples(lambda at: [features[at]], targets)
    pairs = _in_class_folders(loader, Path(data)) if is_path(data) else list(data)
    if not pairs:
        raise FileFormatError("there are no examples to train on")
    targets = _one_hot([label for _, label in pairs], labels, feed.classes)
    items = [item for item, _ in pairs]
    if isinstance(loader, Sentences):
        if len(feed.model.inputs) == 1:
            warnings.warn(_UNMASKED, ModelWarning, stacklevel=4)
        kept = _with_known_words(loader, items)
        items, targets = [items[index] for index in kept], targets[kept]
    return Examples(lambda at: loader.arrays([items[index] for index in at]), targets)


def _in_class_folders(loader: Images | Sentences, folder: Path) -> list[tuple[Any, str]]:
    pairs = [(file, name) for name, files in class_folders(folder).items() for file in files]
    if isinstance(loader, Images):
        if strays := [str(file) for file, _ in pairs if not _is_image(file)]:
            message = f"files that do not end as images do are left out: {first_few(strays)}"
            warnings.warn(message, ModelWarning, stacklevel=5)
        return [(file, name) for file, name in pairs if _is_image(file)]
    # As for FileLabeledSentenceProvider, a whole file is one sentence.
    return [(_whole_text(file), name) for file, name in pairs]


def _is_image(file: Path) -> bool:
    return file.suffix.lower() in images.SUFFIXES


def _whole_text(file: Path) -> str:
    with located(str(file)):
        return text_of(file)


def _one_hot(found: Sequence[str], labels: Sequence[str] | None, classes: int) -> np.ndarray:
    names = sorted(set(map(str, found)), key=java_order)
    # A single output tells two classes apart, and its target is the class itself.
    count = max(classes, 2)
    if labels is None and len(names) != count:
        raise ShapeError(
            f"the model tells {count} classes apart, but the data has {len(names)}: "
            f"{first_few(names)}. Pass all of the model's classes as labels="
        )
    index = {name: position for position, name in enumerate(labels or names)}
    if unknown := [name for name in names if name not in index]:
        raise ShapeError(
            f"the data has classes that are not among the labels: {first_few(unknown)}. The "
            f"labels are {first_few(list(index))}"
        )
    targets = np.zeros((len(found), count), np.float32)
    targets[np.arange(len(found)), [index[str(name)] for name in found]] = 1
    return targets[:, -classes:]


def _with_known_words(loader: Sentences, sentences: Sequence[str]) -> list[int]:
    kept, dropped = [], []
    for index, sentence in enumerate(sentences):
        try:
            loader.arrays([sentence])
            kept.append(index)
        except FileFormatError:
            dropped.append(sentence)
    if not kept:
        raise FileFormatError("no sentence has a word that the word vectors know")
    if dropped:
        message = (
            f"{len(dropped)} of {len(sentences)} sentences have no known word and are left out, "
            f"as in DL4J. The first is {dropped[0][:80]!r}"
        )
        warnings.warn(message, ModelWarning, stacklevel=5)
    return kept


class Batches:
    """One epoch each time that it is iterated, in a new order if it shuffles."""

    def __init__(
        self, feed: Feed, data: Examples, size: int, shuffle: bool, seed: int | None
    ) -> None:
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
        specs = [inputs if inputs[1:] else inputs[0], tf.TensorSpec(model.outputs[0].shape, dtype)]
        if self._feed.time_axis(self._feed.output_name):
            specs.append(tf.TensorSpec((None, None), dtype))
        dataset = tf.data.Dataset.from_generator(self.__iter__, output_signature=tuple(specs))
        return dataset.apply(tf.data.experimental.assert_cardinality(len(self))).prefetch(1)
