"""Recurrent layers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.reference import avoiding_faults
from dl4j_converters.lowering.rules.activations import name_or_layer
from dl4j_converters.lowering.rules.dropout import dropped
from dl4j_converters.network.naming import STATE_SUFFIXES
from dl4j_converters.network.tensors import Tensor, Value
from dl4j_converters.nodes import recurrent as nodes

ONE_WAY = (nodes.LSTM, nodes.GravesLSTM, nodes.SimpleRnn)
# These ignore a feature mask, unless a wrapper sets it on them.
PASS_MASK_ON = (nodes.LSTM, nodes.GravesLSTM)
# DL4J's blocks in Keras's order: input, forget, candidate, output.
_GATES = (3, 1, 0, 2)
# DL4J's peephole columns in our cell's order: input, forget, output.
_PEEPHOLES = (-1, -3, -2)


def _make_layer(
    node: nodes.Recurrent, build: Builder, masked: bool, sequences: bool, role: str | None
) -> Any:
    units = node.n_out
    cell: type
    options = {"activation": name_or_layer(build, node.activation_fn, units)}
    if isinstance(node, nodes.LSTM):
        options["recurrent_activation"] = name_or_layer(build, node.gate_activation_fn, units)
        stock, cell, special = keras.layers.LSTM, dl4j_layers.LSTMCell, node.peepholes
    else:
        stock, cell = keras.layers.SimpleRNN, dl4j_layers.SimpleRNNCell
        special = getattr(node, "has_layer_norm", False)
    returns = {"return_sequences": sequences, "return_state": build.graph.states is not None}
    if not special and not masked and all(isinstance(name, str) for name in options.values()):
        # The default, an orthogonal matrix, is slow to draw, and only TensorFlow can in float16.
        options["recurrent_initializer"] = "glorot_uniform"
        layer = build.layer(stock, units, role=role, **options, **returns)
        return avoiding_faults(layer)
    arguments = [units, *options.values(), special, masked]
    if masked and isinstance(node, nodes.LSTM):
        # DL4J's backward pass gets the mask only in the classes with peepholes.
        arguments.append("gates" if node.peepholes else "nothing")
    own_cell = build.layer(cell, *arguments, role="cell")
    return build.layer(keras.layers.RNN, own_cell, role=role, **returns)


def _bind(node: nodes.Recurrent, build: Builder, cell: Any, suffix: str = "") -> None:
    units, arrange = node.n_out, None
    if isinstance(node, nodes.LSTM):
        columns = np.concatenate([np.arange(units) + block * units for block in _GATES])

        def arrange(values: Any) -> Any:
            return values[..., columns]

        if node.peepholes:
            build.bind(cell.peephole_kernel, f"RW{suffix}", lambda kernel: kernel[:, _PEEPHOLES].T)
    elif getattr(node, "has_layer_norm", False):
        build.bind(cell.gain, "g")
    for variable, name in ((cell.kernel, "W"), (cell.recurrent_kernel, "RW"), (cell.bias, "b")):
        build.bind(variable, name + suffix, arrange)


def _applies_mask(node: nodes.Recurrent, build: Builder, x: Value) -> bool:
    only_passes_on = type(node) in PASS_MASK_ON and not build.imposes_mask
    return x.mask is not None and node.knows_masks and not only_passes_on


def _cell_input(node: nodes.Recurrent, build: Builder, x: Value) -> tuple[Value, bool]:
    """The sequence, with its mask as a last column if the cell needs that."""
    x = dropped(build, node, layout.channels_last(build, x, node.channels_last))
    if not _applies_mask(node, build, x) or not node.mask_clears_state:
        return x, False
    return x.holding(build.combine(keras.layers.Concatenate, [x.tensor, x.mask], "with_mask")), True


def _result(node: nodes.Recurrent, build: Builder, x: Value, tensor: Tensor) -> Value:
    if len(tensor.shape) == 2:
        return Value(tensor, x.type, (0,))
    masks_output_only = _applies_mask(node, build, x) and not node.mask_clears_state
    return layout.masked(build, x.holding(tensor)) if masks_output_only else x.holding(tensor)


@rule(*ONE_WAY)
def lower_recurrent(
    node: nodes.Recurrent, build: Builder, x: Value, sequences: bool = True
) -> Value:
    x, is_masked = _cell_input(node, build, x)
    layer, states = _make_layer(node, build, is_masked, sequences, None), build.graph.states
    if states is None:
        tensor = layer(x.tensor)
    else:
        suffixes = STATE_SUFFIXES[: 2 if isinstance(node, nodes.LSTM) else 1]
        names = [build.graph.names.fresh(layer.name + suffix) for suffix in suffixes]
        before = [keras.Input([node.n_out], dtype=build.dtype, name=name) for name in names]
        tensor, *after = layer(x.tensor, initial_state=before)
        states.extend(zip(before, after, strict=True))
    _bind(node, build, layer.cell)
    return _result(node, build, x, tensor)


def refuse_carried_state(build: Builder) -> None:
    if build.graph.states is not None:
        raise UnsupportedError(
            "a bidirectional layer needs the whole sequence, so it cannot run step by step; "
            "convert the model without carried state"
        )


def both_ways(
    pair: tuple[nodes.Recurrent, nodes.Recurrent],
    build: Builder,
    x: Value,
    merge_mode: str,
    sequences: bool = True,
) -> tuple[Any, Value]:
    """Keras's Bidirectional, with its variables left for the caller to bind."""
    refuse_carried_state(build)
    x, is_masked = _cell_input(pair[0], build, x)
    forward, backward = (_make_layer(node, build, is_masked, sequences, "way") for node in pair)
    backward.go_backwards = True
    layer = build.layer(keras.layers.Bidirectional, forward, merge_mode, backward_layer=backward)
    return layer, _result(pair[0], build, x, layer(x.tensor))


def bind_both_ways(
    pair: tuple[nodes.Recurrent, nodes.Recurrent], build: Builder, layer: Any
) -> None:
    for node, prefix, half in zip(
        pair, "fb", (layer.forward_layer, layer.backward_layer), strict=True
    ):
        _bind(node, replace(build, prefix=build.prefix + prefix), half.cell)


@rule(nodes.GravesBidirectionalLSTM)
def lower_graves_bidirectional(
    node: nodes.GravesBidirectionalLSTM, build: Builder, x: Value
) -> Value:
    layer, y = both_ways((node, node), build, x, "sum")
    _bind(node, build, layer.forward_layer.cell, "F")
    _bind(node, build, layer.backward_layer.cell, "B")
    return y
