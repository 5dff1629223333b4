"""Constants, losses and custom classes in a network's source."""

import pytest

from dl4j_converters.errors import ChoiceError, UnsupportedError
from dl4j_converters.formats.dl4j.training.settings import read_settings
from dl4j_converters.formats.table import read_model
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.options import Options


@pytest.fixture
def read(tmp_path):
    def read_source(layer, before="", members="", size="3", release="M2.1", **options):
        file = tmp_path / "Net.java"
        file.write_text(f"""class Net {{ {members}
            public static void main(String[] args) {{ {before}
              new NeuralNetConfiguration.Builder().list().layer(0, {layer})
                .setInputType(InputType.feedForward({size})).build(); }} }}""")
        return read_model(file, Options(dl4j_version=release, **options))

    return read_source


def test_a_librarys_numbers_are_asked_for_by_name(read):
    source = {
        "layer": "new OutputLayer.Builder().nOut(labels).build()",
        "members": "static int labels = CifarLoader.NUM_LABELS;",
        "size": "CifarLoader.WIDTH",
    }
    with pytest.raises(ChoiceError, match=r"(?s)`CifarLoader.NUM_LABELS`.*`CifarLoader.WIDTH`"):
        read(**source)
    network = read(**source, values={"CifarLoader.NUM_LABELS": 7, "CifarLoader.WIDTH": 5}).network
    known = infer_types(network).known
    assert [known[name].shape for name in (*network.inputs, *network.outputs)] == [(5,), (7,)]


def test_a_loss_may_be_used_but_not_changed(read):
    layer = "new OutputLayer.Builder(loss).nOut(6).build()"
    made = (
        "LossMixtureDensity loss = LossMixtureDensity.builder().gaussians(2).labelWidth(1).build();"
    )
    used = read(layer, f"{made} loss.extractComponents(output);")
    assert read_settings(used) == read_settings(read(layer, made))
    with pytest.raises(UnsupportedError, match="setMMixtures may change"):
        read(layer, f"{made} loss.setMMixtures(3);")


@pytest.mark.parametrize("layer", ["new Mine()", "new Mine.Builder().nOut(2).build()"])
def test_a_custom_layer_is_refused_as_such(read, layer):
    members = """static class Mine extends FeedForwardLayer {
        static class Builder extends FeedForwardLayer.Builder<Builder> {
            public Mine build() { return new Mine(); } } }"""
    with pytest.raises(UnsupportedError, match="write the class in Python") as caught:
        read(layer, members=members)
    assert "dl4j_version" not in str(caught.value)


def test_a_class_of_another_release_asks_for_the_release(read):
    with pytest.raises(UnsupportedError, match="dl4j_version"):
        read("new SelfAttentionLayer.Builder().nOut(2).build()", release="0.9.1")


@pytest.mark.parametrize(
    ("release", "before", "expected"),
    [
        ("0.9.1", "", "[0.30000001192092896, 0.699999988079071]"),
        ("beta3", "", "[0.30000001192092896, 0.699999988079071]"),
        ("beta3", "Nd4j.setDataType(DataBuffer.Type.DOUBLE);", "[0.3, 0.7]"),
        ("beta7", "", "[0.3, 0.7]"),
    ],
)
def test_a_losss_weights_have_their_releases_precision(read, release, before, expected):
    loss = "new LossMCXENT(Nd4j.create(new double[]{0.3, 0.7}))"
    model = read(f"new OutputLayer.Builder({loss}).nOut(2).build()", before, release=release)
    assert expected in repr(read_settings(model))
