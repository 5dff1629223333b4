"""The forward pass as one graph with constant weights, which ONNX and LiteRT are made from.

Large weights stay beside the graph, because each step of a conversion copies a graph several times.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from dl4j_converters.errors import ExportError
from dl4j_import.targets.tracing.inference import Inference, nodes_of, require_portable
from dl4j_layers.keras_internals import with_constant_weights

# In elements.
_LARGE_WEIGHT = 1 << 14
_OTHER_FLOATS = (tf.float64.as_datatype_enum, tf.float16.as_datatype_enum)


@dataclass(frozen=True)
class Frozen:
    graph: Any
    # The names of tensors in the graph.
    inputs: list[str]
    outputs: list[str]
    specs: list[tf.TensorSpec]
    # By the name of the placeholder that each stands for in the graph.
    weights: dict[str, tf.Tensor]

    def put_back(self, node: Any) -> None:
        """Makes a constant of a weight's placeholder."""
        node.op = "Const"
        del node.attr["shape"]
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(self.weights.pop(node.name)))


def weight_bytes(layers: Iterable[Any], float32: bool) -> int:
    weights = {id(weight): weight for layer in layers for weight in layer.weights}.values()
    return sum(
        prod(weight.shape) * (4 if float32 else tf.as_dtype(weight.dtype).size)
        for weight in weights
    )


def freeze(inference: Inference, float32: bool) -> Frozen:
    if keras.backend.backend() != "tensorflow":
        raise ExportError("this format needs Keras's TensorFlow backend (KERAS_BACKEND=tensorflow)")
    traced = tf.function(inference.flat, autograph=False).get_concrete_function(*inference.specs)
    require_portable(traced)
    for node in nodes_of(traced.graph.as_graph_def()):
        if node.op.startswith("Assign"):
            raise ExportError(
                f"layer {node.name.partition('/')[0]!r} draws random numbers or keeps a state "
                "between calls, and such a file holds only constants; export a SavedModel"
            )
        if node.op.startswith("LookupTable"):
            raise ExportError(
                f"layer {node.name.partition('/')[0]!r} looks values up in a vocabulary, which "
                "such a file cannot hold; export a SavedModel"
            )
    function, graph, weights = with_constant_weights(traced, _is_large)
    _make_placeholders(graph, weights)
    for node in nodes_of(graph):
        node.attr.pop("_gradient_op_type", None)
    specs = inference.specs
    if float32:
        _make_float32(graph)
        for name, weight in weights.items():
            if weight.dtype != tf.float32:
                weights[name] = tf.constant(_rounded(np.asarray(weight)))
        specs = [
            tf.TensorSpec(x.shape, tf.float32 if x.dtype.is_floating else x.dtype, x.name)
            for x in specs
        ]
    inputs, outputs = ([x.name for x in side] for side in (function.inputs, function.outputs))
    return Frozen(graph, inputs, outputs, specs, weights)


def _is_large(tensor: Any) -> bool:
    is_float = tensor.dtype in (tf.float16, tf.float32, tf.float64)
    return is_float and prod(tensor.shape) > _LARGE_WEIGHT


def _make_placeholders(graph: Any, weights: dict[str, tf.Tensor]) -> None:
    """Also moves to `weights` the large constants that were no variables."""
    for node in (node for node in graph.node if node.op == "Const"):
        stored = node.attr["value"].tensor
        spec = tf.TensorSpec(tf.TensorShape(stored.tensor_shape), stored.dtype)
        if _is_large(spec) and stored.tensor_content:
            weights[node.name] = tf.constant(tf.make_ndarray(stored))
        if node.name in weights:
            node.op = "Placeholder"
            node.attr["shape"].shape.CopyFrom(stored.tensor_shape)
            del node.attr["value"]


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
