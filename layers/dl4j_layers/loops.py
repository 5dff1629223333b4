"""An LSTM's loop as a CPU trains it fastest, and what the other forms of a loop share."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import keras
from keras import layers, ops

from dl4j_layers._base import Tensor
from dl4j_layers.recurrent import LSTMCell, lstm_gates

LSTM_CELLS = (layers.LSTMCell, LSTMCell)


def has_cell(layer: Any, kinds: tuple[type, ...]) -> bool:
    """A subclass, or a cell whose `call` was replaced, may compute anything."""
    is_recurrent = isinstance(layer, layers.RNN)
    return is_recurrent and type(layer.cell) in kinds and "call" not in vars(layer.cell)


def is_masked(cell: Any) -> bool:
    return getattr(cell, "masked", False)


def looped(layer: Any, step: Callable[..., Any], sequences: Tensor, states: Any) -> Any:
    """The layer's `inner_loop` without a mask, and with `step` in place of its cell."""
    names = ("go_backwards", "unroll", "zero_output_for_mask", "return_sequences", "stateful")
    like = SimpleNamespace(cell=step, **{name: getattr(layer, name) for name in names})
    return layers.RNN.inner_loop(like, sequences, states, mask=None)


def for_training(layer: Any) -> dict[str, Callable[..., Any]]:
    """The stand-ins of a training step. On a GPU, Keras has cuDNN's loop."""
    if keras.backend.backend() != "tensorflow" or not has_cell(layer, LSTM_CELLS):
        return {}
    import tensorflow as tf

    cell = layer.cell
    drops = getattr(cell, "dropout", 0) or getattr(cell, "recurrent_dropout", 0)
    policies = {layer.dtype_policy.name, cell.dtype_policy.name}
    is_plain = not drops and policies in ({"float32"}, {"float64"})
    if is_plain and not tf.config.get_visible_devices("GPU"):
        return {"inner_loop": _inputs_first}
    return {}


def _inputs_first(
    layer: Any, sequences: Tensor, initial_state: Any, mask: Any, training: bool = False
) -> Any:
    """Multiplies the inputs of all steps at once.

    The kernel's gradient is then one product too, and not a sum of one for each step.
    """
    if mask is not None:
        return layers.RNN.inner_loop(layer, sequences, initial_state, mask, training)
    cell, width = layer.cell, 4 * layer.cell.units
    products = ops.matmul(sequences[..., :-1] if is_masked(cell) else sequences, cell.kernel)
    if cell.bias is not None:
        products = products + cell.bias
    if is_masked(cell):
        products = ops.concatenate([products, sequences[..., -1:]], axis=-1)

    def step(row: Tensor, states: Any) -> Any:
        new, mask = (row[:, :width], row[:, width:]) if is_masked(cell) else (row, 1.0)
        sums = new + ops.matmul(states[0], cell.recurrent_kernel)
        if isinstance(cell, LSTMCell):
            return cell._from_sums(sums, states[1], mask, training)
        output, memory = lstm_gates(cell, sums, states[1], None)
        return output, [output, memory]

    return looped(layer, step, products, initial_state)
