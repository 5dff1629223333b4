"""Assertions for your own tests: does a loader give Java's arrays, and which kernels are used?

Those about kernels work on any functional Keras model, also after saving and loading, and need
Keras's TensorFlow backend.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.lowering.driver import deep_recursion
from dl4j_converters.network.naming import ROLE_SEPARATOR
from dl4j_import.pipeline import Pipeline, compared_with_java
from dl4j_import.pipeline.evidence import read_evidence
from dl4j_layers.keras_internals import all_layers
from dl4j_layers.reference import kernel_kind

__all__ = ["assert_fast_kernels_absent", "assert_fast_kernels_present", "assert_recorded_arrays"]

_OPERATIONS = {
    "convolution": "Conv Conv2D Conv3D Conv2DBackpropInput Conv3DBackpropInputV2 "
    "DepthwiseConv2dNative",
    "pooling": "AvgPool AvgPool3D MaxPool MaxPoolV2 MaxPool3D MaxPoolWithArgmax",
    "batch norm": "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
    "LRN": "LRN",
    "LSTM": "BlockLSTM BlockLSTMV2 CudnnRNN CudnnRNNV2 CudnnRNNV3",
}
_KINDS = {name: kind for kind, names in _OPERATIONS.items() for name in names.split()}


def assert_recorded_arrays(pipeline: Pipeline, folder: str | os.PathLike[str]) -> None:
    """Fail unless a pipeline turns recorded raw files into the arrays that Java's network got.

    Args:
        pipeline: The pipeline of a project that was migrated from a recording.
        folder: That project's folder `cases/raw`.

    Raises:
        AssertionError: An example differs. The message names the file, the example, the index and
            both values.
    """
    __tracebackhide__ = True
    if difference := compared_with_java(pipeline, read_evidence(Path(folder))).difference:
        raise AssertionError(difference.details)


def assert_fast_kernels_absent(model: keras.Model) -> None:
    """Fail if a model uses a kernel for convolution, pooling, batch norm, LRN or LSTM.

    LRN is local response normalization. On a machine without a GPU, this also fails for an LSTM
    that would use cuDNN on one.

    Args:
        model: A functional Keras model, such as one loaded with `kernels="reference"`.

    Raises:
        AssertionError: The model uses such kernels. The message lists them.
        RuntimeError: Keras does not run on TensorFlow.

    Examples:
        >>> from dl4j_import.testing import assert_fast_kernels_absent
        >>> model = dl4j_import.load("samples/shapes/model.zip", kernels="reference")
        >>> assert_fast_kernels_absent(model)
    """
    found = [
        f"{node.name} is a {node.op}"
        for node in _traced_nodes(model, model.input)
        if node.op in _KINDS
    ]
    if not _has_gpu():
        waiting = filter(_would_use_cudnn, all_layers(model))
        found += [f"{layer.name} would use cuDNN on a GPU" for layer in waiting]
    _fail(f"{model.name} uses fast kernels", found)


def assert_fast_kernels_present(model: keras.Model, *, allow: Collection[str] = ()) -> None:
    """Fail if a convolution, pooling or LSTM layer runs without its accelerated kernel.

    On a machine without a GPU, an LSTM passes if its settings would let it use cuDNN. Keras has no
    kernel for batch norm or local response normalization, so those layers always pass.

    Args:
        model: A functional Keras model.
        allow: The Keras names of layers that may do without a kernel.

    Raises:
        AssertionError: Some layers lack their kernels. The message lists them.
        ValueError: `allow` has a name that is not a layer of the model.
        RuntimeError: Keras does not run on TensorFlow.
    """
    allowed = {allow} if isinstance(allow, str) else set(allow)
    if unknown := allowed - {layer.name for layer in model.layers}:
        raise ValueError(f"allow names {sorted(unknown)}, which are not layers of {model.name}")
    has_gpu, missing = _has_gpu(), []
    for layer in model.layers:
        # A ReferenceKernel is counted by the layer that it holds.
        parts = all_layers(layer)
        wanted = Counter(filter(None, map(_wanted_kernel, parts)))
        # A layer that shortens a mask is no part of the source's network.
        if not wanted or layer.name in allowed or f"{ROLE_SEPARATOR}mask" in layer.name:
            continue
        found = Counter(_KINDS.get(node.op) for node in _traced_nodes(layer, layer.input))
        if not has_gpu:
            found["LSTM"] += sum(map(_would_use_cudnn, parts))
        missing += [
            f"{layer.name} has no {kind} kernel" for kind in wanted if found[kind] < wanted[kind]
        ]
    _fail(f"{model.name} lacks fast kernels", missing)


def _fail(subject: str, findings: list[str]) -> None:
    if findings:
        raise AssertionError(f"{subject}:" + "".join(f"\n- {each}" for each in findings))


def _wanted_kernel(layer: Any) -> str | None:
    if isinstance(getattr(layer, "cell", None), keras.layers.LSTMCell | dl4j_layers.LSTMCell):
        return "LSTM"
    kind = "pooling" if isinstance(layer, dl4j_layers.WindowPooling) else kernel_kind(layer)
    return None if kind == "batch norm" else kind


def _would_use_cudnn(layer: Any) -> bool:
    return bool(
        isinstance(layer, keras.layers.LSTM)
        and layer.activation is keras.activations.tanh
        and layer.recurrent_activation is keras.activations.sigmoid
        and layer.use_cudnn
        and layer.use_bias
        and not (layer.unroll or layer.recurrent_dropout)
    )


def _has_gpu() -> bool:
    return bool(_tensorflow().config.list_logical_devices("GPU"))


def _traced_nodes(layer: Any, inputs: Any) -> list[Any]:
    """The operations of one inference call, with those inside loops and other functions."""
    tf = _tensorflow()
    if isinstance(layer, keras.layers.RNN) and isinstance(inputs, list):
        # The rest are carried states, which the kernel's choice does not depend on.
        inputs = inputs[0]
    specs = keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype), inputs)
    with deep_recursion(len(getattr(layer, "layers", ()))):
        traced = tf.function(lambda x: layer(x), autograph=False).get_concrete_function(specs)
    graph = traced.graph.as_graph_def()
    return [*graph.node, *(node for each in graph.library.function for node in each.node_def)]


def _tensorflow() -> Any:
    if keras.backend.backend() != "tensorflow":
        raise RuntimeError(
            f"these assertions read a TensorFlow graph, but Keras runs on {keras.backend.backend()}"
            "; set KERAS_BACKEND=tensorflow"
        )
    import tensorflow as tf

    return tf
