"""Runs a Keras model on a list of arrays."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ModelError
from dl4j_converters.network.tensors import one_or_list
from dl4j_import.checking.given_arrays import Array


def run(model: Any, arrays: Sequence[Array], compiled: bool = False) -> list[Array]:
    """`compiled` runs it as `predict` does, where the backend may fuse or swap kernels."""
    import keras

    progress.report("Running Keras")
    # A layer that samples at inference too must draw the same numbers in runs that are compared.
    for variable in model.variables:
        if variable.name == "seed_generator_state":
            variable.assign(np.zeros(variable.shape, variable.dtype))
    pairs = zip(arrays, model.inputs, strict=True)
    inputs = one_or_list([np.ascontiguousarray(array, x.dtype) for array, x in pairs])
    try:
        results = model.predict_on_batch(inputs) if compiled else model(inputs, training=False)
    except Exception as error:
        raise ModelError(f"the converted model fails on these inputs: {error}") from error
    return [keras.ops.convert_to_numpy(result) for result in keras.tree.flatten(results)]


def full_precision() -> AbstractContextManager[None]:
    """With TF32 on, its rounding would hide any fault smaller than itself."""
    progress.report("Starting Keras")
    from dl4j_converters.lowering.precision import without_tf32

    return without_tf32()
