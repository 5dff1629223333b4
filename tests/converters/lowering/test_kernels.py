"""The `kernels` option, its report, `verify --compare-kernels` and `dl4j_import.testing`."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
from dl4j_converters.lowering import precision
from dl4j_import.cli import main
from dl4j_import.testing import assert_fast_kernels_absent, assert_fast_kernels_present
from helpers import (
    CONF,
    SHAPES,
    activation,
    assert_matches,
    chain,
    dense,
    layer,
    model_zip,
    random,
)
from kernel_cases import cases, recordings_with_kernels, wide_model
from recorded import LATEST, Recorded
from trained import NEEDS_LABEL_MASK, TRAINING, Trained, fault

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
MODEL = SHAPES / "model.zip"
LSTM = layer("LSTM", nin=3, nout=4, activationFn=activation("TanH"))


def uses(*layers, dtype="float32", **options):
    count = dl4j_import.describe(chain(*layers)).parameter_count
    source = model_zip(chain(*layers), np.zeros(count, dtype)) if count else chain(*layers)
    return [use for row in dl4j_import.describe(source, **options).layers for use in row.kernels]


def pooling(kind, name="SubsamplingLayer", **fields):
    return layer(name, **{"poolingType": kind, "kernelSize": [2, 2, 2]} | fields)


@pytest.mark.parametrize(
    ("each", "accelerated", "words"),
    [
        (LSTM, True, None),
        (LSTM | {"@class": f"{CONF}.layers.GravesLSTM"}, False, "peephole"),
        (LSTM | {"activationFn": activation("SoftSign")}, False, "tanh, not ActivationSoftSign"),
        (LSTM | {"gateActivationFn": activation("HardSigmoid")}, False, "sigmoid gates"),
        (layer("util.MaskZeroLayer", underlying=LSTM), False, "masked step"),
        (layer("recurrent.LastTimeStep", underlying=LSTM), True, "not when converted with masks"),
        (layer("recurrent.Bidirectional", fwd=LSTM, bwd=LSTM), True, None),
        (layer("ConvolutionLayer", nin=2, nout=3, kernelSize=[2, 2]), True, None),
        (pooling("MAX", padding=[1, 0]), True, None),
        (pooling("MAX", "Subsampling3DLayer"), False, "equal cells"),
        (pooling("PNORM"), False, "not the pnorm"),
        (pooling("MAX", dilation=[2, 1]), False, "dilation"),
        (pooling("AVG", padding=[1, 0], avgPoolIncludePadInDivisor=False), False, "padding"),
        (layer("BatchNormalization", nout=3), False, "element-wise"),
        (layer("LocalResponseNormalization"), False, "no such operation"),
    ],
)
def test_the_report_says_why_not(each, accelerated, words):
    (use,) = uses(each)
    assert use.accelerated == accelerated
    assert words in use.reason if words else use.reason is None


def test_the_report_goes_by_the_files_dtype():
    layers = (layer("Convolution3D", nin=2, nout=3, kernelSize=[1, 1, 1]),)
    layers += (pooling("AVG", "Subsampling3DLayer"),)
    assert [use.accelerated for use in uses(*layers)] == [True, True]
    assert [use.accelerated for use in uses(*layers, dtype="float64")] == [True, False]
    assert uses(dense(2, 3)) == []


def test_inspect_prints_the_kernels(capsys):
    assert main(["inspect", str(MODEL)]) == 0
    assert "- convolution, accelerated: conv1, conv2\n" in capsys.readouterr().out
    assert main(["inspect", str(Recorded.named("graves_lstm").path), "--json"]) == 0
    (use,) = json.loads(capsys.readouterr().out)["layers"][0]["kernels"]
    assert use == {
        "kind": "LSTM",
        "accelerated": False,
        "reason": "cuDNN has no peephole connections",
    }


QUICK = r"^pool[23]d_(avg_|max|pnorm|dil)|^(deconv2d_same_dilated|separable|mask_(zero|last_step))$"


@pytest.mark.parametrize("path", cases(recordings_with_kernels(), QUICK))
def test_the_traced_graph_is_as_the_report_says(path):
    recorded = Recorded(path, path.parent.name)
    assert_fast_kernels_absent(recorded.load(kernels="reference"))
    model, rows = recorded.load(), dl4j_import.describe(path, dl4j_version=recorded.release).layers
    reported = [
        (row, use) for row in rows for use in row.kernels if use.kind not in ("batch norm", "LRN")
    ]
    lacking = {row.keras_name for row, use in reported if not use.accelerated}
    with_masks = {row.keras_name for row, use in reported if use.reason and recorded.masks}
    try:
        assert_fast_kernels_present(model)
        found = set()
    except AssertionError as error:
        found = {line.split()[1].split("--")[0] for line in str(error).splitlines()[1:]}
    assert lacking <= found <= lacking | with_masks


def test_the_assertions_name_the_layers():
    fast, reference = (dl4j_import.load(MODEL, kernels=each) for each in ("fast", "reference"))
    with pytest.raises(AssertionError, match=r"(?s)conv1\S* is a Conv2D.*pool2\S* is a MaxPool"):
        assert_fast_kernels_absent(fast)
    with pytest.raises(AssertionError, match=r"kernels:\n- pool2 has no pooling kernel$"):
        assert_fast_kernels_present(reference, allow=["conv1", "pool1", "conv2"])
    with pytest.raises(ValueError, match="conv9"):
        assert_fast_kernels_present(fast, allow="conv9")


def test_the_assertions_look_inside_other_models():
    inner = keras.Sequential([keras.Input((8, 2)), keras.layers.Conv1D(3, 2)])
    x = keras.Input((None, 8, 2))
    model = keras.Model(x, keras.layers.TimeDistributed(inner)(x))
    assert_fast_kernels_present(model)
    with pytest.raises(AssertionError, match="Conv2D"):
        assert_fast_kernels_absent(model)


@pytest.fixture
def seeming_gpu(monkeypatch):
    """Keras then traces cuDNN's LSTM, which is enough as long as nothing runs."""
    real = tf.config.list_logical_devices
    monkeypatch.setattr(
        tf.config, "list_logical_devices", lambda kind=None: real("CPU" if kind == "GPU" else kind)
    )


