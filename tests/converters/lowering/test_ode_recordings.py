"""Neural ODE models against what neuralODE4j computed with the files that it wrote."""

import keras
import numpy as np
import pytest

import dl4j_import
from backends import BACKEND, differentiated
from dl4j_converters.lowering.origin import origin_of
from helpers import assert_matches, python
from ode_recorded import EXAMPLES, NAMES, Solved

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
# Other solvers than Java's, so the results agree only as far as both are accurate.
REPLACED = {"commons_853": 1e-8}
# Java's gradient of these vertices is wrong.
FAULTY = {"spiral": "encoder", "spiral_float": "encoder", "time_gradients_timed": "when"}
QUICK_GRADIENTS = [*EXAMPLES, "shape_match_merge", "shape_match_product", "time_gradients"]


@pytest.fixture
def case(request, monkeypatch):
    found = Solved(request.param)
    if "noise" in found.arrays:
        noise = keras.ops.convert_to_tensor(found.arrays["noise"], found.arrays["noise"].dtype.name)
        monkeypatch.setattr(keras.random, "normal", lambda *_, **__: noise)
    return found


@pytest.mark.parametrize(("case", "name"), [(n, n) for n in NAMES], ids=NAMES, indirect=["case"])
def test_outputs(case, name):
    model = case.load(compile=False)
    assert_matches(model(case.x, training=False), case.outputs, REPLACED.get(name))


@pytest.mark.parametrize(
    ("case", "name"),
    [
        pytest.param(n, n, id=n, marks=() if n in QUICK_GRADIENTS else pytest.mark.exhaustive)
        for n in NAMES
        if "gradient" in Solved(n).arrays
    ],
    indirect=["case"],
)
def test_gradients(case, name):
    if BACKEND == "torch" and name.startswith("cifar10"):
        pytest.skip("its layers' names hold dots, which PyTorch refuses")
    model = case.compiled_despite_faults()
    bindings = [
        each
        for each in origin_of(model).bindings
        if each.variable.trainable and each.slot.vertex != FAULTY.get(name)
    ]
    variables = [each.variable for each in bindings]

    def score(values):
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            outputs = keras.tree.flatten(model(case.x, training=True))
        parts = zip(keras.tree.flatten(model.loss), case.labels, outputs, strict=True)
        return (sum(of(label, output) for of, label, output in parts),) * 2

    loss, gradients = differentiated(score, [variable.value for variable in variables])
    loss, *gradients = map(keras.ops.convert_to_numpy, [loss, *gradients])
    flat = case.arrays["gradient"].ravel() / len(case.inputs[0])
    expected = [each.rearranged(each.slot.view(flat)) for each in bindings]
    # Java's error estimate counts the time layer's unused derivative, so its steps differ.
    tolerance = {"time_layer": 1e-5, "spiral_float": 1e-4}.get(name, REPLACED.get(name))
    ours, theirs = (np.concatenate([np.ravel(g) for g in each]) for each in (gradients, expected))
    assert_matches(ours, theirs, tolerance)
    if not name.startswith("spiral"):
        assert_matches(loss, case.arrays["score"][0], tolerance)


def test_spirals_losses_are_javas_score_less_the_outer_penalties():
    case = Solved("spiral")
    losses = case.compiled_despite_faults().loss
    total = sum(float(of(y, p)) for of, y, p in zip(losses, case.labels, case.outputs, strict=True))
    flat, offset, penalty = dl4j_import.read(case.source).parameters, 0, 0.0
    sizes = {"encoder": (35, 5), "moments": (40, 8), "ode": (89, 0), "decoder1": (24, 6)}
    for name, (weights, biases) in (sizes | {"decoder2": (12, 2)}).items():
        w, b = np.split(flat[offset : offset + weights + biases], [weights])
        offset += weights + biases
        penalty += 0 if name == "ode" else (0.002 * w @ w + 0.004 * b @ b) / 2
    assert offset == flat.size
    assert total + penalty / 3 == pytest.approx(case.arrays["score"][0], rel=1e-12)


