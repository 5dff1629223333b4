"""The calls on a network's builders. Expected values follow from each release's own source."""

import pytest

from dl4j_converters.errors import ChoiceError, UnsupportedError
from dl4j_converters.formats.dl4j.codec import decode_network
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.java.catalog import fields_of
from dl4j_converters.formats.java.entries import builders
from dl4j_converters.formats.java.networks import configuration, with_input_types
from dl4j_converters.formats.java.project import Project

START = "new NeuralNetConfiguration.Builder()"
DENSE = "new DenseLayer.Builder().nIn(5).nOut(7).build()"
OUTPUT = "new OutputLayer.Builder().nOut(3).build()"
TWO_LAYERS = f".list().layer(0, {DENSE}).layer(1, {OUTPUT})"


@pytest.fixture
def builder_of(tmp_path):
    """The code starts in line 3."""

    def find(code):
        file = tmp_path / "Net.java"
        file.write_text(f"class Net {{\npublic static void main(String[] args) {{\n{code}\n}}}}")
        (builder,) = builders(Project(tmp_path), file)
        return builder

    return find


def layers(builder, release):
    return [fields_of(conf["layer"]) for conf in configuration(builder, release)["confs"]]


def test_a_layer_inherits_what_was_set_before_it_was_added(builder_of):
    builder = builder_of(f"""var all = {START}.biasInit(0.25);
        var list = all.list().layer({DENSE});
        all.biasInit(0.5).l2(0.125);
        list.layer({OUTPUT}).build();""")
    assert [each["biasInit"] for each in layers(builder, "beta3")] == [0.25, 0.5]
    assert [each["l2"] for each in layers(builder, "beta3")] == [0, 0.125]
    # From beta4 the builder's copies share one list of penalties.
    assert [len(each["regularization"]) for each in layers(builder, "M2.1")] == [1, 1]


@pytest.mark.parametrize(("release", "sizes"), [("beta7", [0.5]), ("M2.1", [0.25, 0.5])])
def test_the_penalties_of_a_layer_and_its_network(builder_of, release, sizes):
    layer = "new OutputLayer.Builder().nIn(2).nOut(3).l1(0.25).build()"
    (found,) = layers(builder_of(f"{START}.l2(0.5).list({layer}).build();"), release)
    assert [each.get("l1", each.get("l2"))["value"] for each in found["regularization"]] == sizes


def test_old_options_overwrite_the_updater(builder_of):
    code = f"{START}.momentum(0.75).updater(new Nesterovs(0.02, 0.5)){TWO_LAYERS}.build();"
    updater = layers(builder_of(code), "0.9.1")[0]["iupdater"]
    assert (updater["learningRate"], updater["momentum"]) == (0.1, 0.75)


@pytest.mark.parametrize(("release", "size"), [("0.9.1", 5), ("beta7", 5), ("M2.1", 11)])
def test_only_later_releases_override_a_stated_size(builder_of, release, size):
    builder = builder_of(f"{START}{TWO_LAYERS}.setInputType(InputType.feedForward(11)).build();")
    assert [each["nin"] for each in layers(builder, release)] == [size, 7]


@pytest.mark.parametrize(
    "sizing",
    [
        "list.setInputType(InputType.convolutionalFlat(9, 12, 2));",
        "list.cnnInputSize(9, 12, 2);",
        "new ConvolutionLayerSetup(list, 9, 12, 2);",
    ],
)
def test_images_are_sized_and_flattened(builder_of, sizing):
    convolution = "new ConvolutionLayer.Builder(3, 5).nOut(4).build()"
    builder = builder_of(
        f"var list = {START}.list({convolution}, {OUTPUT}); {sizing} list.build();"
    )
    assert [each["nin"] for each in layers(builder, "0.8.0")] == [2, 7 * 8 * 4]
    assert configuration(builder, "0.8.0")["inputPreProcessors"] == {
        "0": {"feedForwardToCnn": {"inputHeight": 9, "inputWidth": 12, "numChannels": 2}},
        "1": {"cnnToFeedForward": {"inputHeight": 7, "inputWidth": 8, "numChannels": 4}},
    }


