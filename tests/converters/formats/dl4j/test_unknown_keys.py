"""Files from development builds and forks, which hold keys that no release writes."""

import json

import pytest

import dl4j_import
from built_graphs import CASES, builder_of
from dl4j_converters.formats.table import read_dl4j
from dl4j_import import UnsupportedError
from helpers import assert_matches, unzipped, zipped
from recorded import DATA, Recorded

WORDS = "no DL4J release"


def edited(name, edit):
    entries = unzipped(Recorded.named(name).path)
    tree = json.loads(entries["configuration.json"])
    edit(tree)
    return zipped({**entries, "configuration.json": json.dumps(tree)})


def first_layer(tree):
    return tree["confs"][0]["layer"]


def warnings_of(source):
    model = read_dl4j(source)
    return [each for each in (*model.warnings, *model.refusals) if WORDS in str(each)]


@pytest.mark.parametrize(
    ("place", "owner"),
    [
        (lambda tree: tree, "MultiLayerConfiguration"),
        (lambda tree: tree["confs"][0], "NeuralNetConfiguration"),
        (first_layer, "ConvolutionLayer"),
        (lambda tree: first_layer(tree)["iupdater"], ""),
        (lambda tree: first_layer(tree)["activationFn"], "Activation"),
    ],
)
def test_a_new_key_beside_convolutions_is_refused_and_named_wherever_it_stands(place, owner):
    source = edited("conv2d", lambda tree: place(tree).update(novelty=1))
    with pytest.raises(UnsupportedError, match=f"'novelty' on {owner}.*kernels in another order"):
        dl4j_import.load(source)
    report = dl4j_import.describe(source)
    assert report.parameter_count
    assert "'novelty'" in str(report.to_dict())


def test_the_release_settles_how_the_kernels_lie():
    source = edited("conv2d", lambda tree: tree.update(novelty=1))
    with pytest.warns(dl4j_import.ModelWarning, match="Releases ignore such keys"):
        model = dl4j_import.load(source, dl4j_version="1.0.0-M2.1", compile=False)
    recorded = Recorded.named("conv2d")
    assert_matches(model(recorded.feed()), recorded.outputs)


def test_an_old_file_with_a_new_key_is_older_than_the_other_order():
    entries = unzipped(Recorded.named("conv2d", "0.9.1").path)
    tree = json.loads(entries["configuration.json"]) | {"novelty": 1}
    assert not read_dl4j(zipped({**entries, "configuration.json": json.dumps(tree)})).refusals


def test_a_recurrent_layer_without_a_bias_is_refused():
    with pytest.raises(UnsupportedError, match="useBias=false"):
        dl4j_import.load(edited("lstm", lambda tree: first_layer(tree).update(useBias=False)))


def test_attention_is_built_only_if_it_is_scaled():
    def with_scaled(value):
        return edited("self_attention", lambda tree: first_layer(tree).update(scaled=value))

    with pytest.raises(UnsupportedError, match="scaled=false"):
        dl4j_import.load(with_scaled(False))
    with pytest.warns(dl4j_import.ModelWarning, match="'scaled' on SelfAttentionLayer"):
        model = dl4j_import.load(with_scaled(True), compile=False)
    recorded = Recorded.named("self_attention")
    assert_matches(model(recorded.feed()), recorded.outputs)


@pytest.mark.long
@pytest.mark.parametrize("folder", ["recordings", "training_recordings"])
def test_nothing_that_a_release_wrote_gets_the_warning(folder):
    paths = sorted((DATA / folder).rglob("*.zip"))
    assert len(paths) > 10
    assert {str(path): said for path in paths if (said := warnings_of(path))} == {}


def test_nor_does_what_the_builder_wrote(tmp_path):
    for name, case in CASES.items():
        dl4j_import.write(builder_of(case).build(), tmp_path / "built.json", overwrite=True)
        assert not warnings_of(tmp_path / "built.json"), name
