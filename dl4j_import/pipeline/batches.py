"""Labelled examples as batches, to train a model with or to score it on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError, UnsupportedError, located
from dl4j_import.pipeline.batch_size import USUAL
from dl4j_import.pipeline.feed import BadIndicesError, Feed

# How many are scored before they are counted.
_WAITING_EXAMPLES, _WAITING_SCORES = 1 << 14, 1 << 20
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
    # Each example's length or shape, where these may differ. A batch is padded to the largest.
    extents: Sequence[Any] | None = None
    # How many examples of the same data come before these.
    first: int = 0


def with_targets(
    read: Callable[[np.ndarray], list[np.ndarray]],
    targets: np.ndarray,
    lacks_mask: bool = False,
    extents: Sequence[Any] | None = None,
) -> Examples:
    """Examples that have one row of targets each."""
    return Examples(len(targets), lambda at: Labelled(read(at), targets[at]), lacks_mask, extents)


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


def scored(feed: Feed, data: Examples, size: int | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Scores and targets in the data's order, with a row for each example or labelled step."""
    # Padding can change a score, so each example gets as much as in a batch of this size.
    unit = 1 if data.lacks_mask else size or USUAL
    if not (feed.keeps_examples_apart(may_pad=True) and data.count) or (
        size and not data.lacks_mask
    ):
        for start in range(0, data.count, unit):
            yield _scored(feed, data, np.arange(start, min(start + unit, data.count)))[1:]
        return
    longest = max(range(data.count), key=data.extents.__getitem__) if data.extents else 0
    fitting = _WAITING_SCORES // feed.answer_size(_shape_of(data, longest))
    span = max(1, min(fitting, _WAITING_EXAMPLES) // USUAL) * USUAL
    for start in range(0, data.count, span):
        positions = np.arange(start, min(start + span, data.count))
        batches = _equally_padded(feed, data, positions, unit, size)
        found = zip(*(_scored(feed, data, at) for at in batches), strict=True)
        owners, scores, targets = map(np.concatenate, found)
        order = np.argsort(owners, kind="stable")
        yield scores[order], targets[order]


def _equally_padded(
    feed: Feed, data: Examples, positions: np.ndarray, unit: int, size: int | None
) -> Iterator[np.ndarray]:
    """Joins the batches of `unit` examples whose longest are equally long."""
    extents, alike = data.extents, defaultdict(list)
    if extents is None or len({extents[each] for each in positions}) == 1:
        yield from _cut(feed, data, positions, positions[0], 1, size)
        return
    for start in range(0, len(positions), unit):
        at = positions[start : start + unit]
        alike[max(extents[each] for each in at)].append(at)
    for units in alike.values():
        longest = max(units[0], key=extents.__getitem__)
        yield from _cut(feed, data, np.concatenate(units), longest, unit, size)


def _cut(
    feed: Feed, data: Examples, positions: np.ndarray, longest: int, unit: int, size: int | None
) -> list[np.ndarray]:
    if size is None:
        shape = _shape_of(data, longest)
        size = 1 if feed.misfit(shape) else feed.batch_size(shape)
    size = max(1, size // unit) * unit
    return np.split(positions, range(size, len(positions), size))


def _shape_of(data: Examples, position: int) -> tuple[int, ...]:
    return data.read(np.array([position])).arrays[0].shape[1:]


def _scored(
    feed: Feed, data: Examples, at: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each example or labelled step, the example's position, the scores and the targets."""
    inputs, targets, mask = _for_model(feed, data.read(at))
    try:
        (scores,) = feed.run(inputs)
    except BadIndicesError as error:
        row, cause = min(error.causes.items())
        with located(f"example {data.first + at[row] + 1}"):
            raise ShapeError(cause) from None
    if mask is None:
        return at, scores, targets
    steps = np.moveaxis(scores, feed.time_axis(feed.output_name) or 1, 1)
    return at[np.nonzero(mask)[0]], steps[mask != 0], targets[mask != 0]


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
