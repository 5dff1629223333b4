"""Every recorded case gives BigDL's numbers, or is refused where it must be."""

import keras
import numpy as np
import pytest

import dl4j_import
import dl4j_layers
from bigdl_recorded import COMPUTED, EVERY, MODELS, NEWEST, RELEASES, ZOO, assert_close, case, cases
from dl4j_converters.formats.bigdl.support import module_classes

QUICK_IN_ZOO = (
    "zoo_softmax_3",
    "zoo_words",
    "zoo_parameters",
    "zoo_lambda",
)


def usual(release, name):
    """The releases in between repeat the oldest and the newest, but for these cases."""
    if release.startswith("zoo") or name.startswith("zoo_"):
        is_quick = release == ZOO and (name in QUICK_IN_ZOO or name.startswith("zoo_refused"))
        return pytest.param(release, name, marks=() if is_quick else pytest.mark.long)
    is_own = name.startswith(("softmax", "batch_norm", "separable", "squeeze", "CMul", "keras"))
    is_usual = is_own or release in (RELEASES[0], NEWEST)
    return pytest.param(release, name, marks=() if is_usual else pytest.mark.exhaustive)


@pytest.mark.parametrize(("release", "name"), [usual(*pair) for pair in EVERY])
def test_outputs_or_refusal(release, name):
    recorded = case(name, release)
    if recorded.outputs:
        recorded.check(recorded.load())
    else:
        with pytest.raises(dl4j_import.UnsupportedError, match=str(recorded.arrays["refused"])):
            recorded.load()


def test_every_module_class_is_recorded():
    recorded = [each for r in (NEWEST, ZOO, MODELS) for each in cases(r).values()]
    files = b"".join(each.file for each in recorded if each.outputs and "model" in each.arrays)
    missing = [name for name in module_classes() if f".nn.{name}B".encode() not in files]
    # Only 0.3 writes a plain Graph, and only TensorFlow imports are dynamic.
    assert missing == ["DynamicGraph", "Graph"]


@pytest.mark.parametrize("release", [RELEASES[0], NEWEST])
@pytest.mark.parametrize("name", ["nested_gradients", "recurrent_gradients"])
def test_gradients_match_backward(release, name):
    import tensorflow as tf

    recorded = case(name, release)
    model, x, arrays = recorded.load(), tf.constant(recorded.inputs[0]), recorded.arrays
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = model(x, training=True)
    variables = model.trainable_variables
    of_input, *others = tape.gradient(y, [x, *variables], tf.constant(arrays["output_gradient"]))
    recorded.compare([y])
    assert_close(of_input, arrays["input_gradient"], 1e-5)
    # The weights are random, so each value tells which of BigDL's parameters it is.
    values, gradients = (
        np.concatenate([np.ravel(v) for v in each]) for each in (variables, others)
    )
    ours, theirs = np.argsort(values), np.argsort(arrays["parameters"])
    assert len(set(values)) == len(values)
    np.testing.assert_array_equal(values[ours], arrays["parameters"][theirs].astype("float32"))
    assert_close(gradients[ours], arrays["gradients"][theirs], 1e-5)


@pytest.mark.parametrize(
    "name",
    [
        *("image_network", "convolution_groups", "full_groups", "average_ceil", "separable_NHWC"),
        *("local_response", "tied_convolution", "lstm_both_ways"),
    ],
)
def test_reference_kernels(name):
    model = case(name).load(kernels="reference")
    case(name).check(model)
    assert not [
        layer
        for layer in model.layers
        if type(layer).__name__.startswith(("Conv", "Separable", "MaxPooling", "AveragePooling"))
    ]


@pytest.mark.parametrize(
    ("name", "stock_class"),
    [
        *(("lstm", "LSTM"), ("lstm_dropout", "LSTM"), ("gru", "GRU"), ("gru_dropout", "GRU")),
        *(("rnn", "SimpleRNN"), ("lstm_both_ways", "Bidirectional")),
        ("gru_both_ways", "Bidirectional"),
    ],
)
def test_a_cell_becomes_one_stock_layer(name, stock_class):
    layers = [
        each for each in case(name).load().layers[1:] if type(each) is not keras.layers.Dropout
    ]
    assert [type(layer) for layer in layers] == [getattr(keras.layers, stock_class)]


