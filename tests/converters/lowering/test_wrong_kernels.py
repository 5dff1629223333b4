"""Kernels and settings that are known to give other numbers are not used."""

import runpy

import keras
import numpy as np
import pytest

import dl4j_import
import dl4j_layers
from backends import BACKEND, training_pass
from helpers import chain, dense, layer, model_zip, random

pytestmark = [pytest.mark.jax, pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_of_equal_cells_in_a_volume_only_the_first_gets_the_gradient(dtype, tmp_path):
    window = {"kernelSize": [2, 3, 2], "stride": [2, 3, 2], "dataFormat": "NCDHW"}
    pooling = layer("Subsampling3DLayer", poolingType="MAX", **window)
    options = {"input_shapes": (1, 4, 3, 2), "dtype_policy": dtype, "compile": False}
    dl4j_import.load(chain(pooling), **options).save(tmp_path / "model.keras")
    model, x = keras.saving.load_model(tmp_path / "model.keras"), np.ones((1, 1, 4, 3, 2), dtype)
    # The second window has two largest cells, and others that are nearly as large.
    x[0, 0, 2, 1, 1] = x[0, 0, 3, 0, 0] = 1 + 1e-6
    gradient = training_pass(model, [x])["gradient of input 0"]
    assert np.argwhere(gradient[0, 0]).tolist() == [[0, 0, 0], [2, 1, 1]]


@pytest.fixture
def tf32():
    """Gives a function that turns TF32 on, and one that tells whether it is."""
    if BACKEND == "tensorflow":
        from tensorflow import config

        switches = config.experimental
        return (
            lambda: switches.enable_tensor_float_32_execution(True),
            switches.tensor_float_32_execution_enabled,
        )
    if BACKEND == "jax":
        from jax import config

        return (
            lambda: config.update("jax_default_matmul_precision", None),
            lambda: config.jax_default_matmul_precision != "highest",
        )
    from torch.backends import cudnn

    return lambda: setattr(cudnn, "allow_tf32", True), lambda: cudnn.allow_tf32


def test_a_float32_model_turns_tf32_off(tf32, tmp_path):
    (turn_on, is_on), parameters = tf32, random(8)
    turn_on()
    dl4j_import.load(model_zip(chain(dense(3, 2)), parameters.astype("f8")), compile=False)
    assert is_on()
    model = dl4j_import.load(model_zip(chain(dense(3, 2)), parameters), compile=False)
    assert not is_on()

    dl4j_import.export(model, tmp_path / "model.py", check=False)
    turn_on()
    runpy.run_path(str(tmp_path / "model.py"))["load_model"]()
    assert not is_on()

    dl4j_layers.InferenceModel(model.input, model.output).save(tmp_path / "model.keras")
    turn_on()
    keras.saving.load_model(tmp_path / "model.keras")
    assert not is_on()
