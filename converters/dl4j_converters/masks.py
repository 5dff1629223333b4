"""Which inputs take a feature mask, and of what shape."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import InputShapes, Types, shapes_by_name
from dl4j_converters.network.traversal import holds, walk
from dl4j_converters.network.types import Shape, Size, TensorType, format_shape, is_sequence
from dl4j_converters.network.window import Window
from dl4j_converters.nodes.convolution import ConvolutionLayer
from dl4j_converters.nodes.pooling import GlobalPoolingLayer
from dl4j_converters.nodes.preprocessors import CnnToRnnPreProcessor, Flatten

# Where the image's size is open, the shortest kernel side that is taken for a word vector: with a
# stride as long as itself, and without one.
_SHORTEST_TILE, _SHORTEST_SPAN = 4, 16


def maskable_inputs(network: Network, types: Types) -> tuple[str, ...]:
    """The sequences and the images."""
    kinds = {name: types.known[name] for name in network.inputs}
    return tuple(name for name, kind in kinds.items() if is_sequence(kind) or len(kind.shape) == 3)


def masked_inputs(
    network: Network, types: Types, masks: bool | Collection[str]
) -> dict[str, Shape]:
    """The shape of each mask that `masks` asks for, by its input's name and in input order."""
    maskable = maskable_inputs(network, types)
    if isinstance(masks, Collection):
        names = [masks] if isinstance(masks, str) else list(masks)
    else:
        names = [*_usually_masked(network, types), *types.mask_shapes] if masks else []
    for name in (*names, *types.mask_shapes):
        if name not in maskable:
            raise ShapeError(
                f"{name!r} cannot take a mask; the sequence inputs and images are {list(maskable)}"
            )
        if name not in names:
            raise ShapeError(
                f"a shape was given for the mask of {name!r}, but no mask was asked for; add "
                "--masks (masks=True in Python)"
            )
    return {name: mask_shape(network, types, name) for name in maskable if name in names}


def _usually_masked(network: Network, types: Types) -> list[str]:
    """The sequences. Where there are none, the images that hold a sentence."""
    maskable = maskable_inputs(network, types)
    return [name for name in maskable if is_sequence(types.known[name])] or [
        name
        for name in maskable
        if _word_axis(network, types, name)
        and _meets(network, types, name, GlobalPoolingLayer)
        and not _is_flattened(network, types, name)
    ]


def mask_shape(network: Network, types: Types, name: str) -> Shape:
    """In DL4J's axis order, without the batch axis."""
    kind, given = types.known[name], types.mask_shapes.get(name)
    usual = _usual_shape(network, types, name)
    if given is None:
        return usual
    whole = kind.shape if len(usual) == 3 else usual
    pairs = list(zip(given, whole, strict=False))
    if len(given) != len(usual) or any(a and b and a not in (1, b) for a, b in pairs):
        raise ShapeError(
            f"a mask of shape {format_shape(given)} does not fit {name!r}, which is {kind} and "
            f"takes one such as {format_shape(usual)}"
        )
    return tuple(a or b for a, b in pairs) if len(usual) == 3 else usual


def _usual_shape(network: Network, types: Types, name: str) -> Shape:
    kind = types.known[name]
    if is_sequence(kind):
        return (kind.shape[0 if kind.channels_last else -1],)
    word_axis = _word_axis(network, types, name)
    if any(pool.takes_flat_mask for pool in _meets(network, types, name, GlobalPoolingLayer)):
        return (None,)
    if word_axis:
        return tuple(1 if axis == word_axis else size for axis, size in enumerate(kind.shape))
    return (1, 1, 1) if _is_flattened(network, types, name) else kind.with_channels(1).shape


def with_word_size(network: Network, types: Types, name: str) -> Shape:
    """The input's shape. If it holds a sentence, its word vectors are as long as its kernels."""
    shape, axis = list(types.known[name].shape), _word_axis(network, types, name)
    if axis:
        shape[axis] = shape[axis] or _first_windows(network, name)[0].extent[axis - 1]
    return tuple(shape)


