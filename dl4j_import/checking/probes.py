"""Inputs that a model accepts, on which its export is compared with it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product, repeat, tee
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

import dl4j_layers
from dl4j_converters.errors import ModelError
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.masks import example_mask_shape, random_mask, with_word_size
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import Types, infer_types
from dl4j_converters.network.tensors import channels_last_order
from dl4j_import.checking.random_examples import normal_examples
from dl4j_import.models import ports
from dl4j_layers.keras_internals import all_layers, calls_last_to_first

Shapes = list[tuple[int, ...]]
_LARGEST_SIZE, _MOST_ATTEMPTS = 512, 2000


def candidate_shapes(model: keras.Model, first_batch: int, first_size: int) -> Iterator[Shapes]:
    """Values for the open sizes, the likeliest first. Only running the model tells which fit."""
    declared = [tuple(x.shape) for x in model.inputs]
    most_open = max(shape[1:].count(None) for shape in declared)

    def closed(sizes: Iterable[int]) -> Shapes:
        """Each input's first open size is the first of `sizes`, and so on."""
        pairs = zip(declared, tee(sizes, len(declared)), strict=True)
        return [
            tuple(n or (next(own) if a else first_batch) for a, n in enumerate(s))
            for s, own in pairs
        ]

    likeliest = closed(repeat(first_size))
    if most_open and (fitting := _fitting_the_network(model, likeliest, first_size)):
        likeliest = fitting
    # A reshape across the batch, or an unstacking, takes only some batch sizes.
    for batch in (*range(first_batch, 17), *range(first_batch - 1, 0, -1)):
        pairs = zip(declared, likeliest, strict=True)
        yield [(own[0] or batch, *shape[1:]) if own else () for own, shape in pairs]
    if most_open:
        # A later layer often states the size that an input leaves open.
        tensors = (y for node in calls_last_to_first(model) for y in node.outputs)
        stated = sorted({size for y in tensors for size in y.shape[1:] if size})
        yield from map(closed, islice(product(stated, repeat=most_open), _LARGEST_SIZE))
        yield from (closed(repeat(size)) for size in _sizes_from(first_size))


def plausible_first(model: keras.Model, candidates: Iterator[Shapes]) -> Iterator[Shapes]:
    """After the likeliest, puts last those that Keras's own shape rules refuse.

    A run that fails is slow, and TensorFlow logs each one.
    """
    yield from islice(candidates, 1)
    doubtful = []
    for shapes in candidates:
        pairs = zip(shapes, model.inputs, strict=True)
        tensors = [keras.KerasTensor(shape, x.dtype) for shape, x in pairs]
        try:
            model.compute_output_spec(ports.packed(model, tensors))
        except Exception:
            # Layers raise errors of many classes.
            doubtful.append(shapes)
        else:
            yield shapes
    yield from doubtful


def _sizes_from(first: int) -> Sequence[int]:
    return (*range(first, _LARGEST_SIZE + 1), *range(first - 1, 0, -1))


def _fitting_the_network(model: keras.Model, shapes: Shapes, first_size: int) -> Shapes | None:
    """`shapes`, with open sizes that DL4J's shape rules accept."""
    origin = origin_of(model)
    if origin is None or origin.network is None:
        return None
    network = origin.network
    declared = {name: origin.types[name].shape for name in network.inputs}
    for name, given in origin.mask_shapes.items():
        declared[name] = with_word_size(network, Types(origin.types, ()), name)
        if len(given) == 3:
            # A mask of a fixed size settles that of its image.
            sides = zip(declared[name], given, strict=True)
            declared[name] = tuple(size or (None if own == 1 else own) for size, own in sides)
    # Where sizes must multiply to a given number, only small ones may work.
    found = (_closed(network, declared, first) for first in (first_size, 1))
    closed = next(filter(None, found), None)
    if closed is None:
        return None
    sizes, types = {}, replace(infer_types(network, closed), mask_shapes=origin.mask_shapes)
    for name, shape in closed.items():
        is_last = origin.types[name].channels_last
        order = channels_last_order(len(shape), is_last) if origin.channels_last else None
        sizes[name] = tuple(shape[axis] for axis in order) if order else shape
        if name in origin.mask_shapes:
            mask = example_mask_shape(network, types, name)
            moved = tuple(mask[axis] for axis in order) if order and mask[1:] else mask
            sizes.setdefault(f"{name}_mask", moved)
    pairs = zip(origin.input_names, shapes, strict=True)
    return [(shape[0], *sizes.get(name, shape[1:])) for name, shape in pairs]


def _closed(network: Network, declared: dict[str, Any], first: int) -> dict[str, Any] | None:
    """Tries the values of one open size after another, and backs out of dead ends."""
    attempts = iter(range(_MOST_ATTEMPTS))

    def search(shapes: dict[str, Any]) -> Iterator[dict[str, Any]]:
        name = next((name for name, shape in shapes.items() if None in shape), None)
        if name is None:
            yield shapes
            return
        shape, axis = shapes[name], shapes[name].index(None)
        for size, _ in zip(_sizes_from(first), attempts, strict=False):
            tried = {**shapes, name: (*shape[:axis], size, *shape[axis + 1 :])}
            with suppress(ModelError):
                if not infer_types(network, tried).errors:
                    yield from search(tried)

    return next(search(declared), None)


def random_inputs(
    model: keras.Model, shapes: Shapes, deviations: Sequence[float] | None
) -> list[NDArray[Any]]:
    """Without `deviations`, the features are all positive."""
    random, limits = np.random.default_rng(0), _index_limits(model)
    shared, arrays = _shared_by_the_batch(model), []
    for x, shape in zip(model.inputs, shapes, strict=True):
        values: Any
        if id(x) in limits:
            # Not 0, for tables that count from 1.
            values = random.integers(min(1, limits[id(x)] - 1), limits[id(x)], shape)
        elif id(x) in shared:
            values = np.broadcast_to(np.sort(random.uniform(size=shape[1:] or (1,))), shape)
        elif re.search(r"_mask(_\d+)?$", x.name) and len(shape) in (2, 4):
            values = random_mask(shape[1:], shape[0], random)
        elif "float" in x.dtype and deviations:
            values = normal_examples(random, shape, deviations)
        elif "float" in x.dtype:
            values = random.uniform(0.1, 1, shape)
        else:
            values = random.integers(2, size=shape)
        arrays.append(np.asarray(values).astype(x.dtype))
    return arrays


def _index_limits(model: keras.Model) -> dict[int, int]:
    """By the id of each tensor that leads to an embedding, the size of the smallest such table."""
    limits: dict[int, int] = {}
    for node in calls_last_to_first(model):
        inner = all_layers(node.operation)
        sizes = [layer.input_dim for layer in inner if isinstance(layer, keras.layers.Embedding)]
        sizes += [limits[id(y)] for y in node.outputs if id(y) in limits]
        for x in node.input_tensors if sizes else ():
            limits[id(x)] = min(*sizes, limits.get(id(x), sizes[0]))
    return limits


def _shared_by_the_batch(model: keras.Model) -> set[int]:
    """The ids of the tensors that lead to a solver's times, or to a number for the whole batch."""
    shared: set[int] = set()
    for node in calls_last_to_first(model):
        if any(id(y) in shared for y in node.outputs):
            shared.update(map(id, node.input_tensors))
        elif isinstance(node.operation, dl4j_layers.OdeVertex):
            shared.update(map(id, node.input_tensors[1:]))
        elif isinstance(node.operation, dl4j_layers.DuplicateScalar):
            shared.add(id(node.input_tensors[0]))
    return shared
