"""What users do with a network whose images take a mask. test_recordings.py has each layer."""

import keras
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import dl4j_import
from backends import on_tensorflow
from helpers import assert_matches
from recorded import Recorded
from trained import Trained, assert_same_progress

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")


@pytest.mark.parametrize("data_format", ["source", "channels_last"])
@pytest.mark.parametrize("name", ["image_mask_sentence", "image_mask_sentence_wide"])
def test_a_sentence_gets_its_mask_with_no_shape_given(name, data_format):
    recorded = Recorded.named(name)
    model = dl4j_import.load(recorded.path, masks=True, compile=False, data_format=data_format)
    arrays = [np.moveaxis(x, 1, -1) if data_format != "source" else x for x in recorded.feed()]
    assert_matches(model(arrays), recorded.outputs)


@on_tensorflow
def test_an_export_is_checked_on_images_that_fit_a_mask_of_fixed_size(tmp_path):
    recorded = Recorded.named("image_mask_both_axes")
    shapes = {"input_mask": (1, 5, 6)}
    model = dl4j_import.load(recorded.path, masks=["input"], input_shapes=shapes, compile=False)
    assert model.input_shape[0][2:] == (None, None)
    dl4j_import.export(model, tmp_path / "model.keras")
    reopened = keras.saving.load_model(tmp_path / "model.keras")
    assert_matches(reopened(recorded.feed()), recorded.outputs)


@on_tensorflow
def test_a_reopened_model_still_weighs_its_loss_with_the_feature_mask(tmp_path):
    trained = Trained.named("image_mask_loss_reduced")
    trained.load().save(tmp_path / "model.keras")
    trained.assert_reproduced(keras.saving.load_model(tmp_path / "model.keras"), tmp_path)


@on_tensorflow
def test_a_loss_asks_for_the_mask_that_the_model_does_not_compute(tmp_path):
    trained = Trained.named("image_mask_loss_unused")
    with pytest.raises(ValueError, match="needs a label mask"):
        trained.train(trained.load())
    model = trained.load()
    for step in range(trained.steps):
        (x, mask), y = trained.batch(step)
        pooled = sliding_window_view(mask, (2, 2), axis=(2, 3)).max(axis=(-2, -1))
        model.train_on_batch([x, mask], y, sample_weight=pooled)
    dl4j_import.save(model, tmp_path / "trained.zip", like=trained.path)
    assert_same_progress(tmp_path / "trained.zip", trained.model_zip("final"))
