"""The vertices of a ComputationGraph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import field
from typing import Literal

from dl4j_converters.errors import FileFormatError, ShapeError
from dl4j_converters.network.node import (
    BY_RELEASE,
    Hint,
    Layer,
    Memory,
    Node,
    Operation,
    Parameter,
    Preprocessor,
    Vertex,
    checked_output_type,
)
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import (
    Shape,
    Size,
    TensorType,
    common_shape,
    product,
    viewed,
    with_rows,
)
from dl4j_converters.nodes.base import CONF, SameShape

vertex = in_package(f"{CONF}.graph")
sequence_vertex = in_package(f"{CONF}.graph.rnn")


def _listed(inputs: Sequence[TensorType]) -> str:
    return " and ".join(map(str, inputs))


def _with_size(value: TensorType, axis: int, size: Size) -> TensorType:
    return value.with_shape([*value.shape[:axis], size, *value.shape[axis + 1 :]])


def _shared_shape(verb: str, inputs: Sequence[TensorType], free_axis: int | None = None) -> Shape:
    """The one shape of all inputs, apart from `free_axis`."""
    shape: Shape | None = (None,) * len(inputs[0].shape)
    for value in inputs:
        sizes = tuple(None if axis == free_axis else n for axis, n in enumerate(value.shape))
        shape = None if shape is None else common_shape(shape, sizes)
    if shape is None:
        raise ShapeError(f"cannot {verb} {_listed(inputs)}")
    return shape


class LayerConf(Node):
    """DL4J's NeuralNetConfiguration."""

    layer: Layer
    seed: int = 0
    variables: tuple[str, ...] = field(default=(), compare=False)
    leakyrelu_alpha: float = 0.01


class Chain(Vertex):
    """A vertex that runs other operations one after another."""

    @property
    def steps(self) -> Sequence[Operation]:
        raise NotImplementedError

    def parameters(self) -> Sequence[Parameter]:
        return [parameter for step in self.steps for parameter in step.parameters()]

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        for step in self.steps:
            inputs = [checked_output_type(step, inputs)]
        return inputs[0]

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        first, *rest = self.steps
        for step in reversed(rest):
            (output,) = step.input_types([None], output)
        return first.input_types(inputs, output)

    def memory(self, inputs: Sequence[TensorType]) -> Memory:
        fixed = per_example = 0
        for step in self.steps:
            memory = step.memory(inputs)
            fixed, per_example = fixed + memory.fixed, per_example + memory.per_example
            inputs = [step.output_type(inputs)]
        return Memory(fixed, per_example)


@vertex
class LayerVertex(Chain):
    layer_conf: LayerConf
    pre_processor: Preprocessor | None = None

    @property
    def steps(self) -> Sequence[Operation]:
        return [step for step in (self.pre_processor, self.layer_conf.layer) if step]


@vertex
class PreprocessorVertex(Chain):
    pre_processor: Preprocessor

    @property
    def steps(self) -> Sequence[Operation]:
        return [self.pre_processor]


@vertex
class FrozenVertex(Chain):
    max_inputs = None
    underlying: Vertex

    @property
    def steps(self) -> Sequence[Operation]:
        return [self.underlying]

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        least, most = self.underlying.min_inputs, self.underlying.max_inputs or len(inputs)
        return super().input_types(inputs, output) if least <= len(inputs) <= most else inputs


@vertex
class MergeVertex(Vertex):
    max_inputs = None
    # Absent up to beta7, which joined channels-last arrays on their channels but did not say so.
    merge_axis: int | None = None

    def leader(self, inputs: Sequence[TensorType]) -> TensorType:
        """An input that no layer has read yet does not know its layout; another may."""
        return max(inputs, key=lambda value: value.channels_last)

    def axis(self, value: TensorType) -> int:
        """The joined axis, without the batch axis."""
        stated = self.merge_axis
        if stated is None:
            stated = -1 if value.channels_last and len(value.shape) < 4 else 1
        axis = stated + (len(value.shape) if stated < 0 else -1)
        if not 0 <= axis < len(value.shape):
            raise ShapeError(f"cannot merge {value} on axis {stated}")
        return axis

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        if len(inputs) == 1:
            return inputs[0]
        like = self.leader(inputs)
        axis = self.axis(like)
        merged = like.with_shape(_shared_shape(f"merge on axis {axis + 1}", inputs, axis))
        sizes = [value.shape[axis] for value in inputs]
        return _with_size(merged, axis, None if None in sizes else sum(n or 0 for n in sizes))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        known = list(filter(None, inputs))
        like = output or (self.leader(known) if known else None)
        if like is None or not 0 < abs(self.merge_axis or 1) <= len(like.shape):
            return [None] * len(inputs)
        axis = self.axis(like)
        total = like.shape[axis] if output else None
        sizes = [h.shape[axis] if h and len(h.shape) > axis else None for h in inputs]
        if total and sizes.count(None) == 1:
            rest = max(total - sum(n or 0 for n in sizes), 0) or None
            sizes = [size or rest for size in sizes]
        return [_with_size(like, axis, size) for size in sizes]


