"""The forward pass as one graph with constant weights, which ONNX and LiteRT are made from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from dl4j_converters.errors import ExportError
from dl4j_import.exporters.inference import Inference, nodes_of, require_portable
from dl4j_layers.keras_internals import with_constant_weights

# Protocol buffers and flat buffers both end there.
_MOST_BYTES = 2**31
_OTHER_FLOATS = (tf.float64.as_datatype_enum, tf.float16.as_datatype_enum)


@dataclass(frozen=True)
class Frozen:
    graph: Any
    # The names of tensors in the graph.
    inputs: list[str]
    outputs: list[str]
    specs: list[tf.TensorSpec]


def freeze(inference: Inference, float32: bool) -> Frozen:
    if keras.backend.backend() != "tensorflow":
        raise ExportError("this format needs Keras's TensorFlow backend (KERAS_BACKEND=tensorflow)")
    size = sum(
        int(np.prod(weight.shape)) * tf.as_dtype(weight.dtype).size
        for layer in inference.layers
        for weight in layer.weights
    )
    if size >= _MOST_BYTES:
        raise ExportError(
            f"its weights take {size / 2**30:.1f} GiB and one file holds 2; export a SavedModel"
        )
    traced = tf.function(inference.flat, autograph=False).get_concrete_function(*inference.specs)
    require_portable(traced)
    for node in nodes_of(traced.graph.as_graph_def()):
        if node.op.startswith("Assign"):
            raise ExportError(
                f"layer {node.name.partition('/')[0]!r} draws random numbers or keeps a state "
                "between calls, and such a file holds only constants; export a SavedModel"
            )
    function, graph = with_constant_weights(traced)
    for node in nodes_of(graph):
        node.attr.pop("_gradient_op_type", None)
    specs = inference.specs
    if float32:
        _make_float32(graph)
        specs = [
            tf.TensorSpec(x.shape, tf.float32 if x.dtype.is_floating else x.dtype, x.name)
            for x in specs
        ]
    return Frozen(
        graph, [x.name for x in function.inputs], [y.name for y in function.outputs], specs
    )


def _make_float32(graph: Any) -> None:
    def narrowed(dtype: int) -> int:
        return int(tf.float32.as_datatype_enum) if dtype in _OTHER_FLOATS else dtype

    for node in nodes_of(graph):
        node.ClearField("experimental_type")
        node.attr.pop("_handle_dtypes", None)
        for value in node.attr.values():
            if value.HasField("type"):
                value.type = narrowed(value.type)
            elif value.HasField("list"):
                value.list.type[:] = map(narrowed, value.list.type)
            elif value.HasField("tensor") and value.tensor.dtype in _OTHER_FLOATS:
                value.tensor.CopyFrom(tf.make_tensor_proto(_rounded(tf.make_ndarray(value.tensor))))
    for argument in _function_arguments(graph):
        argument.type = narrowed(argument.type)
        argument.ClearField("experimental_full_type")
        argument.ClearField("handle_data")


def _rounded(values: Any) -> Any:
    # Padding for a maximum is the lowest finite number, and must stay finite.
    most = float(np.finfo(np.float32).max)
    values = values.astype(np.float64)
    return np.where(np.isfinite(values), np.clip(values, -most, most), values).astype(np.float32)


def _function_arguments(graph: Any) -> Iterator[Any]:
    for function in graph.library.function:
        yield from function.signature.input_arg
        yield from function.signature.output_arg