@pytest.mark.jax
def test_training_goes_on_as_in_java_and_is_saved_for_it(tmp_path):
    case = Solved("anode")
    halfway, trained = (bytes(case.arrays[name]) for name in ("halfway.zip", "trained.zip"))
    model = dl4j_import.load(halfway)
    model.fit(case.x, case.labels[0], batch_size=5, epochs=3, shuffle=False, verbose=0)
    dl4j_import.save(model, tmp_path / "ours.zip", like=halfway)
    ours, theirs = dl4j_import.read(tmp_path / "ours.zip"), dl4j_import.read(trained)
    assert np.abs(theirs.parameters - dl4j_import.read(halfway).parameters).max() > 0.01
    # Keras rounds the learning rate and the betas to float32.
    assert_matches(ours.parameters, theirs.parameters, 1e-6)
    assert_matches(ours.updater_state, theirs.updater_state, 1e-6)


def test_a_model_whose_updaters_java_mixes_up_is_not_compiled_and_is_written_back(tmp_path):
    case = Solved("mnist")
    halfway = bytes(case.arrays["halfway.zip"])
    with pytest.warns(dl4j_import.ModelWarning, match="not compiled.*wrong parameters"):
        model = dl4j_import.load(halfway)
    assert not model.compiled
    model.get_layer("ode").dynamics.get_layer("norm2--scale").bias.assign([7, 8, 9])
    dl4j_import.save(model, tmp_path / "ours.zip", like=halfway)
    before, after = (dl4j_import.read(each).parameters for each in (halfway, tmp_path / "ours.zip"))
    # After the stem, norm1, conv1 and norm2's gamma.
    assert list(np.flatnonzero(before != after)) == [126, 127, 128]
    assert list(after[126:129]) == [7, 8, 9]


@pytest.mark.long
def test_examples_round_trip_in_a_fresh_process(tmp_path):
    for name in EXAMPLES:
        case = Solved(f"{name}_float")
        model = case.load()
        if name == "spiral":
            # Its noise is drawn anew, so that part of the model starts from Java's sample.
            mean, log_variance = np.split(case.outputs[1], 2, axis=1)
            sample = mean + case.arrays["noise"] * np.exp(log_variance / 2)
            dl4j_import.export(model, tmp_path / "whole.keras")
            dl4j_import.export(model, tmp_path / "whole")
            np.savez(tmp_path / "whole.npz", *case.inputs, y=case.outputs[1])
            model = keras.Model(
                [model.get_layer("sample").output, model.inputs[1]], model.outputs[0]
            )
            case.inputs[0] = sample
        dl4j_import.export(model, tmp_path / f"{name}.keras")
        dl4j_import.export(model, tmp_path / name)
        np.savez(tmp_path / f"{name}.npz", *case.inputs, y=case.outputs[0])
    code = """
        import sys
        sys.modules["dl4j_import"] = sys.modules["dl4j_converters"] = None
        import dl4j_layers, keras, numpy as np, tensorflow as tf

        for name in sys.argv[1:]:
            *x, y = (np.load(f"{name}.npz")[key] for key in sorted(np.load(f"{name}.npz")))
            x = x if x[1:] else x[0]
            served, model = tf.saved_model.load(name), keras.saving.load_model(f"{name}.keras")
            for results in (served.serve(x), model(x)):
                result = keras.tree.flatten(results)[-1]
                print(np.abs(result - y).max() / np.abs(y).max())
    """
    errors = python(code, *EXAMPLES, "whole", cwd=tmp_path).split()
    assert len(errors) == 10
    assert max(map(float, errors)) < 1e-5


def test_channels_last_takes_images_as_keras_does():
    case = Solved("cifar10")
    images, times = case.inputs
    model = case.load(data_format="channels_last", compile=False)
    assert_matches(model([images.transpose(0, 2, 3, 1), times], training=False), case.outputs)


def test_predict_takes_the_times_once_for_each_example():
    case = Solved("time_gradient")
    model, (x, times) = case.load(compile=False), case.inputs
    assert_matches(model.predict([x, times.repeat(len(x), 0)], verbose=0), case.outputs)
