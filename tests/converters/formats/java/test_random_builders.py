"""Random builder programs, against the JSON that DL4J's own builders wrote for them."""

import re
import zipfile

import numpy as np
import pytest

import dl4j_import
from dl4j.record_builder_programs import RELEASES, SAMPLE, record
from dl4j_converters.formats.table import read_model
from dl4j_converters.options import Options
from dl4j_import.checking.examples import examples
from dl4j_import.models.signature import signature_of
from network_differences import differences


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builders")
    with zipfile.ZipFile(SAMPLE) as archive:
        archive.extractall(folder)
    return folder


def faults(sources, release):
    options, found = Options(dl4j_version=release), {}
    for source in sources:
        ours, real = (read_model(path, options) for path in (source, source.with_suffix(".json")))
        assert ours.network.seed == real.network.seed
        if lines := differences(ours, real):
            found[source.name] = lines
    return found


@pytest.mark.parametrize("release", RELEASES)
def test_recorded_programs_give_the_real_builders_network(sample, release):
    sources = sorted((sample / release).glob("*.java"))
    assert len(sources) == 10
    assert faults(sources, release) == {}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("NESTEROVS", "SGD"),
        ("TANH", "SIGMOID"),
        ("RELU", "XAVIER"),
        ("0.25", "0.5"),
        ("0.8", "0.7"),
    ],
)
def test_the_comparison_notices_a_changed_setting(tmp_path, old, new):
    text = """class Net { public static void main(String[] args) {
        new NeuralNetConfiguration.Builder().updater(Updater.NESTEROVS).learningRate(0.25)
            .weightInit(WeightInit.RELU).dropOut(0.8).list()
            .layer(0, new OutputLayer.Builder().activation(Activation.TANH).nIn(2).nOut(3).build())
            .build(); } }"""
    models = []
    for variant in (text, text.replace(old, new)):
        source = tmp_path / str(len(models)) / "Net.java"
        source.parent.mkdir()
        source.write_text(variant)
        models.append(read_model(source, Options(dl4j_version="0.9.1")))
    assert differences(*models)


@pytest.mark.java
@pytest.mark.parametrize("release", RELEASES)
def test_random_programs_give_the_real_builders_network(tmp_path, release):
    assert faults(record(release, range(80), tmp_path), release) == {}


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*untrained")
@pytest.mark.parametrize("release", ["0.9.1", "1.0.0-M2.1"])
def test_outputs_and_training_steps_agree_in_keras(sample, release):
    from keras import tree

    # Dropout and weight noise would differ from run to run.
    source = next(
        path
        for path in sorted((sample / release).glob("*.java"))
        if not re.search("Dropout|dropOut|weightNoise", path.read_text())
    )
    ours, real = (
        dl4j_import.load(path, dl4j_version=release)
        for path in (source, source.with_suffix(".json"))
    )
    random = np.random.default_rng(0)
    weights = [random.uniform(0.05, 0.3, each.shape) for each in real.get_weights()]
    inputs = tree.pack_sequence_as(real.input, examples(signature_of(real)))
    results = []
    for model in (ours, real):
        model.set_weights(weights)
        outputs = model.predict_on_batch(inputs)
        labels = tree.map_structure(lambda each: (each > each.mean()).astype(each.dtype), outputs)
        for _ in range(3):
            model.train_on_batch(inputs, labels)
        assert not np.allclose(model.get_weights()[-1], weights[-1])
        results.append([*tree.flatten(outputs), *model.get_weights()])
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, equal_nan=False)
