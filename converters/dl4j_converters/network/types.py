"""The type of a value that flows between vertices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from dl4j_converters.errors import ShapeError

Size = int | None
Shape = tuple[Size, ...]


@dataclass(frozen=True)
class TensorType:
    """The shape of the arrays that pass from one vertex to the next.

    Each argument is also an attribute.

    Args:
        shape: The sizes in DL4J's axis order, without the batch axis. A size of None may vary.
        channels_last: Whether the channels or features are on the last axis, and not the first.

    Examples:
        >>> image = dl4j_import.TensorType((3, 24, 32))
        >>> image.channels, image.spatial, image.with_channels(8).shape
        (3, (24, 32), (8, 24, 32))
    """

    shape: Shape
    channels_last: bool = False
    # Rows per example: DL4J folds time steps and stacked inputs into the batch axis.
    rows: Size = field(default=1, repr=False)
    # Set on an input that feeds an embedding.
    indices: Literal["single", "sequence", None] = field(default=None, repr=False)

    @classmethod
    def of(cls, channels: Size, spatial: Sequence[Size], channels_last: bool) -> TensorType:
        """Make a type from its channels and its other axes.

        Args:
            channels: The number of channels or features.
            spatial: The sizes of the time or space axes.
            channels_last: Whether the channels come after those axes.

        Returns:
            The type.
        """
        shape = (*spatial, channels) if channels_last else (channels, *spatial)
        return cls(shape, channels_last)

    @property
    def channels(self) -> Size:
        """The size of the feature or channel axis."""
        return self.shape[-1 if self.channels_last else 0]

    @property
    def spatial(self) -> Shape:
        """The sizes of the time or space axes."""
        return self.shape[:-1] if self.channels_last else self.shape[1:]

    @property
    def size(self) -> Size:
        """The number of values in one example, or None if a size may vary."""
        return product(self.shape)

    def with_shape(self, shape: Sequence[Size]) -> TensorType:
        """Change the whole shape.

        Args:
            shape: The new sizes, without the batch axis.

        Returns:
            A new type. It keeps `channels_last` unless it has only one axis.
        """
        return TensorType(tuple(shape), self.channels_last and len(shape) > 1, self.rows)

    def with_channels(self, channels: Size) -> TensorType:
        """Change the number of channels or features.

        Args:
            channels: The new number.

        Returns:
            A new type, with the same time or space axes.
        """
        return self.with_shape(TensorType.of(channels, self.spatial, self.channels_last).shape)

    def with_spatial(self, spatial: Sequence[Size]) -> TensorType:
        """Change the time or space axes.

        Args:
            spatial: Their new sizes.

        Returns:
            A new type, with the same channels.
        """
        return self.with_shape(TensorType.of(self.channels, spatial, self.channels_last).shape)

    def __str__(self) -> str:
        return format_shape(self.shape)


def format_shape(shape: Sequence[Size]) -> str:
    return "[" + ", ".join(["N", *("?" if size is None else str(size) for size in shape)]) + "]"


def product(sizes: Sequence[Size]) -> Size:
    known = [size for size in sizes if size is not None]
    return math.prod(known) if len(known) == len(sizes) else None


def with_rows(value: TensorType, rows: Size) -> TensorType:
    return replace(value, rows=rows)


def is_sequence(value: TensorType) -> bool:
    return len(value.shape) == 2 or value.indices == "sequence"


def axis_names(value: TensorType) -> tuple[str, ...]:
    if value.indices == "sequence" and len(value.shape) == 1:
        return ("time",)
    known = {1: (), 2: ("time",), 3: ("height", "width"), 4: ("depth", "height", "width")}
    if len(value.shape) not in known:
        return tuple(f"axis{index + 1}" for index in range(len(value.shape)))
    spatial = known[len(value.shape)]
    channels = "channels" if len(spatial) > 1 else "features"
    return (*spatial, channels) if value.channels_last else (channels, *spatial)


def viewed(
    value: TensorType, spatial_axes: int, channels_last: bool = False, channels: Size = None
) -> TensorType:
    """Check `value` against what a layer takes, and read its axes as that layer does."""
    wanted = TensorType.of(channels, [None] * spatial_axes, channels_last and spatial_axes > 0)
    if len(value.shape) != len(wanted.shape):
        names = ", ".join(["N", *axis_names(wanted)])
        raise ShapeError(f"takes {wanted} ({names}), but is given {value}")
    seen = replace(value, channels_last=wanted.channels_last, indices=None)
    if channels is not None:
        require_channels(seen, channels)
    return seen


def require_channels(value: TensorType, channels: int) -> None:
    if value.channels is None:
        raise ShapeError(f"takes {channels} features, but their number is open in {value}")
    if value.channels != channels:
        raise ShapeError(f"takes {channels} features, but is given {value.channels} in {value}")


def common_shape(first: Shape, second: Shape) -> Shape | None:
    """The shape that fits both, or None if they disagree."""
    if len(first) != len(second):
        return None
    pairs = list(zip(first, second, strict=True))
    if any(a is not None and b is not None and a != b for a, b in pairs):
        return None
    return tuple(b if a is None else a for a, b in pairs)
