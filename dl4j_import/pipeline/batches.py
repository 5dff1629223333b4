"""Labelled examples as batches, to train a model with or to score it on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError, UnsupportedError, located
from dl4j_import.pipeline.feed import Feed

_UNMASKED = (
    "the model takes no mask, so the padding of a batch's shorter sentences or sequences would "
    "count, which DL4J masks. Pass batch_size=1, or load or convert the model with masks=True"
)


@dataclass(frozen=True)
class Labelled:
    # The features and any mask, as DL4J has them.
    arrays: list[np.ndarray]
    # `[examples, outputs]`, or `[examples, steps, outputs]` with a mask of the labelled steps.
    targets: np.ndarray
    mask: np.ndarray | None = None


@dataclass(frozen=True)
class Examples:
    count: int
    # Gives the examples at these positions.
    read: Callable[[np.ndarray], Labelled]
    # Whether a batch of several would need a mask that the model does not take.
    lacks_mask: bool = False


def with_targets(
    read: Callable[[np.ndarray], list[np.ndarray]], targets: np.ndarray, lacks_mask: bool = False
) -> Examples:
    """Examples that have one row of targets each."""
    return Examples(len(targets), lambda at: Labelled(read(at), targets[at]), lacks_mask)


def _for_model(feed: Feed, batch: Labelled) -> tuple[Any, np.ndarray, np.ndarray | None]:
    """The inputs, and targets that have steps and a mask only if the model's output has steps."""
    arrays, targets, mask = batch.arrays, batch.targets, batch.mask
    with located("a batch"):
        feed.require_fit(arrays[0].shape[1:])
    inputs = feed.typed_inputs(arrays)
    if feed.time_axis(feed.output_name) is None:
        # As with DL4J's LabelLastTimeStepPreProcessor.
        return inputs, targets if mask is None else targets[_last_steps(mask)], None
    steps = arrays[0].shape[feed.step_axis]
    if (given := feed.output_steps(arrays[0].shape[1:])) not in (None, steps):
        raise ShapeError(
            f"the model gives {given} steps for {steps}, so the labels have no place; pass a "
            "loader's `arrays` and your own labels to `fit`"
        )
    if mask is None:
        # The label stands at the last real step, and a label mask hides the others.
        mask = _last_steps(arrays[1] if len(arrays) > 1 else np.ones((len(targets), steps)))
        targets = targets[:, None, :] * mask[:, :, None]
    return inputs, targets, mask


def _last_steps(mask: np.ndarray) -> np.ndarray:
    last = mask.shape[1] - 1 - (mask[:, ::-1] != 0).argmax(axis=1)
    return np.asarray(np.arange(mask.shape[1]) == last[:, None])


def scored(feed: Feed, data: Examples, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each batch's scores and targets, with a row for each example or each labelled step."""
    size = 1 if data.lacks_mask else size
    for start in range(0, data.count, size):
        positions = np.arange(start, min(start + size, data.count))
        inputs, targets, mask = _for_model(feed, data.read(positions))
        scores = feed.model.predict_on_batch(inputs)
        if mask is None:
            yield scores, targets
        else:
            steps = np.moveaxis(scores, feed.time_axis(feed.output_name) or 1, 1)
            yield steps[mask != 0], targets[mask != 0]


class Batches:
    """One epoch each time that it is iterated, in a new order if it shuffles."""

    def __init__(
        self, feed: Feed, data: Examples, size: int, shuffle: bool, seed: int | None
    ) -> None:
        if data.lacks_mask and size > 1:
            raise UnsupportedError(_UNMASKED)
        self._feed, self._data, self._size = feed, data, size
        # An input of indices holds integers.
        typed = feed.model.outputs if feed.input.indices else feed.model.inputs
        self._dtype = typed[0].dtype
        self._random = np.random.default_rng(seed) if shuffle else None

    def __len__(self) -> int:
        return -(-self._data.count // self._size)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        count = self._data.count
        order = self._random.permutation(count) if self._random else np.arange(count)
        for start in range(0, count, self._size):
            yield self._batch(order[start : start + self._size])

    def _batch(self, positions: np.ndarray) -> tuple[Any, ...]:
        feed = self._feed
        inputs, targets, mask = _for_model(feed, self._data.read(positions))
        dtype = self._dtype
        if mask is None:
            return inputs, targets.astype(dtype)
        steps = np.moveaxis(targets, 1, feed.time_axis(feed.output_name) or 1)
        return inputs, steps.astype(dtype), mask.astype(dtype)

    def as_dataset(self) -> Any:
        import tensorflow as tf

        model = self._feed.model
        dtype = self._dtype
        inputs = tuple(tf.TensorSpec(x.shape, x.dtype) for x in model.inputs)
        specs = [
            inputs if len(inputs) > 1 else inputs[0],
            tf.TensorSpec(model.outputs[0].shape, dtype),
        ]
        if self._feed.time_axis(self._feed.output_name):
            specs.append(tf.TensorSpec((None, None), dtype))
        dataset = tf.data.Dataset.from_generator(self.__iter__, output_signature=tuple(specs))
        return dataset.apply(tf.data.experimental.assert_cardinality(len(self))).prefetch(1)
