"""Runs a Keras model on a list of arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ModelError
from dl4j_import.verify.inputs import Array


def run(model: Any, arrays: Sequence[Array], compiled: bool = False) -> list[Array]:
    """`compiled` runs it as `predict` does, where the backend may fuse or swap kernels."""
    import keras

    progress.report("Running Keras")
    pairs = zip(arrays, model.inputs, strict=True)
    tensors = [np.ascontiguousarray(array, x.dtype) for array, x in pairs]
    inputs = tensors[0] if len(tensors) == 1 else tensors
    try:
        results = model.predict_on_batch(inputs) if compiled else model(inputs, training=False)
    except Exception as error:
        raise ModelError(f"the converted model fails on these inputs: {error}") from error
    return [keras.ops.convert_to_numpy(result) for result in keras.tree.flatten(results)]
