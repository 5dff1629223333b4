"""What flows between modules while they are traced: arrays, and tables of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias, cast

from dl4j_converters import limits
from dl4j_converters.errors import Remedy, ShapeError, UnsupportedError
from dl4j_converters.network.types import Shape, TensorType


class OpenSizeError(ShapeError):
    """The input's shape must be stated before this module can be built."""


class Gaps(IntEnum):
    """Where the values of a view fail to lie one after the other in BigDL's memory."""

    NONE = 0
    BETWEEN_EXAMPLES = 1
    WITHIN_EXAMPLES = 2
    # Several values are one number in memory.
    REPEATED = 3


@dataclass(frozen=True)
class Array:
    """The result of the input or vertex `name`."""

    name: str
    type: TensorType
    # Names the memory that BigDL would hold it in, and counts the in-place writes before it.
    buffer: str
    version: int = 0
    # It comes from autograd's parameters and constants alone, so it has `type.rows` rows in all,
    # whatever the batch.
    is_fixed: bool = False
    gaps: Gaps = Gaps.NONE

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def rank(self) -> int:
        """With the batch axis, as BigDL counts."""
        return len(self.shape) + 1

    def axis(self, dimension: int, extra: int = 0) -> int:
        """BigDL's dimension, which counts from 1 at the batch, as an index into `shape`."""
        position = dimension + self.rank + 1 if dimension < 0 else dimension
        if position == 1:
            raise batch_error(f"it works along dimension 1 of {self.type}, which is the batch")
        if not 1 < position <= self.rank + extra:
            raise ShapeError(f"it works along dimension {dimension}, but is given {self.type}")
        return position - 2

    def size(self, axis: int) -> int:
        if (size := self.shape[axis]) is None:
            raise OpenSizeError(f"it needs the size of dimension {axis + 2} of {self.type}")
        return size

    def sizes(self) -> tuple[int, ...]:
        if None in self.shape:
            raise OpenSizeError(f"it needs all the sizes of {self.type}")
        return cast(tuple[int, ...], self.shape)

    def whole_sizes(self) -> tuple[int, ...]:
        """Of a fixed array, with its first dimension."""
        return (cast(int, self.type.rows), *self.sizes())

    def gaps_of_parts(self, axis: int) -> Gaps:
        """Of the views that a split along this axis gives."""
        is_outermost = all(size == 1 for size in self.shape[:axis])
        return Gaps.BETWEEN_EXAMPLES if is_outermost else Gaps.WITHIN_EXAMPLES

    def require_contiguous(self, but_for: Gaps = Gaps.NONE) -> None:
        """For the modules that read this array's memory in order, without checking."""
        if self.gaps > but_for:
            raise UnsupportedError(
                "in BigDL it misreads the memory of repeated or split values, such as "
                "RepeatVector's; put Contiguous (autograd's contiguous) after the module that "
                "repeats or splits them, and train the model again"
            )

    def require_rank(self, *ranks: int) -> None:
        if self.rank not in ranks:
            wanted = " or ".join(map(str, ranks))
            raise ShapeError(f"it takes {wanted} dimensions with the batch, not {self.type}")


Activity: TypeAlias = "Array | list[Activity]"


def batch_error(cause: str) -> UnsupportedError:
    return UnsupportedError(
        f"{cause}. A Keras model takes batches of any size and keeps their examples apart, so "
        "build the BigDL model for batches, and check the input's shape",
        Remedy("set", "input_shapes"),
    )


def as_array(activity: Activity) -> Array:
    if isinstance(activity, list):
        raise ShapeError(f"it takes one tensor, but is given a table of {len(activity)}")
    return activity


def as_table(activity: Activity, least: int = 1) -> list[Activity]:
    if not isinstance(activity, list):
        raise ShapeError(f"it takes a table, but is given one tensor, {activity.type}")
    if len(activity) < least:
        raise ShapeError(f"it takes a table of {least} or more, but is given {len(activity)}")
    return activity


def as_arrays(activity: Activity, least: int = 1) -> list[Array]:
    return [as_array(item) for item in as_table(activity, least)]


def leaves(activity: Activity) -> Iterator[Array]:
    """A table can hold another many times over, so the visits are counted."""
    stack, visits = [activity], 0
    while stack:
        item, visits = stack.pop(), visits + 1
        limits.require("vertices", visits, "a table has {} or more items")
        if isinstance(item, list):
            stack.extend(reversed(item))
        else:
            yield item
