"""`save` with `like` keeps the old configuration, so it must refuse edits that change outputs."""

import keras
import pytest

import dl4j_import
from helpers import ROOT

SOURCE = ROOT / "samples/shapes/model.zip"


@pytest.mark.long
@pytest.mark.parametrize("name", ["conv1", "conv2", "hidden"])
def test_an_edit_that_shows_only_on_large_values_is_refused(name, tmp_path):
    model = dl4j_import.load(SOURCE)
    model.get_layer(name).activation = keras.activations.relu6
    with pytest.raises(dl4j_import.ExportError, match="Only the weights may differ"):
        dl4j_import.save(model, tmp_path / "copy.zip", like=SOURCE)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.long
def test_an_edit_that_acts_only_in_training_is_not_written(tmp_path):
    model = dl4j_import.load(SOURCE)
    dropped = keras.layers.Dropout(0.5)(model.get_layer("hidden").output)
    edited = keras.Model(model.input, model.get_layer("shape")(dropped))
    dl4j_import.save(edited, tmp_path / "copy.zip", like=SOURCE)
    assert dl4j_import.read(tmp_path / "copy.zip").network == dl4j_import.read(SOURCE).network
