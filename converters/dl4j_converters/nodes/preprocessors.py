"""Preprocessors, which change an array's kind between layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from dl4j_converters.errors import FileFormatError, ShapeError
from dl4j_converters.network.node import Hint, Preprocessor
from dl4j_converters.network.registry import in_package, register
from dl4j_converters.network.types import (
    TensorType,
    common_shape,
    format_shape,
    product,
    viewed,
    with_rows,
)
from dl4j_converters.nodes.base import CONF, ImageFormat, SequenceFormat

preprocessor = in_package(f"{CONF}.preprocessor")
_KERAS_IMPORT = "org.deeplearning4j.nn.modelimport.keras.preprocessors"


def _from_keras_import(name: str) -> list[str]:
    return [f"{_KERAS_IMPORT}.{name}", f"org.deeplearning4j.preprocessors.{name}"]


def _holding(stated: tuple[int, ...], known: Hint) -> TensorType:
    """The input of a reshape that checks only the number of values.

    Keras import states shapes in other orders than the arrays have, so the sizes that the layers
    before it fix come first, and the stated ones only fill in.
    """
    if known is None:
        return TensorType((None,) * len(stated) if len(stated) > 1 else stated)
    fixed, size = math.prod(filter(None, known.shape)), math.prod(stated)
    if len(known.shape) != len(stated) or common_shape(known.shape, stated) or size % fixed:
        return TensorType(stated)
    rest = size // fixed if known.shape.count(None) == 1 else None
    return known.with_shape([each or rest for each in known.shape])


class WithImage(Preprocessor):
    """Sizes of 0 are unknown."""

    input_height: int = 0
    input_width: int = 0
    num_channels: int = 0

    @property
    def image(self) -> TensorType:
        spatial = (self.input_height or None, self.input_width or None)
        return TensorType.of(self.num_channels or None, spatial, False)

    def checked_image(self, value: TensorType) -> TensorType:
        shape = common_shape(value.shape, self.image.shape)
        if shape is None:
            raise ShapeError(
                f"{type(self).__name__} takes {self.image} ({self.image.size} values), "
                f"but is given {value} ({value.size} values)"
            )
        return replace(value, shape=shape, channels_last=self.image.channels_last)

    def unflattened(self, value: TensorType) -> TensorType:
        if self.image.size is None or value.shape != (self.image.size,):
            raise ShapeError(
                f"{type(self).__name__} takes {self.image.size} values for {self.image}, "
                f"but is given {value}"
            )
        return with_rows(self.image, value.rows)


class WithVolume(WithImage):
    input_depth: int = 0
    ncdhw: bool = True

    @property
    def image(self) -> TensorType:
        flat = super().image
        return TensorType.of(
            flat.channels, (self.input_depth or None, *flat.spatial), not self.ncdhw
        )


class Flatten(WithImage):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (value,) = inputs
        return (
            value if len(value.shape) == 1 else value.with_shape([self.checked_image(value).size])
        )

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [self.image]


@preprocessor
class CnnToFeedForwardPreProcessor(Flatten):
    format: ImageFormat = "NCHW"

    @property
    def image(self) -> TensorType:
        image = super().image
        return TensorType.of(image.channels, image.spatial, self.format == "NHWC")


@preprocessor
class Cnn3DToFeedForwardPreProcessor(Flatten, WithVolume):
    pass


@in_package(_KERAS_IMPORT)
class TensorFlowCnnToFeedForwardPreProcessor(Flatten):
    """Takes NCHW and flattens it as (height, width, channels)."""


class Unflatten(WithImage):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (value,) = inputs
        return value if len(value.shape) == len(self.image.shape) else self.unflattened(value)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        (known,) = inputs
        if known and len(known.shape) == len(self.image.shape):
            return [self.image]
        return [TensorType((self.image.size,))]


@preprocessor
class FeedForwardToCnnPreProcessor(Unflatten):
    pass


@preprocessor
class FeedForwardToCnn3DPreProcessor(Unflatten, WithVolume):
    pass


class WithSequence(Preprocessor):
    """DL4J folds time into the batch axis: step t of example n is row t * N + n."""

    rnn_data_format: SequenceFormat = "NCW"

    @property
    def time_first(self) -> bool:
        return self.rnn_data_format == "NWC"

    def folded(self, value: TensorType) -> TensorType:
        sequence = viewed(value, 1, self.time_first)
        return with_rows(sequence.with_spatial(()), product([value.rows, *sequence.spatial]))

    def unfolded(self, value: TensorType) -> TensorType:
        return TensorType.of(value.size, [value.rows], self.time_first)


@preprocessor
class RnnToFeedForwardPreProcessor(WithSequence):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return inputs[0] if len(inputs[0].shape) == 1 else self.folded(inputs[0])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        features = output.size if output else None
        sequence = TensorType.of(features, [None], self.time_first)
        return [replace(sequence, indices=output.indices if output else None)]


@preprocessor
class FeedForwardToRnnPreProcessor(WithSequence):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return self.unfolded(viewed(inputs[0], 0))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType((output.channels if output and output.shape else None,))]


@preprocessor
class RnnToCnnPreProcessor(WithSequence, WithImage):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return self.unflattened(self.folded(inputs[0]))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType.of(self.image.size, [None], self.time_first)]


@preprocessor
class CnnToRnnPreProcessor(WithSequence, WithImage):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return self.unfolded(self.checked_image(inputs[0]))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [self.image]


@preprocessor
class ComposableInputPreProcessor(Preprocessor):
    input_pre_processors: tuple[Preprocessor, ...] = ()

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (value,) = inputs
        for step in self.input_pre_processors:
            value = step.output_type([value])
        return value

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        for step in reversed(self.input_pre_processors):
            (output,) = step.input_types([None], output)
        return [output]


@register(*_from_keras_import("KerasFlattenRnnPreprocessor"))
class KerasFlattenRnnPreprocessor(Preprocessor):
    depth: int
    ts_length: int

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        size = self.depth * self.ts_length
        if inputs[0].size not in (None, size):
            raise ShapeError(f"flattens {size} values, but is given {inputs[0]}")
        return inputs[0].with_shape([size])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        (known,) = inputs
        stated = (self.depth, self.ts_length)
        return [_holding(stated[::-1] if known and known.channels_last else stated, known)]


@register(*_from_keras_import("ReshapePreprocessor"))
class ReshapePreprocessor(Preprocessor):
    input_shape: tuple[int, ...] = ()
    target_shape: tuple[int, ...]
    has_mini_batch_dimension: bool = False

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        target = self.target_shape[self.has_mini_batch_dimension :]
        size = product([inputs[0].size, inputs[0].rows])
        if min(target, default=0) < 1 or size not in (None, math.prod(target)):
            raise ShapeError(f"cannot reshape {inputs[0]} to {format_shape(target)}")
        return TensorType(target)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        size = math.prod(self.target_shape[self.has_mini_batch_dimension :])
        for shape in (self.input_shape[self.has_mini_batch_dimension :], self.input_shape):
            if shape and math.prod(shape) == size:
                return [_holding(shape, inputs[0])]
        return [None]


@register(*_from_keras_import("PermutePreprocessor"))
class PermutePreprocessor(Preprocessor):
    permutation_indices: tuple[int, ...]

    @property
    def axes(self) -> tuple[int, ...]:
        """The permutation of the axes after the batch, from 0."""
        indices = self.permutation_indices
        axes = tuple(axis - 1 for axis in (indices[1:] if indices[:1] == (0,) else indices))
        if not axes or sorted(axes) != list(range(len(axes))):
            raise FileFormatError(f"{list(indices)} is no permutation that keeps the batch axis")
        return axes

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        value = viewed(inputs[0], len(self.axes) - 1)
        return value.with_shape([value.shape[axis] for axis in self.axes])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        fits = output is not None and len(output.shape) == len(self.axes)
        shape = output.shape if output and fits else (None,) * len(self.axes)
        before = tuple(shape[self.axes.index(axis)] for axis in range(len(shape)))
        channels = self.axes[-1 if output and output.channels_last else 0]
        return [TensorType(before, channels_last=fits and 0 < channels == len(shape) - 1)]
