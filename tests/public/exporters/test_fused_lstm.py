"""A SavedModel's LSTM is one operation on a CPU, and an ordinary loop for everything else."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import dl4j_import
import dl4j_layers
from dl4j_import.targets.saved_model.fused_lstm import can_fuse
from helpers import assert_matches, random
from recorded import Recorded

long = pytest.mark.long


def exported(inputs, outputs, path):
    model = keras.Model(inputs, outputs)
    for seed, weight in enumerate(model.weights):
        weight.assign(random(*weight.shape, seed=seed) / 2)
    dl4j_import.export(model, path, check=False)
    return model, tf.saved_model.load(path)


def in_a_session(path, arrays):
    """Runs as TensorFlow Serving and Java do. Gives each output, and whether the operation ran."""
    v1, results = tf.compat.v1, []
    with tf.Graph().as_default(), v1.Session() as session:
        signature = v1.saved_model.load(session, ["serve"], str(path)).signature_def
        (x,), (y,) = (
            [port.name for port in side.values()]
            for side in (signature["serving_default"].inputs, signature["serving_default"].outputs)
        )
        for array in arrays:
            trace, options = v1.RunMetadata(), v1.RunOptions(trace_level="SOFTWARE_TRACE")
            output = session.run(y, {x: array}, options, trace)
            ran = [n for device in trace.step_stats.dev_stats for n in device.node_stats]
            is_fused = any("= BlockLSTMV2" in n.timeline_label and n.output for n in ran)
            results.append((output, is_fused))
    return results


@long
@pytest.mark.parametrize("name", ["lstm_float", "graves_lstm_float"])
def test_a_server_runs_one_operation_unless_the_input_is_large(name, tmp_path, monkeypatch):
    recorded, path = Recorded.named(name), tmp_path / "served"
    model, (x,), (y,) = recorded.load(), recorded.inputs, recorded.outputs
    units = max(layer.cell.units for layer in model.layers if isinstance(layer, layers.RNN))
    monkeypatch.setattr(
        "dl4j_import.targets.saved_model.fused_lstm._MOST_KEPT", x[:, 0].size * units
    )
    dl4j_import.export(model, path)
    small, large, empty = in_a_session(path, [x, np.tile(x, (20, 1, 1)), x[:0]])
    assert (small[1], large[1], empty[1]) == (True, False, False)
    assert_matches([small[0], large[0][-len(x) :]], [y, y])
    assert empty[0].shape == y[:0].shape


@long
def test_given_states_both_directions_and_values_that_are_not_finite(tmp_path):
    x, state = keras.Input((None, 3), name="x"), keras.Input((5,), name="state")
    graves = layers.RNN(dl4j_layers.LSTMCell(5, peepholes=True), True, go_backwards=True)
    outputs = [graves(x, initial_state=[state, 2 * state])]
    outputs.append(layers.Bidirectional(layers.LSTM(2))(x))
    model, served = exported([x, state], outputs, tmp_path / "served")
    arrays = [np.float32(random(5, 6, 3)), np.float32(random(5, 5))]
    arrays[0][0, 2, 1], arrays[0][1, 3, 0], arrays[1][2, 4] = np.nan, np.inf, np.nan
    # The memory is not clipped, which the operation can do.
    arrays[1][3] *= 50
    for actual, expected in zip(served.serve(arrays), model(arrays), strict=True):
        assert np.isnan(actual[0]).any()
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, equal_nan=True)


@long
def test_the_file_still_compiles_and_has_a_gradient(tmp_path):
    port, x = keras.Input((None, 3)), tf.constant(np.float32(random(2, 6, 3)))
    model, served = exported(port, layers.LSTM(5)(port), tmp_path / "served")
    assert_matches(tf.function(served.serve, jit_compile=True)(x), model(x))

    def gradient(function):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)

    assert_matches(gradient(served.serve), gradient(model))
    assert_matches(tf.function(lambda: gradient(served.serve))(), gradient(model))


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.LSTM(5, "relu"),
        lambda: layers.LSTM(5, recurrent_activation="hard_sigmoid"),
        lambda: layers.LSTM(5, use_bias=False),
        lambda: layers.LSTM(5, dtype="float64"),
        lambda: layers.LSTM(5, dtype="mixed_float16"),
        lambda: layers.RNN(dl4j_layers.LSTMCell(5, masked=True)),
        lambda: layers.RNN(dl4j_layers.LSTMCell(5, layers.LeakyReLU())),
        lambda: layers.LSTM(5, return_state=True),
        lambda: layers.LSTM(5, stateful=True),
        lambda: layers.GRU(5),
    ],
)
def test_what_the_operation_does_not_suit_stays_a_loop(make):
    layer = make()
    layer(keras.Input((None, 3), batch_size=2))
    assert not can_fuse(layer)
