"""Training steps against those that the real DL4J took."""

import re

import pytest

import dl4j_import
from dl4j.continue_training import continue_training
from dl4j_import import ModelWarning
from recorded import recording_id
from trained import NEEDS_LABEL_MASK, TRAINING, Trained, assert_same_progress, fault, progress

# Faults that depend on the data. test_training_batches.py shows their causes.
IN_THE_DATA = ("batch_fractional_mask", "batch_fractional_output_mask")
ALL = sorted(TRAINING.glob("*/*.zip"))
# Variants of what other recordings show.
VARIANTS = (
    r"(0.9.1|beta3|M1.1)/roles_|roles_(vae|graves|last_step|element_wise|center|prelu)"
    r"|(0.9.1|beta3)/image_mask_|image_mask_(reduced|loss_reduced|examples|examples_loss_layer)$"
    r"|(0.9.1|beta7)/batch_|rows_graph|batch_repeated_(?!(adam|amsgrad|adadelta)_float)"
)
# Older releases, for which the test of five steps stands in the default run, and costly variants.
LONG = r"^0|beta|/(roles_|batch_repeated_|tbptt_(?!lstm|masks)|loss_.*_(mask|weight))"
# One for each thing that a driver does.
ON_JAX = (
    r"M2.1/(tbptt_(masks|short_last_segment|short_back_length)|loss_center|gradnorm_batch_norm"
    r"|loss_several_outputs|batch_step_rows|schedule_map_epoch|updater_adam_float)$"
    r"|0.9.1/(updater_two_iterations|schedule_policy_step)"
)
RESUMED = [path for path in ALL if path.stem == "resume"]


def followed():
    for path in ALL:
        if fault(path) or path.stem in IN_THE_DATA or path == NEEDS_LABEL_MASK:
            continue
        name = recording_id(path)
        marks = [pytest.mark.jax] if re.search(ON_JAX, name) else []
        if re.search(VARIANTS, name):
            marks.append(pytest.mark.exhaustive)
        elif re.search(LONG, name):
            marks.append(pytest.mark.long)
        yield pytest.param(path, marks=marks)


@pytest.mark.filterwarnings("ignore:.*does not suit Loss")
@pytest.mark.filterwarnings("ignore:.*does not have one row per example")
@pytest.mark.filterwarnings("error::dl4j_import.ModelWarning")
@pytest.mark.parametrize("path", list(followed()), ids=recording_id)
def test_scores_parameters_state_and_counters_match(path, tmp_path):
    trained = Trained(path, path.parent.name)
    trained.assert_reproduced(trained.load(), tmp_path)


@pytest.mark.parametrize("path", list(filter(fault, ALL)), ids=recording_id)
def test_a_model_that_fit_would_train_otherwise_is_not_compiled(path):
    with pytest.warns(ModelWarning, match=f"not compiled.*{fault(path)}"):
        assert not Trained(path, path.parent.name).load().compiled


def test_an_uncompiled_model_trains_once_it_is_compiled_by_hand():
    trained = Trained.named("derivative_elu")
    with pytest.warns(ModelWarning, match="not compiled"):
        model = trained.load()
    model.compile("sgd", "mean_squared_error")
    first, second = trained.train(model, [0, 0])
    assert second < first


def five_steps_in_keras(path, folder):
    trained = Trained(path, path.parent.name)
    model = trained.load()
    trained.train(model, range(5))
    dl4j_import.save(model, folder / "middle.zip", like=path)
    return trained


@pytest.mark.parametrize("path", RESUMED, ids=recording_id)
def test_five_steps_in_keras_give_dl4js_checkpoint(path, tmp_path):
    trained = five_steps_in_keras(path, tmp_path)
    assert_same_progress(tmp_path / "middle.zip", trained.model_zip("middle"))
    assert progress(tmp_path / "middle.zip")[2][0] == 10


@pytest.mark.java
@pytest.mark.parametrize("path", RESUMED, ids=recording_id)
def test_five_in_dl4j_five_in_keras_and_five_in_dl4j(path, tmp_path):
    trained = five_steps_in_keras(path, tmp_path)
    continue_training(trained.release, tmp_path / "middle.zip", path, 5, tmp_path / "final.zip")
    assert_same_progress(tmp_path / "final.zip", trained.model_zip("final"))
