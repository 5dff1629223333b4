"""Joins a loader's arrays to a model's inputs, and the model's outputs to labels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError, UnsupportedError
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.types import Shape, common_shape, format_shape, is_sequence


class Feed:
    """Its methods take the module to compute with, NumPy or `keras.ops`, so that `predict`, `fit`
    and a SavedModel's raw signature arrange their arrays with the same code."""

    def __init__(self, model: Any, swaps_colours: bool) -> None:
        from dl4j_converters.lowering.origin import origin_of

        origin = origin_of(model)
        assert origin is not None
        assert origin.network is not None
        self.model, self._origin, self._network = model, origin, origin.network
        self._swaps_colours = swaps_colours
        self.input = origin.types[self._network.inputs[0]]
        self.outputs = {name: origin.types[name] for name in self._network.outputs}
        self.output_name = self._network.outputs[0]
        for name, kind in self.outputs.items():
            if kind.rows != 1:
                raise UnsupportedError(
                    f"output {name!r} does not have one row for each example, which a pipeline "
                    "needs; call the model from `load` on a loader's `arrays`"
                )
        self.misfit = cache(self._misfit)

    def _misfit(self, shape: Shape) -> str | None:
        """Why the model cannot take an example of this shape. TensorFlow does not always tell."""
        if common_shape(shape, self.input.shape) is None:
            return f"it has shape {format_shape(shape)}, but the model takes {self.input}"
        if None in self.input.shape and (errors := infer_types(self._network, [shape]).errors):
            return f"the model cannot take its shape, {format_shape(shape)}: {errors[0]}"
        return None

    def require_fit(self, shape: Shape) -> None:
        if cause := self.misfit(shape):
            raise ShapeError(cause)

    def inputs(self, arrays: Sequence[Any], ops: Any) -> list[Any]:
        """The model's inputs, from the features and any mask as DL4J has them."""
        features = arrays[0]
        if self._swaps_colours:
            features = ops.flip(features, -1 if self.input.channels_last else 1)
        inputs = [self._in_model_order(features, ops)]
        if len(self.model.inputs) > 1:
            mask = arrays[1]
            if len(self.model.inputs[1].shape) == len(mask.shape):
                inputs.append(self._in_model_order(mask, ops))
            else:
                inputs.append(ops.max(mask, axis=(1, 3 if mask.shape[3] == 1 else 2)))
        return inputs

    def typed_inputs(self, arrays: Sequence[np.ndarray]) -> Any:
        """`inputs` from NumPy arrays, in the types and the structure that Keras takes."""
        pairs = zip(self.inputs(arrays, np), self.model.inputs, strict=True)
        inputs = tuple(np.ascontiguousarray(array, port.dtype) for array, port in pairs)
        return inputs if inputs[1:] else inputs[0]

    def _in_model_order(self, array: Any, ops: Any) -> Any:
        moves = self._origin.channels_last and not self.input.channels_last
        return ops.moveaxis(array, 1, -1) if moves and len(array.shape) > 2 else array

    def time_axis(self, output: str) -> int | None:
        if not is_sequence(self.outputs[output]):
            return None
        return 1 if self._origin.edge_is_channels_last(output) else 2

    def answers(self, outputs: Sequence[Any]) -> dict[str, Any]:
        """By name. A sequence gives its last step, where the whole sentence has been read."""
        named = dict(zip(self.outputs, outputs, strict=True))
        for name, array in named.items():
            if is_sequence(self.input) and (axis := self.time_axis(name)):
                named[name] = array[:, -1] if axis == 1 else array[:, :, -1]
        return named

    @property
    def classes(self) -> int | None:
        """The number of scores in the first answer, if it is one row of them."""
        kind = self.outputs[self.output_name]
        is_row = len(kind.shape) == 1 or (is_sequence(kind) and is_sequence(self.input))
        return kind.channels if is_row else None
