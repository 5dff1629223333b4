"""neuralODE4j's ShapeMatchVertex."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import Hint, Memory, Parameter, Vertex, checked_output_type
from dl4j_converters.network.registry import register
from dl4j_converters.network.tensors import channels_last_order
from dl4j_converters.network.types import TensorType


@register("ode.vertex.conf.ShapeMatchVertex")
class ShapeMatchVertex(Vertex):
    """Spreads its last input, one number, over the shape of its first, then runs `graph_vertex`."""

    min_inputs = 2
    max_inputs = None
    keras_channels_last = True
    keeps_mask = False

    graph_vertex: Vertex
    # The file's overrideSizeDims: sizes that replace the first input's, by DL4J's axis.
    override_size_dims: Mapping[int, int] | None = None
    # Files of April 2019 have maskDims instead: axes whose size becomes 1.
    mask_dims: tuple[int, ...] = ()

    @property
    def _sizes(self) -> dict[int, int]:
        return dict.fromkeys(self.mask_dims, 1) | dict(self.override_size_dims or {})

    def _inner_inputs(self, inputs: Sequence[TensorType]) -> list[TensorType]:
        *data, number = inputs
        if number.size != 1:
            raise ShapeError(f"its last input must be one number, [N, 1], not {number}")
        shape = list(data[0].shape)
        for axis, size in self._sizes.items():
            if not 1 <= axis <= len(shape) or size < 1:
                raise ShapeError(f"cannot give axis {axis} of {data[0]} the size {size}")
            shape[axis - 1] = size
        return [*data, data[0].with_shape(shape)]

    def parameters(self) -> Sequence[Parameter]:
        return self.graph_vertex.parameters()

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return checked_output_type(self.graph_vertex, self._inner_inputs(inputs))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        *data, _ = inputs
        like, inner = data[0] or output, self.graph_vertex
        if not inner.min_inputs <= len(inputs) <= (inner.max_inputs or len(inputs)):
            return [*data, TensorType((1,))]
        axes = range(1, len(like.shape) + 1) if like else ()
        spread = like and like.with_shape([self._sizes.get(axis) for axis in axes])
        return [*inner.input_types([*data, spread], output)[:-1], TensorType((1,))]

    def memory(self, inputs: Sequence[TensorType]) -> Memory:
        inner_inputs = self._inner_inputs(inputs)
        inner = self.graph_vertex.memory(inner_inputs)
        return Memory(inner.fixed, inner.per_example + (inner_inputs[-1].size or 0))

    def keras_layer(self, context: Any) -> Any:
        import dl4j_layers

        first = context.inputs[0]
        order = channels_last_order(len(first.shape), first.channels_last)
        sizes = {order.index(axis - 1) + 1: size for axis, size in self._sizes.items()}
        vertex = context.keras_layer(self.graph_vertex, self._inner_inputs(context.inputs))
        return dl4j_layers.ShapeMatchVertex(vertex, sizes, dtype=context.dtype)
