"""A failure here means that Keras or TensorFlow changed a private name: mend keras_internals."""

import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf

from dl4j_layers import keras_internals as internals

X = np.array([[1.0, -2.0, 3.0]], "float32")


@pytest.fixture
def model():
    x = keras.Input((3,), name="x")
    hidden = keras.layers.Dense(4, name="hidden")(x)
    return keras.Model(x, keras.layers.Dense(2, "softmax", name="last")(hidden))


def test_layers_are_found_at_any_depth():
    inner = keras.layers.LSTM(2)
    outer = keras.layers.TimeDistributed(inner)
    assert internals.all_layers(outer) == [outer, inner, inner.cell]
    assert internals.all_layers(internals.maker_of(keras.Input((3,)) + 1)) == []


def test_calls_are_listed_from_the_last(model):
    sequential = keras.Sequential([keras.Input((3,), name="x"), *model.layers[1:]])
    for each in (model, sequential):
        calls = internals.calls_last_to_first(each)
        assert [call.operation.name for call in calls] == ["last", "hidden", "x"]
        assert calls[0].input_tensors[0] is calls[1].outputs[0]
        assert calls[0].arguments.kwargs == {}


def test_a_tensor_tells_its_layer(model):
    assert internals.maker_of(model.output).name == "last"


def test_a_tensor_tells_which_call_of_a_shared_layer_made_it():
    shared, x = keras.layers.Dense(3), keras.Input((3,))
    second = shared(first := shared(x))
    assert internals.call_that_made(first).input_tensors[0] is x
    assert internals.call_that_made(second).input_tensors[0] is first


def test_a_graph_runs_with_one_layer_replaced(model):
    def run(layer, x):
        return x if layer.name == "last" else layer(x)

    result = internals.run_graph(model, internals.flat_inputs(model, X), run)
    assert np.allclose(result, X @ model.get_weights()[0])


def test_a_built_model_takes_one_more_weight(model):
    weight = internals.add_weight_once_built(model, (5,), initializer="zeros")
    assert any(each is weight for each in model.weights)


def test_the_compiled_loss_and_metrics_are_reached(model):
    model.compile("sgd", "mse", metrics=["mae"])
    loss, metrics = internals.compiled_parts(model)
    for part in (loss, metrics):
        assert not part.built
        part.build(model.output, model.output)
    metrics.update_state(np.zeros((1, 2)), np.full((1, 2), 3.0), None)
    assert metrics.result() == {"mae": 3}


def test_a_model_knows_the_strategy_that_it_was_made_under(model):
    with tf.distribute.OneDeviceStrategy("CPU:0").scope():
        distributed = keras.Sequential()
    assert internals.is_distributed(distributed)
    assert not internals.is_distributed(model)


@pytest.mark.parametrize(
    ("kind", "make", "after_one_step"),
    [
        ("nesterovs", lambda: keras.optimizers.SGD(0.5, 0.9, nesterov=True), [-1]),
        ("adam", lambda: keras.optimizers.Adam(0.5, 0.9, 0.8), [0.2, 0.8]),
        ("amsgrad", lambda: keras.optimizers.Adam(0.5, 0.9, 0.8, amsgrad=True), [0.2, 0.8, 0.8]),
        ("adadelta", lambda: keras.optimizers.Adadelta(1.0, 0.75, 1.0), [1, 0.5]),
    ],
)
def test_an_optimizers_state_is_found_by_variable(kind, make, after_one_step):
    optimizer, variables = make(), [keras.Variable(1.0), keras.Variable(1.0)]
    with internals.untracked_indices(optimizer):
        optimizer.build(variables)
    optimizer.apply([tf.constant(7.0), tf.constant(2.0)], variables)
    index = internals.variable_index(optimizer, variables[1])
    state = [getattr(optimizer, name)[index].numpy() for name in internals.STATE_LISTS[kind]]
    assert np.allclose(state, after_one_step)
    with pytest.raises(KeyError):
        internals.variable_index(optimizer, keras.Variable(1.0))


def test_weights_become_constants(model):
    traced = tf.function(model, autograph=False).get_concrete_function(tf.TensorSpec(X.shape))
    function, graph, _ = internals.with_constant_weights(traced, lambda _: False)
    assert "ReadVariableOp" not in {node.op for node in graph.node}
    assert np.allclose(function(tf.constant(X))[0], model(X))
    _, graph, left_out = internals.with_constant_weights(traced, lambda _: True)
    assert sum(np.sum(x) for x in left_out.values()) == pytest.approx(
        sum(np.sum(x) for x in traced.variables)
    )
    assert not any(n.attr["value"].tensor.tensor_content for n in graph.node if n.name in left_out)


def test_the_methods_that_we_replace_are_still_called():
    assert "self._maybe_symbolic_build(" in inspect.getsource(keras.Model.fit)
    assert f"self.{internals.DRAWS_DROPOUT_MASKS}(" in inspect.getsource(keras.layers.RNN.call)