def example_mask_shape(network: Network, types: Types, name: str) -> tuple[int, ...]:
    """`mask_shape`, where `types` holds the sizes of actual data."""
    shape = mask_shape(network, types, name)
    if shape != (None,) or is_sequence(types.known[name]):
        return tuple(size or 1 for size in shape)
    # A flat mask is as long as the image that is pooled.
    pooled = (
        types.known[network.vertex_inputs[vertex][0]]
        for vertex in _image_readers(network, types, name)
        if holds(network.vertices[vertex], GlobalPoolingLayer)
    )
    return (next(pooled).with_channels(1).size or 1,)


def random_mask(shape: Sequence[int], batch: int, random: np.random.Generator) -> NDArray[Any]:
    """The first example is whole, and the others are padded at the end of each axis."""
    mask = np.zeros((batch, *shape))
    mask[0] = 1
    for example in mask[1:]:
        example[tuple(slice(random.integers(1, size + 1)) for size in shape)] = 1
    return mask


def with_mask_shapes(
    network: Network, input_shapes: InputShapes | None, masks: Mapping[int, NDArray[Any]]
) -> InputShapes | None:
    """`input_shapes`, for a model that takes these masks. They are given by their input's index."""
    own = {
        f"{network.inputs[index]}_mask": tuple(1 if size == 1 else None for size in mask.shape[1:])
        for index, mask in masks.items()
        if mask.ndim == 4
    }
    return {**own, **shapes_by_name(network, input_shapes)} if own else input_shapes


def _word_axis(network: Network, types: Types, name: str) -> int | None:
    """The axis of the word vectors, if the image is a sentence: only kernels over whole vectors
    read it, and they slide along the other axis."""
    kind: TensorType = types.known[name]
    windows = _first_windows(network, name)
    if len(kind.shape) != 3 or kind.channels_last or kind.channels != 1 or not windows:
        return None
    axes = [
        axis + 1
        for axis, size in enumerate(kind.spatial)
        if len({window.extent[axis] for window in windows}) == 1
        and all(_spans(window, axis, size) for window in windows)
    ]
    return axes[0] if len(axes) == 1 else None


def _spans(window: Window, axis: int, size: Size) -> bool:
    extent, stride = window.extent[axis], window.stride[axis]
    tiles = stride == extent > window.stride[1 - axis]
    if window.padding[axis] or (window.keeps_size and not tiles):
        return False
    if size is not None:
        return size == extent > 1
    return extent >= (_SHORTEST_TILE if tiles else max(_SHORTEST_SPAN, 2 * window.extent[1 - axis]))


def _first_windows(network: Network, name: str) -> list[Window]:
    """The windows that read an input, or none unless all of its readers are convolutions."""
    readers = [vertex for vertex, sources in network.links.items() if name in sources]
    nodes = (node for vertex in readers for node in walk(network.vertices[vertex]))
    windows = [node.window for node in nodes if isinstance(node, ConvolutionLayer)]
    return windows if len(windows) == len(readers) else []


def _is_flattened(network: Network, types: Types, name: str) -> bool:
    return bool(_meets(network, types, name, Flatten | CnnToRnnPreProcessor))


def _meets(network: Network, types: Types, name: str, cls: Any) -> list[Any]:
    vertices = (network.vertices[vertex] for vertex in _image_readers(network, types, name))
    return [node for vertex in vertices for node in walk(vertex) if isinstance(node, cls)]


def _image_readers(network: Network, types: Types, name: str) -> Iterator[str]:
    """The vertices that an image's mask can reach while it is still on an image."""
    carriers = {name}
    for vertex in network.order:
        if carriers.intersection(network.vertex_inputs[vertex]):
            yield vertex
            is_pooled = holds(network.vertices[vertex], GlobalPoolingLayer)
            if len(types.known[vertex].shape) == 3 and not is_pooled:
                carriers.add(vertex)
