"""The Keras layers for the generic operations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.arithmetic import rescaled
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.index_checks import looked_up
from dl4j_converters.lowering.rules import windows
from dl4j_converters.lowering.rules.activations import name_or_layer
from dl4j_converters.lowering.rules.convolution import convolve
from dl4j_converters.lowering.rules.pooling import pooled
from dl4j_converters.lowering.rules.preprocessors import flattened, reshaped
from dl4j_converters.network.tensors import Value, source_order
from dl4j_converters.nodes import operations

_STOCK = ("linear", "exponential", "log_sigmoid", "log_softmax", "tanh_shrink")
_MERGE_MODES = {"CONCAT": "concat", "ADD": "sum", "MUL": "mul", "AVERAGE": "ave"}
# BigDL rejects any id below 1, and the nearest such float32 is 6e-8 below it.
_JUST_BELOW_ZERO = -1e-8


def _open(sizes: Sequence[int | None]) -> list[int]:
    return [size or -1 for size in sizes]


def _in_range(build: Builder, value: float) -> float:
    """A double that float cannot hold becomes infinite, as in Java."""
    is_too_large = abs(value) > float(np.finfo(build.dtype).max)
    return math.copysign(math.inf, value) if is_too_large else value


@rule(operations.Function)
def lower_function(node: operations.Function, build: Builder, x: Value) -> Value:
    constants = {name: _in_range(build, value) for name, value in node.constants.items()}
    is_relu = node.name == "threshold" and constants["value"] == 0 <= constants["theta"]
    if node.name in _STOCK:
        layer = build.layer(keras.layers.Activation, node.name)
    elif is_relu and build.dtype != "float64":
        layer = build.layer(keras.layers.ReLU, threshold=constants["theta"])
    else:
        layer = build.layer(dl4j_layers.Formula, node.name, constants)
    return x.holding(layer(x.tensor))


@rule(operations.Softmax)
def lower_softmax(node: operations.Softmax, build: Builder, x: Value) -> Value:
    axis = x.axis(node.axis + 1)
    if axis == len(x.tensor.shape) - 1:
        # Keras's cross-entropy finds the logits behind this one.
        return x.holding(build.layer(keras.layers.Activation, "softmax")(x.tensor))
    return x.holding(build.layer(keras.layers.Softmax, axis)(x.tensor))


@rule(operations.Noise)
def lower_noise(node: operations.Noise, build: Builder, x: Value) -> Value:
    options: dict[str, Any] = {}
    if node.shared_axes:
        options["noise_shape"] = (None, *(1 if a in node.shared_axes else None for a in x.order))
    layer = build.layer(getattr(keras.layers, node.layer), node.amount, **options)
    return x.holding(layer(x.tensor))


@rule(operations.Minimum)
def lower_minimum(node: operations.Minimum, build: Builder, *inputs: Value) -> Value:
    values = layout.alike(build, inputs)
    return values[0].holding(build.combine(keras.layers.Minimum, [x.tensor for x in values]))


@rule(operations.ZeroSteps)
def lower_zero_steps(node: operations.ZeroSteps, build: Builder, x: Value, given: Value) -> Value:
    x, given = layout.as_source(build, x), layout.as_source(build, given)
    mask = build.layer(dl4j_layers.StepMask, _in_range(build, node.value), role="mask")(
        given.tensor
    )
    return x.holding(build.combine(keras.layers.Multiply, [x.tensor, mask]))


@rule(operations.Reshape)
def lower_reshape(node: operations.Reshape, build: Builder, x: Value) -> Value:
    if node.changes_rows:
        layer = build.layer(dl4j_layers.ReshapeBatch, (-1, *node.shape))
        return x.laid_out(layer(layout.as_source(build, x).tensor), source_order(len(node.shape)))
    if node.shape == x.type.shape:
        return x
    is_flatten = len(node.shape) == 1
    return flattened(build, x, x.type.shape) if is_flatten else reshaped(build, x, node.shape)


@rule(operations.Permute)
def lower_permute(node: operations.Permute, build: Builder, x: Value) -> Value:
    return x.permuted(node.axes)


@rule(operations.Slice)
def lower_slice(node: operations.Slice, build: Builder, x: Value) -> Value:
    x = layout.with_source_columns(build, x)
    axis, size = x.axis(node.axis + 1), x.type.shape[node.axis]
    inner_axes = len(x.tensor.shape) - 2
    if size and node.stop and axis <= inner_axes <= 3:
        margins = [(0, 0)] * inner_axes
        margins[axis - 1] = (node.start or 0, size - node.stop)
        return x.holding(windows.cropped(build, x.tensor, margins, role=None))
    slices = [(None, None, None)] * (axis - 1) + [(node.start, node.stop, node.step)]
    return x.holding(build.layer(dl4j_layers.Slice, slices)(x.tensor))


@rule(operations.Squeeze)
def lower_squeeze(node: operations.Squeeze, build: Builder, x: Value) -> Value:
    x = layout.plain(build, x)
    kept = [axis for axis in x.order if axis != node.axis]
    sizes = _open([x.type.shape[axis] for axis in kept])
    if sizes.count(-1) > 1:
        tensor = build.layer(dl4j_layers.Reduce, "sum", [x.axis(node.axis + 1)])(x.tensor)
    else:
        tensor = build.layer(keras.layers.Reshape, tuple(sizes))(x.tensor)
    return x.laid_out(tensor, tuple(axis - (axis > node.axis) for axis in kept))


@rule(operations.Unsqueeze)
def lower_unsqueeze(node: operations.Unsqueeze, build: Builder, x: Value) -> Value:
    x = layout.plain(build, x)
    sizes = _open([x.type.shape[axis] for axis in x.order])
    order = [axis + (axis >= node.axis) for axis in x.order]
    place = node.axis if order == sorted(order) else len(order) - (node.axis > 0)
    sizes.insert(place, 1)
    order.insert(place, node.axis)
    return x.laid_out(build.layer(keras.layers.Reshape, tuple(sizes))(x.tensor), tuple(order))


@rule(operations.Expand)
def lower_expand(node: operations.Expand, build: Builder, x: Value) -> Value:
    x = layout.plain(build, x)
    layer = build.layer(dl4j_layers.Expand, [node.shape[axis] for axis in x.order])
    return x.holding(layer(x.tensor))


@rule(operations.Constant)
def lower_constant(node: operations.Constant, build: Builder, x: Value) -> Value:
    layer = build.layer(dl4j_layers.Constant, node.shape, trainable=node.is_trained)
    y = x.laid_out(layer(x.tensor), source_order(len(node.shape) - 1))
    build.bind(layer.value, "W")
    return y


@rule(operations.MatMul)
def lower_matmul(node: operations.MatMul, build: Builder, *inputs: Value) -> Value:
    left, right = (layout.as_source(build, x) for x in inputs)
    return left.holding(build.layer(dl4j_layers.MatMul)([left.tensor, right.tensor]))


@rule(operations.LayerNorm)
def lower_layer_norm(node: operations.LayerNorm, build: Builder, x: Value) -> Value:
    x = layout.as_source(build, x)
    layer = build.layer(keras.layers.LayerNormalization, epsilon=node.epsilon)
    y = x.holding(layer(x.tensor))
    build.bind(layer.gamma, "W")
    build.bind(layer.beta, "b")
    return y


@rule(operations.Fold)
def lower_fold(node: operations.Fold, build: Builder, x: Value) -> Value:
    """Vectors stay [N, time, features] for as long as the layers can take that."""
    x, (steps, *rest) = layout.as_source(build, x), _open(x.type.shape)
    tensor = layout.reshape(build, x.tensor, (steps, math.prod(rest)))
    vectors = Value(tensor, x.type, (0,), per_step=True)
    return vectors if len(rest) == 1 else reshaped(build, vectors, tuple(rest))


@rule(operations.Unfold)
def lower_unfold(node: operations.Unfold, build: Builder, x: Value, like: Value) -> Value:
    step = _open(x.type.shape)
    if x.per_step:
        return x.laid_out(x.tensor, (0, 1))
    rows = layout.reshape(build, layout.as_source(build, x).tensor, [math.prod(step)])
    tensor = build.layer(dl4j_layers.UnfoldTime)([rows, like.tensor])
    sizes = [like.type.shape[0] or -1, *step]
    return x.laid_out(layout.reshape(build, tensor, sizes), source_order(len(sizes)))


@rule(operations.Weighted)
def lower_weighted(node: operations.Weighted, build: Builder, x: Value) -> Value:
    varying = [axis for axis, size in enumerate(node.shape) if size > 1]
    if len(x.order) > 1:
        x = layout.arranged(build, x, (*(a for a in x.order if a not in varying), *varying))
    layer = build.layer(dl4j_layers.ScaleShift, node.multiplies, node.adds)
    if len(varying) == 1 or x.tensor.shape[-1] == math.prod(node.shape):
        tensor = layer(x.tensor)
    else:
        rows = layer(layout.reshape(build, x.tensor, (-1, math.prod(node.shape))))
        tensor = layout.reshape(build, rows, _open(x.tensor.shape[1:]))
    columns = layout.kernel_rows(x) if varying else None
    if node.multiplies:
        build.bind(layer.scale, "W", columns)
    if node.adds:
        build.bind(layer.bias, "b", columns)
    return x.holding(tensor)


@rule(operations.Lookup)
def lower_lookup(node: operations.Lookup, build: Builder, x: Value) -> Value:
    if node.is_reversible and not hasattr(keras.layers, "ReversibleEmbedding"):
        raise UnsupportedError(
            "a LookupTable that shares its weights with a Linear becomes Keras's "
            f"ReversibleEmbedding, which came with Keras 3.12, and this is {keras.__version__}; "
            "run: pip install --upgrade keras"
        )
    cls = keras.layers.ReversibleEmbedding if node.is_reversible else keras.layers.Embedding
    layer = build.layer(cls, node.rows, node.columns, trainable=node.is_trained)
    if node.reverse:
        x = layout.with_source_columns(build, x)
        y = x.holding(layer(x.tensor, reverse=True))
    else:
        x = layout.plain(build, x)
        rows = rescaled(build, x.tensor, offset=-1.0, role="from_zero")
        vectors = looked_up(build, layer, rows, above=_JUST_BELOW_ZERO)
        y = x.laid_out(vectors, source_order(len(x.order) + 1))
    build.bind(layer.embeddings, "W")
    return y


@rule(operations.GroupedConvolution)
def lower_grouped(node: operations.GroupedConvolution, build: Builder, x: Value) -> Value:
    options: dict[str, Any] = {
        "filters": node.n_out,
        "groups": node.groups,
        "use_bias": node.has_bias,
    }
    x = layout.channels_last(build, x, node.channels_last)
    layer, y = convolve(build, x, node.window, node.activation_fn, keras.layers.Conv2D, **options)
    build.bind_kernel(layer, lambda kernel: kernel.transpose(2, 3, 1, 0))
    return y


@rule(operations.OverhangingPooling)
def lower_overhanging(node: operations.OverhangingPooling, build: Builder, x: Value) -> Value:
    x, window = layout.channels_last(build, x, node.pooling.channels_last), node.pooling.window
    if node.pooling.pooling_type == "MAX":
        padded = build.layer(dl4j_layers.Pad, node.margins, role="pad")(x.tensor)
        return x.holding(pooled(build, padded, "max", window))
    sizes = (window.kernel, window.stride, window.dilation, node.margins)
    return x.holding(build.layer(dl4j_layers.WindowPooling, "mean", *sizes)(x.tensor))


def _gru(node: operations.GRU, build: Builder, **options: Any) -> Any:
    return build.layer(
        keras.layers.GRU,
        node.n_out,
        name_or_layer(build, node.activation_fn, node.n_out),
        name_or_layer(build, node.gate_activation_fn, node.n_out),
        dropout=node.dropout,
        reset_after=False,
        return_sequences=True,
        **options,
    )


def _bind_gru(build: Builder, cell: Any, prefix: str = "") -> None:
    for variable, name in ((cell.kernel, "W"), (cell.recurrent_kernel, "RW"), (cell.bias, "b")):
        build.bind(variable, prefix + name)


@rule(operations.GRU)
def lower_gru(node: operations.GRU, build: Builder, x: Value) -> Value:
    x, layer = layout.as_source(build, x), _gru(node, build)
    y = x.holding(layer(x.tensor))
    _bind_gru(build, layer.cell)
    return y


@rule(operations.BidirectionalGRU)
def lower_bidirectional_gru(node: operations.BidirectionalGRU, build: Builder, x: Value) -> Value:
    x, forward = layout.as_source(build, x), _gru(node.fwd, build, role="way")
    backward = _gru(node.bwd, build, role="way", go_backwards=True)
    mode = _MERGE_MODES[node.mode]
    layer = build.layer(keras.layers.Bidirectional, forward, mode, backward_layer=backward)
    y = x.holding(layer(x.tensor))
    _bind_gru(build, layer.forward_layer.cell, "f")
    _bind_gru(build, layer.backward_layer.cell, "b")
    return y