@pytest.mark.parametrize("name", ["nested_gradients", "keras_images", "text_classifier"])
def test_it_is_channels_last_inside(name):
    model = case(name).load()
    transposes = [layer for layer in model.layers if isinstance(layer, keras.layers.Permute)]
    assert len(transposes) == (len(model.input_shape) == 4)


def test_a_text_classifier_needs_only_stock_layers():
    layers = case("text_classifier").load().layers
    assert not [layer for layer in layers if type(layer).__name__ in dl4j_layers.__all__]


def test_a_broadcast_keeps_open_sizes_open():
    recorded = case("gate_before_image")
    recorded.check(recorded.load(input_shapes=(4, None, None)))


def test_channels_last_edges():
    recorded = case("dilated")
    model = recorded.load(data_format="channels_last")
    assert not any(isinstance(layer, keras.layers.Permute) for layer in model.layers)
    results = model(np.moveaxis(recorded.inputs[0], 1, -1))
    recorded.compare([np.moveaxis(y, -1, 1) for y in results])
    for name in ("convolution_nhwc", "lstm"):
        case(name).check(case(name).load(data_format="channels_last"))


def test_it_trains_with_any_optimizer():
    model = case("nested_gradients").load()
    x, labels = case("nested_gradients").inputs[0], np.array([0, 3, 1])
    assert not model.compiled
    before = [variable.numpy() for variable in model.trainable_variables]
    model.compile("rmsprop", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    losses = [model.train_on_batch(x, labels) for _ in range(10)]
    assert losses[-1] < losses[0]
    assert all(
        (old != new.numpy()).any()
        for old, new in zip(before, model.trainable_variables, strict=True)
    )


@pytest.mark.parametrize(
    ("name", "trained_values"),
    [
        *(("tied_linear", 20), ("tied_kernel", 24), ("tied_convolution", 26), ("tied_gain", 4)),
        *(("tied_convolution_kernel", 28), ("tied_embedding", 35), ("tied_after_flatten", 258)),
        *(("table_map", 10), ("table_map_sequences", 96 + 2 * 36)),
    ],
)
def test_tied_weights_stay_tied_in_a_keras_file(name, trained_values, tmp_path):
    recorded = case(name)
    assert not recorded.describe().warnings
    recorded.load().save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    recorded.check(model)
    assert sum(np.prod(variable.shape) for variable in model.trainable_variables) == trained_values


def test_a_tie_that_keras_cannot_hold_is_reported():
    with pytest.warns(dl4j_import.ModelWarning, match="share weights.*move their copies apart"):
        dl4j_import.load(case("tied_transposed").file)


@pytest.mark.parametrize(
    ("release", "name", "words"),
    [
        (NEWEST, "in_place_seen_later", "overwrites a tensor"),
        ("0.4.0", "reused_side_by_side", "overwrites a tensor"),
        (NEWEST, "recurrent_batch_norm", "folded into its weights"),
        (NEWEST, "lookup_bounded", "not in training"),
        (NEWEST, "max_pooling_ceil", "turns ceil mode off"),
    ],
)
def test_surprises_are_reported(release, name, words):
    assert any(words in warning for warning in case(name, release).describe().warnings)


@pytest.mark.parametrize("word", [0, 8])
def test_an_id_out_of_range_fails_as_in_bigdl(word):
    import tensorflow as tf

    with pytest.raises(tf.errors.InvalidArgumentError, match="indices"):
        case("lookup").load()(np.full((1, 5), word, "float32"))


@pytest.mark.parametrize("name", ["image_network", "graph", "convolution_groups", "tied_embedding"])
def test_saved_model(name, tmp_path):
    import tensorflow as tf

    dl4j_import.export(case(name).load(), tmp_path / "served", check=False)
    served, inputs = tf.saved_model.load(str(tmp_path / "served")), case(name).inputs
    case(name).compare(keras.tree.flatten(served.serve(inputs if inputs[1:] else inputs[0])))


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", COMPUTED)
def test_every_case_in_a_keras_file_and_with_reference_kernels(name, tmp_path):
    recorded = case(name)
    recorded.load().save(tmp_path / "model.keras")
    recorded.check(keras.saving.load_model(tmp_path / "model.keras"))
    recorded.check(recorded.load(kernels="reference"))
