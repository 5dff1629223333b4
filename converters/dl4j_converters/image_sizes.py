"""What a network tells about its images, beyond the shapes of its inputs."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cache, partial

from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import Types, infer_types
from dl4j_converters.network.types import Shape, axis_names
from dl4j_converters.nodes.preprocessors import FeedForwardToCnnPreProcessor, Flatten

_SIZES = range(1, 2**13)
# In strict mode only some sizes pass the strides; the next one is at most this far away.
_WIDEST_GAP = 64


def unflattened_shape(network: Network, types: Types, name: str) -> Shape | None:
    """The channels, height and width of the image that is made of a flat input."""
    steps = (
        getattr(vertex, "pre_processor", None)
        for each, vertex in network.vertices.items()
        if name in network.vertex_inputs[each]
    )
    shapes = {step.image.shape for step in steps if isinstance(step, FeedForwardToCnnPreProcessor)}
    is_flat = name in types.known and len(types.known[name].shape) == 1
    return shapes.pop() if is_flat and len(shapes) == 1 else None


def fitting_sizes(network: Network, types: Types, name: str) -> dict[str, tuple[int, ...]] | None:
    """For each open axis of an image or a volume, the sizes that a later flatten accepts."""
    if types.errors or len(types.known[name].shape if name in types.known else ()) < 3:
        return None
    kind = types.known[name]
    found = {
        axis: _fitting(network, types, name, index, axis)
        for index, axis in enumerate(axis_names(kind))
        if kind.shape[index] is None
    }
    return {axis: sizes for axis, sizes in found.items() if sizes} or None


def _fitting(network: Network, types: Types, name: str, index: int, axis: str) -> tuple[int, ...]:
    shapes = {each: types.known[each].shape for each in network.inputs}

    @cache
    def types_at(size: int) -> Types:
        shape = (*shapes[name][:index], size, *shapes[name][index + 1 :])
        return infer_types(network, {**shapes, name: shape})

    def arriving(source: str, size: int) -> int:
        """The size at `source` for the next input size that reaches it; 0 for none."""
        reached = (types_at(n).known.get(source) for n in range(size, size + _WIDEST_GAP))
        kind = next(filter(None, reached), None)
        return (dict(zip(axis_names(kind), kind.shape, strict=True)).get(axis) or 0) if kind else 0

    for each in network.order:
        step = getattr(network.vertices[each], "pre_processor", None)
        if not isinstance(step, Flatten):
            continue
        source = network.vertex_inputs[each][0]
        wanted = dict(zip(axis_names(step.image), step.image.shape, strict=True)).get(axis)
        # A larger input never gives a smaller result, so the sizes that fit lie together.
        if wanted and arriving(source, _SIZES[-1]) > wanted:
            key = partial(arriving, source)
            start, stop = (find(_SIZES, wanted, key=key) for find in (bisect_left, bisect_right))
            return tuple(size for size in _SIZES[start:stop] if not types_at(size).errors)
    return ()
