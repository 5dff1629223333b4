"""An LSTM's whole loop as TensorFlow's one operation BlockLSTMV2, which computes in float32."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from dl4j_layers._base import as_function
from dl4j_layers.loops import LSTM_CELLS, has_cell, is_masked

# Which of the operation's outputs hold each step's cell state and output.
CELLS, OUTPUTS = 1, 6


def has_usual_gates(layer: Any) -> bool:
    """The operation has no other activations, and cannot clear the state at a masked step."""
    if not has_cell(layer, LSTM_CELLS) or is_masked(layer.cell):
        return False
    activations = map(as_function, (layer.cell.activation, layer.cell.recurrent_activation))
    return tuple(activations) == (keras.activations.tanh, keras.activations.sigmoid)


def lstm_weights(cell: Any) -> list[Any]:
    """The kernel, the recurrent kernel and the bias, and then any peepholes row by row."""
    weights = [tf.convert_to_tensor(x) for x in (cell.kernel, cell.recurrent_kernel, cell.bias)]
    if getattr(cell, "peepholes", False):
        weights += [cell.peephole_kernel[row] for row in range(3)]
    return weights


def block_lstm(layer: Any, sequences: Any, states: Any, weights: list[Any]) -> Any:
    """Returns what the layer's `inner_loop` does."""
    steps = tf.transpose(sequences, (1, 0, 2))
    steps = tf.reverse(steps, [0]) if layer.go_backwards else steps
    steps, output, state, kernel, recurrent, bias, *peepholes = (
        tf.cast(x, tf.float32) for x in (steps, *states, *weights)
    )
    write, keep, read = peepholes or [tf.zeros(layer.cell.units)] * 3
    results = tf.raw_ops.BlockLSTMV2(
        seq_len_max=tf.shape(steps, tf.int64)[0],
        x=steps,
        cs_prev=state,
        h_prev=output,
        w=tf.concat([kernel, recurrent], 0),
        wci=write,
        wcf=keep,
        wco=read,
        b=bias,
        use_peephole=bool(peepholes),
    )
    # Of the cell states, ONNX gives only the last.
    last = [results[index][-1] for index in (OUTPUTS, CELLS)]
    return last[0], tf.transpose(results[OUTPUTS], (1, 0, 2)), last
