"""What the tests of kernels need from each of Keras's backends."""

import keras
import numpy as np
import pytest

from dl4j_import.checking.difference import relative_error
from helpers import TOLERANCES

BACKEND = keras.backend.backend()
on_tensorflow = pytest.mark.skipif(BACKEND != "tensorflow", reason="needs TensorFlow's backend")


def has_gpu():
    if BACKEND == "tensorflow":
        import tensorflow as tf

        return bool(tf.config.list_logical_devices("GPU"))
    if BACKEND == "jax":
        import jax

        return jax.default_backend() == "gpu"
    import torch

    return torch.cuda.is_available()


def differentiated(function, values):
    """`function(values)` is (a number, anything else); returns the latter and the gradients."""
    if BACKEND == "jax":
        import jax

        gradients, rest = jax.jit(jax.grad(function, has_aux=True))(values)
        return rest, gradients
    if BACKEND == "torch":
        import torch

        torch.manual_seed(0)  # Its dropout does not use the seeds of Keras.
        total, rest = function([value.requires_grad_() for value in values])
        return rest, torch.autograd.grad(total, values, allow_unused=True, materialize_grads=True)
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(values)
        total, rest = function(values)
    gradients = tape.gradient(total, values, unconnected_gradients="zero")
    return rest, [tf.convert_to_tensor(each) for each in gradients]


def training_pass(model, arrays):
    """The outputs, the gradients and the moving statistics of one pass in training mode."""
    pairs = zip(arrays, model.inputs, strict=True)
    given = [
        *(np.asarray(a, x.dtype) for a, x in pairs),
        *(v.numpy() for v in model.trainable_variables),
    ]
    # With the same seeds, dropout drops the same values in every model.
    fixed, count = (
        [
            keras.ops.zeros_like(v.value) if v.name == "seed_generator_state" else v.value
            for v in model.non_trainable_variables
        ],
        len(arrays),
    )

    def score(values):
        inputs = values[:count] if count > 1 else values[0]
        outputs, updated = model.stateless_call(values[count:], fixed, inputs, training=True)
        outputs = keras.tree.flatten(outputs)
        random = np.random.default_rng(99)
        # Random weights, since a plain sum has no gradient through a softmax or a batch norm.
        factors = [random.normal(size=y.shape).astype(model.compute_dtype) for y in outputs]
        terms = [
            keras.ops.sum(keras.ops.multiply(*pair)) for pair in zip(outputs, factors, strict=True)
        ]
        pairs = zip(model.non_trainable_variables, updated, strict=True)
        return sum(terms), (outputs, [new for v, new in pairs if v.name.startswith("moving")])

    values = [keras.ops.convert_to_tensor(each, each.dtype.name) for each in given]
    (outputs, statistics), gradients = differentiated(score, values)
    outputs, statistics, gradients = (
        [keras.ops.convert_to_numpy(each) for each in part]
        for part in (outputs, statistics, gradients)
    )
    # As one vector: a bias before a batch norm has a gradient of nothing but rounding.
    flat = np.concatenate([[], *(each.ravel() for each in gradients[count:])])
    return {
        **{f"output {i}": each for i, each in enumerate(outputs)},
        **{f"statistic {i}": each for i, each in enumerate(statistics)},
        **{f"gradient of input {i}": each for i, each in enumerate(gradients[:count])},
        "gradient of the parameters": flat,
    }


def assert_paths_agree(fast, reference, arrays):
    ours, theirs = training_pass(fast, arrays), training_pass(reference, arrays)
    assert ours.keys() == theirs.keys()
    assert np.any(ours["gradient of input 0"]) or np.any(ours["gradient of the parameters"])
    errors = {name: relative_error(ours[name], theirs[name]) for name in ours}
    assert max(errors.values()) <= TOLERANCES[fast.compute_dtype], errors
