"""A DL4J array that stands for one of Keras's tensors."""

from __future__ import annotations

from dataclasses import dataclass, replace

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.network.tensors import Order
from dl4j_converters.network.types import Shape, TensorType, format_shape

Margins = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Held:
    """A vertex's result, with how it relates to the tensor. Axes are counted without the batch."""

    vertex: str
    type: TensorType
    # The tensor's axis that each of the array's axes holds.
    order: Order
    # The array was flattened from a tensor of this shape, held in this order.
    flattened: tuple[tuple[int, ...], Order] | None = None
    # The tensor's axis that a layer last took for the channels.
    channel_axis: int | None = None
    # An input of the model, and its axis that each of the array's axes still is.
    input_axes: tuple[str, Order] | None = None
    # The tensor is [N], and the array [N, 1].
    is_single: bool = False
    # Keras passes a mask along with the tensor.
    is_masked: bool = False
    # Cells that never win a maximum, which the pooling after them has yet to add.
    lowest_margins: Margins | None = None

    @property
    def rank(self) -> int:
        return len(self.order)

    @property
    def shape(self) -> Shape:
        """The tensor's."""
        return tuple(self.type.shape[axis] for axis in inverse(self.order))

    @property
    def is_folded(self) -> bool:
        """Whether the rows are something other than the examples, such as their time steps."""
        return self.type.rows != 1

    def permuted(self, axes: Order) -> Held:
        """The tensor's axes change places, and the array stays as it is."""
        channels = None if self.channel_axis is None else axes.index(self.channel_axis)
        return replace(self, order=tuple(map(axes.index, self.order)), channel_axis=channels)

    def axis(self, keras_axis: int) -> int:
        """An axis as Keras's arguments count it, from either end and with the batch."""
        axis = keras_axis % (self.rank + 1) - 1
        if axis < 0:
            raise UnsupportedError("it works along the batch axis, which DL4J's layers do not")
        return axis


def inverse(order: Order) -> Order:
    return tuple(map(order.index, range(len(order))))


def known(shape: Shape) -> tuple[int, ...]:
    if None in shape:
        raise UnsupportedError(
            f"DL4J needs all sizes of {format_shape(shape)} here; give the inputs fixed sizes"
        )
    return tuple(size or 0 for size in shape)
