"""Keras's `predict` gives what one call of DL4J's `output` gives."""

import runpy

import keras
import numpy as np
import pytest

import dl4j_import
from helpers import (
    assert_matches,
    chain,
    dense,
    graph,
    layer,
    layer_vertex,
    model_zip,
    preprocessor,
    random,
    sgd,
    vertex,
)

pytestmark = [pytest.mark.jax, pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")]
KERNEL, BIAS = random(3, 2, seed=1), random(2, seed=2)
PARAMETERS = np.concatenate([KERNEL.ravel("F"), BIAS])
MSE = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMSE"}
OUTPUT = layer("OutputLayer", nin=3, nout=2, lossFn=MSE, iUpdater=sgd(0.1))
# More than two of Keras's batches, and no whole number of them.
EXAMPLES = 70
WAYS = ["uncompiled", "compiled", "clone", "model.keras", "compiled.keras", "model.h5", "model.py"]


def obtained(way, source, folder, **options):
    model = dl4j_import.load(
        source, compile=way.startswith("compiled"), dl4j_version="1.0.0-M2.1", **options
    )
    assert model.compiled == way.startswith("compiled")
    if "." not in way:
        if way == "clone":
            weights, model = model.get_weights(), keras.models.clone_model(model)
            model.set_weights(weights)
        return model
    dl4j_import.export(model, path := folder / way, check=False)
    if way.endswith(".py"):
        return runpy.run_path(str(path))["load_model"]()
    return keras.saving.load_model(path)


@pytest.mark.parametrize("way", WAYS)
def test_a_row_for_each_step_stays_in_dl4js_order(way, tmp_path):
    source = model_zip(
        chain(OUTPUT, preprocessors={"0": preprocessor("RnnToFeedForward")}), PARAMETERS
    )
    model, x = obtained(way, source, tmp_path, input_shapes=(3, 5)), random(EXAMPLES, 3, 5)
    expected = np.concatenate([x[:, :, step] @ KERNEL + BIAS for step in range(5)])
    assert_matches(model.predict(x, verbose=0), expected)
    assert_matches(model.predict(x, 16, 0), expected)


@pytest.mark.parametrize("way", WAYS)
def test_float64_is_not_rounded(way, tmp_path):
    model = obtained(way, model_zip(chain(OUTPUT), PARAMETERS.astype("f8")), tmp_path)
    seconds = 1.7e9 + np.arange(EXAMPLES * 3).reshape(-1, 3)
    np.testing.assert_allclose(model.predict(seconds, verbose=0), seconds @ KERNEL + BIAS, 1e-13)
    assert keras.config.floatx() == "float32"


def test_float64_is_not_rounded_under_your_own_optimizer():
    model = dl4j_import.load(model_zip(chain(OUTPUT), PARAMETERS.astype("f8")), compile=False)
    model.compile(keras.optimizers.SGD(0.0), keras.losses.MeanAbsoluteError(dtype="float64"))
    seconds = 1.7e9 + np.arange(12).reshape(-1, 3)
    labels = seconds @ KERNEL + BIAS + 0.25
    assert model.evaluate(seconds, labels, verbose=0) == pytest.approx(0.25, rel=1e-4)
    assert model.fit(seconds, labels, verbose=0).history["loss"] == pytest.approx([0.25], rel=1e-4)


STACK = {"stacked": (vertex("StackVertex"), "a", "b")}
DENSE = layer_vertex(dense(3, 2))


def second_half(source):
    return vertex("UnstackVertex", **{"from": 1, "stackSize": 2}), source


@pytest.mark.parametrize(
    ("vertices", "rows"),
    [
        (STACK | {"out": (DENSE, "stacked")}, lambda a, b: np.concatenate([a, b])),
        (
            {
                "sum": (vertex("ElementWiseVertex", op="Add"), "a", "b"),
                "half": second_half("sum"),
                "out": (DENSE, "half"),
            },
            lambda a, b: (a + b)[EXAMPLES // 2 :],
        ),
    ],
)
def test_vertices_that_work_on_the_batch_get_all_of_it(vertices, rows):
    source = model_zip(graph(["a", "b"], vertices), PARAMETERS)
    model = dl4j_import.load(source, input_shapes=[(3,), (3,)], compile=False)
    a, b = random(2, EXAMPLES, 3)
    assert_matches(model.predict([a, b], verbose=0), rows(a, b) @ KERNEL + BIAS)


def test_a_model_that_takes_its_stack_apart_again_stays_a_stock_one():
    vertices = STACK | {"shared": (DENSE, "stacked"), "out": second_half("shared")}
    source = model_zip(graph(["a", "b"], vertices), PARAMETERS)
    model = dl4j_import.load(source, input_shapes=[(3,), (3,)], compile=False)
    a, b = random(2, EXAMPLES, 3)
    assert type(model).__module__.startswith("keras.")
    assert_matches(model.predict([a, b], verbose=0), b @ KERNEL + BIAS)
