"""Says what a model takes and gives. It goes by position, since a name is text from the file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import keras

from dl4j_converters.lowering.origin import Origin, origin_of
from dl4j_converters.network.naming import ROLE_SEPARATOR
from dl4j_converters.network.tensors import order_for
from dl4j_converters.network.types import axis_names
from dl4j_import.models.stepping import carried_states
from dl4j_import.targets.source.syntax import INDENT, wrapped


def contract(model: keras.Model) -> list[str]:
    origin, lines = origin_of(model), []
    for title, rows in (("Input", _inputs(model, origin)), ("Output", _outputs(model, origin))):
        texts = list(rows)
        lines += ["", f"{title}s, in this order:" if texts[1:] else f"{title}:"]
        for number, text in enumerate(texts, 1):
            mark = f"{number}. " if texts[1:] else ""
            lines += wrapped(text, INDENT + mark, INDENT + " " * len(mark))
    return lines


def _inputs(model: keras.Model, origin: Origin | None) -> Iterator[str]:
    states, layers = carried_states(model), {layer.name for layer in model.layers}
    for index, x in enumerate(model.inputs):
        if x.name in states:
            yield f"{_shape(x)}. A recurrent state, which starts as zeros."
        elif not (origin and origin.network):
            yield f"{_shape(x)}."
        elif index >= len(origin.network.inputs):
            masked = list(origin.mask_shapes)[index - len(origin.network.inputs)]
            number = origin.input_names.index(masked) + 1
            axes = ["time"] if "time" in _axes(origin, masked) else []
            yield f"{_shape(x, axes)}. The mask of input {number}: 1 for data, 0 for padding."
        else:
            name = origin.input_names[index]
            axes = _axes(origin, name)
            if origin.types[name].indices:
                values = "Indices from 0, as whole numbers."
            elif f"{x.name}{ROLE_SEPARATOR}normalize" in layers:
                values = "Raw values: the model normalizes them."
            else:
                values = "Scale it as in training: the model has no normalizer."
            if f"{x.name}{ROLE_SEPARATOR}swap" in layers:
                values += " The model swaps red and blue."
            elif ("channels", 3) in zip(axes, x.shape[1:], strict=False):
                values += " Order the colours as in training; DataVec loads BGR."
            yield f"{_shape(x, axes)}. {values}"


def _outputs(model: keras.Model, origin: Origin | None) -> Iterator[str]:
    states = carried_states(model)
    names = origin.network.outputs if origin and origin.network else ()
    for index, y in enumerate(model.outputs):
        if index >= len(model.outputs) - len(states):
            number = len(model.inputs) - len(model.outputs) + index + 1
            yield f"{_shape(y)}. The state to pass as input {number} in the next call."
        elif origin and index < len(names):
            rows = "" if origin.types[names[index]].rows == 1 else " Its rows are not the examples."
            yield f"{_shape(y, _axes(origin, names[index]))}.{rows}"
        else:
            yield f"{_shape(y)}."


def _axes(origin: Origin, name: str) -> list[str]:
    kind = origin.types[name]
    return [axis_names(kind)[axis] for axis in order_for(kind, origin.channels_last)]


def _shape(tensor: Any, axes: list[str] | None = None) -> str:
    sizes = tensor.shape[1:]
    names = axes if axes and len(axes) == len(sizes) else [""] * len(sizes)
    parts = [
        (name or "any") if size is None else f"{name}={size}".lstrip("=")
        for name, size in zip(names, sizes, strict=True)
    ]
    return f"{tensor.dtype} [{', '.join(['batch', *parts])}]"
