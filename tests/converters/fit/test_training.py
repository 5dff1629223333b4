"""Training steps against those that the real DL4J took."""

import re

import numpy as np
import pytest

import dl4j_import
from dl4j.continue_training import continue_training
from dl4j_import import ModelWarning
from recorded import recording_id
from trained import NEEDS_LABEL_MASK, TRAINING, Trained, assert_same_progress, fault, progress

# Faults that depend on the data. test_training_batches.py shows their causes.
IN_THE_DATA = (
    "batch_fractional_mask",
    "batch_fractional_output_mask",
    "batch_graves_gaps",
    "batch_last_step_gaps",
    "batch_last_step_padded",
    "derivative_softmax_gaps",
)
NOT_COMPILED = {"loss_ocnn": "OCNN's loss", "schedule_ramp": "RampSchedule does not record"}
ALL = sorted(TRAINING.glob("*/*.zip"))
OLD_TRUNCATION = TRAINING / "0.8.0" / "tbptt_lstm.zip"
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
OLD_PRELU = TRAINING / "1.0.0-beta3" / "roles_prelu.zip"
RESUMED = [path for path in ALL if path.stem == "resume"]


def followed():
    for path in ALL:
        is_apart = path.stem in (*NOT_COMPILED, *IN_THE_DATA) or path in (OLD_TRUNCATION, OLD_PRELU)
        if fault(path) or is_apart or path == NEEDS_LABEL_MASK:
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
def test_a_fault_that_is_not_copied_is_named(path):
    trained = Trained(path, path.parent.name)
    with pytest.warns(ModelWarning, match=fault(path)):
        model = trained.load()
    frozen = [v for v in model.non_trainable_weights if not v.name.startswith("moving_")]
    before = [variable.numpy() for variable in frozen]
    assert trained.train(model, range(2))[0] == pytest.approx(trained.array("scores")[0], abs=1e-4)
    np.testing.assert_equal([variable.numpy() for variable in frozen], before)


def test_old_truncation_is_followed_until_a_segment_starts_from_a_state():
    trained = Trained(OLD_TRUNCATION, "0.8.0")
    with pytest.warns(ModelWarning, match="leaves the state that a segment starts from"):
        model = trained.load()
    segments = trained.array("segment_scores")[0], trained.array("scores_after_loading")[0]
    assert trained.train(model, range(1))[0] == pytest.approx(np.mean(segments), abs=1e-4)


def test_an_old_prelu_whose_slopes_are_overwritten_is_named():
    trained = Trained(OLD_PRELU, "1.0.0-beta3")
    with pytest.warns(ModelWarning, match="overwrites a PReLULayer's slopes"):
        model = trained.load()
    first, bias, slopes, last, last_bias = (variable.numpy() for variable in model.weights)
    (x, y), noise = trained.batch(0), 0.125
    hidden = np.tanh(x @ (first + noise) + bias)
    odds = np.exp(np.where(hidden > 0, hidden, slopes * hidden) @ (last + noise) + last_bias)
    errors = odds / odds.sum(axis=1, keepdims=True) - y
    gradient = (errors @ (last + noise).T * np.minimum(hidden, 0)).sum(axis=0)
    # DL4J adds the penalties after the backward pass, so its score shows what the slopes then hold.
    ours, theirs = (0.02 * abs(w).sum() + 0.025 * (w * w).sum() for w in (slopes, gradient))
    score = trained.train(model, range(1))[0]
    assert score - ours + theirs == pytest.approx(trained.array("scores")[0], abs=1e-7)


@pytest.mark.parametrize("name", NOT_COMPILED)
def test_what_cannot_carry_over_is_named(name):
    with pytest.warns(ModelWarning, match=f"not compiled.*{NOT_COMPILED[name]}"):
        assert not Trained.named(name).load().compiled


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
