"""A model that Keras saved again has lost its facts, but its normalizer is not applied twice."""

from pathlib import Path

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_import import ChoiceError, Normalizer, Pipeline, Table, UnsupportedError

SHAPES = Path(__file__).parents[2] / "samples/shapes"


def resaved(model, folder):
    model.save(folder / "again.keras")
    return folder / "again.keras"


@pytest.mark.long
def test_a_converted_normalizer_is_recognised(tmp_path):
    model = dl4j_import.load(SHAPES / "model.zip", normalize=Normalizer.image_scaler())
    file = resaved(model, tmp_path)
    pixels = np.load(SHAPES / "images.npy") * 255
    with pytest.raises(UnsupportedError, match="its normalizer is built in"):
        Pipeline(file, loader=lambda _: pixels, normalize=Normalizer.image_scaler())
    for stated in ({}, {"normalize": False}):
        results = Pipeline(file, loader=lambda _: pixels, **stated).predict(SHAPES / "images.npy")
        scores = [each.scores for each in results]
        np.testing.assert_allclose(scores, np.load(SHAPES / "dl4j_output.npy"), atol=1e-5)


def test_a_normalizer_that_a_pipeline_added_is_recognised(tmp_path):
    x = keras.Input((2,))
    plain = keras.Model(x, keras.layers.Identity()(x))
    with pytest.raises(ChoiceError, match="no normalizer from dl4j-import"):
        Pipeline(plain, loader=Table())
    scaler = Normalizer.min_max(np.array([[1.0, 10.0], [5.0, 30.0]]))
    file = resaved(Pipeline(plain, loader=Table(), normalize=scaler).model, tmp_path)
    with pytest.raises(UnsupportedError, match="its normalizer is built in"):
        Pipeline(file, loader=Table(), normalize=scaler)
    (tmp_path / "row.csv").write_text("2,25\n")
    (result,) = Pipeline(file, loader=Table()).predict(tmp_path / "row.csv")
    np.testing.assert_allclose(result.scores, [0.25, 0.75], atol=1e-6)
