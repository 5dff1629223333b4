"""GraphBuilder against what DL4J's own builder made of the same steps."""

import copy
import json
import random
import re

import numpy as np
import pytest

import dl4j_import
from built_graphs import CASES, builder_of
from dl4j_converters.formats.dl4j.writing.encoding import encode
from dl4j_converters.network.node import Layer
from dl4j_converters.network.traversal import walk
from dl4j_import import GraphBuilder, node

# Vertices whose type in DL4J is not that of the array which they return.
MISTYPED_BY_DL4J = {
    ("flat_activation", "act"),
    ("flat_dropout", "drop"),
    ("image_loss", "out"),
    ("conv1d", "global"),
    ("volume", "conv"),
}
# The same for the activations in its memory report.
MISCOUNTED_BY_DL4J = {
    ("image_loss", "out"),
    ("conv1d", "global"),
    ("ncw_lstm_dense", "dense"),
    ("nwc_lstm_dense", "dense"),
    ("bidirectional", "both"),
    ("last_time_step", "last"),
}


def worked_out(network):
    """What a builder derives: links, preprocessors and sizes."""
    return {
        name: (
            network.links[name],
            encode(getattr(vertex, "pre_processor", None)),
            [
                (type(n), getattr(n, "n_in", 0), getattr(n, "n_out", 0))
                for n in walk(vertex)
                if isinstance(n, Layer)
            ],
        )
        for name, vertex in network.vertices.items()
    }


@pytest.mark.parametrize("name", CASES)
def test_a_graph_equals_that_of_dl4js_builder(name):
    case = CASES[name]
    builder = builder_of(case)
    network = builder.build()
    theirs = dl4j_import.read(json.dumps(case["configuration"]).encode()).network
    derived = worked_out(theirs)
    if name == "volume":
        # DL4J flattens it in the wrong layout, and then cannot run it.
        derived["dense"][1]["ncdhw"] = True
    assert worked_out(network) == derived
    assert [*network.inputs, *network.order] == case["order"]
    types = builder.activation_types()
    assert [[2, *types[n].shape] for n in network.outputs] == case.get(
        "output_shapes_for_two_examples",
        [[2, *case["activation_shapes"][n]] for n in network.outputs],
    )
    for vertex in network.order:
        ours, shape = types[vertex].shape, case["activation_shapes"][vertex]
        if (name, vertex) not in MISTYPED_BY_DL4J:
            # -1 is a length that DL4J has lost track of.
            assert all(b in (a, -1) for a, b in zip(ours, shape, strict=True)), vertex
    report = dl4j_import.describe(network)
    assert report.parameter_count == case["parameter_count"]
    assert report.memory(training=True).updater_state == 4 * case["updater_state_length"]
    for vertex, expected in case["memory"].items():
        if expected is None:
            continue
        use = report.memory(3, training=True, dtype="float64", layer=vertex)
        assert use.parameters == use.gradients == 8 * expected["parameters"]
        assert use.updater_state == 8 * expected["updater_state"]
        activations = report.memory(3, layer=vertex).activations
        if (name, vertex) not in MISCOUNTED_BY_DL4J:
            assert activations == 3 * 4 * expected["activations_per_example"], vertex


