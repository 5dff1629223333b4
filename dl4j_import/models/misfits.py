"""Asks Keras whether a model takes a shape, where no source's shape rules are at hand."""

from __future__ import annotations

from typing import Any

from dl4j_converters.network.types import Shape, format_shape
from dl4j_import.models.refusals import summary
from dl4j_import.models.signature import Signature, packed


def keras_misfit(model: Any, signature: Signature, shape: Shape) -> str | None:
    """Why the model cannot take an example of this shape, which is in DL4J's order of axes."""
    import keras

    from dl4j_layers.keras_internals import functional

    first, *others = signature.inputs
    moved = tuple((None, *shape)[axis] for axis in first.source_axes)
    inputs = [keras.KerasTensor(moved, first.dtype)]
    inputs += [keras.KerasTensor(port.shape, port.dtype) for port in others]
    try:
        functional(model).compute_output_spec(packed(model, inputs))
    except ValueError as error:
        return f"the model cannot take its shape, {format_shape(shape)}: {summary(error)}"
    return None
