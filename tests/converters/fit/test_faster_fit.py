"""`fit` takes DL4J's steps with XLA and with several steps in one call."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
from dl4j_converters.lowering.origin import epoch_counter
from dl4j_layers.training.schedules import value_at
from helpers import CONF, chain, layer, model_zip, sgd
from trained import TOLERANCE, TRAINING, Trained, assert_same_progress

# A recording has nine batches of four examples and one of three, so the last call is short too.
BATCH, STEPS_PER_CALL = 4, 4
IN_CI = (
    "1.0.0-M2.1/updater_adam_float",
    "1.0.0-M2.1/schedule_map_epoch",
    "1.0.0-M2.1/schedule_momentum",
    "1.0.0-M2.1/layer_batch_norm",
    "1.0.0-M2.1/tbptt_masks",
    "1.0.0-M2.1/tbptt_short_last_segment",
    "0.9.1/schedule_policy_step",
    "0.9.1/updater_two_iterations",
)


def faster(model):
    model.compile(model.optimizer, model.loss, jit_compile=True, steps_per_execution=STEPS_PER_CALL)
    assert model.jit_compile, "a layer has opted out"
    return model


def fit_as_recorded(trained, model):
    """Returns the loss of the last epoch, and that epoch's steps."""
    for start, stop in itertools.pairwise([0, *trained.manifest["epoch_ends"], trained.steps]):
        batches = [trained.batch(step) for step in range(start, stop)]
        x, y, *masks = keras.tree.map_structure(
            lambda *parts: None if parts[0] is None else np.concatenate(parts), *batches
        )
        options = {"sample_weight": masks[0] if masks else None, "shuffle": False, "verbose": 0}
        history = model.fit(x, y, BATCH, **options)
    # DL4J's last epoch had not ended.
    epoch_counter(model).epochs -= 1
    return history.history["loss"][0], range(start, stop)


@pytest.mark.parametrize(
    "name",
    ["1.0.0-M2.1/schedule_adam", *(pytest.param(name, marks=pytest.mark.long) for name in IN_CI)],
)
def test_parameters_state_counters_and_loss_match(name, tmp_path):
    trained = Trained(TRAINING / f"{name}.zip", name.partition("/")[0])
    model = faster(trained.load())
    loss, steps = fit_as_recorded(trained, model)
    dl4j_import.save(model, tmp_path / "out.zip", like=trained.path, dl4j_version=trained.release)
    assert_same_progress(tmp_path / "out.zip", trained.model_zip("final"))
    # With several iterations on a batch, DL4J reports the last score and Keras their mean.
    if "two_iterations" not in name:
        sizes = [len(trained.array(f"step_{step}_input_0")) for step in steps]
        expected = np.average(trained.expected_scores()[steps], weights=sizes)
        assert loss == pytest.approx(expected, abs=TOLERANCE)


HALF = {"@class": "org.nd4j.linalg.schedule.MapSchedule", "values": {"0": 0.5}}
DROPOUT = {"@class": f"{CONF}.dropout.Dropout"}


@pytest.mark.parametrize(
    ("noise", "scale"),
    [
        ({"idropout": {**DROPOUT, "p": 0.5}}, 2),
        pytest.param(
            {"idropout": {**DROPOUT, "p": "NaN", "pSchedule": HALF}}, 2, marks=pytest.mark.long
        ),
        pytest.param(
            {"weightNoise": {"@class": f"{CONF}.weightnoise.DropConnect", "weightRetainProb": 0.5}},
            1,
            marks=pytest.mark.long,
        ),
    ],
)
def test_noise_is_drawn_anew_in_each_step(noise, scale):
    """The loss is the sum of the first layer's outputs, so a weight falls whenever it is kept."""
    keras.utils.set_random_seed(1)
    size, steps = 4000, 2 * STEPS_PER_CALL
    loss = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossWasserstein"}
    first = layer("DenseLayer", nin=1, nout=size, hasBias=False, iupdater=sgd(1))
    last = layer(
        "OutputLayer", nin=size, nout=1, hasBias=False, lossFn=loss, iupdater=sgd(0), **noise
    )
    parameters = np.repeat(np.float32([0, 1]), size)
    model = faster(dl4j_import.load(model_zip(chain(first, last), parameters)))
    model.fit(np.ones((steps, 1)), np.ones((steps, 1)), batch_size=1, verbose=0)
    times_kept = -model.get_weights()[0] / scale
    # A binomial distribution. One draw for each call would give four times this variance.
    assert times_kept.mean() == pytest.approx(steps / 2, rel=0.03)
    assert times_kept.var() == pytest.approx(steps / 4, rel=0.1)


def test_batch_callbacks_run_once_for_each_call():
    trained, ends = Trained.named("updater_adam_float"), []
    model, (x, y) = trained.load(), trained.batch(0)
    model.compile(model.optimizer, model.loss, steps_per_execution=3)
    first = int(model.optimizer.iterations)
    note = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: ends.append(int(model.optimizer.iterations) - first)
    )
    model.fit(x, y, batch_size=1, callbacks=[note], verbose=0)
    assert ends == [3, 4]


def test_an_old_rate_policy_is_compiled_once_for_all_iterations():
    """Up to 0.9.1, the rate is a product with one factor for each iteration so far."""
    policy = {"kind": "compounded", "policy": "exponential", "initial": 0.3, "first": 7}
    policy["gamma"] = gamma = 1 - 1e-8
    iteration, programs = tf.Variable(0), set()
    rate = tf.function(lambda: value_at(policy, iteration, 0, "float64"), jit_compile=True)
    for count in (0, 6, 7, 4102, 4103, 10_000):
        iteration.assign(count)
        assert float(rate()) == pytest.approx(0.3 * gamma ** sum(range(7, count + 1)), rel=1e-9)
        programs.add(rate.experimental_get_compiler_ir()("hlo_no_metadata"))
    assert len(programs) == 1
