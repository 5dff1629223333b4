"""The classes that neuralODE4j's models hold beside their OdeVertex."""

from __future__ import annotations

from typing import Any

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.arithmetic import rescaled
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules.recurrent import lower_recurrent
from dl4j_converters.network.tensors import Value, channels_last_order
from dl4j_converters.nodes import ode_parts as nodes
from dl4j_converters.nodes.ode_quirks import BatchStatisticsNorm
from dl4j_converters.nodes.recurrent import SimpleRnn
from dl4j_layers.training.losses import replica_count


@rule(BatchStatisticsNorm)
def lower_batch_statistics(node: BatchStatisticsNorm, build: Builder, x: Value) -> Value:
    if len(x.order) > 1:
        x = layout.channels_last(build, x, node.cnn2d_format == "NHWC")
    if replica_count() > 1:
        build.warn(
            "inside a solver each replica normalizes its own share of the batch, so results differ "
            "from those of one device"
        )
    tensor = build.layer(dl4j_layers.BatchStandardize, node.eps)(x.tensor)
    if not node.lock_gamma_beta:
        layer = build.layer(dl4j_layers.ScaleShift, role="scale")
        tensor = layer(tensor)
        build.bind(layer.scale, "gamma", layout.kernel_rows(x))
        build.bind(layer.bias, "beta", layout.kernel_rows(x))
    elif node.gamma != 1 and node.beta != 0:
        tensor = rescaled(build, tensor, node.gamma, node.beta, "locked")
    return x.holding(tensor)


@rule(nodes.ConcatZeros)
def lower_concat_zeros(node: nodes.ConcatZeros, build: Builder, x: Value) -> Value:
    x = layout.with_source_columns(build, x)
    return x.holding(build.layer(dl4j_layers.ConcatZeros, node.nrof_zeros, x.axis(1))(x.tensor))


@rule(nodes.DuplicateScalarToShape)
def lower_duplicate(node: nodes.DuplicateScalarToShape, build: Builder, x: Value) -> Value:
    batch, *sizes = node.shape
    order = channels_last_order(len(sizes), False)
    layer = build.layer(dl4j_layers.DuplicateScalar, [batch, *(sizes[axis] for axis in order)])
    # DL4J takes the batch size from the graph's first input.
    like = next(iter(build.graph.inputs.values()))
    return Value(layer([x.tensor, like.tensor]), x.type, order)


@rule(nodes.SampleGaussianVertex)
def lower_sample(node: nodes.SampleGaussianVertex, build: Builder, x: Value) -> Value:
    x = layout.with_source_columns(build, x)
    return x.holding(build.layer(dl4j_layers.SampleGaussian, node.seed % 2**31)(x.tensor))


class _StackedKernels(Builder):
    """Binds W to the first rows of ConcatRnn's one matrix, and RW to the last."""

    def bind(self, variable: Any, name: str, arrange: Any = None, conversion: Any = None) -> None:
        rows = {"W": slice(variable.shape[0]), "RW": slice(-variable.shape[0], None)}.get(name)
        if rows is None:
            super().bind(variable, name)
        else:
            super().bind(variable, "W", lambda matrix: matrix[rows])


@rule(nodes.ConcatRnn)
def lower_concat_rnn(node: nodes.ConcatRnn, build: Builder, x: Value) -> Value:
    simple = SimpleRnn(
        n_in=node.n_in,
        n_out=node.n_out,
        activation_fn=node.activation_fn,
        i_dropout=node.i_dropout,
        mask_clears_state=False,
    )
    return lower_recurrent(simple, _StackedKernels(**vars(build)), x)
