"""Random input that a model accepts, and on which two models that differ give different outputs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice, product, repeat, tee
from typing import Any

import numpy as np

from dl4j_converters import limits
from dl4j_converters.errors import ModelError, Remedy, ShapeError
from dl4j_converters.masks import example_mask_shape, random_mask, with_word_size
from dl4j_converters.network.graph import Network
from dl4j_converters.network.scaling import Scaling
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.traversal import named_nodes
from dl4j_converters.network.types import Shape, axis_names
from dl4j_converters.nodes.recurrent import Recurrent
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.runners import Batch, KerasRunner
from dl4j_import.models.keras_sizes import (
    require_steps,
    require_tensors_within_limits,
    require_values,
)
from dl4j_import.models.refusals import CannotCheckError
from dl4j_import.models.signature import Port, Signature, packed

Shapes = list[tuple[int, ...]]
# Inputs, and the outputs that a model gave for them.
Probe = tuple[Batch, Batch]

# Full-sized noise often saturates a trained softmax, whose output then hides a fault before it.
FADING = (1, 0.1, 0.3)
BATCH, _OPEN_SIZE = 3, 7
_LARGEST_SIZE, _MOST_ATTEMPTS = 512, 2048


def examples(
    signature: Signature,
    batch: int = BATCH,
    seed: int = 0,
    deviations: Sequence[float] | None = FADING,
    shapes: Shapes | None = None,
) -> list[Array]:
    """Draws an array for each input, of `shapes` or else with small open sizes that fit.

    The examples take the `deviations` in turn. With None, the features are all positive.
    """
    random = np.random.default_rng(seed)
    shapes = shapes or _closed_shapes(signature, batch, _OPEN_SIZE)
    _require_affordable(signature, shapes)
    return [
        np.array(_draw(port, shape, random, deviations), port.dtype, order="C")
        for port, shape in zip(signature.inputs, shapes, strict=True)
    ]


def probe(
    runner: KerasRunner,
    batch: int = BATCH,
    size: int = _OPEN_SIZE,
    deviations: Sequence[float] = FADING,
) -> Probe:
    """Finds examples that a Keras model accepts, by running it."""
    model, signature = runner.model, runner.signature
    if text := [port.name for port in signature.inputs if port.dtype == "string"]:
        raise CannotCheckError(f"input {text[0]!r} takes strings, and the check makes only numbers")
    require_small_enough(runner, batch)
    for shapes in _plausible_first(model, _candidate_shapes(model, signature, batch, size)):
        if found := _accepted(runner, shapes, deviations):
            return found
    way = "with --input-shape (input_shapes=)" if signature.network else "in its keras.Input"
    remedy = Remedy("set", "input_shapes") if signature.network else None
    raise CannotCheckError(
        f"no input was found that the model accepts; give every size {way}", remedy
    )


def require_small_enough(runner: KerasRunner, batch: int = BATCH) -> None:
    """Refuses a model whose fixed sizes already make a check too large."""
    require_tensors_within_limits(runner.model)
    _require_affordable(runner.signature, _filled(runner.signature, batch, repeat(1)))


def two_probes(runner: KerasRunner) -> tuple[Probe, Probe]:
    """Probes at two batch sizes and two open sizes, to catch either being built into a file."""
    # Padding goes by the remainder of a size, so these differ in that for each stride up to 4.
    small, large = 7, 12
    first, second = probe(runner, 2, small), probe(runner, 3, large)
    shapes = [x.shape for x in second[0]]
    if [x.shape[1:] for x in first[0]] != [shape[1:] for shape in shapes]:
        return first, second
    # Both have come out at the smallest size that the model takes; it may take more.
    grown = [
        tuple(n if port.shape[axis] or not axis else n + large - small for axis, n in enumerate(s))
        for port, s in zip(runner.signature.inputs, shapes, strict=True)
    ]
    larger = _accepted(runner, grown, FADING) if grown != shapes else None
    return first, larger or second


def as_raw(normalized: Array, scaling: Scaling | None, axis: int = 1) -> Array:
    """Puts data into the units that a normalizer expects. Misfitting statistics are skipped."""
    if not scaling or scaling.center.size not in (1, normalized.shape[axis]):
        return normalized
    moved = np.moveaxis(normalized, axis, -1)
    raw = (moved - scaling.floor) * np.ravel(scaling.spread) + np.ravel(scaling.center)
    return np.asarray(np.moveaxis(raw, -1, axis))


def _require_affordable(signature: Signature, shapes: Shapes) -> None:
    """Refuses examples that would fill the memory, or whose way through the network would."""
    values = sum(map(math.prod, shapes))
    limits.require("tensor_values", values, "the examples for a check would have {} values")
    network, types = signature.network, signature.types
    if not (network and types):
        return
    for name, kind in types.known.items():
        require_values(name, kind.shape)
    for name, node in named_nodes(network):
        given = types.known.get(network.links[name][0]) if isinstance(node, Recurrent) else None
        if given and "time" in axis_names(given):
            require_steps(name, given.shape[axis_names(given).index("time")])


def nudged(inputs: Batch, share: float) -> Batch:
    """Slightly larger inputs. Whole numbers are masks or indices, and must stay whole."""
    return [x * (1 + share) if x.dtype.kind == "f" and (x % 1).any() else x for x in inputs]


def _draw(
    port: Port,
    shape: tuple[int, ...],
    random: np.random.Generator,
    deviations: Sequence[float] | None,
) -> Array:
    if port.role == "mask":
        return random_mask(shape[1:], shape[0], random)
    if limit := port.index_limit:
        indices = random.integers(min(port.first_index, limit - 1), limit, shape)
        # Real batches repeat an index, and the gradients of the repeats must add up.
        indices.flat[-1] = indices.flat[0]
        return indices
    values: Array
    if port.is_batch_wide:
        values = np.broadcast_to(np.sort(random.uniform(size=shape[1:] or (1,))), shape)
    elif "float" not in port.dtype:
        values = random.integers(2, size=shape)
    elif deviations:
        values = (random.normal(size=shape).T * np.resize(deviations, shape[0])).T
    else:
        values = random.uniform(0.1, 1, shape)
    # To a normalizer of pixels, numbers near 0 would all be one black image.
    return as_raw(values, port.scaling, port.source_axes.index(1)) if port.scaling else values


def _accepted(runner: KerasRunner, shapes: Shapes, deviations: Sequence[float]) -> Probe | None:
    # Whatever a layer raises, these shapes are not for it.
    with suppress(Exception):
        inputs = examples(runner.signature, deviations=deviations, shapes=shapes)
        outputs = runner.run(inputs)
        if not all(np.isfinite(y).all() for y in outputs):
            # A root or a logarithm of the input needs positive numbers.
            inputs = examples(runner.signature, deviations=None, shapes=shapes)
            outputs = runner.run(inputs)
        if all(y.size for y in outputs):
            return inputs, outputs
    return None


def _closed_shapes(signature: Signature, batch: int, size: int) -> Shapes:
    """The inputs' shapes, with open sizes that the source's shape rules accept, if it has any."""
    network, types = signature.network, signature.types
    shapes = _filled(signature, batch, repeat(size))
    if not (network and types and any(None in port.shape[1:] for port in signature.inputs)):
        return shapes
    declared = {name: with_word_size(network, types, name) for name in network.inputs}
    for name, mask in types.mask_shapes.items():
        if len(mask) == 3:
            # A mask of a fixed size settles that of its image.
            sides = zip(declared[name], mask, strict=True)
            declared[name] = tuple(side or (None if own == 1 else own) for side, own in sides)
    closed = _search_sizes(network, declared, size)
    types = replace(infer_types(network, closed), mask_shapes=types.mask_shapes)
    for index, port in enumerate(signature.inputs):
        if port.role != "state":
            masked = port.masked_input
            sizes = example_mask_shape(network, types, masked) if masked else closed[port.name]
            shapes[index] = tuple((batch, *sizes)[axis] for axis in port.source_axes)
    return shapes


def _search_sizes(network: Network, declared: dict[str, Shape], size: int) -> dict[str, Any]:
    """Tries the values of one open size after another, and backs out of dead ends."""

    def search(shapes: dict[str, Shape], first: int, last: int) -> Iterator[dict[str, Shape]]:
        name = next((name for name, shape in shapes.items() if None in shape), None)
        if name is None:
            yield shapes
            return
        shape, axis = shapes[name], shapes[name].index(None)
        # An image that is not square shows axes that were mixed up.
        earlier = declared[name][:axis].count(None)
        for value in _sizes_from(first + earlier, last):
            if next(attempts) >= _MOST_ATTEMPTS:
                return
            tried = {**shapes, name: (*shape[:axis], value, *shape[axis + 1 :])}
            with suppress(ModelError):
                if not infer_types(network, tried).errors:
                    yield from search(tried, first, last)

    # Where sizes must multiply to a given number, only small ones may work.
    for first, last in ((size, _LARGEST_SIZE), (1, _LARGEST_SIZE), (size, _MOST_ATTEMPTS)):
        attempts = count()
        if closed := next(search(declared, first, last), None):
            return closed
    name = next(name for name, shape in declared.items() if None in shape)
    raise ShapeError(
        f"found no size that fits input {name!r}; pass --input-shape", Remedy("set", "input_shapes")
    )


def _sizes_from(first: int, last: int) -> Sequence[int]:
    return (*range(first, last + 1), *range(first - 1, 0, -1))


def _filled(signature: Signature, batch: int, sizes: Iterable[int]) -> Shapes:
    """The inputs' shapes, where each one's first open size is the first of `sizes`, and so on."""
    pairs = zip(signature.inputs, tee(sizes, len(signature.inputs)), strict=True)
    return [
        tuple(n or (next(own) if axis else batch) for axis, n in enumerate(port.shape))
        for port, own in pairs
    ]


def _candidate_shapes(model: Any, signature: Signature, batch: int, size: int) -> Iterator[Shapes]:
    """Values for the open sizes, the likeliest first. Only running the model tells which fit."""
    from dl4j_layers.keras_internals import calls_last_to_first

    try:
        likeliest = _closed_shapes(signature, batch, size)
    except ShapeError:
        likeliest = _filled(signature, batch, repeat(size))
    # A reshape across the batch, or an unstacking, takes only some batch sizes.
    for rows in _sizes_from(batch, max(batch, 16)):
        pairs = zip(signature.inputs, likeliest, strict=True)
        yield [(port.shape[0] or rows, *shape[1:]) if shape else () for port, shape in pairs]
    if most_open := max(port.shape[1:].count(None) for port in signature.inputs):
        # A later layer often states the size that an input leaves open.
        tensors = (y for node in calls_last_to_first(model) for y in node.outputs)
        stated = sorted({n for y in tensors for n in y.shape[1:] if n})
        for sizes in islice(product(stated, repeat=most_open), _LARGEST_SIZE):
            yield _filled(signature, batch, sizes)
        yield from (_filled(signature, batch, repeat(n)) for n in _sizes_from(size, _LARGEST_SIZE))


def _plausible_first(model: Any, candidates: Iterator[Shapes]) -> Iterator[Shapes]:
    """After the likeliest shapes, puts last those that Keras's own shape rules refuse.

    A run that fails is slow, and TensorFlow logs each one.
    """
    import keras

    yield from islice(candidates, 1)
    doubtful = []
    for shapes in candidates:
        pairs = zip(shapes, model.inputs, strict=True)
        tensors = [keras.KerasTensor(shape, x.dtype) for shape, x in pairs]
        try:
            model.compute_output_spec(packed(model, tensors))
        except Exception:
            # Layers raise errors of many classes.
            doubtful.append(shapes)
        else:
            yield shapes
    yield from doubtful
