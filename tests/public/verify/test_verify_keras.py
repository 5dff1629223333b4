"""`verify` of a Keras model, against the real DL4J running its zip."""

import json

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_import.cli import main
from lifted_recorded import Case


@pytest.mark.java
@pytest.mark.parametrize("release", ["1.0.0-M2.1", "1.0.0-beta7"])
def test_a_keras_file(release, tmp_path, capsys):
    Case("several_outputs").model.save(path := tmp_path / "new.keras")
    assert main(["verify", str(path), "--dl4j", release, "--channels-first", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [row["shape"] for row in printed["outputs"]] == [[3, 4], [3, 6], [3, 1]]
    assert printed["compared"]["files"][0]["path"] == str(path)


@pytest.mark.java
def test_a_zip_that_is_behind_its_model(tmp_path):
    case = Case("embedding_lstm")
    dl4j_import.save(case.model, path := tmp_path / "model.zip")
    options = {"exported": path, "dl4j": "M2.1", "inputs": case.arrays, "helpers": False}
    assert dl4j_import.verify(case.model, **options).ok
    last = case.model.layers[-1]
    last.bias.assign(last.bias + 0.01)
    assert dl4j_import.verify(case.model, **options).first_difference == last.name


@pytest.mark.java
def test_a_model_without_weights():
    model = keras.Model(x := keras.Input((2,)), keras.layers.UnitNormalization()(x))
    tiny = np.float32([[3e-9, -4e-9]])
    assert dl4j_import.verify(model, dl4j="M2.1", inputs=tiny, helpers=False).ok


def test_what_is_refused_before_java_starts():
    model = Case("conv1d_plain").model
    with pytest.raises(dl4j_import.ModelError, match="compared with the real DL4J"):
        dl4j_import.verify(model, compare_kernels=True)
    with pytest.raises(dl4j_import.ModelError, match="in Keras's axis order"):
        dl4j_import.verify(model, dl4j="M2.1", inputs=np.ones((2, 3, 7)))
