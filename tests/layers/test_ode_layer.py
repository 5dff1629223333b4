"""`dl4j_layers.OdeVertex`, built directly, against analytic solutions."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
from dl4j_layers import OdeVertex
from helpers import assert_matches

RANDOM = np.random.default_rng(3)
A, DRIFT, Y0 = RANDOM.normal(size=(3, 3)), RANDOM.normal(size=3), RANDOM.normal(size=(2, 3))
TIGHT = {"abs_tol": 1e-9, "rel_tol": 1e-9, "dtype": "float64"}


def linear(matrix=A, drift=DRIFT, dtype="float64"):
    """dy/dt = y A + t drift."""
    y, t = keras.Input([len(matrix)], dtype=dtype), keras.Input([1], dtype=dtype)
    dense = keras.layers.Dense(len(matrix), use_bias=False, dtype=dtype)
    model = keras.Model([y, t], dense(keras.layers.Concatenate(dtype=dtype)([y, t])))
    dense.kernel.assign(np.vstack([matrix, drift]))
    return model


def exact(times, y0=Y0, matrix=A, drift=DRIFT):
    """The matrix exponential's solution, with t and 1 as two more states."""
    system = np.zeros((5, 5))
    system[:3, :3], system[3, :3], system[4, 3] = matrix, drift, 1
    start = np.hstack([y0, np.tile([times[0], 1], (len(y0), 1))])
    flows = [tf.linalg.expm(system * (t - times[0])).numpy() for t in times]
    return np.stack([(start @ flow)[:, :3] for flow in flows], axis=1)


@pytest.mark.parametrize("interpolate", [False, True])
@pytest.mark.parametrize("times", [[0.3, 0.301, 0.8, 0.8, 1.7], [1.0, 0.2, -0.6], [0.5, 0.5, 0.5]])
def test_a_linear_system_follows_its_solution(times, interpolate):
    layer = OdeVertex(
        linear(), times, True, return_sequences=True, interpolate=interpolate, **TIGHT
    )
    assert_matches(tf.function(layer)(Y0, training=False), exact(times), 1e-7)


def test_time_is_integrated_exactly_up_to_the_methods_order():
    y, t = keras.Input([1], dtype="float64"), keras.Input([1], dtype="float64")
    quartic = keras.Model([y, t], 5 * t**4 + 0 * y)
    layer = OdeVertex(quartic, [1, 3], True, abs_tol=1, rel_tol=1, dtype="float64")
    assert_matches(layer(np.array([[2.0]])), np.array([[2.0 + 3**5 - 1]]))


def gradients(layer, times, weights):
    y0, times = tf.constant(Y0), tf.constant([times], "float64")

    @tf.function
    def run():
        with tf.GradientTape() as tape:
            tape.watch([y0, times])
            loss = tf.reduce_sum(layer([y0, times], training=True) * weights)
        return tape.gradient(loss, [y0, times, *layer.trainable_variables])

    return np.concatenate([np.ravel(each) for each in run()])


@pytest.mark.parametrize(
    ("gradient", "interpolate", "times"),
    [
        ("adjoint", True, [0.1, 0.4, 0.9]),
        ("adjoint", True, [0.8, -0.2]),
        ("direct", True, [0.9, 0.4, 0.1]),
        ("direct", False, [0.1, 0.9, 0.4]),
    ],
)
def test_gradients_are_those_of_the_exact_solution(gradient, interpolate, times):
    weights = np.random.default_rng(1).normal(size=(2, len(times), 3))
    options = {"gradient": gradient, "interpolate": interpolate, **TIGHT}
    layer = OdeVertex(linear(), None, True, return_sequences=True, **options)

    def loss(flat):
        y0, moments, kernel = np.split(flat, [6, 6 + len(times)])
        *matrix, drift = kernel.reshape(4, 3)
        return np.sum(exact(moments, y0.reshape(2, 3), np.array(matrix), drift) * weights)

    point = np.concatenate([Y0.ravel(), times, A.ravel(), DRIFT])
    nudges = np.eye(point.size) * 1e-5
    expected = np.array([(loss(point + each) - loss(point - each)) / 2e-5 for each in nudges])
    assert_matches(gradients(layer, times, weights), expected, 1e-6)


def test_the_adjoint_matches_direct_backpropagation_on_a_network():
    keras.utils.set_random_seed(5)
    options = {"bias_initializer": "random_normal", "dtype": "float64"}
    layers = [keras.layers.Dense(5, "tanh", **options), keras.layers.Dense(3, **options)]
    dynamics = keras.Sequential([keras.Input([3], dtype="float64"), *layers])
    adjoint, direct = (
        gradients(OdeVertex(dynamics, None, gradient=each, **TIGHT), [0.2, 1.5], Y0[::-1])
        for each in ("adjoint", "direct")
    )
    assert np.abs(direct).min() > 1e-4
    assert_matches(adjoint, direct, 1e-7)


@pytest.mark.parametrize(("gradient", "keeps_steps"), [("adjoint", False), ("direct", True)])
def test_only_direct_backpropagation_keeps_the_steps(gradient, keeps_steps):
    model = keras.Sequential(
        [keras.Input([3]), OdeVertex(keras.layers.Dense(3), gradient=gradient)]
    )

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(x, training=True))
        return tape.gradient(loss, model.trainable_variables)

    graph = step.get_concrete_function(tf.TensorSpec([None, 3])).graph.as_graph_def()
    operations = {node.op for function in graph.library.function for node in function.node_def}
    assert ("TensorListPushBack" in operations) == keeps_steps