def random_builder(seed):
    rng = random.Random(seed)
    builder = GraphBuilder(seed=seed, activation="tanh", l2=rng.random()).add_inputs("x")
    shape = rng.choice([(5,), (3, 12), (2, 11, 13)])
    is_last = rng.random() < 0.4
    builder.set_input_type("x", shape[::-1] if is_last else shape, channels_last=is_last)
    last = "x"
    for index in range(rng.randint(1, 5)):
        size, mode = rng.randint(2, 6), rng.choice(["Same", "Truncate"])
        choices = {
            1: [node("DenseLayer", n_out=size, dropout=0.8), node("BatchNormalization")],
            2: [
                node("LSTM", n_out=size),
                node("Bidirectional", fwd=node("SimpleRnn", n_out=size)),
                node("Convolution1DLayer", n_out=size, kernel_size=[2], convolution_mode=mode),
                node("GlobalPoolingLayer"),
            ],
            3: [
                node("ConvolutionLayer", n_out=size, kernel_size=[2, 3], convolution_mode=mode),
                node("SubsamplingLayer", kernel_size=[2, 2], convolution_mode="Same"),
                node("BatchNormalization"),
                node("DenseLayer", n_out=size),
            ],
        }[len(builder.activation_types()[last].shape)]
        if mode == "Truncate" and min(builder.activation_types()[last].spatial or [3]) < 3:
            continue
        builder.add_layer(f"l{index}", rng.choice(choices), *[last] * rng.randint(1, 2))
        last = f"l{index}"
    is_sequence = len(builder.activation_types()[last].shape) == 2
    output = node("RnnOutputLayer" if is_sequence else "OutputLayer", n_out=3, activation="softmax")
    return builder.append_layer("out", output).set_outputs("out")


@pytest.mark.parametrize("seed", range(25))
def test_a_random_graph_survives_writing_and_has_its_shapes_in_keras(seed, tmp_path):
    builder = random_builder(seed)
    network = builder.build()
    for suffix in ("json", "yaml", "zip"):
        dl4j_import.write(network, tmp_path / f"a.{suffix}")
        assert dl4j_import.read(tmp_path / f"a.{suffix}").network == network
    types = builder.activation_types()
    model = dl4j_import.load(builder.set_outputs(*network.order).build(), compile=False)
    assert [y.shape[1:] for y in model.outputs] == [types[name].shape for name in network.order]


def small():
    builder = GraphBuilder(activation="relu", updater=node("Adam", learning_rate=0.01))
    builder.add_inputs("x").set_input_type("x", [4])
    builder.append_layer("hidden", node("DenseLayer", n_out=5))
    builder.append_layer("out", node("OutputLayer", n_out=3, activation="softmax"))
    return builder.set_outputs("out")


def test_layers_inherit_defaults_and_the_result_trains():
    model = dl4j_import.load(small().build())
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, 4))
    model.set_weights([rng.uniform(-1, 1, each.shape) for each in model.weights])
    w1, b1, w2, b2 = model.get_weights()
    logits = np.exp(np.maximum(x @ w1 + b1, 0) @ w2 + b2)
    np.testing.assert_allclose(model(x), logits / logits.sum(axis=1, keepdims=True), atol=1e-6)
    model.train_on_batch(x, np.eye(3)[[0, 1, 2, 0, 1, 1]])
    # Adam's first step is as long as its rate.
    np.testing.assert_allclose(np.abs(model.get_weights()[3] - b2), 0.01, atol=1e-4)


def test_networks_compare_by_value():
    network = small().build()
    assert network == small().build() == GraphBuilder(network).build() == copy.deepcopy(network)
    assert network != small().set_tbptt(4).build()


def test_a_removed_vertex_can_keep_its_connections():
    builder = GraphBuilder(small().build()).remove_vertex("out", remove_connections=False)
    builder.add_layer("out", node("OutputLayer", n_out=7), "hidden")
    assert dl4j_import.describe(builder.build()).parameter_count == 4 * 5 + 5 + 5 * 7 + 7
    with pytest.raises(dl4j_import.ModelError, match="no outputs"):
        builder.remove_vertex("out").build()


def test_a_partly_built_graph_has_an_order_and_types():
    builder = small().add_layer("late", node("DenseLayer", n_out=2), "missing")
    assert builder.order() == ("hidden", "out")
    assert builder.activation_types()["hidden"].shape == (5,)


