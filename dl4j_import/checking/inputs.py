"""The arrays that both sides are given where the user has none."""

from __future__ import annotations

import numpy as np

from dl4j_converters.errors import ShapeError
from dl4j_converters.masks import with_word_size
from dl4j_converters.network.graph import Network
from dl4j_converters.network.scaling import Scaling
from dl4j_converters.network.shapes import InputShapes, infer_types
from dl4j_converters.network.traversal import named_nodes
from dl4j_converters.network.types import Shape
from dl4j_converters.nodes.dense import Embedding
from dl4j_converters.nodes.ode import batch_wide_inputs
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.random_examples import normal_examples

_BATCH = 3
_SMALLEST_TRIED, _LARGEST_TRIED = 7, 2048


def random_inputs(network: Network, input_shapes: InputShapes | None, seed: int) -> list[Array]:
    types = infer_types(network, input_shapes)
    if types.errors:
        raise types.errors[0]
    shapes = _closed_shapes(network, {n: with_word_size(network, types, n) for n in network.inputs})
    words = min((n.n_in for _, n in named_nodes(network) if isinstance(n, Embedding)), default=1)
    random = np.random.default_rng(seed)
    arrays: list[Array] = []
    times = batch_wide_inputs(network)
    for name, shape in shapes.items():
        sizes = [_BATCH, *(size or 1 for size in shape)]
        is_index = types.known[name].indices
        if name in times:
            arrays.append(np.sort(random.uniform(size=[1, *sizes[1:]])))
        elif is_index:
            arrays.append(random.integers(words, size=sizes))
            # Real batches repeat an index, and the gradients of the repeats must add up.
            arrays[-1].flat[-1] = arrays[-1].flat[0]
        else:
            arrays.append(normal_examples(random, sizes))
    return arrays


def as_raw(normalized: Array, scaling: Scaling | None) -> Array:
    """Random data in the units that a normalizer expects. Misfitting statistics are skipped."""
    is_fit = (
        scaling and normalized.dtype.kind == "f" and scaling.center.size in (1, normalized.shape[1])
    )
    if not scaling or not is_fit:
        return normalized
    center, spread = (
        np.reshape(x, [-1, *[1] * (normalized.ndim - 2)]) for x in (scaling.center, scaling.spread)
    )
    return np.asarray((normalized - scaling.floor) * spread + center)


def _closed_shapes(network: Network, shapes: dict[str, Shape]) -> dict[str, Shape]:
    """Give each open size in turn the smallest value that the network accepts."""
    for name in shapes:
        open_axes = [axis for axis, size in enumerate(shapes[name]) if size is None]
        for count, axis in enumerate(open_axes):
            first = _SMALLEST_TRIED + count
            for size in (*range(first, _LARGEST_TRIED), *range(first - 1, 0, -1)):
                shapes[name] = (*shapes[name][:axis], size, *shapes[name][axis + 1 :])
                if not infer_types(network, shapes).errors:
                    break
            else:
                raise ShapeError(f"found no size that fits input {name!r}; pass --input-shape")
    return shapes
