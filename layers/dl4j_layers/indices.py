"""Keeps a model from answering for an index that an embedding's table does not have.

Keras counts a negative index from the end. XLA moves any other bad index into the table, and a GPU
looks up zeros for it. So a bad index is replaced by one past the end, on which a runtime fails if
it can. Otherwise the batch gets NaN. The check is made of `keras.ops`, which any Keras can open.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from keras import layers, ops

from dl4j_layers._base import Layer, Tensor, registered
from dl4j_layers.keras_internals import call_that_made, calls_last_to_first, functional, run_graph


def checked_indices(x: Tensor, rows: int, above: float) -> tuple[Tensor, Tensor]:
    """The indices to look up, and whether all are greater than `above` and less than `rows`."""
    indices = ops.cast(x, "int32")
    # The first comparison is false for NaN, and the second is exact for any number of rows.
    is_valid = ops.logical_and(ops.greater(x, above), ops.less(indices, rows))
    return ops.where(is_valid, indices, rows), ops.all(is_valid)


def nan_unless(all_valid: Tensor, values: Tensor) -> Tensor:
    return ops.where(all_valid, values, math.nan)


@registered
class IndexCheck(Layer):
    """Checks an embedding's indices in a legacy `.h5` file, which cannot hold `keras.ops`.

    Before the embedding it takes the indices, and returns them with `rows` in place of each bad
    one. Later it takes the list `[indices, values]`. It returns the values, or NaN for all of them
    if any index is bad.

    Args:
        rows: The number of rows in the table. An index must be less than this.
        above: An index must be greater than this. Its fraction is then dropped.
    """

    def __init__(self, rows: int, above: float = -1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rows, self.above = rows, above
        # A cast to 16 bits would round the indices.
        self.autocast = False

    def call(self, inputs: Tensor | Sequence[Tensor]) -> Tensor:
        if not isinstance(inputs, list | tuple):
            return checked_indices(inputs, self.rows, self.above)[0]
        x, values = inputs
        return nan_unless(checked_indices(x, self.rows, self.above)[1], values)


@dataclass(frozen=True)
class FoundCheck:
    """The operations in a model's graph that check one lookup."""

    rows: int
    above: float
    # The comparison with `above`, which is the only step that computes in floats.
    lower_test: Any
    other_tests: tuple[Any, ...]
    # The `where` of `checked_indices`, and that of each `nan_unless`.
    replacement: Any
    guards: tuple[Any, ...]


def checks_in(model: Any) -> Iterator[FoundCheck]:
    """They are known by their form, since generated source does not name operations."""
    calls = calls_last_to_first(model)
    guards = [call for call in calls if _is_guard(call)]
    for lookup in (call for call in calls if isinstance(call.operation, layers.Embedding)):
        where, rows = _sources(lookup)[0], lookup.operation.input_dim
        if _kinds([where, *_sources(where)]) != ["Where", "LogicalAnd", "Cast"]:
            continue
        both, cast = _sources(where)
        if _kinds(_sources(both)) != ["Greater", "Less"]:
            continue
        greater, less = _sources(both)
        own = [guard for guard in guards if _sources(_sources(guard)[0]) == [both]]
        if own and _number(less) == _number(where) == rows and _number(greater) is not None:
            others = (cast, less, both, _sources(own[0])[0])
            yield FoundCheck(
                rows,
                _number(greater),
                greater.operation,
                tuple(call.operation for call in others),
                where.operation,
                tuple(call.operation for call in own),
            )


def _is_guard(call: Any) -> bool:
    is_choice = _kinds([call, *_sources(call)[:1]]) == ["Where", "All"]
    return is_choice and math.isnan(_number(call) or 0)


def _sources(call: Any) -> list[Any]:
    return list(map(call_that_made, call.input_tensors))


def _kinds(calls: Sequence[Any]) -> list[str]:
    """The classes behind `keras.ops` are private, and go by their names."""
    return [type(call.operation).__name__ for call in calls]


def _number(call: Any) -> Any:
    """The call's last argument, if that is a plain number."""
    return next((each for each in call.arguments.args[-1:] if isinstance(each, int | float)), None)


def verdicts_behind(tensor: Tensor) -> list[Tensor]:
    """The condition of each `nan_unless` that a symbolic tensor depends on."""
    verdicts, seen, waiting = {}, set(), [call_that_made(tensor)]
    while waiting:
        if id(call := waiting.pop()) not in seen:
            seen.add(id(call))
            waiting += _sources(call)
            if _is_guard(call):
                verdicts[id(call.input_tensors[0])] = call.input_tensors[0]
    return list(verdicts.values())


def passed_on(model: Any) -> dict[int, int]:
    """By the id of each operation of a check, the argument to hand on in order to leave it out."""
    places: dict[int, int] = {}
    for check in checks_in(model):
        places |= dict.fromkeys(map(id, (check.lower_test, *check.other_tests)), 0)
        places |= dict.fromkeys(map(id, (check.replacement, *check.guards)), 1)
    return places


def with_checks_as_layers(model: Any) -> tuple[Any, Any]:
    """The inputs and outputs of the same graph, with `IndexCheck` in place of the operations."""
    graph, places = functional(model), passed_on(model)
    if not places:
        return graph.input, graph.output
    makers: dict[int, Callable[..., Any]] = {}
    replacements = set()
    for check in checks_in(model):
        replacements.add(id(check.replacement))
        maker = partial(IndexCheck, check.rows, check.above)
        makers |= dict.fromkeys(map(id, (check.replacement, *check.guards)), maker)

    def run(operation: Any, *args: Any, **kwargs: Any) -> Any:
        if id(operation) not in places:
            return operation(*args, **kwargs)
        if id(operation) not in makers:
            # The tests hand the indices on, so each `where` gets those in place of its condition.
            return args[0]
        layer = makers[id(operation)](name=operation.name)
        return layer(args[0] if id(operation) in replacements else list(args[:2]))

    return graph.input, run_graph(graph, graph.inputs, run)
