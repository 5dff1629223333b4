"""`node` takes each constant of Java's enums, and makes of it what the real DL4J recorded."""

import json
import math
import re
import zipfile

import pytest

import dl4j_import
from dl4j_converters.formats.dl4j.writing.encoding import encode, encode_network
from dl4j_import import GraphBuilder, UnsupportedError, node
from recorded import TESTS

ENUMS = json.loads((TESTS / "data" / "fixtures" / "enum_constants.json").read_text())
# Where they are left out, DL4J's loss has its own default.
CLIPS = ("clipEps", "softmaxClipEps")


def built(layer, shape=(6,), **defaults):
    builder = GraphBuilder(**defaults).add_inputs("x").set_input_type("x", shape)
    network = builder.append_layer("it", layer).set_outputs("it").build()
    return encode_network(network)["vertices"]["it"]["layerConf"]["layer"]


def stated(meaning):
    if isinstance(meaning, str):
        return meaning
    tree = {k: v for k, v in meaning.items() if k not in CLIPS}
    return {k: v for k, v in tree.items() if v is not None and (k, v) != ("scale", 1)}


@pytest.mark.parametrize(
    ("enum", "class_name", "option", "key"),
    [
        ("LossFunction", "OutputLayer", "loss", "lossFn"),
        ("LossFunction", "RnnLossLayer", "loss_fn", "lossFn"),
        ("Activation", "DenseLayer", "activation", "activationFn"),
        ("Activation", "LSTM", "gate_activation_fn", "gateActivationFn"),
        ("WeightInit", "DenseLayer", "weight_init", "weightInitFn"),
        ("WeightInit", "LSTM", "weight_init_recurrent", "weightInitFnRecurrent"),
        ("Updater", "DenseLayer", "updater", "iupdater"),
        ("Updater", "DenseLayer", "bias_updater", "biasUpdater"),
        ("GradientNormalization", "DenseLayer", "gradient_normalization", "gradientNormalization"),
        ("ScheduleType", "StepSchedule", "schedule_type", "scheduleType"),
        ("PoolingType", "SubsamplingLayer", "pooling_type", "poolingType"),
        ("PoolingType", "GlobalPoolingLayer", "pooling_type", "poolingType"),
        ("ConvolutionMode", "Convolution1DLayer", "convolution_mode", "convolutionMode"),
        ("CNN2DFormat", "ConvolutionLayer", "cnn2d_data_format", "cnn2dDataFormat"),
        ("RNNFormat", "LSTM", "rnn_data_format", "rnnDataFormat"),
        ("DataFormat", "Convolution3D", "data_format", "dataFormat"),
        ("Mode", "Bidirectional", "mode", "mode"),
        ("Op", "ElementWiseVertex", "op", "op"),
    ],
)
def test_each_constant_means_what_it_does_in_java(enum, class_name, option, key):
    others = {"fwd": node("LSTM")} if class_name == "Bidirectional" else {}
    for name, meaning in ENUMS[enum].items():
        for spelling in name, name.lower():
            tree = encode(node(class_name, **others, **{option: spelling}))
            assert stated(tree[key]) == stated(meaning), spelling


def test_the_builders_defaults_take_constants():
    layer = built(node("OutputLayer", n_out=2), loss="SQUARED_LOSS", weight_init="ONES")
    assert layer["lossFn"] == ENUMS["LossFunction"]["SQUARED_LOSS"]
    assert layer["weightInitFn"] == ENUMS["WeightInit"]["ONES"]


def test_attention_keeps_its_scheme_for_java():
    sizes = {"n_out": 4, "n_heads": 2, "head_size": 2, "project_input": True}
    layer = node("SelfAttentionLayer", weight_init="ZERO", **sizes)
    assert built(layer, (6, 5))["weightInit"] == "ZERO"


def test_a_loss_that_nothing_trains_like_is_refused_with_its_stand_ins():
    with pytest.raises(UnsupportedError, match=r'loss="L1".*loss="MSE"'):
        node("OutputLayer", n_out=2, loss="RMSE_XENT")


def test_a_loss_of_an_old_release():
    layer = built(node("OutputLayer", n_out=2, activation="identity", loss="EXPLL"))
    assert layer["lossFn"]["@class"] == "org.nd4j.linalg.lossfunctions.impl.LossPoisson"


def bounds(scheme):
    return scheme["distribution"]["lower"], scheme["distribution"]["upper"]


@pytest.mark.parametrize(
    ("name", "bound"),
    [("NORMALIZED", 1 / 12), ("SIZE", 4 * math.sqrt(6 / 10)), ("VI", math.sqrt(6 / 11))],
)
def test_a_scheme_of_an_old_release_gets_its_range(name, bound):
    layer = built(node("DenseLayer", n_out=4), weight_init=name)
    assert bounds(layer["weightInitFn"]) == pytest.approx((-bound, bound))


def test_an_old_scheme_follows_each_shape_of_a_recurrent_layer():
    layer = built(
        node("Bidirectional", fwd=node("LSTM", n_out=4)), (5, 9), weight_init="NORMALIZED"
    )
    assert bounds(layer["fwd"]["weightInitFn"]) == (-0.1, 0.1)
    assert bounds(layer["bwd"]["weightInitFnRecurrent"]) == (-0.125, 0.125)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_upgraded_zip_names_no_scheme_that_java_lacks(tmp_path):
    source, path = TESTS / "data" / "recordings" / "0.6.0" / "dense.zip", tmp_path / "old.zip"
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        text = re.sub(rb'("weightInit" ?: ?)"\w+"', rb'\1"VI"', old.read("configuration.json"))
        new.writestr("configuration.json", text)
        new.writestr("coefficients.bin", old.read("coefficients.bin"))
    dl4j_import.write(dl4j_import.read(path, dl4j_version="0.6.0"), tmp_path / "new.zip")
    with zipfile.ZipFile(tmp_path / "new.zip") as archive:
        layer = json.loads(archive.read("configuration.json"))["confs"][0]["layer"]
    bound = math.sqrt(6 / (layer["nin"] + layer["nout"] + 1))
    assert bounds(layer["weightInitFn"]) == pytest.approx((-bound, bound))


def test_an_old_scheme_passes_over_a_layer_without_weights():
    assert "Normalized" not in json.dumps(built(node("DropoutLayer"), weight_init="NORMALIZED"))


@pytest.mark.parametrize(
    ("option", "one"),
    [
        ("loss", "KL_DIVERGENCE"),
        ("updater", "RMSPROP"),
        ("weight_init", "XAVIER_FAN_IN"),
        ("gradient_normalization", "ClipL2PerLayer"),
    ],
)
def test_an_unknown_name_is_refused_with_the_constants(option, one):
    with pytest.raises(UnsupportedError, match=f"'CUSTOM' is no .*{one}"):
        node("OutputLayer", **{option: "CUSTOM"})
