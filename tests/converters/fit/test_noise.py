"""Dropout and weight noise, by their statistics."""

import keras
import numpy as np
import pytest

import dl4j_import
from helpers import CONF, chain, layer, model_zip, random, sgd

as_array = keras.ops.convert_to_numpy
SIZE = 200
L2 = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossL2"}


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(1)


def identity(**fields):
    """With zero labels its score is the sum of the squared outputs, and it never learns."""
    output = layer(
        "OutputLayer", nin=SIZE, nout=SIZE, hasBias=False, lossFn=L2, iupdater=sgd(0), **fields
    )
    return dl4j_import.load(model_zip(chain(output), np.eye(SIZE, dtype="float32").ravel()))


def mean_square(model, x):
    model.reset_metrics()
    return model.train_on_batch(x, np.zeros_like(x)) / SIZE


def dropout(name, **fields):
    return {"@class": f"{CONF}.dropout.{name}", **fields}


# With the mean square of a standard normal input afterwards.
KINDS = [
    ("Dropout", "p", 0.8, 1.25),
    ("SpatialDropout", "p", 0.5, 2),
    ("AlphaDropout", "p", 0.7, 1),
    ("GaussianDropout", "rate", 0.2, 1.25),
    ("GaussianNoise", "stddev", 0.5, 1.25),
    ("GaussianNoise", "stddev", 2, 5),
]


@pytest.mark.parametrize(("name", "key", "size", "expected"), KINDS)
@pytest.mark.parametrize("scheduled", [False, True])
def test_dropout_acts_on_the_input_in_training_only(name, key, size, expected, scheduled):
    first = 1 if key == "p" else 0
    schedule = {"@class": "org.nd4j.linalg.schedule.MapSchedule", "values": {"0": first, "1": size}}
    fields = {key: "NaN", f"{key}Schedule": schedule} if scheduled else {key: size}
    model, x = identity(idropout=dropout(name, **fields)), random(500, SIZE)
    assert mean_square(model, x) == pytest.approx(1 if scheduled else expected, rel=0.03)
    assert mean_square(model, x) == pytest.approx(expected, rel=0.03)
    np.testing.assert_allclose(as_array(model(x)), x, atol=1e-6)


@pytest.mark.parametrize(("keep", "expected"), [(0.8, 1.25), (0.0, 1), (1.0, 1)])
def test_the_old_field_is_the_chance_to_keep(keep, expected):
    assert mean_square(identity(dropOut=keep), np.ones((500, SIZE))) == pytest.approx(
        expected, rel=0.02
    )


def test_spatial_dropout_drops_whole_channels():
    pool = layer("SubsamplingLayer", kernelSize=[1, 1])
    configuration = chain(pool, layer("DropoutLayer", idropout=dropout("SpatialDropout", p=0.75)))
    y = dl4j_import.load(configuration, input_shapes=(40, 3, 2))(
        np.ones((50, 40, 3, 2)), training=True
    )
    y = as_array(y)
    assert not np.ptp(y, axis=(2, 3)).any()
    assert np.mean(y == 0) == pytest.approx(0.25, abs=0.04)


@pytest.mark.jax
@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("DropConnect", {"weightRetainProb": 0.6}, 0.6),
        (
            "WeightNoise",
            {"additive": True, "distribution": {"normal": {"mean": 0, "std": 0.1}}},
            1 + SIZE / 100,
        ),
        (
            "WeightNoise",
            {"additive": False, "distribution": {"uniform": {"lower": 1, "upper": 3}}},
            13 / 3,
        ),
    ],
)
def test_weight_noise(name, fields, expected):
    model = identity(weightNoise={"@class": f"{CONF}.weightnoise.{name}", **fields})
    x = np.eye(SIZE, dtype="float32") * SIZE**0.5
    assert np.mean([mean_square(model, x) for _ in range(20)]) == pytest.approx(expected, rel=0.04)
    np.testing.assert_allclose(as_array(model(x)), x, atol=1e-5)


def test_a_frozen_layer_has_no_dropout():
    inner = layer("DropoutLayer", idropout=dropout("Dropout", p=0.5))
    model = dl4j_import.load(
        chain({"@class": f"{CONF}.layers.misc.FrozenLayer", "layer": inner}), input_shapes=(9,)
    )
    assert np.all(as_array(model(np.ones((9, 9)), training=True)) == 1)