@pytest.mark.parametrize(
    ("dynamics", "options", "start"),
    [
        (keras.ops.square, {"times": [0, 2]}, 1.0),
        (keras.ops.negative, {}, np.nan),
        (lambda y: -1e6 * y, {"max_steps": 50}, 1.0),
        (lambda y: -1e3 * y, {"min_step": 0.1}, 1.0),
        (keras.ops.negative, {"times": [0, np.inf], "max_steps": 50}, 1.0),
        (keras.ops.square, {"times": [0, 2, 3], "interpolate": False}, 1.0),
    ],
    ids=["unbounded", "nan", "stiff", "min_step", "endless", "by_interval"],
)
def test_a_solve_that_does_not_converge_raises(dynamics, options, start):
    y = keras.Input([1])
    model = keras.Model(y, OdeVertex(keras.Model(y, dynamics(y)), name="flow", **options)(y))
    with pytest.raises(tf.errors.InvalidArgumentError, match="flow: the solve did not converge"):
        model.predict(np.array([[start]]), verbose=0)


def test_failure_survives_export_and_is_nan_under_xla(tmp_path):
    y = keras.Input([1])
    model = keras.Model(y, OdeVertex(keras.Model(y, y * y), [0, 0.5])(y))
    dl4j_import.export(model, tmp_path / "served")
    served = tf.saved_model.load(tmp_path / "served")
    assert_matches(served.serve([[1.0], [-2.0]]), np.array([[2.0], [-1.0]]), 1e-4)
    with pytest.raises(tf.errors.InvalidArgumentError, match="did not converge"):
        served.serve([[3.0]])
    assert np.isnan(tf.function(model, jit_compile=True)(tf.constant([[3.0]]))).all()


def test_an_adjoint_that_does_not_converge_raises():
    layer = OdeVertex(linear(), None, True, backward={"max_steps": 2}, **TIGHT)
    with pytest.raises(tf.errors.InvalidArgumentError, match="backward solve did not converge"):
        gradients(layer, [0, 1], Y0)


@pytest.mark.parametrize(
    ("times", "message"),
    [([[0, 1, 2], [0, 1, 3]], "same times"), ([[0, 2, 1]], "needs sorted times")],
)
def test_times_that_make_no_sense_raise(times, message):
    layer = OdeVertex(linear(), None, True, **TIGHT)
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        layer([Y0, np.array(times, float)])


@pytest.mark.parametrize(
    ("dynamics", "options", "message"),
    [
        (keras.layers.Dense(4), {}, "must keep the state's shape"),
        (keras.layers.BatchNormalization(), {}, "BatchStandardize"),
        (keras.layers.Identity(), {"times": None}, r"takes \[state, times\]"),
        (keras.layers.Identity(), {"times": [1]}, "a start and an end"),
        (keras.layers.Identity(), {"gradient": "exact"}, "'adjoint' or 'direct'"),
        (keras.layers.Identity(), {"abs_tol": 0, "rel_tol": 0}, "must be positive"),
    ],
)
def test_misuse_is_refused(dynamics, options, message):
    with pytest.raises(ValueError, match=message):
        OdeVertex(dynamics, **options)(keras.Input([3]))


def test_later_layers_stay_in_training_mode():
    still = keras.layers.Rescaling(0.0)
    model = keras.Sequential([keras.Input([400]), OdeVertex(still), keras.layers.Dropout(0.5)])
    assert set(np.unique(model(np.ones((1, 400)), training=True))) == {0, 2}


@pytest.mark.parametrize("gradient", ["adjoint", "direct"])
def test_fit_finds_a_decay_rate(gradient):
    rate = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    model = keras.Sequential([keras.Input([1]), OdeVertex(rate, [0, 2], gradient=gradient)])
    model.compile(keras.optimizers.SGD(0.2), "mse")
    x = np.linspace(-1, 1, 320)[:, None]
    model.fit(x, x * np.exp(-0.3 * 2), batch_size=8, epochs=3, verbose=0)
    assert rate.kernel.numpy().item() == pytest.approx(-0.3, abs=1e-4)


@pytest.mark.parametrize(("start", "is_input"), [(1.7e9, False), (4e6, True), (-5e5, True)])
def test_late_times_lose_no_precision(start, is_input):
    y0, times = np.ones((1, 1), "float32"), [start, start + 2]
    layer = OdeVertex(keras.layers.Rescaling(-1.0), None if is_input else times)
    result = layer([y0, np.float32([times])] if is_input else y0)
    assert_matches(result, np.exp([[-2.0]]), 1e-4)


def decay(rate, **options):
    y = keras.Input([1])
    return OdeVertex(keras.Model(y, -rate(y) * y), **options)


@pytest.mark.long
def test_only_direct_backpropagation_has_second_derivatives():
    def second(layer):
        x = tf.ones((1, 1))
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                square = layer(x) ** 2
            first = inner.gradient(square, x)
        return outer.gradient(first, x)

    # y(1) = x / (1 + x)
    assert_matches(
        second(decay(lambda y: y, gradient="direct", rel_tol=1e-6)), np.array([[-0.125]]), 1e-3
    )
    with pytest.raises(LookupError, match="second derivatives need"):
        second(decay(lambda y: y))


def test_a_rejected_attempts_nan_stays_out_of_the_gradient():
    layer = decay(keras.ops.sqrt, times=[0, 100], abs_tol=1e-3, rel_tol=1e-3, gradient="direct")
    x = tf.ones((1, 1))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = layer(x, training=True)
    # y(t) = (x ** -0.5 + t / 2) ** -2; the tolerance is far above the state.
    assert tape.gradient(y, x).numpy().item() == pytest.approx(51.0**-3, rel=0.5)


def test_an_empty_batch_passes():
    layer = OdeVertex(keras.layers.Rescaling(-1.0), None)
    assert layer([np.zeros((0, 3)), np.zeros((0, 2))]).shape == (0, 3)
