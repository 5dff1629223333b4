"""Compares a model's fast kernels with its reference kernels, on this machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import keras

from dl4j_converters.lowering.driver import deep_recursion
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.lowering.reference import has_two_paths
from dl4j_converters.options import Kernels
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.keras_run import run
from dl4j_import.checking.results import (
    TOLERANCES,
    Comparison,
    Verification,
    compare,
    may_be_rounding,
)
from dl4j_layers.precision import keeps_float64

# Builds the model with these kernels, and in double if asked to.
Make = Callable[[Kernels, bool], Any]


def compare_paths(make: Make, arrays: Sequence[Array], tolerance: float | None) -> Verification:
    """The outputs end to end, and each layer that has two paths on its own."""
    fast, reference = make("fast", False), make("reference", False)
    limit = TOLERANCES[fast.compute_dtype] if tolerance is None else tolerance
    outputs = _compare_outputs(run(fast, arrays, compiled=True), reference, arrays, limit)
    layers = _compare_layers(fast, reference, arrays, limit)
    notes = [] if layers else ["no layer of this model has two paths"]
    result = Verification("the reference kernels", limit, outputs, layers, tuple(notes))
    is_rounding = tolerance is None and may_be_rounding(result) and all(row.ok for row in layers)
    if not is_rounding or not keeps_float64():
        return result
    wide = run(make("fast", True), arrays, compiled=True)
    outputs = _compare_outputs(wide, make("reference", True), arrays, TOLERANCES["float64"])
    note = (
        f"every layer agrees, but the outputs' error in float was {result.largest_error:.1e}, "
        "which may be rounding; the outputs' rows are from a second run in double, within 1e-10"
    )
    return replace(result, outputs=outputs, notes=(*notes, note))


def _compare_outputs(
    results: Sequence[Array], reference: Any, arrays: Sequence[Array], tolerance: float
) -> tuple[Comparison, ...]:
    origin = origin_of(reference)
    names = origin.output_names if origin else reference.output_names
    rows = zip(names, results, run(reference, arrays), strict=True)
    return tuple(compare(*row, tolerance) for row in rows)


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
