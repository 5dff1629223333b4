"""What an export tells whoever serves it, and the Java sample."""

import hashlib
import json
import shutil
import subprocess
import sys

import keras
import numpy as np
import onnxruntime
import pytest

import dl4j_import
from dl4j_import import ExportError
from dl4j_import.cli import main
from dl4j_import.models.lineage import lineage_of
from helpers import ROOT, SHAPES
from recorded import Recorded


def opened(model, folder):
    dl4j_import.export(model, folder / "model.onnx")
    return onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_onnx_names_its_axes_its_inputs_and_its_source(tmp_path):
    source, scaler = SHAPES / "model.zip", dl4j_import.Normalizer.image_scaler()
    model = dl4j_import.load(source, normalize=scaler, compile=False)
    session = opened(model, tmp_path)
    assert session.get_inputs()[0].shape == ["batch", 256]
    assert session.get_outputs()[0].shape == ["batch", 4]
    metadata = session.get_modelmeta().custom_metadata_map
    assert (metadata["source_sha256"], metadata["normalizer_inside"]) == (sha256(source), "true")
    (port,) = json.loads(metadata["inputs"])
    assert port == {
        "name": "input",
        "dtype": "float32",
        "shape": [None, 256],
        "axes": ["batch", "features"],
    }


@pytest.mark.long
@pytest.mark.parametrize(("data_format", "axes"), [("source", [0, 2]), ("channels_last", [0, 1])])
def test_only_axes_that_are_equal_share_a_name(data_format, axes, tmp_path):
    path = Recorded.named("graves_lstm_float").path
    session = opened(dl4j_import.load(path, masks=True, data_format=data_format), tmp_path)
    data, mask = session.get_inputs()
    assert [data.shape[axis] for axis in axes] == ["batch", "time"]
    assert mask.shape == ["input_mask_batch", "input_mask_time"]
    assert "unk" not in str(session.get_outputs()[0].shape)


def test_a_source_that_changed_after_loading_has_no_hash(tmp_path):
    original = Recorded.named("dense_float").path
    path = shutil.copy(original, tmp_path / "model.zip")
    from_file, from_bytes = (dl4j_import.load(x, compile=False) for x in (path, path.read_bytes()))
    assert lineage_of(from_file).hashes() == {"source": sha256(original)}
    path.write_bytes(b"another model")
    assert lineage_of(from_file).hashes() == {}
    assert lineage_of(from_bytes).hashes() == {"source": sha256(original)}


def test_string_inputs_are_not_blamed_on_open_sizes(tmp_path):
    text = keras.Input([1], dtype="string", name="text")
    model = keras.Model(text, keras.layers.StringLookup(vocabulary=["a", "b"])(text))
    with pytest.warns(dl4j_import.ModelWarning, match="'text' takes strings") as caught:
        dl4j_import.export(model, tmp_path / "served")
    assert not any("--input-shape" in str(each.message) for each in caught)
    for name in ("model.onnx", "model.tflite"):
        with pytest.raises(ExportError, match=r"string_lookup.* vocabulary.*export a SavedModel"):
            dl4j_import.export(model, tmp_path / name)


@pytest.mark.parametrize("name", ["served", "model.onnx", "model.tflite"])
def test_without_tensorflow_the_export_says_so(name, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(ExportError, match="needs TensorFlow"):
        dl4j_import.export(None, tmp_path / name)


@pytest.mark.java
def test_the_java_sample_gives_dl4js_scores(tmp_path):
    project, model = shutil.copytree(ROOT / "samples/java", tmp_path / "java"), tmp_path / "m.onnx"
    flags = ["--normalizer", "image", "--labels", str(SHAPES / "classes.txt")]
    assert main(["convert", str(SHAPES / "model.zip"), "-o", str(model), *flags]) == 0
    files = sorted(SHAPES.glob("pictures/*/*.png"), key=lambda file: file.name)
    arguments = " ".join(f'"{path}"' for path in (model, *files))
    command = [shutil.which("mvn"), "-B", "-q", "compile", "exec:java", f"-Dexec.args={arguments}"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.split("\t") for line in done.stdout.splitlines() if "\t" in line]
    assert [row[1] for row in rows] == [file.parent.name for file in files]
    expected = np.load(SHAPES / "dl4j_output.npy").max(axis=1)
    np.testing.assert_allclose([float(row[2]) for row in rows], expected, atol=1e-5)
