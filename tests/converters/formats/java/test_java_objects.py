"""Builder calls give the JSON that each release writes, or are refused with their line."""

from pathlib import Path

import pytest

from dl4j_converters.errors import ChoiceError, UnsupportedError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.java.catalog import class_of, fields_of, is_a
from dl4j_converters.formats.java.objects import builder_fields, to_json
from dl4j_converters.formats.java.values import Call, Constant, Instance, Place, Unknown, Variable

OLD, BETA3, NEWEST = map(release_index, ("0.9.1", "beta3", "M2.1"))


def line(number):
    return Place(Path("Net.java"), number)


def calls(*written):
    """Each call is on a line of its own, from line 2 on."""
    return [Call(name, given, line(n), order=n) for n, (name, *given) in enumerate(written, 2)]


def new(kind, *arguments):
    return Instance(kind, list(arguments), line(1), origin=Call("new", [], line(1), target=kind))


def built(kind, *written, arguments=()):
    builder = new(f"{kind}.Builder", *arguments)
    builder.calls = calls(*written)
    return Instance(
        ".build", [], line(1), origin=Call("build", [], line(1), None, builder, order=99)
    )


def unknown(name, number):
    return Unknown((Variable(name, line(number)),), line(number))


@pytest.mark.parametrize("release", range(release_index("0.6.0"), len(RELEASES)))
def test_a_convolution_in_every_release(release):
    layer = built("ConvolutionLayer", ("nOut", 7), ("stride", [2, 1]), arguments=(5, 3))
    tree = to_json(layer, release)
    fields = fields_of(tree)
    assert (fields["kernelSize"], fields["stride"], fields["nout"]) == ([5, 3], [2, 1], 7)
    assert (fields["nin"], fields["padding"]) == (0, [0, 0])
    assert is_a(tree, "FeedForwardLayer", release)
    assert ("convolution" in tree) == (release < release_index("beta"))


def test_a_number_means_a_dropout_and_zero_means_none():
    assert to_json(built("DenseLayer", ("dropOut", 0.8)), OLD)["dense"]["dropOut"] == 0.8
    assert to_json(built("DenseLayer", ("dropOut", 0.8)), NEWEST)["idropout"]["p"] == 0.8
    assert (
        to_json(built("DenseLayer", ("dropOut", 0.8), ("dropOut", 0)), NEWEST)["idropout"] is None
    )


def test_overloads_are_told_apart_by_their_types():
    schedule = new("StepSchedule", Constant("ScheduleType", "EPOCH"), 0.1, 0.5, 3)
    assert to_json(new("Nesterovs", 0.7), BETA3)["momentum"] == 0.7
    scheduled = to_json(new("Nesterovs", schedule, 0.6), BETA3)
    assert (scheduled["momentum"], scheduled["learningRateSchedule"]["step"]) == (0.6, 3)


def test_weight_decay_and_l2_replace_each_other():
    fields = builder_fields(calls(("l2", 0.1), ("l1", 0.2), ("weightDecay", 0.3)), NEWEST)
    kinds = [class_of(each, NEWEST) for each in fields["regularization"]]
    assert kinds == ["L1Regularization", "WeightDecay"]


def test_constraints_get_the_parameters_that_the_layer_has():
    written = [
        ("constrainBias", new("NonNegativeConstraint")),
        ("constrainAllParameters", new("MaxNormConstraint", 2.5, 1)),
    ]
    for has_bias, expected in (True, [["W", "b"], ["b"]]), (False, [["W"]]):
        tree = to_json(built("DenseLayer", *written, ("hasBias", has_bias)), NEWEST)
        assert [sorted(each["params"]) for each in tree["constraints"]] == expected


def test_sizes_that_come_from_several_calls():
    depthwise = built("DepthwiseConvolution2D", ("nIn", 3), ("depthMultiplier", 4), ("nOut", 5))
    assert to_json(depthwise, NEWEST)["nout"] == 12
    attention = built("SelfAttentionLayer", ("nOut", 12), ("nHeads", 3), ("projectInput", True))
    assert to_json(attention, NEWEST)["headSize"] == 4


def test_a_builder_that_is_incomplete_at_first():
    assert to_json(built("Convolution1DLayer", ("kernelSize", 3)), NEWEST)["kernelSize"][0] == 3


def test_a_wrapper_holds_its_layer_twice():
    layer = new("Bidirectional", Constant("Mode", "ADD"), built("LSTM", ("nOut", 6)))
    tree = to_json(layer, NEWEST)
    assert (tree["mode"], tree["fwd"]["nout"], tree["bwd"]["nout"]) == ("ADD", 6, 6)


def test_a_map_schedules_builder_collects_its_steps():
    clock = Constant("ScheduleType", "EPOCH")
    schedule = built("MapSchedule", ("add", 0, 0.1), ("add", 5, 0.02), arguments=[clock])
    assert to_json(schedule, NEWEST)["values"] == {"0": 0.1, "5": 0.02}


def test_a_losss_weights_are_read_from_a_listed_array():
    weights = Instance("Nd4j.create", [[0.5, 2.0, 1.5]], line(1))
    assert to_json(new("LossMCXENT", weights), NEWEST)["weights"]["data"] == [0.5, 2.0, 1.5]


def test_unknown_values_are_asked_for_at_once_but_not_a_name():
    layer = built(
        "DenseLayer", ("nIn", unknown("a", 7)), ("name", unknown("b", 8)), ("l2", unknown("c", 9))
    )
    with pytest.raises(ChoiceError, match=r"(?s)line 7.*`a`.*line 9.*`c`") as caught:
        to_json(layer, NEWEST)
    assert [choice.option for choice in caught.value.choices] == ["values", "values"]


@pytest.mark.parametrize(
    ("call", "release", "words"),
    [
        (("learningRate", 0.1), NEWEST, "learningRate is not known in DL4J 1.0.0-M2.1"),
        (("nIn", "three"), NEWEST, "nIn with these arguments"),
        (("activation", Constant("Activation", "GELU")), OLD, "Activation.GELU is not known"),
        (("weightInit", Constant("WeightInit", "DISTRIBUTION")), NEWEST, "itself refuses"),
    ],
)
def test_what_a_release_lacks_is_refused_with_its_line(call, release, words):
    with pytest.raises(UnsupportedError, match=f"Net.java, line 3: .*{words}"):
        to_json(built("DenseLayer", ("nOut", 2), call), release)


def test_an_unknown_class_is_refused():
    with pytest.raises(UnsupportedError, match="line 1: FancyActivation is not known"):
        to_json(built("DenseLayer", ("activation", new("FancyActivation"))), NEWEST)


def test_an_object_that_is_changed_or_handed_on_is_refused():
    changed, handed_on = built("DenseLayer"), new("Adam")
    changed.calls, handed_on.escaped = calls(("setNIn", 3)), line(5)
    with pytest.raises(UnsupportedError, match="line 2: setNIn"):
        to_json(changed, NEWEST)
    with pytest.raises(UnsupportedError, match=r"line 5: .*cannot be followed"):
        to_json(handed_on, NEWEST)


def test_a_constants_method_gives_its_object():
    activation = Instance("Activation.SIGMOID.getActivationFunction", [], line(1))
    assert class_of(to_json(activation, NEWEST), NEWEST) == "ActivationSigmoid"
