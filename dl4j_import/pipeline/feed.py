"""Joins a loader's arrays to a model's inputs, and the model's outputs to labels."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError, UnsupportedError
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.types import Shape, common_shape, format_shape, is_sequence
from dl4j_import.models.facts import facts_of, input_type
from dl4j_import.models.misfits import keras_misfit
from dl4j_import.models.signature import Port, signature_of
from dl4j_import.pipeline.batch_size import BatchSizes, keeps_examples_apart, numbers_in


class BadIndicesError(Exception):
    def __init__(self, causes: dict[int, str]) -> None:
        # By the example's row in its batch.
        self.causes = causes


class Feed:
    """Its methods take the module to compute with, NumPy or `keras.ops`, so that `predict`, `fit`
    and a SavedModel's raw signature arrange their arrays with the same code."""

    def __init__(self, model: Any) -> None:
        self.model, self.signature = model, signature_of(model)
        self.facts, self._network = facts_of(model), self.signature.network
        self.input = input_type(self.signature, self.facts)
        self.outputs = {port.name: port for port in self.signature.outputs}
        self.output_name = self.signature.outputs[0].name
        for name, port in self.outputs.items():
            if not port.rows_are_examples:
                raise UnsupportedError(
                    f"output {name!r} does not have one row for each example, which a pipeline "
                    "needs; call the model from `load` on a loader's `arrays`"
                )
        self.misfit, self.output_steps = cache(self._misfit), cache(self._output_steps)
        self.keeps_examples_apart = cache(partial(keeps_examples_apart, model))

    def _misfit(self, shape: Shape) -> str | None:
        """Why the model cannot take an example of this shape. TensorFlow does not always tell."""
        if common_shape(shape, self.input.shape) is None:
            return f"it has shape {format_shape(shape)}, but the model takes {self.input}"
        if None not in self.input.shape:
            return None
        if self._network is None:
            return keras_misfit(self.model, self.signature, shape)
        if errors := infer_types(self._network, [shape]).errors:
            return f"the model cannot take its shape, {format_shape(shape)}: {errors[0]}"
        return None

    def _output_steps(self, shape: Shape) -> int | None:
        """The length of the first output's sequence, for an example of this shape."""
        if self._network is None:
            return self.outputs[self.output_name].shape[self.time_axis(self.output_name) or 1]
        output = infer_types(self._network, [shape]).known.get(self.output_name)
        return output.shape[0 if output.channels_last else -1] if output else None

    def require_fit(self, shape: Shape) -> None:
        if cause := self.misfit(shape):
            raise ShapeError(cause)

    @cached_property
    def _sizes(self) -> BatchSizes:
        return BatchSizes(self.model)

    def batch_size(self, shape: Shape) -> int:
        """How many examples of this shape to run at a time, if they do not affect each other."""
        return self._sizes.size(self._open_size(shape))

    def answer_size(self, shape: Shape) -> int:
        """At most how many numbers the outputs hold for an example of this shape."""
        return numbers_in(
            [port.shape[1:] for port in self.outputs.values()], self._open_size(shape)
        )

    def _open_size(self, shape: Shape) -> int:
        pairs = zip(shape, self.input.shape, strict=True)
        return max((size or 1 for size, told in pairs if told is None), default=1)

    def run(self, inputs: Any) -> list[np.ndarray]:
        """The outputs for `typed_inputs`. An index that an embedding lacks is a refusal."""
        try:
            outputs = self._outputs(inputs)
        except Exception:
            # Each backend has an error of its own for it.
            self._require_good_indices(inputs)
            raise
        if self.signature.inputs[0].index_limit and _has_nan(outputs):
            self._require_good_indices(inputs)
        return outputs

    def _outputs(self, inputs: Any) -> list[np.ndarray]:
        outputs = self.model.predict_on_batch(inputs)
        return list(outputs) if isinstance(outputs, list | tuple) else [outputs]

    def _require_good_indices(self, inputs: Any) -> None:
        """A layer may change the indices on their way, so the model has the last word."""
        port, arrays = self.signature.inputs[0], inputs if isinstance(inputs, tuple) else (inputs,)
        if not port.index_limit:
            return
        values = arrays[0].reshape(len(arrays[0]), -1)
        is_outside = ~((values >= port.first_index) & (values < port.index_limit))
        causes = {}
        for row in np.flatnonzero(is_outside.any(axis=1)).tolist():
            alone = tuple(array[row : row + 1] for array in arrays)
            with suppress(Exception):
                if not _has_nan(self._outputs(alone if len(alone) > 1 else alone[0])):
                    continue
            causes[row] = (
                f"it has the index {values[row][is_outside[row]][0]:.9g}, but the model's "
                f"embedding has only {port.index_limit:,} rows"
            )
        if causes:
            raise BadIndicesError(causes)

    def inputs(self, arrays: Sequence[Any], ops: Any) -> list[Any]:
        """The model's inputs, from the features and any mask as DL4J has them."""
        features, port = arrays[0], self.signature.inputs[0]
        if port.swaps_red_blue:
            features = ops.flip(features, -1 if self.input.channels_last else 1)
        inputs = [_in_model_order(features, port, ops)]
        for port in self.signature.inputs_of("mask"):
            mask = arrays[1] if len(arrays) > 1 else self._whole_mask(features, port)
            if len(port.shape) == len(mask.shape):
                inputs.append(_in_model_order(mask, port, ops))
            else:
                inputs.append(ops.max(mask, axis=(1, 3 if mask.shape[3] == 1 else 2)))
        return inputs

    def _whole_mask(self, features: np.ndarray, port: Port) -> np.ndarray:
        """For a user's function that gives no mask, since it pads nothing."""
        if is_sequence(self.input):
            return np.ones((len(features), features.shape[self.step_axis]))
        sizes = dict(zip(port.source_axes, port.shape, strict=True))
        return np.ones([sizes[axis] or features.shape[axis] for axis in sorted(sizes)])

    @property
    def step_axis(self) -> int:
        """That of time in a batch of sequences, as DL4J has it."""
        return 1 if self.input.channels_last else -1

    @property
    def takes_mask(self) -> bool:
        return bool(self.signature.inputs_of("mask"))

    def typed_inputs(self, arrays: Sequence[np.ndarray]) -> Any:
        """`inputs` from NumPy arrays, in the types and the structure that Keras takes."""
        pairs = zip(self.inputs(arrays, np), self.signature.inputs, strict=True)
        inputs = tuple(np.ascontiguousarray(array, port.dtype) for array, port in pairs)
        return inputs if len(inputs) > 1 else inputs[0]

    def time_axis(self, output: str) -> int | None:
        axes = self.outputs[output].axes
        return axes.index("time") if "time" in axes else None

    def answers(self, outputs: Sequence[Any]) -> dict[str, Any]:
        """By name. A sequence gives its last step, where all of it has been read."""
        named = dict(zip(self.outputs, outputs, strict=True))
        for name, array in named.items():
            if is_sequence(self.input) and (axis := self.time_axis(name)):
                named[name] = array[:, -1] if axis == 1 else array[:, :, -1]
        return named

    @property
    def classes(self) -> int | None:
        """The number of scores in the first answer, if it is one row of them."""
        shape, axis = self.outputs[self.output_name].shape, self.time_axis(self.output_name)
        is_row = len(shape) == 2 or (axis and is_sequence(self.input))
        return shape[1 if axis == 2 else -1] if is_row else None


def _has_nan(outputs: Sequence[np.ndarray]) -> bool:
    return any(np.isnan(array).any() for array in outputs)


def _in_model_order(array: Any, port: Port, ops: Any) -> Any:
    is_moved = list(port.source_axes) != sorted(port.source_axes)
    return ops.transpose(array, port.source_axes) if is_moved else array