def test_a_layer_with_two_inputs_gets_a_merge_and_the_inputs_keep_their_sizes(builder_of):
    builder = builder_of(f"""{START}.graphBuilder().addInputs("a", "b")
        .addLayer("out", {OUTPUT}, "a", "b").setOutputs("out")
        .setInputTypes(InputType.feedForward(2), InputType.feedForward(9)).build();""")
    network = with_input_types(decode_network(configuration(builder, "M2.1")), builder, "M2.1")
    assert list(network.vertices) == ["out", "out-merge"]
    assert network.vertices["out"].layer_conf.layer.n_in == 11
    assert network.input_shapes == {"a": (2,), "b": (9,)}


def test_all_unknown_values_are_asked_for_at_once_but_not_the_seed(builder_of):
    builder = builder_of(f"""int width = Data.width(); double decay = Data.decay();
        boolean cut = Data.cut(); long seed = System.nanoTime();
        var list = {START}.seed(seed).l2(decay){TWO_LAYERS};
        if (cut) list.tBPTTLength(4);
        list.setInputType(InputType.feedForward(width)).build();""")
    with pytest.raises(ChoiceError) as caught:
        configuration(builder, "M2.1")
    asked = {name for each in caught.value.choices for name in each.candidates[0].value}
    assert asked == {"width", "decay", "cut"}


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("list.backprop(true).build();", "backprop"),
        ("Other.tune(list); list.build();", "handed"),
        ("list.build().setIterationCount(3);", "setIterationCount"),
        ("list.build().getConf(0).getLayer().setIDropout(null);", "setIDropout"),
        ("new MultiLayerNetwork(list.build()).setLearningRate(0.5);", "setLearningRate"),
        ("new TransferLearning.Builder(new MultiLayerNetwork(list.build()));", "transfer"),
        (f"list.build(); list.layer(2, {OUTPUT}).build();", "second network"),
    ],
)
def test_what_is_not_followed_is_refused_with_its_line(builder_of, code, cause):
    with pytest.raises(UnsupportedError, match=f"line 4: .*{cause}"):
        configuration(builder_of(f"var list = {START}{TWO_LAYERS};\n{code}"), "M2.1")


def test_a_setter_of_the_built_configuration_counts_like_the_builder_s(builder_of):
    builder = builder_of(f"{START}{TWO_LAYERS}.tBPTTLength(6).build().setTbpttFwdLength(4);")
    tree = configuration(builder, "beta7")
    assert (tree["tbpttFwdLength"], tree["tbpttBackLength"]) == (4, 6)


def test_using_the_built_network_changes_nothing(builder_of):
    builder = builder_of(f"""var conf = {START}{TWO_LAYERS}.build();
        System.out.println(conf.toJson());
        var net = new MultiLayerNetwork(conf);
        net.init(); net.setListeners(new ScoreIterationListener(1)); net.fit(Data.all());""")
    assert [each["nin"] for each in layers(builder, "M2.1")] == [5, 7]


def test_a_graph_takes_its_preprocessors_as_a_map(builder_of):
    builder = builder_of(f"""var graph = {START}.graphBuilder().addInputs("a");
        graph.setInputPreProcessors(Map.of("out", new CnnToFeedForwardPreProcessor(5, 1, 1)));
        graph.addLayer("out", {DENSE}, "a").setOutputs("out").build();""")
    assert configuration(builder, "M2.1")["vertices"]["out"]["preProcessor"]["inputHeight"] == 5


@pytest.mark.parametrize("release", RELEASES[RELEASES.index("0.6.0") :])
def test_every_release_sizes_a_network_with_no_settings(builder_of, release):
    found = layers(builder_of(f"{START}{TWO_LAYERS}.build();"), release)
    assert [each["nin"] for each in found] == [5, 7]
