"""Arithmetic with constants, and between arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.builder import Lift
from dl4j_converters.lifting.held import Held, known


def numbers(values: Any) -> NDArray[Any]:
    """A variable, a tensor or anything that NumPy takes."""
    is_keras = isinstance(values, keras.Variable) or keras.ops.is_tensor(values)
    return np.asarray(keras.ops.convert_to_numpy(values) if is_keras else values)


def affine(lift: Lift, x: Held, scale: Any = 1.0, shift: Any = 0.0) -> Held:
    """`x * scale + shift`, with constants that broadcast against the tensor as in NumPy."""
    scale, shift = (
        _per_example(x, each) for each in np.broadcast_arrays(*map(numbers, (scale, shift)))
    )
    if all((each == each.flat[0]).all() for each in (scale, shift)):
        return _uniform(lift, x, float(scale.flat[0]), float(shift.flat[0]))
    varying = [axis for axis, size in enumerate(scale.shape) if size > 1]
    if len(varying) == 1:
        x = x if x.rank == 1 else layout.channels_first(lift, x, varying[0])
        return _along_first_axis(lift, x, scale.ravel(), shift.ravel())
    shape = known(x.shape)
    scale, shift = (np.broadcast_to(each, shape).ravel() for each in (scale, shift))
    flat = _along_first_axis(lift, layout.reshaped(lift, x, [-1]), scale, shift)
    return replace(layout.reshaped(lift, flat, shape), channel_axis=x.channel_axis)


def _per_example(x: Held, values: NDArray[Any]) -> NDArray[Any]:
    sizes = (1,) * (x.rank + 1 - values.ndim) + values.shape
    if len(sizes) > x.rank + 1 or any(
        size not in (1, own) for size, own in zip(sizes, (1, *x.shape), strict=True)
    ):
        raise UnsupportedError(
            f"its constant of shape {list(values.shape)} would widen the tensor, or differs "
            "between examples"
        )
    if not np.isfinite(values).all():
        raise UnsupportedError("its constant is infinite or NaN")
    return values.astype(float).reshape(sizes[1:])


def _uniform(lift: Lift, x: Held, scale: float, shift: float) -> Held:
    if (scale, shift) == (1, 0):
        return x
    ends = [axis for axis in (x.order[0], x.order[-1]) if x.shape[axis]]
    is_open_volume = None in x.shape and (x.rank > 3 or x.is_folded)
    if lift.draft.wants_chain and ends and not is_open_volume:
        if x.rank > 1:
            # Any axis would do, and the shorter end is likelier to be the channels.
            axis = (
                ends[0] if x.channel_axis in ends[:1] else min(ends, key=lambda a: x.shape[a] or 0)
            )
            x = layout.arranged(lift, x, layout.leading(x.rank, axis))
        size = x.type.shape[0] or 0
        return _along_first_axis(lift, x, np.full(size, scale), np.full(size, shift))
    if scale != 1:
        x = lift.add(node("ScaleVertex", scale_factor=scale), x, role="scale")
    return lift.add(node("ShiftVertex", shift_factor=shift), x, role="shift") if shift else x


def _along_first_axis(lift: Lift, x: Held, scale: NDArray[Any], shift: NDArray[Any]) -> Held:
    def apply(cells: Held) -> Held:
        return lift.add_constant(scaling_layer(cells), cells, {"W": scale, "b": shift})

    return layout.per_channel(lift, x, apply)


def scaling_layer(x: Held) -> Any:
    """Multiplies each channel of a vector or an image by W, and adds b."""
    if x.rank == 1:
        return node("ElementWiseMultiplicationLayer", activation="identity")
    return node("DepthwiseConvolution2D", kernel_size=1, depth_multiplier=1, activation="identity")


def combined(lift: Lift, op: str, values: Sequence[Held], role: str | None = None) -> Held:
    """An ElementWiseVertex. A tensor with fewer axes gets the missing ones after the batch."""
    rank = max(x.rank for x in values)
    values = [layout.reshaped(lift, x, (1,) * (rank - x.rank) + x.shape) for x in values]
    values = distinct(lift, layout.alike(lift, values))
    if len(values) == 1:
        return values[0]
    y = lift.add(node("ElementWiseVertex", op=op), *values, role=role)
    return replace(
        y, channel_axis=max(values, key=lambda x: x.channel_axis is not None).channel_axis
    )


def least(lift: Lift, values: Sequence[Held]) -> Held:
    return affine(lift, combined(lift, "Max", [affine(lift, x, -1) for x in values]), -1)


def joined(lift: Lift, values: Sequence[Held], axis: int, role: str | None = None) -> Held:
    """On DL4J's axis 1, the only one that every release keeps through a file."""
    if len(values) == 1:
        return values[0]
    values = [layout.arranged(lift, x, layout.leading(x.rank, axis)) for x in values]
    return lift.add(node("MergeVertex"), *distinct(lift, values), role=role)


def distinct(lift: Lift, values: Sequence[Held]) -> list[Held]:
    """DL4J finds a vertex's inputs by name, so it cannot take the same one twice."""
    names = [x.vertex for x in values]
    return [lift.copy(x) if x.vertex in names[:index] else x for index, x in enumerate(values)]
