"""Gives a rule its input in the layout that it asks for, moving data only when it must."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting.builder import Lift
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.network.tensors import Order, source_order
from dl4j_converters.network.types import Shape, product
from dl4j_converters.nodes.preprocessors import FeedForwardToRnnPreProcessor


def plain(lift: Lift, x: Held) -> Held:
    """With its elements in Keras's order; the axes may still be in any order."""
    if x.flattened is None:
        return x
    shape, order = x.flattened
    whole = replace(resized(lift, x, [shape[axis] for axis in order]), order=order)
    return resized(lift, as_keras(lift, whole), [math.prod(shape)])


def arranged(lift: Lift, x: Held, order: Order) -> Held:
    x = plain(lift, x)
    if x.order == order:
        return x
    moves = [x.order.index(axis) for axis in order]
    step = node("PermutePreprocessor", permutation_indices=[0, *(axis + 1 for axis in moves)])
    axes = x.input_axes and (x.input_axes[0], tuple(x.input_axes[1][axis] for axis in moves))
    return replace(lift.add(step, x, role="transpose"), order=order, input_axes=axes)


def as_keras(lift: Lift, x: Held) -> Held:
    return arranged(lift, x, source_order(x.rank))


def leading(rank: int, axis: int) -> Order:
    return (axis, *(other for other in range(rank) if other != axis))


def channels_first(lift: Lift, x: Held, axis: int | None = None) -> Held:
    """With the tensor's `axis` first. By default that is where the layer in hand has channels."""
    if axis is None:
        is_first = getattr(lift.source, "data_format", None) == "channels_first"
        axis = 0 if is_first else x.rank - 1
    if x.input_axes:
        name, axes = x.input_axes
        lift.draft.channel_axes.setdefault(name, axes[x.order.index(axis)])
    return replace(arranged(lift, x, leading(x.rank, axis)), channel_axis=axis)


def alike(lift: Lift, values: Sequence[Held]) -> list[Held]:
    """All in one layout, preferring one that a layer asked for to that of an untouched input."""
    if len({(x.order, x.flattened) for x in values}) == 1:
        return list(values)
    leader = max(values, key=lambda x: x.channel_axis is not None)
    return [arranged(lift, x, leader.order) for x in values]


def resized(lift: Lift, x: Held, sizes: Sequence[int | None]) -> Held:
    """A row-major reshape of the array as it is held."""
    before, after = x.type.shape, known(tuple(sizes))
    if before == after:
        return Held(x.vertex, x.type, source_order(x.rank))
    ranks, image = (len(before), len(after)), max(before, after, key=len)
    if ranks in ((3, 1), (1, 3)) and None not in before:
        name = "CnnToFeedForward" if ranks == (3, 1) else "FeedForwardToCnn"
        keys = ("num_channels", "input_height", "input_width")
        step = node(f"{name}PreProcessor", **dict(zip(keys, image, strict=True)))
    elif x.is_folded:
        # The preprocessor would take the network's batch size for the number of rows.
        step = node("ReshapeVertex", new_shape=[-1, *after], reshape_order="c")
    else:
        stated = after if None in before else before
        step = node("ReshapePreprocessor", input_shape=stated, target_shape=after)
    y = lift.add(step, x, role="reshape")
    return Held(y.vertex, y.type, source_order(len(after)))


def reshaped(lift: Lift, x: Held, target: Sequence[int | None]) -> Held:
    """Keras's reshape of each example. One size may be -1. A single number is held as [N, 1]."""
    shape = _completed(tuple(None if size == -1 else size for size in target) or (1,), x.shape)
    if shape == x.shape:
        return x
    for axes in ((*range(1, x.rank), 0), leading(x.rank, x.rank - 1)):
        if shape == tuple(x.shape[axis] for axis in axes) and _wide(shape) == _wide(x.shape):
            moved = [axis for axis in axes if x.shape[axis] != 1]
            if moved == sorted(moved):
                return x.permuted(axes)
    if x.flattened and x.flattened[0] == shape:
        order = x.flattened[1]
    elif _wide(shape) == _wide(x.shape) and x.flattened is None:
        order = _keeping_order(x, shape)
    elif len(shape) == 1 and None not in x.shape:
        moved = [axis for axis in x.order if x.shape[axis] != 1]
        flattened = None if moved == sorted(moved) else (known(x.shape), x.order)
        return replace(resized(lift, x, shape), flattened=flattened)
    else:
        x, order = as_keras(lift, x), source_order(len(shape))
    return replace(resized(lift, x, [shape[axis] for axis in order]), order=order)


def _completed(shape: Shape, like: Shape) -> Shape:
    total = product(like)
    if total is None or shape.count(None) != 1:
        return shape
    return tuple(size or total // math.prod(filter(None, shape)) for size in shape)


def _wide(shape: Shape) -> list[int | None]:
    return [size for size in shape if size != 1]


def _keeping_order(x: Held, shape: Shape) -> Order:
    """For a reshape that only adds or drops axes of one cell, which then come last."""
    old, new = ([axis for axis, size in enumerate(each) if size != 1] for each in (x.shape, shape))
    wide = [new[old.index(axis)] for axis in x.order if axis in old]
    return (*wide, *(axis for axis in range(len(shape)) if axis not in wide))


def folded(lift: Lift, x: Held) -> Held:
    """A sequence that is held as [N, features, time], with a row for each step."""
    if x.is_folded:
        raise UnsupportedError("DL4J cannot work step by step on a sequence within a time step")
    step = lift.draft.steps.get(x.vertex)
    if step and isinstance(step.operation, FeedForwardToRnnPreProcessor):
        return step.inputs[0]
    return lift.add(node("RnnToFeedForwardPreProcessor"), x, role="fold")


def unfolded(lift: Lift, rows: Held, order: Order = (1, 0)) -> Held:
    y = lift.add(node("FeedForwardToRnnPreProcessor"), plain(lift, rows), role="unfold")
    return replace(y, order=order, channel_axis=order[0])


def per_channel(lift: Lift, x: Held, apply: Callable[[Held], Held]) -> Held:
    """Lets a layer for vectors and images act on each cell of a channels-first array."""
    if x.rank in (1, 3):
        return apply(x)
    if x.rank == 2 and not x.is_folded:
        y = unfolded(lift, apply(folded(lift, x)))
    else:
        channels, *cells = known(x.type.shape)
        y = apply(resized(lift, x, (channels, math.prod(cells), 1)))
        y = resized(lift, y, (y.type.shape[0], *cells))
    return replace(x, vertex=y.vertex, type=y.type)


def as_image(lift: Lift, x: Held, apply: Callable[[Held], Held]) -> Held:
    """Lets a 2D layer act on a channels-first sequence, as an image of one column."""
    y = apply(resized(lift, x, (*x.type.shape, 1)))
    y = resized(lift, y, y.type.shape[:2])
    return replace(x, vertex=y.vertex, type=y.type)
