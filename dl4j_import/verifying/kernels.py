"""Compares a model's fast kernels with its reference kernels, on this machine."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import keras

from dl4j_converters.lowering.driver import deep_recursion
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.lowering.reference import has_two_paths
from dl4j_import.checking.compare import compare, compare_arrays, retry_in_double, tolerance_for
from dl4j_import.checking.results import Comparison, Verification
from dl4j_import.checking.runners import Batch, KerasRunner
from dl4j_import.verifying.case import Case
from dl4j_layers.precision import keeps_float64


def check_kernels(case: Case, tolerance: float | None) -> Verification:
    """Compares the outputs end to end, and each layer that has two paths on its own."""
    result = _compare_paths(case, tolerance, quiet=False)
    # A layer's own error has not added up, so it is no rounding.
    if tolerance is not None or not all(row.ok for row in result.layers) or not keeps_float64():
        return result
    return retry_in_double(result, lambda: _compare_paths(case.in_double(), None, quiet=True))


def _compare_paths(case: Case, tolerance: float | None, quiet: bool) -> Verification:
    fast = case.model(quiet=quiet, kernels="fast")
    reference = case.model(quiet=True, kernels="reference")
    limit = tolerance_for("conversion", fast.compute_dtype) if tolerance is None else tolerance
    runners = KerasRunner(fast, "compiled"), KerasRunner(reference, "eager")
    outputs = compare(*runners, case.arrays, limit)
    layers = tuple(_compare_layers(fast, reference, case.arrays, limit))
    notes = () if layers else ("no layer of this model has two paths",)
    return Verification("the reference kernels", limit, outputs, layers, notes)


def _compare_layers(fast: Any, reference: Any, arrays: Batch, limit: float) -> Iterator[Comparison]:
    """Gives both paths the same input, so that neither rounding nor a fault is passed on."""
    layers = [layer for layer in fast.layers if has_two_paths(layer)]
    if not layers:
        return
    ends = [(layer.input, layer.output) for layer in layers]
    with deep_recursion(len(fast.layers)):
        probe = keras.Model(fast.input, keras.tree.flatten(ends))
    values = keras.tree.pack_sequence_as(ends, KerasRunner(probe, "compiled").run(arrays))
    origin = origin_of(fast)
    source_names = {new: old for old, new in origin.keras_names.items()} if origin else {}
    twins = {layer.name: layer for layer in reference.layers}
    for layer, (given, results) in zip(layers, values, strict=True):
        expected = twins[layer.name](keras.tree.map_structure(keras.ops.convert_to_tensor, given))
        name = source_names.get(layer.name, layer.name)
        for ours, theirs in zip(*map(keras.tree.flatten, (results, expected)), strict=True):
            yield compare_arrays(name, ours, keras.ops.convert_to_numpy(theirs), limit)
