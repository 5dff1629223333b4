"""Methods that compute what a layer's own do, in operations that the target can run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras import layers

import dl4j_layers
from dl4j_layers.keras_internals import DRAWS_DROPOUT_MASKS
from dl4j_layers.stand_ins import for_any_cpu

_CONVOLUTIONS = (layers.Conv1D, layers.Conv2D, layers.Conv3D)
_PER_CHANNEL = (layers.DepthwiseConv2D, layers.SeparableConv2D)
_TRANSPOSED = (layers.Conv1DTranspose, layers.Conv2DTranspose, layers.Conv3DTranspose)


def for_converters(layer: Any) -> dict[str, Callable[..., Any]]:
    """What both tf2onnx and LiteRT's converter need."""
    if isinstance(layer, _CONVOLUTIONS):
        return {"convolution_op": _convolution}
    if isinstance(layer, _PER_CHANNEL) and _is_dilated_image(layer):
        return {"call": _dilated_per_channel}
    if isinstance(layer, _TRANSPOSED) and _leaves_gaps(layer):
        return {"call": _gapless_transposed}
    if isinstance(layer, dl4j_layers.RecurrentAttention):
        return {"_scan": _scan}
    if isinstance(layer, layers.RNN):
        # Keras draws a cell's dropout masks at inference too, and then leaves them unused.
        return {**for_any_cpu(layer), DRAWS_DROPOUT_MASKS: lambda *_: None}
    return {}


def _convolution(layer: Any, x: Any, kernel: Any) -> Any:
    """One operation. Keras dilates through the batch axis, and groups channels under XLA."""
    rank, is_first = layer.rank, layer.data_format == "channels_first"
    x = tf.transpose(x, [0, *range(2, rank + 2), 1]) if is_first else x
    strides, dilations = [1, *layer.strides, 1], [1, *layer.dilation_rate, 1]
    padding, kernel = layer.padding.upper().replace("CAUSAL", "VALID"), tf.cast(kernel, x.dtype)
    if rank == 1:
        y = tf.nn.conv2d(x[:, None], kernel[None], [1, *strides], padding, "NHWC", [1, *dilations])
        y = tf.squeeze(y, 1)
    else:
        convolve = tf.nn.conv2d if rank == 2 else tf.nn.conv3d
        y = convolve(x, kernel, strides, padding, dilations=dilations)
    return tf.transpose(y, [0, rank + 1, *range(1, rank + 1)]) if is_first else y


def _is_dilated_image(layer: Any) -> bool:
    is_dilated = max(layer.dilation_rate) > max(layer.strides) == 1
    return bool(is_dilated and layer.data_format == "channels_last")


def _dilated_per_channel(layer: Any, inputs: Any) -> Any:
    is_separable = isinstance(layer, layers.SeparableConv2D)
    y = tf.raw_ops.DepthwiseConv2dNative(
        input=inputs,
        filter=tf.cast(layer.depthwise_kernel if is_separable else layer.kernel, inputs.dtype),
        strides=[1, 1, 1, 1],
        padding=layer.padding.upper(),
        dilations=[1, *layer.dilation_rate, 1],
    )
    y = tf.nn.conv2d(y, tf.cast(layer.pointwise_kernel, y.dtype), 1, "VALID") if is_separable else y
    return layer.activation(y + layer.bias if layer.use_bias else y)


def _leaves_gaps(layer: Any) -> bool:
    is_plain = (layer.padding, layer.data_format) == ("valid", "channels_last")
    is_plain = is_plain and layer.output_padding is None and max(layer.dilation_rate) == 1
    return is_plain and any(k < s for k, s in zip(layer.kernel_size, layer.strides, strict=True))


def _gapless_transposed(layer: Any, inputs: Any) -> Any:
    """tf2onnx shifts the result where a stride is longer than the kernel; zeros lengthen that."""
    gaps = [(0, max(s - k, 0)) for k, s in zip(layer.kernel_size, layer.strides, strict=True)]
    kernel = keras.ops.pad(layer.kernel, [*gaps, (0, 0), (0, 0)])
    y = keras.ops.conv_transpose(inputs, kernel, layer.strides, data_format="channels_last")
    return layer.activation(y + layer.bias if layer.use_bias else y)


def _scan(layer: Any, step: Callable[..., Any], first: Any, steps: Any) -> Any:
    """Without the tensor list of `keras.ops.scan`, which neither converter can follow."""
    times = tf.range(tf.shape(steps)[0])

    def body(time: Any, state: Any, outputs: Any) -> Any:
        after, output = step(state, tf.gather(steps, time))
        written = tf.where(tf.reshape(times == time, (-1, 1, 1)), output[None], outputs)
        return (
            time + 1,
            tf.ensure_shape(after, state.shape),
            tf.ensure_shape(written, outputs.shape),
        )

    start = (0, first, tf.zeros((tf.size(times), *keras.ops.shape(first)), first.dtype))
    return tf.while_loop(lambda time, *_: time < tf.size(times), body, start)[2]
