"""Writes a GravesLSTM as ONNX's LSTM operation, of which tf2onnx knows no form with peepholes.

The layer is traced as TensorFlow's BlockLSTMV2, which computes the same, and that is translated.
"""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tf2onnx.utils import make_name

import dl4j_layers
from dl4j_import.targets.tracing.loops import has_cell, is_masked

# Keras's and TensorFlow's gates (input, forget, candidate, output) in ONNX's order.
_GATES = (0, 3, 1, 2)
# Which of BlockLSTMV2's outputs hold each step's cell state and output.
_CELLS, _OUTPUTS = 1, 6


def fits(layer: Any, float32: bool) -> bool:
    if not has_cell(layer, (dl4j_layers.LSTMCell,)):
        return False
    cell = layer.cell
    is_usual = (cell.activation, cell.recurrent_activation) == ("tanh", "sigmoid")
    # The operation cannot clear the state at a masked step, and runs only in float32.
    return (
        is_usual
        and cell.peepholes
        and not is_masked(cell)
        and (float32 or cell.compute_dtype == "float32")
    )


def as_one_operation(
    layer: Any, sequences: Any, initial_state: Any, mask: Any, training: bool = False
) -> Any:
    if mask is not None:
        return keras.layers.RNN.inner_loop(layer, sequences, initial_state, mask, training)
    cell, steps = layer.cell, tf.transpose(sequences, (1, 0, 2))
    steps = tf.reverse(steps, [0]) if layer.go_backwards else steps
    given = (
        steps,
        *initial_state,
        cell.kernel,
        cell.recurrent_kernel,
        cell.peephole_kernel,
        cell.bias,
    )
    steps, output, state, kernel, recurrent, peepholes, bias = (
        tf.cast(x, tf.float32) for x in given
    )
    results = tf.raw_ops.BlockLSTMV2(
        seq_len_max=tf.shape(steps, tf.int64)[0],
        x=steps,
        cs_prev=state,
        h_prev=output,
        w=tf.concat([kernel, recurrent], 0),
        wci=peepholes[0],
        wcf=peepholes[1],
        wco=peepholes[2],
        b=bias,
        use_peephole=True,
    )
    outputs = results[_OUTPUTS]
    # Of the cell states, ONNX gives only the last.
    last = [results[index][-1] for index in (_OUTPUTS, _CELLS)]
    return last[0], tf.transpose(outputs, (1, 0, 2)), last


def translate(graph: Any, node: Any, *_: Any) -> None:
    """tf2onnx's handler for BlockLSTMV2. It folds what is done here to constant weights."""
    _, steps, state, output, kernel, write, keep, read, bias = node.input
    units = graph.get_shape(write)[0]
    width = graph.get_shape(kernel)[0] - units

    def made(kind: str, *inputs: Any, count: int = 1, **attributes: Any) -> Any:
        names = [
            x
            if isinstance(x, str)
            else graph.make_const(make_name("lstm"), np.asarray(x)).output[0]
            for x in inputs
        ]
        outputs = graph.make_node(kind, names, attributes, output_count=count).output
        return outputs if count > 1 else outputs[0]

    def in_gate_order(weights: str) -> Any:
        gates = made("Split", weights, np.array([units] * 4, np.int64), count=4, axis=0)
        return made("Concat", *(gates[index] for index in _GATES), axis=0)

    first = np.array([0], np.int64)
    rows = in_gate_order(made("Transpose", kernel, perm=[1, 0]))
    weights = [
        *made("Split", rows, np.array([width, units], np.int64), count=2, axis=1),
        # ONNX has a second bias, for the recurrent product.
        made("Concat", in_gate_order(bias), np.zeros(4 * units, np.float32), axis=0),
    ]
    others = [output, state, made("Concat", write, read, keep, axis=0)]
    # Each has a first axis for the direction. The empty name leaves out the sequences' lengths.
    weights, others = ([made("Unsqueeze", x, first) for x in each] for each in (weights, others))
    outputs, _, last_state = made("LSTM", steps, *weights, "", *others, count=3, hidden_size=units)
    graph.replace_all_inputs(
        node.output[_OUTPUTS], made("Squeeze", outputs, np.array([1], np.int64))
    )
    graph.replace_all_inputs(node.output[_CELLS], last_state)
    graph.remove_node(node.name)
