"""`Stepper` takes the (batch, features) that `rnnTimeStep` takes."""

import keras
import numpy as np
import pytest

import dl4j_import
from helpers import assert_matches
from recorded import Recorded

long = pytest.mark.long


def stepper(name, **options):
    recorded = Recorded.named(name)
    return recorded, dl4j_import.Stepper(
        dl4j_import.load(recorded.path, carry_state=True, **options)
    )


def stepwise(step, x, axis=2):
    return np.stack([step(each) for each in np.moveaxis(x, axis, 0)], axis)


@pytest.mark.parametrize(
    ("name", "axis"), [("steps_lstm", 2), pytest.param("steps_lstm_nwc", 1, marks=long)]
)
def test_single_steps_give_what_dl4j_gave(name, axis):
    recorded, step = stepper(name)
    assert_matches(stepwise(step, recorded.inputs[0], axis), recorded.outputs)


@long
def test_single_steps_channels_last_and_after_a_reload(tmp_path):
    recorded, step = stepper("steps_lstm", data_format="channels_last")
    dl4j_import.export(step.model, path := tmp_path / "model.keras")
    for each in step, dl4j_import.Stepper(keras.saving.load_model(path)):
        assert_matches(stepwise(each, recorded.inputs[0]), recorded.outputs)


def test_a_single_step_in_a_list():
    recorded, step = stepper("steps_lstm")
    x, y = recorded.inputs[0][:1, :, 0], recorded.outputs[0][:1, :, 0]
    for given in x.tolist(), [x]:
        step.reset()
        assert_matches(step(given), [y])


def test_a_wrong_shape_is_named_and_leaves_the_state():
    recorded, step = stepper("steps_lstm")
    n = recorded.inputs[0].shape[1]
    for shape in (), (n,), (2, n + 1), (2, n + 1, 4), (2, n, 0), (2, n, 1, 1):
        with pytest.raises(ValueError, match=rf"takes \(batch, {n}, time\), or \(batch, {n}\) for"):
            step(np.ones(shape))
    assert step.state is None
