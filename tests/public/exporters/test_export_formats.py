"""Each format gives DL4J's numbers in its own runtime, or is refused for a stated reason."""

import sys

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf

import dl4j_import
import dl4j_layers
from dl4j_import import ExportError, ModelWarning
from dl4j_import.cli import main
from dl4j_import.targets.onnx.writer import OnnxWriter
from dl4j_import.targets.table import TARGETS
from dl4j_import.targets.target import WriteOptions
from helpers import SHAPES, assert_matches, command_line, random
from recorded import DATA, LATEST, Recorded, matched_recordings, recording_id
from runtimes import run_export, run_litert

# Each meets a gap or a fault in one of the converters.
SAMPLE = [
    ("activation_relu_options", ".tflite"),
    ("attention_vertex_plain", ".tflite"),
    ("conv3d_dilated_strided", ".tflite"),
    ("deconv2d_same", ".onnx"),
    ("depthwise_same_dilated_strided", ".tflite"),
    ("lstm_half", ".onnx"),
    ("mask_global_pool", ".onnx"),
    ("mask_graves_bidirectional", ".tflite"),
    ("pool3d_max_float", ".tflite"),
]


def expected_from_export(recorded, suffix):
    """DL4J's outputs, with what docs/exporting.md says of a wholly masked sequence."""
    first, *others = (y.copy() for y in recorded.outputs)
    if recorded.path.stem == "mask_global_pool_empty_row" and suffix == ".tflite":
        first[np.isneginf(first)] = np.finfo("float32").min
    if recorded.path.stem == "mask_self_attention_empty_row" and suffix:
        empty = ~recorded.masks[0].any(axis=1)
        x = recorded.inputs[0][empty]
        scores = np.float32(x.transpose(0, 2, 1) @ x / np.sqrt(x.shape[1])) - np.float32(1e9)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        first[empty] = x @ (weights / weights.sum(axis=1, keepdims=True))
    return [first, *others]


def check_recording(recorded, suffix, folder):
    path, arrays = folder / f"model{suffix}", [*recorded.inputs, *recorded.masks.values()]
    # What rnnTimeStep gave is what a model that carries its state gives, from zeros.
    model = recorded.load(carry_state="steps" in recorded.manifest)
    states = model.inputs[len(arrays) :]
    arrays += [np.zeros((len(arrays[0]), *state.shape[1:])) for state in states]
    dl4j_import.export(model, path, dtype="float32" if suffix else None)
    if suffix == ".tflite":
        report = dl4j_import.describe(recorded.path, dl4j_version=recorded.release)
        names = [port.signature_name for port in report.inputs]
        names += [f"{report.inputs[index].name}_mask" for index in recorded.masks]
        names += [state.name for state in states]
        results = run_litert(path, **dict(zip(names, arrays, strict=True)))
        results = [results[port.name] for port in report.outputs]
    else:
        results = keras.tree.flatten(run_export(path, arrays))[: -len(states) or None]
    expected = expected_from_export(recorded, suffix)
    assert_matches(results, expected, 1e-2 if model.dtype == "float16" else None)
    # So large a value would hide any error in the others.
    if (is_lowest := expected[0] == np.finfo("float32").min).any():
        assert_matches(results[0][~is_lowest], expected[0][~is_lowest])


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize(("name", "suffix"), SAMPLE)
def test_an_export_gives_what_dl4j_did(name, suffix, tmp_path):
    check_recording(Recorded.named(name), suffix, tmp_path)


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize("suffix", ["", ".onnx", ".tflite"])
@pytest.mark.parametrize(
    "path", [p for p in matched_recordings() if p.parent.name == LATEST], ids=recording_id
)
def test_every_recording_of_the_last_release(path, suffix, tmp_path):
    check_recording(Recorded(path, LATEST), suffix, tmp_path)


