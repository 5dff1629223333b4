"""Compares a model's fast kernels with its reference kernels, on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras

from dl4j_converters.lowering.driver import deep_recursion
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.lowering.reference import has_two_paths
from dl4j_import.verify.inputs import Array
from dl4j_import.verify.results import TOLERANCES, Comparison, Verification, compare
from dl4j_import.verify.running import run


def compare_paths(
    fast: Any, reference: Any, arrays: Sequence[Array], tolerance: float | None
) -> Verification:
    """The outputs end to end, and each layer that has two paths on its own."""
    tolerance = TOLERANCES[fast.compute_dtype] if tolerance is None else tolerance
    origin = origin_of(fast)
    names = origin.output_names if origin else fast.output_names
    outputs = zip(names, run(fast, arrays, compiled=True), run(reference, arrays), strict=True)
    layers = _compare_layers(fast, reference, arrays, tolerance)
    return Verification(
        "the reference kernels",
        tolerance,
        tuple(compare(*each, tolerance) for each in outputs),
        layers,
        () if layers else ("no layer of this model has an accelerated kernel",),
    )


def _compare_layers(
    fast: Any, reference: Any, arrays: Sequence[Array], tolerance: float
) -> tuple[Comparison, ...]:
    """Both paths get the same input, so that neither rounding nor a fault is passed on."""
    layers = [layer for layer in fast.layers if has_two_paths(layer)]
    if not layers:
        return ()
    ends = [(layer.input, layer.output) for layer in layers]
    with deep_recursion(len(fast.layers)):
        probe = keras.Model(fast.input, keras.tree.flatten(ends))
    values = keras.tree.pack_sequence_as(ends, run(probe, arrays, compiled=True))
    origin = origin_of(fast)
    source_names = {new: old for old, new in origin.keras_names.items()} if origin else {}
    twins = {layer.name: layer for layer in reference.layers}
    rows = []
    for layer, (given, results) in zip(layers, values, strict=True):
        expected = twins[layer.name](keras.tree.map_structure(keras.ops.convert_to_tensor, given))
        name = source_names.get(layer.name, layer.name)
        for ours, theirs in zip(*map(keras.tree.flatten, (results, expected)), strict=True):
            rows.append(compare(name, ours, keras.ops.convert_to_numpy(theirs), tolerance))
    return tuple(rows)
