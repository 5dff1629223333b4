"""An LSTM that a CPU runs as one operation, where starting each step's many would take longer.

The graph calls the ordinary loop. Beside it lies a second function of the same `api_implements`,
which TensorFlow's graph optimizer takes in its place on a CPU. So XLA and the converters, which
lack the operation, and GPUs all see the ordinary loop.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from dl4j_import.targets.tracing.block_lstm import block_lstm, has_usual_gates, lstm_weights
from dl4j_layers.loops import looped
from dl4j_layers.recurrent import lstm_gates

# The operation needs both kernels in one array. A step saves more time than copying these takes.
_COPIED_PER_STEP = 1 << 15
# With more multiplications in a step, the ordinary loop is as fast.
_MOST_PER_STEP = 1 << 22
# The operation keeps seven arrays of all steps, each of at most this many elements.
_MOST_KEPT = 1 << 21


def can_fuse(layer: Any) -> bool:
    """A layer that carries its state gets a step or two at a time, where choosing costs more."""
    if not has_usual_gates(layer) or layer.unroll or layer.return_state or layer.stateful:
        return False
    is_float32 = layer.dtype_policy.name == layer.cell.dtype_policy.name == "float32"
    return is_float32 and layer.cell.bias is not None and _size(layer.cell) <= _MOST_PER_STEP


def fused_loop(
    layer: Any, sequences: Any, initial_state: Any, mask: Any, training: bool = False
) -> Any:
    if training or mask is not None:
        return keras.layers.RNN.inner_loop(layer, sequences, initial_state, mask, training)

    def returned(last: Any, outputs: Any, _: Any) -> Any:
        # With a result that nothing reads, a server's optimizer would keep the ordinary loop.
        return outputs if layer.return_sequences else last

    def ordinary(sequences: Any, states: Any, weights: Any) -> Any:
        kernel, recurrent, bias, *peepholes = weights

        def step(x: Any, states: Any) -> Any:
            sums = tf.matmul(x, kernel) + tf.matmul(states[0], recurrent) + bias
            after = lstm_gates(layer.cell, sums, states[1], peepholes or None)
            return after[0], list(after)

        return returned(*looped(layer, step, sequences, states))

    def on_a_cpu(*arguments: Any) -> Any:
        return tf.cond(
            _gains(layer.cell, arguments[0]),
            lambda: returned(*block_lstm(layer, *arguments)),
            lambda: ordinary(*arguments),
        )

    name = f"lstm_{uuid.uuid4().hex}"
    arguments = (sequences, keras.tree.flatten(initial_state), lstm_weights(layer.cell))
    faster = _function(on_a_cpu, api_implements=name, api_preferred_device="CPU")
    faster.get_concrete_function(*arguments).add_to_graph()
    output = _function(ordinary, api_implements=name)(*arguments)
    # The layer takes one of the first two, and no state.
    return output, output, []


def _function(function: Callable[..., Any], **attributes: str) -> Any:
    return tf.function(function, autograph=False, experimental_attributes=attributes)


def _size(cell: Any) -> int:
    return int(cell.kernel.shape[0] + cell.units) * 4 * int(cell.units)


def _gains(cell: Any, sequences: Any) -> Any:
    batch, steps, _ = tf.unstack(tf.shape(sequences, tf.int64))
    return (
        (batch > 0)
        & (batch <= _MOST_PER_STEP // _size(cell))
        & (steps > _size(cell) // _COPIED_PER_STEP)
        & (steps * batch <= _MOST_KEPT // cell.units)
    )
