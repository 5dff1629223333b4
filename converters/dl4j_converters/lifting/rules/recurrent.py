"""Recurrent layers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout, refusals
from dl4j_converters.lifting.arithmetic import combined, joined, numbers
from dl4j_converters.lifting.builder import Lift, rule, rule_for
from dl4j_converters.lifting.held import Held
from dl4j_converters.lifting.rules.activations import name_of, single
from dl4j_converters.lifting.rules.resizing import picked, reversed_in_time
from dl4j_converters.lowering.rules.wrappers import MERGES
from dl4j_converters.network.node import Activation
from dl4j_converters.nodes.activations import ActivationHardSigmoid

_L = keras.layers
_LSTM_CELLS = (_L.LSTMCell, dl4j_layers.LSTMCell)
_SIMPLE_CELLS = (_L.SimpleRNNCell, dl4j_layers.SimpleRNNCell)
_MODES = {keras_mode: mode for mode, (keras_mode, _) in MERGES.items()}
_NO_CELL_STATE = "DL4J does not give an LSTM's cell state as an output"


def cell_activation(function: Any) -> Activation:
    if found := single(function):
        return found
    name = name_of(function) or "that it has"
    raise UnsupportedError(f"DL4J's recurrent layers lack the activation {name}; use tanh")


def _one_way(lift: Lift, layer: Any) -> tuple[Any, dict[str, Any]]:
    """DL4J's layer, which gives the whole sequence, and its weights."""
    # Bidirectional may hold a subclass with a `call` of its own.
    rule_for(layer)
    cell = layer.cell
    if type(cell) not in (*_LSTM_CELLS, *_SIMPLE_CELLS):
        raise UnsupportedError(refusals.why_not(cell))
    if layer.stateful:
        raise UnsupportedError(
            "DL4J's output() starts each call afresh; build it with stateful=False, and call "
            "rnnTimeStep in Java"
        )
    if getattr(cell, "masked", False):
        raise UnsupportedError(refusals.OWN_MASK)
    has_dropout = getattr(cell, "dropout", 0) or getattr(cell, "recurrent_dropout", 0)
    if has_dropout and not lift.never_trains:
        lift.trains_otherwise("DL4J would draw its dropout anew at each time step")
    weights = {"W": cell.kernel, "RW": cell.recurrent_kernel, "b": cell.bias}
    if cell.bias is None:
        weights["b"] = np.zeros(cell.kernel.shape[1])
    options = {"n_out": cell.units, "activation": cell_activation(cell.activation)}
    if type(cell) in _SIMPLE_CELLS:
        if getattr(cell, "layer_norm", False):
            options["has_layer_norm"], weights["g"] = True, cell.gain
        return node("SimpleRnn", **options), weights
    gate: Activation
    if name_of(cell.recurrent_activation) == "hard_sigmoid":
        # Keras's has the slope 1/6 and DL4J's 1/5, which the gates' weights make up for.
        factors = np.repeat([5 / 6, 5 / 6, 1, 5 / 6], cell.units)
        gate, weights = (
            ActivationHardSigmoid(),
            {k: numbers(v) * factors for k, v in weights.items()},
        )
    else:
        gate = cell_activation(cell.recurrent_activation)
    if has_peepholes := getattr(cell, "peepholes", False):
        weights["RW"] = [cell.peephole_kernel, weights["RW"]]
    return node(
        "GravesLSTM" if has_peepholes else "LSTM", gate_activation_fn=gate, **options
    ), weights


def _sequence(lift: Lift, x: Any, states: tuple[Any, ...]) -> Held:
    if not isinstance(x, Held) or any(each is not None for each in states):
        raise UnsupportedError(
            "DL4J's recurrent layers start from zero; leave out the initial state, or load the "
            "model without carry_state"
        )
    return layout.channels_first(lift, x, 1)


def _as_asked(layer: Any, made: Any) -> Any:
    return made if layer.return_sequences else node("LastTimeStep", underlying=made)


@rule(_L.LSTM, _L.SimpleRNN, _L.RNN)
def lift_recurrent(
    layer: Any, lift: Lift, sequences: Any, initial_state: Any = None
) -> Held | list[Any]:
    made, weights = _one_way(lift, layer)
    x = _sequence(lift, sequences, (initial_state,))
    x = reversed_in_time(lift, x) if layer.go_backwards else x
    y = lift.add(_as_asked(layer, made), x, weights=weights)
    if not layer.return_state:
        return y
    state = picked(lift, y, 0, -1) if layer.return_sequences else y
    return [
        y,
        state,
        *([UnsupportedError(_NO_CELL_STATE)] if type(layer.cell) in _LSTM_CELLS else []),
    ]


@rule(_L.Bidirectional)
def lift_bidirectional(
    layer: Any, lift: Lift, sequences: Any, initial_state: Any = None
) -> Held | list[Any]:
    halves = (layer.forward_layer, layer.backward_layer)
    (forward, first), (backward, second) = (_one_way(lift, half) for half in halves)
    x = _sequence(lift, sequences, (initial_state,))
    is_usual = forward == backward and not halves[0].go_backwards and not layer.return_state
    # DL4J finds no updater for a LastTimeStep inside the wrapper.
    is_usual = is_usual and (layer.return_sequences or not lift.draft.wants_training)
    if layer.merge_mode and is_usual:
        # Inside the wrapper, so that the backward half has read the whole sequence.
        ways = {"fwd": _as_asked(layer, forward), "bwd": _as_asked(layer, backward)}
        weights = {f"f{k}": v for k, v in first.items()} | {f"b{k}": v for k, v in second.items()}
        made = node("Bidirectional", mode=_MODES[layer.merge_mode], **ways)
        return lift.add(made, x, weights=weights)
    ahead, behind = (
        keras.tree.flatten(lift_recurrent(half, lift.inside(half), x)) for half in halves
    )
    pair = [ahead[0], reversed_in_time(lift, behind[0]) if layer.return_sequences else behind[0]]
    if layer.merge_mode == "concat":
        pair = [joined(lift, pair, pair[0].rank - 1, "merge")]
    elif layer.merge_mode:
        op = {"sum": "Add", "mul": "Product", "ave": "Average"}[layer.merge_mode]
        pair = [combined(lift, op, pair, "merge")]
    return [*pair, *ahead[1:], *behind[1:]]


def _unmasked(x: Any) -> Held:
    if not isinstance(x, Held):
        raise UnsupportedError(refusals.OWN_MASK)
    return x


@rule(dl4j_layers.LastStep)
def lift_last_step(layer: Any, lift: Lift, x: Any) -> Held:
    return picked(lift, _unmasked(x), 0, -1)


@rule(dl4j_layers.ReverseTime)
def lift_reverse_time(layer: Any, lift: Lift, x: Any) -> Held:
    return reversed_in_time(lift, _unmasked(x))


@rule(dl4j_layers.RepeatOverTime)
def lift_repeat_over_time(layer: Any, lift: Lift, inputs: list[Held]) -> Held:
    vectors, like = inputs
    steps = like.shape[0]
    if steps:
        y = lift.add(node("RepeatVector", n=steps), layout.plain(lift, vectors))
        return replace(y, order=(1, 0), channel_axis=1)
    # Zeros along time, to which the vectors are added.
    like = layout.channels_first(lift, like, 1)
    column = lift.add(node("SubsetVertex", **{"from": 0, "to": 0}), like, role="steps")
    zeros = lift.add(node("ScaleVertex", scale_factor=0.0), column, role="zeros")
    wide = joined(lift, [zeros] * (vectors.shape[0] or 1), 1, "wide")
    return combined(lift, "Add", [wide, vectors])
