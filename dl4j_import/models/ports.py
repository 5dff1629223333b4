"""The names and types of an exported model's inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import keras

from dl4j_converters.errors import ExportError
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.network.naming import signature_names
from dl4j_import.models.signature import signature_of
from dl4j_layers.keras_internals import functional

if TYPE_CHECKING:
    import tensorflow as tf


def input_specs(model: keras.Model) -> list[tf.TensorSpec]:
    import tensorflow as tf

    if not getattr(model, "inputs", None):
        raise ExportError("only a functional model, whose inputs are known, can be exported")
    pairs = zip(signature_names(input_names(model)), model.inputs, strict=True)
    return [tf.TensorSpec(x.shape, x.dtype, name=name) for name, x in pairs]


def input_names(model: keras.Model) -> list[str]:
    """As the source spells them."""
    origin = origin_of(model)
    return list(origin.input_names) if origin else [x.name for x in model.inputs]


def output_names(model: keras.Model) -> list[str]:
    return [port.served_name for port in signature_of(model).outputs]


def packed(model: keras.Model, inputs: Sequence[Any]) -> Any:
    """A flat list, in the structure that the model takes."""
    return keras.tree.pack_sequence_as(functional(model).input, list(inputs))