def test_every_problem_is_reported_at_once():
    builder = small().add_inputs("x").set_outputs("out", "nowhere", "bad_loss", "sum").set_tbptt(5)
    builder.add_layer("a", node("DenseLayer", n_out=2), "b")
    builder.add_layer("b", node("DenseLayer", n_out=2), "a")
    builder.add_layer("lost", node("DenseLayer", n_out=2), "ghost")
    builder.add_vertex("lonely", node("L2Vertex"), "x")
    builder.add_vertex("sum", node("ElementWiseVertex", op="Add"), "x", "hidden")
    builder.add_layer("bad_loss", node("OutputLayer", n_out=2, activation="tanh"), "x")
    builder.add_layer("pool", node("GlobalPoolingLayer"), "lost")
    text = "\n".join(problem.message for problem in builder.validate())
    for words in (
        *("'x'.*twice", "'nowhere'", "'ghost'", "cycle: '[ab]' -> '[ab]'", "'lonely'.*2"),
        *("vertex 'sum'", "'pool' is disconnected", "does not suit", "truncated back"),
    ):
        assert re.search(words, text), words


def test_an_empty_graph_has_neither_inputs_nor_outputs():
    messages = [problem.message for problem in GraphBuilder().validate()]
    assert [("inputs" in m, "outputs" in m) for m in messages] == [(True, False), (False, True)]


def test_lesser_problems_have_switches_and_only_warn_on_loading(tmp_path):
    builder = small().add_layer("spare", node("OutputLayer", n_out=2, activation="tanh"), "x")
    network = builder.build(allow_disconnected=True, check_output_layers=False)
    assert [problem.is_fatal for problem in dl4j_import.validate(network)] == [False, False]
    dl4j_import.write(network, tmp_path / "a.zip")
    with pytest.warns(dl4j_import.ModelWarning, match="disconnected|does not suit"):
        assert dl4j_import.load(tmp_path / "a.zip", compile=False).output.shape == (None, 3)
    assert not small().set_outputs().validate(allow_no_output=True)


@pytest.mark.parametrize("name", ["DenseLayer", "Adam", "LossMSE", "StepSchedule"])
def test_a_misspelt_option_is_refused(name):
    with pytest.raises(TypeError, match="no option oddSize"):
        node(name, odd_size=2)


def single(layer, shape=(4,), **defaults):
    builder = GraphBuilder(**defaults).add_inputs("x").set_input_type("x", shape)
    return builder.append_layer("only", layer).set_outputs("only")


def test_defaults_reach_wrapped_layers():
    def network(own, **defaults):
        both = node("Bidirectional", fwd=node("LSTM", n_out=2, **own))
        return single(node("LastTimeStep", underlying=both), (3, None), **defaults).build()

    assert network({}, activation="tanh") == network({"activation": "tanh"}) != network({})
    assert network({"dropout": 0}, dropout=0.5) == network({})


def test_a_new_seed_draws_new_weights():
    network = small().build()
    first, second = (dl4j_import.load(GraphBuilder(network, seed=s).build()) for s in (5, 77))
    assert not np.array_equal(first.get_weights()[0], second.get_weights()[0])


def test_a_missing_size_is_a_problem():
    assert "needs n_out" in single(node("DenseLayer")).validate()[0].message


def test_short_forms_equal_the_long_ones():
    short = node("ConvolutionLayer", n_out=np.int64(2), kernel_size=3, updater="adam")
    adam = node("Adam", learning_rate=0.001, beta1=0.9, beta2=0.999, epsilon=1e-8)
    long = node("ConvolutionLayer", n_out=2, kernel_size=[3, 3], updater=adam)
    assert single(short, np.array([1, 5, 6])).build() == single(long, (1, 5, 6)).build()


def test_a_layer_with_several_inputs_can_be_replaced():
    builder = small().add_layer("both", node("DenseLayer", n_out=2), "x", "hidden")
    builder.remove_vertex("both").add_layer("both", node("DenseLayer", n_out=2), "x", "out")
    assert builder.activation_types()["both-merge"].shape == (4 + 3,)
