"""Batch and local response normalization."""

from __future__ import annotations

from functools import partial
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.arithmetic import rescaled
from dl4j_converters.lowering.bindings import Arrange, Conversion
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.network.tensors import Value
from dl4j_converters.nodes import normalization as nodes
from dl4j_layers.training.losses import replica_count


@rule(nodes.BatchNormalization)
def lower_batch_norm(node: nodes.BatchNormalization, build: Builder, x: Value) -> Value:
    if len(x.order) > 1:
        x = layout.channels_last(build, x, node.cnn2d_format == "NHWC")
    is_trained = not node.lock_gamma_beta
    # Replicas must share their statistics to train as one machine does.
    options: dict[str, Any] = {
        "center": is_trained,
        "scale": is_trained,
        "synchronized": replica_count() > 1,
    }
    layer = build.layer(keras.layers.BatchNormalization, -1, node.decay, node.eps, **options)
    tensor, columns = layer(x.tensor), layout.kernel_rows(x)

    def variance(stored: Any) -> Any:
        values = 10 ** (2 * stored) if node.use_log_std else stored
        return values - node.eps if node.variance_includes_eps else values

    def stored(values: Any) -> Any:
        values = values + node.eps if node.variance_includes_eps else values
        return np.log10(values) / 2 if node.use_log_std else values

    build.bind(layer.moving_mean, "mean", columns)
    build.bind(
        layer.moving_variance,
        "log10stdev" if node.use_log_std else "var",
        columns,
        Conversion(variance, stored),
    )
    if node.interleaves:
        _bind_interleaved(node, build, layer, columns)
    elif is_trained:
        build.bind(layer.gamma, "gamma", columns)
        build.bind(layer.beta, "beta", columns)
    elif node.gamma != 1 and node.beta != 0:
        # DL4J applies the locked constants only when both differ from their defaults.
        tensor = rescaled(build, tensor, node.gamma, node.beta, "locked")
    return x.holding(tensor)


def _bind_interleaved(
    node: nodes.BatchNormalization, build: Builder, layer: Any, columns: Arrange | None
) -> None:
    is_masked = any(build.graph.inputs[name].mask is not None for name in node.unless_masked)

    def row(index: int, stored: Any) -> Any:
        values = (stored if is_masked else stored.T.reshape(2, -1))[index]
        return columns(values) if columns else values

    build.bind(layer.gamma, "gamma_beta", partial(row, 0))
    build.bind(layer.beta, "gamma_beta", partial(row, 1))


@rule(nodes.LocalResponseNormalization)
def lower_local_response(node: nodes.LocalResponseNormalization, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    constants = (int(node.n) // 2, node.k, node.alpha, node.beta)
    return x.holding(build.layer(dl4j_layers.LocalResponseNorm, *constants)(x.tensor))
