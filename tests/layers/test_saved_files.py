"""What users saved with an earlier release still opens, computes, trains and exports."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
import dl4j_layers
from helpers import assert_matches, python, random
from saved_files import LAYERS, SAVED, TRAINED, classes_in
from trained import Trained

# Their gradient is a second solve, exact only to its tolerance. test_ode_recordings.py has Java's.
SOLVED_BACKWARDS = ("BatchStandardize", "OdeVertex")


def saved_arrays(name):
    with np.load(SAVED / f"{name}.npz") as stored:
        inputs, outputs = ([stored[k] for k in stored.files if k[0] == side] for side in "io")
    return inputs if inputs[1:] else inputs[0], outputs


def test_every_registered_class_is_listed():
    names = keras.saving.get_custom_objects()
    ours = {name.partition(">")[2] for name in names if name.startswith("dl4j_layers>")}
    assert ours == set(dl4j_layers.__all__)


@pytest.mark.parametrize("name", LAYERS)
def test_opens_and_exports_with_dl4js_numbers(name, tmp_path):
    model = keras.saving.load_model(SAVED / f"{name}.keras")
    inputs, outputs = saved_arrays(name)
    assert name in classes_in(model)
    assert_matches(model(inputs), outputs)
    dl4j_import.export(model, tmp_path / "served", check=False)
    served = tf.saved_model.load(tmp_path / "served")
    assert_matches(served.serve(inputs), outputs)


@pytest.mark.parametrize("name", LAYERS)
def test_gradients_equal_finite_differences(name):
    model = keras.saving.load_model(SAVED / f"{name}.keras")
    inputs = keras.tree.map_structure(tf.Variable, saved_arrays(name)[0])

    def total():
        outputs = keras.tree.flatten(model(keras.tree.map_structure(tf.identity, inputs)))
        return sum(tf.reduce_sum(tf.sin(tf.cast(y, "float64"))) for y in outputs)

    sources = model.trainable_variables or keras.tree.flatten(inputs)[:1]
    with tf.GradientTape() as tape:
        result = total()
    gradients = [tf.convert_to_tensor(each).numpy() for each in tape.gradient(result, sources)]
    assert any(gradient.any() for gradient in gradients)
    assert all(np.isfinite(gradient).all() for gradient in gradients)
    if name in SOLVED_BACKWARDS:
        return
    for source, gradient in zip(sources, gradients, strict=True):
        start, direction, ends = source.numpy(), random(*source.shape), []
        step = 1e-6 if model.compute_dtype == start.dtype == "float64" else 1e-3
        for distance in (step, -step):
            source.assign(start + distance * direction)
            ends.append(float(total()))
        source.assign(start)
        slope = (ends[0] - ends[1]) / (2 * step)
        assert np.sum(gradient * direction) == pytest.approx(slope, rel=10 * step, abs=step)


def test_importing_dl4j_layers_is_all_that_loading_needs():
    code = """
        import pathlib, sys
        sys.modules["dl4j_import"] = sys.modules["dl4j_converters"] = None
        import dl4j_layers, keras
        paths = pathlib.Path(sys.argv[1]).glob("*.keras")
        print(sum(keras.saving.load_model(path).built for path in paths))
    """
    assert int(python(code, SAVED)) == len(list(SAVED.glob("*.keras")))


@pytest.mark.parametrize("name", TRAINED)
def test_a_compiled_model_goes_on_training(name, tmp_path):
    model, trained = keras.saving.load_model(SAVED / f"{name}.keras"), Trained.named(TRAINED[name])
    assert name in classes_in(model)
    trained.assert_reproduced(model, tmp_path)
