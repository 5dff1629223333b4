"""Writes a GravesLSTM as ONNX's LSTM operation, of which tf2onnx knows no form with peepholes.

The layer is traced as TensorFlow's BlockLSTMV2, which computes the same, and that is translated.
"""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from tf2onnx.utils import make_name

from dl4j_import.targets.tracing.block_lstm import (
    CELLS,
    OUTPUTS,
    block_lstm,
    has_usual_gates,
    lstm_weights,
)

# Keras's and TensorFlow's gates (input, forget, candidate, output) in ONNX's order.
_GATES = (0, 3, 1, 2)


def fits(layer: Any, float32: bool) -> bool:
    has_peepholes = has_usual_gates(layer) and getattr(layer.cell, "peepholes", False)
    return has_peepholes and (float32 or layer.cell.compute_dtype == "float32")


def as_one_operation(
    layer: Any, sequences: Any, initial_state: Any, mask: Any, training: bool = False
) -> Any:
    if mask is not None:
        return keras.layers.RNN.inner_loop(layer, sequences, initial_state, mask, training)
    return block_lstm(layer, sequences, initial_state, lstm_weights(layer.cell))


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
        node.output[OUTPUTS], made("Squeeze", outputs, np.array([1], np.int64))
    )
    graph.replace_all_inputs(node.output[CELLS], last_state)
    graph.remove_node(node.name)
