"""`verify --exported`, against what DL4J recorded."""

import hashlib
import json

import keras
import numpy as np
import onnx
import pytest

import dl4j_import
from dl4j_import import GraphBuilder, ModelError, node
from dl4j_import.checking.difference import relative_error
from dl4j_import.checking.examples import examples
from dl4j_import.cli import main
from dl4j_import.models.signature import signature_of
from dl4j_import.verifying.exported import fixed_shapes, open_export
from helpers import SHAPES
from recorded import FIXTURES, LATEST, Recorded

MODEL, IMAGES, OUTPUT = (str(SHAPES / n) for n in ("model.zip", "images.npy", "dl4j_output.npy"))


def exported(recorded, path, **options):
    dl4j_import.export(recorded.load(**options), path, check=False)
    return {"exported": path, "inputs": recorded.inputs, "expected": recorded.outputs}


@pytest.mark.parametrize("name", ["served", "m.onnx", "m.tflite", "m.keras"])
def test_each_format_matches_and_is_named_by_its_hash(name, tmp_path, capsys):
    path = tmp_path / name
    dl4j_import.export(dl4j_import.load(MODEL, compile=False), path, check=False)
    flags = ["--input", IMAGES, "--expected", OUTPUT, "--exported", str(path), "--json"]
    assert main(["verify", MODEL, *flags]) == 0
    file = path / "saved_model.pb" if path.is_dir() else path
    row = {
        "role": "exported",
        "path": str(file),
        "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
    }
    assert row in json.loads(capsys.readouterr().out)["compared"]["files"]


def test_masks_states_and_channels_last(tmp_path):
    recorded = Recorded.named("mask_simple_rnn")
    options = exported(
        recorded, tmp_path / "m.keras", data_format="channels_last", carry_state=True
    )
    result = dl4j_import.verify(recorded.path, masks=recorded.masks[0], **options)
    assert result.ok
    assert "channels-last" in result.notes[0]
    assert "states started at zero" in result.notes[1]
    with pytest.raises(ModelError, match="exported with a mask for 'input'"):
        dl4j_import.verify(recorded.path, **options)
    with pytest.raises(ModelError, match="inputs are"):
        dl4j_import.verify(Recorded.named("mask_merge_one_unmasked").path, **options)


def test_an_image_mask_is_transposed_with_its_image(tmp_path):
    recorded = Recorded.named("image_mask_sentence")
    options = exported(recorded, tmp_path / "m.keras", data_format="channels_last")
    assert dl4j_import.verify(recorded.path, masks=recorded.masks[0], **options).ok


@pytest.mark.parametrize("data_format", ["source", "channels_last"])
def test_an_open_length_is_not_taken_for_the_number_of_features(data_format, tmp_path):
    recorded = Recorded.named("mask_simple_rnn")
    model = dl4j_import.load(recorded.path, data_format=data_format, compile=False)
    model.save(tmp_path / "m.keras")
    network = dl4j_import.read(recorded.path).network
    shapes = fixed_shapes(open_export(tmp_path / "m.keras", network), network)
    assert shapes == [(recorded.inputs[0].shape[1], None)]


@pytest.fixture(scope="module")
def square(tmp_path_factory):
    """A network that takes the maximum over time, as ONNX for 4 features and 4 steps."""
    folder = tmp_path_factory.mktemp("square")
    pooling = node("GlobalPoolingLayer", pooling_type="MAX")
    network = GraphBuilder().add_inputs("x").append_layer("max", pooling).set_outputs("max").build()
    for layout in ("source", "channels_last"):
        model = dl4j_import.load(network, input_shapes=(4, 4), data_format=layout, compile=False)
        dl4j_import.export(model, folder / f"{layout}.onnx", check=False)
    return network, folder


# Earlier releases wrote the key "inputs", and the first ones wrote nothing.
@pytest.mark.parametrize("keys", [("signature",), ("dl4j_import_version", "inputs"), ()])
@pytest.mark.parametrize("recorded", ["source", "channels_last"])
@pytest.mark.parametrize("actual", ["source", "channels_last"])
def test_with_equal_sizes_only_the_recorded_layout_passes(actual, recorded, keys, square, tmp_path):
    network, folder = square
    entries = {x.key: x.value for x in onnx.load(folder / f"{recorded}.onnx").metadata_props}
    file = onnx.load(folder / f"{actual}.onnx")
    onnx.helper.set_model_props(file, {key: entries[key] for key in keys})
    onnx.save(file, tmp_path / "m.onnx")
    x = np.random.default_rng(0).normal(size=(3, 4, 4)).astype("float32")
    result = dl4j_import.verify(network, exported=tmp_path / "m.onnx", inputs=x, expected=x.max(2))
    assert result.ok == (actual == (recorded if keys else "source"))
    is_told = any("does not record its axis order" in note for note in result.notes)
    assert is_told == (not keys and not result.ok)


