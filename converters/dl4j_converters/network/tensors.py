"""A Keras tensor that stands for one of the source framework's arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from dl4j_converters.network.types import TensorType

Tensor = Any
Order = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor, with how its axes and elements relate to the source's array."""

    tensor: Tensor
    # Set by the driver from the node's shape rule; stale on a value inside a rule.
    type: TensorType
    # The source axis that each of the tensor's axes holds, both counted without the batch.
    order: Order
    # [N, time, 1], also while time is folded into the rows; or an image's, see image_masks.py.
    mask: Tensor | None = None
    # The tensor is still [N, time, features], where the source has [time * N, features].
    per_step: bool = False
    # The tensor was flattened from an array of this shape, held in this order, so its columns
    # are not in the source's order.
    flattened: tuple[tuple[int, ...], Order] | None = None

    def holding(self, tensor: Tensor) -> Value:
        """Another tensor, laid out in the same way."""
        return replace(self, tensor=tensor)

    def laid_out(self, tensor: Tensor, order: Order) -> Value:
        return Value(tensor, self.type, order, self.mask)

    def permuted(self, axes: Order) -> Value:
        """The source's axes change places, and the tensor stays as it is."""
        return replace(self, order=tuple(axes.index(axis) for axis in self.order))

    def with_mask(self, mask: Tensor | None) -> Value:
        return replace(self, mask=mask)

    def axis(self, source_axis: int) -> int:
        """Where the tensor holds a source axis, both counted with the batch axis."""
        return self.order.index(source_axis - 1) + 1 + self.per_step


def is_image_mask(mask: Tensor | None) -> bool:
    return mask is not None and len(mask.shape) == 4


def source_order(rank: int) -> Order:
    return tuple(range(rank))


def channels_last_order(rank: int, source_is_channels_last: bool) -> Order:
    return source_order(rank) if source_is_channels_last or not rank else (*range(1, rank), 0)


def order_for(kind: TensorType, channels_last: bool) -> Order:
    """The order in which an array of this type is held: Keras's, or else the source's."""
    return channels_last_order(len(kind.shape), kind.channels_last or not channels_last)


def one_or_list(items: list[Any]) -> Any:
    """As Keras takes and gives tensors."""
    return items[0] if len(items) == 1 else items