@pytest.mark.parametrize("name", ["bidirectional_concat", "steps_lstm"])
def test_an_lstm_takes_cudnn_where_there_is_a_gpu(name, request):
    options = {"carry_state": name.startswith("steps_")}
    fast, reference = (
        Recorded.named(name).load(kernels=k, **options) for k in ("fast", "reference")
    )
    with pytest.raises(AssertionError, match=r"(?i)cudnn"):
        assert_fast_kernels_absent(fast)
    request.getfixturevalue("seeming_gpu")
    assert_fast_kernels_present(fast)
    assert_fast_kernels_absent(reference)
    with pytest.raises(AssertionError, match="is a CudnnRNNV3"):
        assert_fast_kernels_absent(fast)
    with pytest.raises(AssertionError, match="no LSTM kernel"):
        assert_fast_kernels_present(reference)


@pytest.mark.parametrize(
    "name", ["frozen_conv_batch_norm", "bidirectional_concat", "deconv2d_same_dilated"]
)
def test_a_saved_reference_model_stays_one(name, tmp_path):
    recorded, path = Recorded.named(name), tmp_path / "model.keras"
    assert main(["convert", str(recorded.path), "--kernels", "reference", "-o", str(path)]) == 0
    model = keras.saving.load_model(path)
    assert_fast_kernels_absent(model)
    assert_matches(model(recorded.feed()), recorded.outputs)
    assert len(model.trainable_weights) == len(recorded.load().trainable_weights)


def test_a_reference_layer_has_its_name_and_variables():
    fast, reference = (dl4j_import.load(MODEL, kernels=each) for each in ("fast", "reference"))
    assert [each.name for each in fast.layers] == [each.name for each in reference.layers]
    np.testing.assert_equal(*(m.get_layer("conv2").kernel.numpy() for m in (fast, reference)))
    assert not hasattr(reference.get_layer("pool1"), "kernel")


