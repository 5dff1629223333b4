"""Works out the inputs' shapes, which DL4J does not save, and every vertex's type."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

from dl4j_converters.errors import ModelError, Remedy, ShapeError, located
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Hint, checked_output_type
from dl4j_converters.network.support import is_opaque
from dl4j_converters.network.types import Shape, Size, TensorType, common_shape
from dl4j_converters.shell import shell_word

InputShapes = Sequence[Size] | Sequence[Sequence[Size] | None] | Mapping[str, Sequence[Size]]
# Along one axis, which Java counts in an int, and in one example.
_LARGEST_SIZE, _MOST_VALUES = 2**31 - 1, 2**40


@dataclass(frozen=True)
class Types:
    """The type of every input and vertex that has one, and what stopped the others."""

    known: Mapping[str, TensorType]
    errors: tuple[ModelError, ...]
    # By input, the shape that was given for `<input>_mask`.
    mask_shapes: Mapping[str, Shape] = field(default_factory=dict)


def infer_types(network: Network, input_shapes: InputShapes | None = None) -> Types:
    given = {**network.input_shapes, **shapes_by_name(network, input_shapes)}
    inputs: dict[str, Hint] = {
        name: TensorType(given[name]) if name in given else None for name in network.inputs
    }
    # One input's size can settle another's, as where both are merged, so go round until still.
    for _ in range(len(network.inputs) + 2):
        hints = _backward(network, _forward(network, inputs).known)
        better = {name: _input_type(given.get(name), hints.get(name)) for name in network.inputs}
        if better == inputs:
            break
        inputs = better
    masks = {name: given[mask] for mask, name in _mask_names(network).items() if mask in given}
    types = replace(_forward(network, inputs), mask_shapes=masks)
    missing = [name for name, value in inputs.items() if value is None]
    if missing:
        listed = ", ".join(map(repr, missing))
        cause = f"the file does not record the shape of input {listed}. {_advice(network, missing)}"
        return replace(
            types, errors=(ShapeError(cause, Remedy("set", "input_shapes")), *types.errors)
        )
    guessed = [name for name in network.inputs if name not in given]
    for error in types.errors:
        if guessed and isinstance(error, ShapeError):
            shapes = ", ".join(f"{name!r} as {inputs[name]}" for name in guessed)
            advice = f"(Inferred input {shapes}. {_advice(network, guessed)})"
            error.args = (f"{error.args[0]}. {advice}",)
            error.remedy = Remedy("set", "input_shapes")
    return types


def _forward(network: Network, inputs: Mapping[str, Hint]) -> Types:
    known = {name: value for name, value in inputs.items() if value is not None}
    errors: list[ModelError] = []
    for name, value in list(known.items()):
        try:
            with located(f"input {name!r}"):
                _plausible(value)
        except ShapeError as error:
            errors.append(error)
            del known[name]
    for name in network.order:
        vertex, sources = network.vertices[name], network.vertex_inputs[name]
        if is_opaque(vertex) or not all(source in known for source in sources):
            continue
        try:
            with located(f"vertex {name!r}"):
                result = checked_output_type(vertex, [known[source] for source in sources])
                known[name] = _plausible(result)
        except ModelError as error:
            errors.append(error)
    return Types(known, tuple(errors))


def _plausible(value: TensorType) -> TensorType:
    sizes = [size for size in (*value.shape, value.rows) if size is not None]
    if min(sizes, default=0) < 0:
        raise ShapeError(f"an array of shape {value} has a negative size")
    if max(sizes, default=0) > _LARGEST_SIZE or math.prod(sizes) > _MOST_VALUES:
        raise ShapeError(f"an array of shape {value} is too large for any machine")
    return value


def _backward(network: Network, known: Mapping[str, TensorType]) -> dict[str, Hint]:
    hints: dict[str, Hint] = {}
    for name in reversed(network.order):
        vertex, sources = network.vertices[name], network.vertex_inputs[name]
        if not vertex.min_inputs <= len(sources) <= (vertex.max_inputs or len(sources)):
            continue
        with located(f"vertex {name!r}"):
            implied = vertex.input_types([known.get(source) for source in sources], hints.get(name))
        for source, hint in zip(sources, implied, strict=True):
            hints[source] = _combined(hint, hints.get(source))
    return hints


def _combined(first: Hint, second: Hint) -> Hint:
    if first is None or second is None:
        return first or second
    shape = common_shape(first.shape, second.shape)
    if shape is None:
        # A consumer that takes an image flat or whole gives way to one that needs it whole.
        return max(first, second, key=lambda hint: len(hint.shape))
    # A consumer that knows its channel count also knows which axis holds it.
    better = second if first.shape and first.channels is None else first
    return replace(better, shape=shape, indices=first.indices or second.indices)


def _input_type(given: Shape | None, hint: Hint) -> Hint:
    if hint is None:
        return None if given is None else TensorType(given)
    shape = hint.shape if given is None else (common_shape(given, hint.shape) or given)
    channels_last = hint.channels_last and len(shape) == len(hint.shape)
    return TensorType(shape, channels_last, indices=hint.indices)


def _advice(network: Network, names: Sequence[str]) -> str:
    named = len(network.inputs) > 1
    flags = " ".join(
        "--input-shape " + shell_word(f"{name}=SIZES" if named else "SIZES") for name in names
    )
    return (
        f"To state it, pass {flags} (input_shapes= in Python), where SIZES is in DL4J's axis "
        "order without the batch axis, such as 3,224,224"
    )


def _mask_names(network: Network) -> dict[str, str]:
    """For the name of each possible mask, that of its input."""
    return {f"{name}_mask": name for name in network.inputs if f"{name}_mask" not in network.inputs}


def shapes_by_name(network: Network, shapes: Any) -> dict[str, Shape]:
    if shapes is None:
        return {}
    names = ", ".join(map(repr, network.inputs))
    if not isinstance(shapes, Mapping):
        if not isinstance(shapes, list | tuple):
            raise ShapeError(f"input_shapes must be a tuple, a list or a dict, not {shapes!r}")
        if not any(isinstance(shape, list | tuple) for shape in shapes):
            shapes = [shapes]
        if len(shapes) != len(network.inputs):
            raise ShapeError(
                f"{len(shapes)} input shapes were given for the inputs {names}; "
                "give one for each, or name them"
            )
        shapes = dict(zip(network.inputs, shapes, strict=True))
    for name in shapes:
        if name not in (*network.inputs, *_mask_names(network)):
            raise ShapeError(f"a shape was given for {name!r}, but the inputs are {names}")
    return {name: _checked(name, shape) for name, shape in shapes.items() if shape is not None}


def _checked(name: str, shape: Any) -> Shape:
    def is_size(size: Any) -> bool:
        return size is None or (isinstance(size, Integral) and int(size) > 0)

    if not (isinstance(shape, list | tuple) and shape and all(map(is_size, shape))):
        raise ShapeError(f"the shape of {name!r} must hold positive sizes or None, not {shape!r}")
    return tuple(None if size is None else int(size) for size in shape)
