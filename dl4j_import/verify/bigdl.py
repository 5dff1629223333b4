"""Fits a BigDL model, whose graph depends on its inputs' shapes, to the arrays it is given."""

from __future__ import annotations

import numpy as np

from dl4j_converters.errors import located
from dl4j_converters.formats.bigdl.checkpoint import BigDLCheckpoint, refuse_options, traced
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.network.types import common_shape
from dl4j_converters.nodes.operations import Lookup, TracedVertex
from dl4j_import.verify.inputs import Array, Arrays, count_arrays, gather

_BATCH = 3
_TRIED_SIZES = (7, 16, 32, 64, 128, 224, 512)


def with_bigdl_inputs(
    checkpoint: BigDLCheckpoint,
    inputs: Arrays | None,
    input_shapes: InputShapes | None,
    masks: Arrays | bool,
    seed: int,
) -> tuple[BigDLCheckpoint, list[Array]]:
    """The complete checkpoint, and its inputs, which are drawn if none are given."""
    with located(checkpoint.name):
        refuse_options(masks=masks is not False)
        if inputs is None:
            return checkpoint.complete(), _random_inputs(checkpoint, seed)
        names = checkpoint.network.inputs
        if checkpoint.problem and (count := count_arrays(inputs)) > len(names):
            # It takes a table whose length the file leaves open.
            names = tuple(f"input_{position}" for position in range(1, count + 1))
        arrays = gather(inputs, names, "input")
        shapes = [array.shape[1:] for array in arrays]
        fits = not checkpoint.problem and all(
            common_shape(checkpoint.types[name].shape, shape) is not None
            for name, shape in zip(names, shapes, strict=True)
        )
        if not fits and input_shapes is None:
            checkpoint = traced(checkpoint.model, checkpoint.name, shapes)
        return checkpoint.complete(), arrays


def _random_inputs(checkpoint: BigDLCheckpoint, seed: int) -> list[Array]:
    network, random = checkpoint.network, np.random.default_rng(seed)
    for size in _TRIED_SIZES:
        shapes = [[n or size for n in checkpoint.types[name].shape] for name in network.inputs]
        if not traced(checkpoint.model, "", shapes).problem:
            break
    # By input or vertex, the rows of the smallest table that looks its values up.
    rows: dict[str, int] = {}
    for name, vertex in reversed(list(network.vertices.items())):
        node = vertex.operation if isinstance(vertex, TracedVertex) else None
        most = node.rows if isinstance(node, Lookup) and not node.reverse else rows.get(name)
        for source in network.vertex_inputs[name]:
            if most:
                rows[source] = min(most, rows.get(source, most))
    return [
        random.integers(1, max(rows[name], 2), (_BATCH, *shape))
        if name in rows
        else random.normal(size=(_BATCH, *shape))
        for name, shape in zip(network.inputs, shapes, strict=True)
    ]