def test_an_unknown_choice_is_refused():
    with pytest.raises(ValueError, match="'fast' or 'reference', not 'slow'"):
        dl4j_import.load(MODEL, kernels="slow")
    with pytest.raises(ValueError, match="runs both kinds"):
        dl4j_import.verify(MODEL, compare_kernels=True, kernels="reference")


def training_cases():
    paths = sorted(TRAINING.glob(f"{LATEST}/*.zip"))
    paths = [p for p in paths if any(row.kernels for row in dl4j_import.describe(p).layers)]
    followed = [p for p in paths if not fault(p) and p != NEEDS_LABEL_MASK]
    return cases(followed, "^layer_batch_norm_conv$")


@pytest.mark.parametrize("path", training_cases())
def test_the_reference_path_takes_dl4js_training_steps(path, tmp_path):
    trained = Trained(path, LATEST)
    trained.assert_reproduced(trained.load(kernels="reference"), tmp_path)


def test_verify_compares_each_layer_and_the_outputs(capsys):
    assert main(["verify", str(MODEL), "--compare-kernels", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [row["name"] for row in result["layers"]] == ["conv1", "pool1", "conv2", "pool2"]
    assert [row["name"] for row in result["outputs"]] == ["shape"]
    assert result["reference"] == "the reference kernels"


@pytest.mark.parametrize("name", ["mask_conv1d", "graph", "lstm_half", "dense"])
def test_verify_takes_masks_graphs_and_any_dtype(name):
    recorded = Recorded.named(name)
    options = {"inputs": recorded.inputs, "masks": bool(recorded.masks)}
    result = dl4j_import.verify(recorded.path, compare_kernels=True, **options)
    assert result.ok
    assert bool(result.layers) != ("no layer of this model has two paths" in result.notes)


def test_verify_blames_only_the_layer_whose_kernel_is_wrong(monkeypatch):
    real = tf.nn.separable_conv2d
    monkeypatch.setattr(tf.nn, "separable_conv2d", lambda *a, **k: real(*a, **k) * 1.0003)
    source, x = wide_model("image")
    result = dl4j_import.verify(source, inputs=x[:1], compare_kernels=True)
    assert [row.name for row in result.layers if not row.ok] == ["layer5"]
    assert result.first_difference == "layer5"


def test_verify_can_take_the_reference_path_to_the_recorded_arrays(monkeypatch):
    real = tf.nn.max_pool
    monkeypatch.setattr(tf.nn, "max_pool", lambda *a, **k: real(*a, **k) / 2)
    arrays = {"inputs": SHAPES / "images.npy", "expected": SHAPES / "dl4j_output.npy"}
    assert not dl4j_import.verify(MODEL, **arrays)
    assert dl4j_import.verify(MODEL, kernels="reference", **arrays)


def test_rounding_that_adds_up_is_settled_in_double():
    """Each layer of this chain multiplies a difference by about two."""
    options = {"kernelSize": [3], "convolutionMode": "Same", "activationFn": activation("TanH")}
    deep = chain(*[layer("Convolution1DLayer", nin=16, nout=16, **options)] * 12)
    source = model_zip(deep, 0.7 * random(dl4j_import.describe(deep).parameter_count))
    result = dl4j_import.verify(source, compare_kernels=True, dl4j_version=LATEST)
    assert result.ok
    assert "run again in double" in result.notes[-1]
    assert not dl4j_import.verify(source, compare_kernels=True, dl4j_version=LATEST, tolerance=1e-5)


@pytest.fixture
def seeming_ampere(monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind=None: ["a GPU"])
    details = {"compute_capability": (8, 0)}
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda device: details)
    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(True)
    yield details
    tf.config.experimental.enable_tensor_float_32_execution(before)


def test_a_check_of_a_keras_model_turns_tf32_off_and_on_again(seeming_ampere):
    is_on = tf.config.experimental.tensor_float_32_execution_enabled
    with precision.without_tf32():
        assert not is_on()
    assert is_on()
