"""A recurrent layer's loop as LiteRT and XLA run it best."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras import layers
from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice, optimization_barrier

import dl4j_layers
from dl4j_layers.loops import LSTM_CELLS, has_cell, is_masked
from dl4j_layers.recurrent import lstm_gates

# Takes a time and the states, and gives the output and the next states.
Step = Callable[[Any, Any], Any]
# A block's steps times the batch size: enough for a matrix product to run well.
_BLOCK_ROWS = 64
_KNOWN_CELLS = (*LSTM_CELLS, layers.GRUCell, layers.SimpleRNNCell, dl4j_layers.SimpleRNNCell)


def can_compile(layer: Any) -> bool:
    return has_cell(layer, _KNOWN_CELLS)


def compiled_loop(
    layer: Any, sequences: Any, initial_state: Any, mask: Any, training: bool = False
) -> Any:
    if training:
        # XLA would ignore the seeds of the cell's dropout.
        return layers.RNN.inner_loop(layer, sequences, initial_state, mask, training)
    loop = tf.function(
        lambda: plain_loop(layer, sequences, initial_state, mask, taken=_gathered_apart),
        jit_compile=True,
        autograph=False,
    )
    return loop()


def _gathered_apart(values: Any, index: Any) -> Any:
    """XLA would fuse the look-up with the gates, which slows them down at larger batch sizes."""
    (row,) = optimization_barrier(tf.gather(values, index))
    return tf.ensure_shape(row, values.shape[1:])


def plain_loop(
    layer: Any,
    sequences: Any,
    initial_state: Any,
    mask: Any,
    training: bool = False,
    taken: Callable[..., Any] = tf.gather,
) -> Any:
    """Keras's loop without its tensor lists, which LiteRT has built in only for fixed sizes.

    LiteRT copies the whole array of outputs whenever a loop writes to it. So the steps go in
    blocks, each with a short array of its own; the root of their number makes the copies least.
    """
    if mask is not None or layer.unroll or keras.tree.is_nested(sequences):
        return layers.RNN.inner_loop(layer, sequences, initial_state, mask, training)
    steps = tf.transpose(sequences, [1, 0, *range(2, len(sequences.shape))])
    count, batch = tf.shape(steps)[0], tf.shape(steps)[1]
    root = tf.cast(tf.sqrt(tf.cast(count, tf.float32)), tf.int32)
    size = tf.maximum(tf.maximum(root, 1), tf.minimum(count, _BLOCK_ROWS // tf.maximum(batch, 1)))
    states = keras.tree.flatten(initial_state)

    def own_steps(block: Any) -> Step:
        return lambda time, states: layer.cell(
            tf.gather(block, time), keras.tree.pack_sequence_as(initial_state, states)
        )

    is_lstm = has_cell(layer, LSTM_CELLS) and not training
    step_through = _lstm_steps(layer.cell, taken) if is_lstm else own_steps
    like, after_first = step_through(steps[:1])(0, states)
    if steps.shape[0] == 1:
        return like, tf.expand_dims(like, 1), keras.tree.flatten(after_first)

    def blank(length: Any) -> Any:
        return tf.zeros(
            [length if layer.return_sequences else 1, batch, *like.shape[1:]], like.dtype
        )

    def loop(step: Step, end: Any, stride: Any, outputs: Any, states: Any) -> Any:
        """`step` returns the outputs of `stride` steps."""

        def body(time: Any, outputs: Any, states: Any) -> Any:
            new, after = step(time, states)
            start = [time if layer.return_sequences else 0, *[0] * len(like.shape)]
            written = tf.ensure_shape(dynamic_update_slice(outputs, new, start), outputs.shape)
            pairs = zip(keras.tree.flatten(after), states, strict=True)
            return time + stride, written, [tf.ensure_shape(x, old.shape) for x, old in pairs]

        return tf.while_loop(lambda time, *_: time < end, body, (0, outputs, states))[1:]

    def run_block(first: Any, states: Any) -> Any:
        # The last block is filled up with steps that are never run.
        times = tf.minimum(first + tf.range(size), count - 1)
        step = step_through(tf.gather(steps, count - 1 - times if layer.go_backwards else times))

        def run_step(time: Any, states: Any) -> Any:
            output, after = step(time, states)
            return tf.expand_dims(output, 0), after

        return loop(run_step, tf.minimum(size, count - first), 1, blank(size), states)

    outputs, states = loop(run_block, count, size, blank((count + size - 1) // size * size), states)
    outputs = outputs[:count]
    return outputs[-1], tf.transpose(outputs, [1, 0, *range(2, len(outputs.shape))]), states


def _lstm_steps(cell: Any, taken: Callable[..., Any]) -> Callable[[Any], Step]:
    """Multiplies the inputs of a whole block at once, which leaves one product for each step."""
    # TensorFlow cannot freeze a variable that is read between an outer and an inner loop.
    kernel, recurrent, bias, peepholes = (
        None if weight is None else tf.cast(tf.convert_to_tensor(weight), cell.compute_dtype)
        for weight in (
            cell.kernel,
            cell.recurrent_kernel,
            cell.bias,
            getattr(cell, "peephole_kernel", None),
        )
    )
    rows = None if peepholes is None else tf.unstack(peepholes)

    def step_through(block: Any) -> Step:
        block = tf.cast(block, cell.compute_dtype)
        block, masks = (block[..., :-1], block[..., -1:]) if is_masked(cell) else (block, None)
        products = tf.matmul(tf.reshape(block, (-1, cell.kernel.shape[0])), kernel)
        products = products if bias is None else products + bias
        products = tf.reshape(products, (tf.shape(block)[0], tf.shape(block)[1], 4 * cell.units))

        def step(time: Any, states: Any) -> Any:
            sums = taken(products, time) + tf.matmul(states[0], recurrent)
            after = lstm_gates(cell, sums, states[1], rows)
            masked = [x if masks is None else x * tf.gather(masks, time) for x in after]
            return masked[0], masked

        return step

    return step_through