@pytest.mark.long
def test_convert_is_quiet_and_names_the_ports(tmp_path):
    done = command_line("convert", SHAPES / "model.zip", "-o", tmp_path / "shapes.tflite")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"Wrote {tmp_path / 'shapes.tflite'}\n"
    (scores,) = run_litert(
        tmp_path / "shapes.tflite", input=np.load(SHAPES / "images.npy")
    ).values()
    assert_matches(scores, np.load(SHAPES / "dl4j_output.npy"))


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
def test_a_step_signature_carries_state(suffix, tmp_path):
    recorded, path = Recorded.named("graves_lstm_float"), tmp_path / f"step{suffix}"
    (x,), steps = recorded.inputs, []
    dl4j_import.export(recorded.load(carry_state=True, input_shapes=(x.shape[1], 1)), path)
    names = ["layer0_state_h", "layer0_state_c"]
    state = {name: np.zeros((len(x), 4), "float32") for name in names}
    for step in np.split(x.astype("float32"), x.shape[2], axis=2):
        if suffix == ".onnx":
            wanted = ["layer1", *(f"{name}_out" for name in names)]
            session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
            results = session.run(wanted, {"input": step, **state})
            state = dict(zip(["layer1", *names], results, strict=True))
        else:
            state = run_litert(path, input=step, **state)
        steps.append(state.pop("layer1"))
    assert_matches(np.concatenate(steps, axis=2), recorded.outputs)


def test_float64_is_kept_or_refused_but_never_rounded_unasked(tmp_path):
    dense, convolution = Recorded.named("dense"), Recorded.named("conv2d")
    dl4j_import.export(dense.load(), tmp_path / "dense.onnx")
    assert_matches(run_export(tmp_path / "dense.onnx", dense.inputs), dense.outputs, 1e-10)
    for recorded, name in ((convolution, "refused.onnx"), (dense, "refused.tflite")):
        with pytest.raises(ExportError, match=r"float64.*--dtype float32") as raised:
            dl4j_import.export(recorded.load(), tmp_path / name)
        assert (raised.value.remedy.option, raised.value.remedy.value) == ("dtype", "float32")
    assert [path.name for path in tmp_path.iterdir()] == ["dense.onnx"]
    assert (
        main(["convert", str(dense.path), "-o", str(tmp_path / "a.tflite"), "--dtype=float32"]) == 0
    )


def test_h5_files_of_a_compiled_model_open_in_keras(tmp_path):
    source = DATA / "training_recordings" / LATEST / "tbptt_graves_lstm.zip"
    model, blank = dl4j_import.load(source), dl4j_import.load(source, compile=False)
    assert isinstance(model, dl4j_layers.TrainingModel)
    x = random(2, model.input_shape[1], 5).astype(model.dtype)
    expected = blank(x)
    dl4j_import.export(model, tmp_path / "model.h5")
    dl4j_import.export(model, tmp_path / "model.weights.h5")
    blank.set_weights([np.zeros_like(weight) for weight in blank.get_weights()])
    blank.load_weights(tmp_path / "model.weights.h5")
    for loaded in (keras.saving.load_model(tmp_path / "model.h5"), blank):
        assert_matches(loaded(x), expected)


def test_several_models_go_to_a_folder(tmp_path):
    sources = [str(Recorded.named(name).path) for name in ("dense_float", "conv1d_float")]
    assert main(["convert", *sources, "-o", str(tmp_path), "--format", "weights.h5"]) == 0
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["conv1d_float.weights.h5", "dense_float.weights.h5"]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("model.weights.h5", {"format": "h5"}, "ends in .h5"),
        ("model.h5", {"format": "weights.h5"}, "ends in .weights.h5"),
        ("model.keras", {"dtype": "float32"}, "only to ONNX and LiteRT"),
        ("model.onnx", {"dtype": "int8"}, "not 'int8'"),
    ],
)
def test_options_that_do_not_fit_are_refused(name, options, words, tmp_path):
    with pytest.raises(ExportError, match=words):
        dl4j_import.export(None, tmp_path / name, **options)


@pytest.mark.parametrize(
    ("module", "suffix", "extra"),
    [("tf2onnx", "onnx", "onnx"), ("ai_edge_litert", "tflite", "litert")],
)
def test_a_missing_extra_gets_its_install_command(module, suffix, extra, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, module, None)
    assert main(["convert", "not-even-read.zip", "-o", f"model.{suffix}"]) == 1
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err


