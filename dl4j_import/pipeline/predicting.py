"""Runs items through the model in batches, so that none changes another's result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dl4j_converters.errors import ModelError, ShapeError, located, require_settled
from dl4j_converters.loaders.images import Region
from dl4j_converters.network.types import Shape
from dl4j_import.pipeline.answers import Answers
from dl4j_import.pipeline.deciding import Decider
from dl4j_import.pipeline.feed import BadIndicesError, Feed
from dl4j_import.pipeline.item import Arrays, Item

OnError = Callable[[ModelError], object]
# How much is read ahead, so that enough examples of each shape can meet.
_WAITING_BYTES = 32 << 20
# For an example's name and its answer as Python objects.
_BYTES_OF_OBJECTS = 2048
# How many scores are handed on at a time. As text, each takes some twenty times its size.
_SCORES_AT_ONCE = 1 << 17


@dataclass
class _Group:
    """The waiting examples of one shape. Padding would change their scores, even under a mask."""

    expand: Callable[[Arrays], Arrays]
    # That of an example in DL4J's array.
    shape: Shape
    misfit: str | None
    # How much of the room an example takes.
    cost: int = 1
    parts: list[Arrays] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)


class Predictor:
    """Lets examples wait until there is no more room, and then answers them in their order."""

    def __init__(
        self, feed: Feed, decider: Decider, batch_size: int | None, on_error: OnError | None
    ) -> None:
        self._feed, self._decider, self._on_error = feed, decider, on_error
        self.batch_size = batch_size
        self._finds_boxes = bool(decider.anchors) and not decider.open_choices
        self._clear()

    def _clear(self) -> None:
        self._groups: dict[tuple[Shape, int], _Group] = {}
        self._names: list[str] = []
        self._regions: list[Region] = []
        self._room = self.batch_size or _WAITING_BYTES

    def answers(self, items: Iterator[Item]) -> Iterator[Answers]:
        if self._decider.labels:
            # A detector's labels serve only its boxes.
            require_settled(self._decider.open_choices)
        for item in items:
            try:
                arrays = item.read()
                group = self._group(item, arrays)
                if self._finds_boxes and not group.misfit:
                    self._regions.append(self._region(item, group.shape))
            except ModelError as error:
                yield from self._fail(error)
                continue
            if group.misfit:
                for name in item.names():
                    yield from self._fail(_refusal(name, group.misfit))
                continue
            start, count = 0, len(arrays[0])
            while start < count:
                stop = min(count, start - (-self._room // group.cost))
                self._add(group, item, arrays, slice(start, stop))
                if self._room <= 0:
                    yield from self._answer_waiting()
                    group = self._group(item, arrays)
                start = stop
        yield from self._answer_waiting()

    def _group(self, item: Item, arrays: Arrays) -> _Group:
        key = arrays[0].shape[1:], len(arrays)
        if key not in self._groups:
            first = [array[:1] for array in arrays]
            shape = item.expand(first)[0].shape[1:]
            group = self._groups[key] = _Group(item.expand, shape, self._feed.misfit(shape))
            if not (self.batch_size or group.misfit):
                held = sum(array.nbytes for array in first) + 4 * self._feed.answer_size(shape)
                group.cost = held + _BYTES_OF_OBJECTS
        return self._groups[key]

    def _add(self, group: _Group, item: Item, arrays: Arrays, part: slice) -> None:
        names, first = item.names(part), len(self._names)
        # A view would keep alive all that it was cut from.
        group.parts.append([array[part].copy() for array in arrays])
        group.positions += range(first, first + len(names))
        self._names += names
        self._room -= len(names) * group.cost

    def _region(self, item: Item, shape: Any) -> Region:
        """Only a user's function knows how it cut an image, so its boxes lie on its array."""
        if item.region:
            return item.region()
        if len(shape) != 3:
            raise ShapeError("a detector's boxes need an image, but the loader gives none")
        height, width = shape[:2] if self._feed.input.channels_last else shape[1:]
        return 0, 0, width, height

    def _fail(self, error: ModelError) -> Iterator[Answers]:
        if self._on_error is None:
            yield from self._answer_waiting()
            raise error
        self._on_error(error)
        self._room -= 1
        if self._room <= 0:
            yield from self._answer_waiting()

    def _answer_waiting(self) -> Iterator[Answers]:
        groups, names, regions = self._groups, self._names, self._regions
        self._clear()
        causes: dict[int, str] = {}
        batches = [each for group in groups.values() for each in self._run(group, causes)]
        end = len(names)
        if self._on_error is None:
            end = min(causes, default=end)
        else:
            for position in sorted(causes):
                self._on_error(_refusal(names[position], causes[position]))
        decider = self._decider
        for positions, outputs in _in_order(batches, end):
            scores = outputs[self._feed.output_name]
            boxes = None
            if self._finds_boxes:
                boxes = list(map(decider.boxes, scores, [regions[each] for each in positions]))
            inputs, labels = [names[each] for each in positions], decider.best_labels(scores)
            yield Answers(inputs, labels, outputs, boxes, decider.open_choices)
        if end in causes:
            raise _refusal(names[end], causes[end])

    def _run(self, group: _Group, causes: dict[int, str]) -> Iterator[_Batch]:
        """Leaves out the examples with a bad index, and adds them to `causes`."""
        if not group.parts:
            return
        feed, positions = self._feed, np.array(group.positions)
        arrays = [np.concatenate(each) for each in zip(*group.parts, strict=True)]
        size = self.batch_size or feed.batch_size(group.shape)
        for start in range(0, len(positions), size):
            at, *batch = (array[start : start + size] for array in (positions, *arrays))
            while len(at):
                try:
                    outputs = feed.answers(feed.run(feed.typed_inputs(group.expand(batch))))
                except BadIndicesError as error:
                    causes |= {int(at[row]): cause for row, cause in error.causes.items()}
                    at, *batch = (np.delete(x, list(error.causes), 0) for x in (at, *batch))
                else:
                    yield at, outputs
                    break


# The positions of some examples, and their outputs by name.
_Batch = tuple[np.ndarray, dict[str, np.ndarray]]


def _in_order(
    batches: Sequence[_Batch], end: int
) -> Iterator[tuple[list[int], dict[str, np.ndarray]]]:
    """The positions before `end` in order, joined as far as their outputs' shapes agree."""
    if not batches:
        return
    positions = np.concatenate([at for at, _ in batches])
    order = np.argsort(positions, kind="stable")[: np.count_nonzero(positions < end)]
    if len({tuple(y.shape[1:] for y in named.values()) for _, named in batches}) == 1:
        joined = {key: np.concatenate([y[key] for _, y in batches]) for key in batches[0][1]}
        count = max(1, _SCORES_AT_ONCE // sum(y[0].size for y in joined.values()))
        for start in range(0, len(order), count):
            part = order[start : start + count]
            yield positions[part].tolist(), {key: y[part] for key, y in joined.items()}
        return
    rows = [(named, row) for at, named in batches for row in range(len(at))]
    for index in order:
        named, row = rows[index]
        yield [positions[index]], {key: y[row : row + 1] for key, y in named.items()}


def _refusal(name: str, cause: str) -> ModelError:
    try:
        with located(name):
            raise ShapeError(cause)
    except ShapeError as error:
        return error