@vertex
class ElementWiseVertex(Vertex):
    max_inputs = None
    op: Literal["Add", "Subtract", "Product", "Average", "Max"]
    broadcasts: bool = field(default=True, repr=False, metadata=BY_RELEASE)

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        if self.op == "Subtract" and len(inputs) > 2:
            raise ShapeError(f"Subtract takes 2 inputs, but is given {len(inputs)}")
        if len({len(value.shape) for value in inputs}) > 1:
            raise ShapeError(f"cannot combine {_listed(inputs)}")
        if not self.broadcasts:
            return inputs[0].with_shape(_shared_shape("combine", inputs))
        shape: list[Size] = []
        for sizes in zip(*(value.shape for value in inputs), strict=True):
            wide = {size for size in sizes if size not in (1, None)}
            if len(wide) > 1:
                raise ShapeError(f"cannot combine {_listed(inputs)}")
            shape.append(wide.pop() if wide else None if None in sizes else 1)
        return max(inputs, key=lambda value: value.channels_last).with_shape(shape)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        like = output or next(filter(None, inputs), None)
        return [like] * len(inputs)


@vertex
class SubsetVertex(Vertex):
    from_: int
    to: int

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (value,) = inputs
        if not value.shape or not 0 <= self.from_ <= self.to < (value.shape[0] or math.inf):
            raise ShapeError(f"cannot take indices {self.from_} to {self.to} on axis 1 of {value}")
        return _with_size(value, 0, self.to - self.from_ + 1)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [output and _with_size(output, 0, None)]


@vertex
class StackVertex(Vertex):
    max_inputs = None

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        first = inputs[0]
        shape = _shared_shape("stack", inputs, 1 if len(first.shape) == 2 else None)
        if len(shape) == 2:
            # Shorter sequences are padded with zeros.
            steps = [value.shape[1] for value in inputs]
            shape = (shape[0], None if None in steps else max(n or 0 for n in steps))
        return with_rows(first.with_shape(shape), product([first.rows, len(inputs)]))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        like = output or next(filter(None, inputs), None)
        if like and len(like.shape) == 2 and not like.channels_last:
            like = _with_size(like, 1, None)
        return [like] * len(inputs)


@vertex
class UnstackVertex(SameShape, Vertex):
    from_: int
    stack_size: int

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        if not 0 <= self.from_ < self.stack_size:
            raise FileFormatError(f"cannot take part {self.from_} of {self.stack_size}")
        rows = inputs[0].rows
        is_whole = rows is not None and rows % self.stack_size == 0
        return with_rows(inputs[0], rows // self.stack_size if rows and is_whole else None)


@vertex
class ScaleVertex(SameShape, Vertex):
    scale_factor: float


@vertex
class ShiftVertex(SameShape, Vertex):
    shift_factor: float = 0.0


@vertex
class L2Vertex(Vertex):
    min_inputs = 2
    max_inputs = 2

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        _shared_shape("measure the distance between", inputs)
        return inputs[0].with_shape([1])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return inputs[::-1]


@vertex
class L2NormalizeVertex(SameShape, Vertex):
    dimension: tuple[int, ...] = ()
    eps: float = 1e-8


@vertex
class ReshapeVertex(Vertex):
    new_shape: tuple[int, ...]
    reshape_order: Literal["c", "f"] | None = None
    mask_shape: tuple[int, ...] | None = None

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (value,) = inputs
        if not self.new_shape or 0 in self.new_shape or sum(n < 0 for n in self.new_shape) > 1:
            raise FileFormatError(f"newShape {list(self.new_shape)} is not a shape")
        shape = tuple(None if size < 0 else size for size in self.new_shape[1:])
        size, total = product(shape), product([value.size, value.rows])
        rows = total // size if total and size and total % size == 0 else None
        return with_rows(TensorType(shape), rows)


@vertex
class PoolHelperVertex(Vertex):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        value = viewed(inputs[0], 2)
        if 1 in value.spatial:
            raise ShapeError(f"dropping a row and a column leaves nothing of {value}")
        return value.with_spatial([size and size - 1 for size in value.spatial])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        if output is None or len(output.shape) != 3:
            return [TensorType((None, None, None))]
        return [TensorType((output.shape[0], *(size and size + 1 for size in output.shape[1:])))]


@sequence_vertex
class LastTimeStepVertex(Vertex):
    mask_array_input_name: str | None = None

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return viewed(inputs[0], 1).with_spatial(())

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType((output.size if output else None, None))]


@sequence_vertex
class ReverseTimeSeriesVertex(Vertex):
    mask_array_input_name: str | None = None

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        viewed(inputs[0], 1)
        return inputs[0]

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [output or TensorType((None, None))]


@sequence_vertex
class DuplicateToTimeSeriesVertex(Vertex):
    input_name: str

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return viewed(inputs[0], 0).with_spatial([None])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType((output.shape[0] if output and output.shape else None,))]