def test_a_file_that_records_nothing_has_the_layout_that_its_shapes_allow(tmp_path):
    recorded = Recorded.named("mask_simple_rnn")
    model = recorded.load(data_format="channels_last")
    keras.Model(model.input, model.output).save(tmp_path / "m.keras")
    arrays = {"inputs": recorded.inputs, "masks": recorded.masks[0], "expected": recorded.outputs}
    assert dl4j_import.verify(recorded.path, exported=tmp_path / "m.keras", **arrays).ok


def test_an_output_that_onnx_renames_is_found(tmp_path):
    builder = GraphBuilder().add_inputs("a b")
    builder = builder.add_vertex("a_b", node("ScaleVertex", scale_factor=2), "a b")
    builder = builder.add_vertex("c", node("ScaleVertex", scale_factor=3), "a b")
    network, path = builder.set_outputs("a_b", "c").build(), tmp_path / "m.onnx"
    dl4j_import.export(dl4j_import.load(network, input_shapes=(4,), compile=False), path)
    assert [y.name for y in onnx.load(path).graph.output] == ["a_b_out", "c"]
    x = np.random.default_rng(0).normal(size=(3, 4)).astype("float32")
    assert dl4j_import.verify(network, exported=path, inputs=x, expected=[2 * x, 3 * x]).ok


def test_the_file_is_run_and_not_the_model(tmp_path):
    recorded = Recorded(FIXTURES / "normalizers" / LATEST / "standardize_labels.zip", LATEST)
    bare = exported(recorded, tmp_path / "bare.keras", normalize=False)
    result = dl4j_import.verify(recorded.path, normalize=True, **bare)
    assert not result.ok
    assert "no normalizer" in result.notes[-1]
    whole = exported(recorded, tmp_path / "whole.keras", normalize=True)
    assert dl4j_import.verify(recorded.path, **whole).ok


def test_code_in_a_keras_file_is_not_run(tmp_path):
    x = keras.Input([3])
    keras.Model(x, keras.layers.Lambda(lambda x: x)(x)).save(tmp_path / "m.keras")
    with pytest.raises(ModelError, match=r"does not open.*Lambda"):
        dl4j_import.verify(MODEL, inputs=IMAGES, expected=OUTPUT, exported=tmp_path / "m.keras")


@pytest.mark.parametrize(
    ("name", "words"),
    [("m.onnx", "does not open"), ("m.weights.h5", "a whole model"), ("absent", "does not exist")],
)
def test_what_is_no_export_is_refused(name, words, tmp_path):
    for each in ("m.onnx", "m.weights.h5"):
        (tmp_path / each).write_bytes(b"something else")
    with pytest.raises(ModelError, match=words):
        dl4j_import.verify(MODEL, inputs=IMAGES, expected=OUTPUT, exported=tmp_path / name)


def test_random_inputs_show_a_fault_behind_a_confident_softmax():
    model = dl4j_import.load(MODEL, compile=False)
    for batch in (2, 3):
        scores = model.predict_on_batch(examples(signature_of(model), batch)[0])
        # What the softmax gives if two of its biases are off by 0.1.
        faulty = scores * np.exp([0.1, 0, 0.1, 0])
        assert relative_error(faulty / faulty.sum(1, keepdims=True), scores) > 1e-3


def test_an_inexact_classifier_is_told_how_many_answers_changed(tmp_path):
    dl4j_import.export(dl4j_import.load(MODEL, compile=False), tmp_path / "m.keras", check=False)
    expected = np.load(OUTPUT)
    expected[:3] = np.roll(expected[:3], 1, axis=1)
    result = dl4j_import.verify(
        MODEL, exported=tmp_path / "m.keras", inputs=IMAGES, expected=expected
    )
    assert result.notes[0] == "3 of 16 top answers changed"


@pytest.mark.parametrize("rows", [[0, 0], [0, 1]])
def test_outputs_that_are_all_the_same_get_a_note(rows, tmp_path):
    dl4j_import.export(dl4j_import.load(MODEL, compile=False), tmp_path / "m.keras", check=False)
    arrays = {"inputs": np.load(IMAGES)[rows], "expected": np.load(OUTPUT)[rows]}
    result = dl4j_import.verify(MODEL, exported=tmp_path / "m.keras", **arrays)
    assert result.ok
    assert any("shows little" in note for note in result.notes) == (rows == [0, 0])