def model_of(function, *shape):
    class Own(keras.layers.Layer):
        def call(self, inputs):
            return function(inputs)

    x = keras.Input(shape)
    return keras.Model(x, Own(name="own")(x))


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
def test_an_operation_that_the_format_lacks_is_named(suffix, tmp_path):
    with pytest.raises(ExportError, match=r"BesselI0e.*SavedModel"):
        dl4j_import.export(model_of(tf.math.bessel_i0e, 3), tmp_path / f"model{suffix}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("damage", ["weights", "bytes"])
def test_a_converter_that_goes_wrong_silently_is_caught(damage, tmp_path):
    class DamagingWriter(OnnxWriter):
        def write(self, draft):
            super().write(draft)
            written = onnx.load(draft)
            kernel = max(written.graph.initializer, key=lambda tensor: len(tensor.raw_data))
            kernel.raw_data = (np.frombuffer(kernel.raw_data, "float32") * 1.01).tobytes()
            draft.write_bytes(written.SerializeToString()[: None if damage == "weights" else 50])

    model, path = Recorded.named("dense_float").load(), tmp_path / "model.onnx"
    path.write_bytes(b"old")
    with pytest.raises(ExportError, match="is off by" if damage == "weights" else "does not open"):
        DamagingWriter.export(TARGETS["onnx"], model, path, WriteOptions(overwrite=True))
    assert path.read_bytes() == b"old"
    DamagingWriter.export(TARGETS["onnx"], model, path, WriteOptions(overwrite=True, check=False))
    assert path.read_bytes() != b"old"


def test_a_size_that_is_built_into_the_file_is_caught(tmp_path):
    model = model_of(lambda x: x / (x.shape[1] or 7), None)
    with pytest.raises(ExportError, match="'own' is off by"):
        dl4j_import.export(model, tmp_path / "served")


def test_an_export_that_cannot_be_compared_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("dl4j_import.checking.examples._LARGEST_SIZE", 12)
    model = model_of(lambda x: tf.reshape(x, (tf.shape(x)[0], 20, 50))[:, 0], None)
    with pytest.raises(ExportError, match=r"cannot be compared.*keras.Input"):
        dl4j_import.export(model, tmp_path / "model.onnx")
    with pytest.warns(ModelWarning, match="cannot be compared"):
        dl4j_import.export(model, tmp_path / "served")
    assert_matches(run_export(tmp_path / "served", [random(2, 1000)]), random(2, 1000)[:, :50])


def test_an_output_without_one_finite_value_does_not_pass_for_compared(tmp_path):
    with pytest.warns(ModelWarning, match="'own' is NaN or infinite .* not compared"):
        dl4j_import.export(model_of(lambda x: x * np.nan, 3), tmp_path / "served")


@pytest.mark.parametrize(
    "make",
    [
        lambda: keras.layers.Conv2D(2, (1, 2), (3, 5), "same"),
        lambda: keras.layers.Conv2D(2, (3, 2), padding="same", dilation_rate=(2, 3)),
        lambda: keras.layers.DepthwiseConv2D(1, 3, "same"),
        lambda: keras.layers.SeparableConv2D(2, 2, padding="same", dilation_rate=3),
        lambda: keras.layers.MaxPooling2D((3, 2), (2, 3), "same"),
        lambda: keras.layers.AveragePooling2D((3, 2), (2, 3), "same"),
    ],
    ids=["gaps", "dilated", "depthwise_gaps", "separable_dilated", "max", "mean"],
)
def test_onnx_pads_an_open_size_as_keras_does(make, tmp_path):
    x, layer = keras.Input((None, None, 3)), make()
    model = keras.Model(x, layer(x))
    dl4j_import.export(model, tmp_path / "model.onnx", check=False)
    assert layer.padding == "same"
    for height, width in ((9, 15), (8, 6), (1, 4)):
        images = random(1, height, width, 3)
        assert_matches(run_export(tmp_path / "model.onnx", [images]), [np.asarray(model(images))])


def test_the_check_tries_two_sizes_where_the_smallest_is_large(tmp_path):
    model = model_of(lambda x: x[:, 13:] / (x.shape[1] or 14), None)
    with pytest.raises(ExportError, match="'own' is off by"):
        dl4j_import.export(model, tmp_path / "served")
