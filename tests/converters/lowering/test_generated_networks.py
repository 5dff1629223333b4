"""Networks that the real DL4J builds on demand. DL4J_IMPORT_GENERATED keeps them between runs."""

import os
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import dl4j_import
import dl4j_layers
from recorded import LATEST, TESTS, Recorded
from trained import TOLERANCE, Trained, progress

pytestmark = [pytest.mark.java, pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")]
# DL4J cannot build the sixteenth, NASNet.
ZOO = """AlexNet Darknet19 FaceNetNN4Small2 InceptionResNetV1 LeNet ResNet50 SimpleCNN SqueezeNet
    TextGenerationLSTM TinyYOLO UNet VGG16 VGG19 Xception YOLO2"""


@pytest.fixture(scope="module")
def generate(tmp_path_factory):
    root = Path(os.environ.get("DL4J_IMPORT_GENERATED") or tmp_path_factory.mktemp("generated"))

    def run(program, name, *arguments):
        path = root / program / f"{name}.zip"
        if not path.exists():
            script = TESTS / "recorders" / "dl4j" / "run_programs.py"
            subprocess.run([sys.executable, script, program, path.parent, *arguments], check=True)
        return Recorded(path, LATEST)

    return run


def assert_verified(result):
    rows = result.layers + result.outputs
    print(f"{len(result.layers)} layers, largest error {max(each.error for each in rows):.1e}")
    assert result.ok, [each for each in rows if not each.ok][:3]


@pytest.mark.parametrize("seed", range(500))
def test_random_graph(generate, seed):
    assert_verified(generate("random-graphs", f"random-{seed}", "--count", "500").verify())


def random_training(generate, seed):
    return Trained(generate("random-training", f"random-{seed}", "--count", "500").path, LATEST)


def resumed(trained):
    with zipfile.ZipFile(trained.path) as archive:
        return trained.load(normalize="normalizer.bin" in archive.namelist())


def assert_same_steps(trained, model, is_traced, target):
    model.run_eagerly = not is_traced
    expected = progress(trained.model_zip("final"))
    tolerance = TOLERANCE if expected[0].dtype == np.float32 else 1e-6
    close = {"rtol": tolerance, "atol": tolerance}
    scores = trained.train(model)
    dl4j_import.save(model, target, like=trained.path, dl4j_version=LATEST)
    parameters, state, counters = progress(target)
    np.testing.assert_allclose(parameters, expected[0], rtol=0, atol=tolerance)
    if expected[1] is not None:
        np.testing.assert_allclose(state, expected[1], **close)
    assert counters == expected[2]
    if not trained.manifest["spoils_score"]:
        theirs = trained.array("scores")
        if not all(isinstance(loss, dl4j_layers.Loss) for loss in np.ravel(model.loss)):
            # DL4J clips an example's cross-entropy at 23, and Keras does not.
            may_be_clipped = theirs > 23 / len(trained.inputs[0])
            scores = np.where(may_be_clipped, np.minimum(scores, theirs), scores)
        np.testing.assert_allclose(scores, theirs, **close)


@pytest.fixture(scope="module")
def is_stock():
    """What the tests have found out about each seed."""
    return {}


@pytest.mark.filterwarnings("error:.*(is not copied|not carried over|starts afresh)")
@pytest.mark.parametrize("seed", range(500))
def test_random_training(generate, seed, is_stock, tmp_path, monkeypatch):
    trained = random_training(generate, seed)
    model = resumed(trained)
    is_stock[seed] = not isinstance(model, dl4j_layers.TrainingModel)
    # Tracing costs more than three eager steps.
    assert_same_steps(trained, model, seed % 20 == 0, tmp_path / "trained.zip")
    if is_stock[seed]:
        parts = [model, model.optimizer, *np.ravel(model.loss)]
        assert all(type(part).__module__.startswith("keras.") for part in parts)
        monkeypatch.setattr("dl4j_converters.fit.compiled_model._is_stock", lambda *_: False)
        assert_same_steps(trained, resumed(trained), False, tmp_path / "forced.zip")


def test_random_training_takes_both_paths(generate, is_stock):
    for seed in set(range(500)) - is_stock.keys():
        model = resumed(random_training(generate, seed))
        is_stock[seed] = not isinstance(model, dl4j_layers.TrainingModel)
    counts = Counter("stock" if each else "TrainingModel" for each in is_stock.values())
    print(counts)
    assert counts["stock"] >= 100
    assert counts["TrainingModel"] >= 250


@pytest.mark.memory
@pytest.mark.parametrize("name", ZOO.split())
def test_zoo_model(generate, name):
    recorded = generate("zoo", name, name)
    result = recorded.verify()
    print(f"{name} in float: {result.largest_error:.1e}")
    if not result.ok:
        # In the deepest networks rounding passes the tolerance; `verify` then runs them in double.
        result = dl4j_import.verify(recorded.path, inputs=recorded.inputs, dl4j=LATEST)
    assert_verified(result)
