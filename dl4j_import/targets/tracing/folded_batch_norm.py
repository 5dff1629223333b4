"""Folds batch norm into the convolution or dense layer before it."""

from __future__ import annotations

from collections import Counter
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from dl4j_layers.keras_internals import calls_last_to_first

# By exact class: the kernel that makes the output channels, and how many axes follow theirs.
_KERNELS: dict[type, tuple[str, int]] = {
    **dict.fromkeys((layers.Dense, layers.Conv1D, layers.Conv2D, layers.Conv3D), ("kernel", 0)),
    **dict.fromkeys((layers.DepthwiseConv1D, layers.DepthwiseConv2D), ("kernel", 0)),
    **dict.fromkeys((layers.SeparableConv1D, layers.SeparableConv2D), ("pointwise_kernel", 0)),
    **dict.fromkeys(
        (layers.Conv1DTranspose, layers.Conv2DTranspose, layers.Conv3DTranspose), ("kernel", 1)
    ),
}
# These hand their input on, outside training.
IDLE = (
    layers.Identity,
    layers.Dropout,
    layers.AlphaDropout,
    layers.GaussianDropout,
    layers.GaussianNoise,
)


def foldings(model: Any) -> dict[int, Any]:
    """By a layer's id: the new layer to run in its place, or None for a folded batch norm."""
    nodes = calls_last_to_first(model)
    calls = Counter(id(node.operation) for node in nodes)
    readers = Counter(id(x) for node in nodes for x in node.input_tensors)
    readers.update(map(id, model.outputs))
    makers = {id(y): node for node in nodes for y in node.outputs}
    replacements: dict[int, Any] = {}
    for node in nodes:
        norm = node.operation
        if type(norm) is not layers.BatchNormalization or node.arguments.kwargs.get("training"):
            continue
        x = node.input_tensors[0]
        while readers[id(x)] == 1 and is_idle(makers[id(x)]):
            x = makers[id(x)].input_tensors[0]
        layer = makers[id(x)].operation
        is_private = readers[id(x)] == calls[id(layer)] == calls[id(norm)] == 1
        if is_private and _can_fold(layer, norm, len(x.shape)):
            source = makers[id(x)].input_tensors[0]
            replacements |= {id(layer): _folded(layer, norm, source.shape), id(norm): None}
    return replacements


def is_idle(node: Any) -> bool:
    return type(node.operation) in IDLE and not node.arguments.kwargs.get("training")


def _can_fold(layer: Any, norm: Any, rank: int) -> bool:
    return (
        type(layer) in _KERNELS
        and layer.activation is keras.activations.linear
        and getattr(layer, "data_format", "channels_last") == "channels_last"
        and norm.axis % rank == rank - 1
        and layer.dtype_policy.name == norm.dtype_policy.name
        # A scaled kernel may not fit in float16, and a quantized one cannot be scaled.
        and layer.dtype_policy.name in ("float32", "float64")
        and not getattr(layer, "lora_enabled", False)
    )


def _folded(layer: Any, norm: Any, input_shape: Any) -> Any:
    """(x W + b - mean) * scale + beta = x (W scale) + (b - mean) * scale + beta."""

    def values(variable: Any, default: float = 0) -> Any:
        return default if variable is None else ops.convert_to_numpy(variable).astype(np.float64)

    scale = values(norm.gamma, 1) / np.sqrt(values(norm.moving_variance) + norm.epsilon)
    bias = (values(layer.bias) - values(norm.moving_mean)) * scale + values(norm.beta)
    config = {**layer.get_config(), "use_bias": True}
    config |= {key: "zeros" for key in config if key.endswith("_initializer")}
    config |= {key: None for key in config if key.endswith(("_regularizer", "_constraint"))}
    folded = type(layer).from_config(config)
    folded.build(input_shape)
    name, later_axes = _KERNELS[type(layer)]
    kernel = ops.convert_to_numpy(getattr(layer, name))
    # A depthwise kernel has its output channels on two axes.
    shape = (-1, len(scale), *kernel.shape[kernel.ndim - later_axes :])
    scaled = kernel.reshape(shape) * scale.reshape(-1, *[1] * later_axes)
    getattr(folded, name).assign(scaled.reshape(kernel.shape).astype(kernel.dtype))
    folded.bias.assign(bias.astype(kernel.dtype))
    if name == "pointwise_kernel":
        folded.depthwise_kernel.assign(layer.depthwise_kernel)
    return folded
