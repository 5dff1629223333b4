"""Training with unusual settings, and with models that the user has changed."""

import io
import json
import zipfile

import keras
import numpy as np
import pytest

import dl4j_import
from trained import Trained, progress

ADAM = "org.nd4j.linalg.learning.config.Adam"


def edited(name, change):
    """A recording's model, with `change` applied to its configuration."""
    case, result = Trained.named(name), io.BytesIO()
    with zipfile.ZipFile(case.path) as old, zipfile.ZipFile(result, "w") as new:
        tree = json.loads(old.read("configuration.json"))
        change(tree)
        new.writestr("configuration.json", json.dumps(tree))
        new.writestr("coefficients.bin", old.read("coefficients.bin"))
    return case, result.getvalue()


def on_layers(**keys):
    return lambda tree: [conf["layer"].update(keys) for conf in tree["confs"]]


def test_many_iterations_on_a_batch_equal_as_many_single_steps():
    def repeat(tree):
        for conf in tree["confs"]:
            conf["numIterations"] = 300

    case, source = edited("updater_adam", repeat)
    assert dl4j_import.describe(source).training.steps_per_batch == 300
    repeating, single = map(dl4j_import.load, (source, edited("updater_adam", len)[1]))
    repeating.train_on_batch(*case.batch(0))
    for _ in range(300):
        single.train_on_batch(*case.batch(0))
    for ours, expected in zip(repeating.get_weights(), single.get_weights(), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-6)


CYCLE = {
    "@class": "org.nd4j.linalg.schedule.CycleSchedule",
    "initialLearningRate": 0.0,
    "maxLearningRate": 0.1,
    "cycleLength": 20,
    "annealingLength": 2,
    "annealingDecay": 0.1,
}


@pytest.mark.parametrize(
    "updater",
    [
        {"@class": ADAM, "learningRateSchedule": CYCLE},
        {"@class": ADAM.replace("Adam", "Nesterovs"), "learningRate": 0.1, "momentum": 1.5},
    ],
)
def test_constants_that_dl4j_takes_are_taken(updater):
    case, source = edited("updater_adam", on_layers(iupdater=updater))
    model = dl4j_import.load(source)
    before = model.get_weights()[0]
    case.train(model, range(2))
    assert np.abs(model.get_weights()[0] - before).max() > 1e-6


@pytest.mark.parametrize(
    "change",
    [
        lambda tree: tree.update(iterationCount="Infinity"),
        lambda tree: tree.update(epochCount=1e30),
        lambda tree: tree["confs"][-1]["layer"]["lossFn"].update(weights="abc"),
        lambda tree: tree["confs"][-1]["layer"]["lossFn"].update(weights=[None]),
        on_layers(constraints=[{"params": {"W": 3}}]),
    ],
)
def test_a_damaged_training_field_spoils_only_training(change):
    with pytest.warns(dl4j_import.ModelWarning, match="not compiled"):
        assert dl4j_import.load(edited("updater_adam", change)[1]).weights


@pytest.mark.parametrize(
    ("trained", "like"), [("rmsprop", "nesterovs"), ("adam", "rmsprop"), ("adam", "adadelta")]
)
def test_state_is_not_written_as_another_updaters(trained, like, tmp_path):
    case = Trained.named(f"updater_{trained}")
    model = dl4j_import.load(case.path)
    case.train(model, range(1))
    with pytest.raises(dl4j_import.ExportError, match=f"not trained with {like}"):
        dl4j_import.save(model, tmp_path / "a.zip", like=Trained.named(f"updater_{like}").path)


def test_a_diverged_model_does_not_replace_its_source(tmp_path):
    path = tmp_path / "model.zip"
    path.write_bytes(Trained.named("updater_adam").path.read_bytes())
    model = dl4j_import.load(path)
    model.set_weights([each * np.nan for each in model.get_weights()])
    with pytest.raises(dl4j_import.ExportError, match="NaN"):
        dl4j_import.save(model, path, like=path)
    assert np.isfinite(progress(path)[0]).all()


def test_labels_may_be_given_by_name():
    case = Trained.named("updater_adam")
    model, (x, y) = dl4j_import.load(case.path), case.batch(0)
    score = model.train_on_batch(x, {model.output_names[0]: y})
    assert score == pytest.approx(case.expected_scores()[0], abs=1e-5)


def test_evaluation_needs_no_optimizer():
    case = Trained.named("updater_adam")
    model = dl4j_import.load(case.path)
    model.compile(None, model.loss)
    assert model.test_on_batch(*case.batch(0)) == pytest.approx(case.expected_scores()[0], abs=1e-5)


def test_updaters_are_refused_after_freezing(tmp_path):
    model = dl4j_import.load(Trained.named("updater_per_layer").path)
    next(layer for layer in model.layers if layer.weights).trainable = False
    model.compile(model.optimizer, model.loss)
    with pytest.raises(ValueError, match="compile it with a Keras optimizer"):
        model.train_on_batch(*Trained.named("updater_per_layer").batch(0))
    with pytest.raises(ValueError, match="compile it with a Keras optimizer"):
        model.save(tmp_path / "model.keras")


def test_metrics_find_the_classes_of_a_sequence():
    case = Trained.named("loss_rnn_output_ncw")
    model, x = dl4j_import.load(case.path), case.batch(0)[0]
    outputs = keras.ops.convert_to_numpy(model(x))
    labels = (outputs == outputs.max(axis=1, keepdims=True)).astype(outputs.dtype)
    model.compile(model.optimizer, model.loss, metrics=["accuracy"])
    assert model.test_on_batch(x, labels, return_dict=True)["accuracy"] == 1
