"""Every layer class goes into ONNX and LiteRT with the numbers it was saved with, or is refused."""

import keras
import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import case
from dl4j_import import ExportError
from dl4j_import.targets.table import target_to_open
from helpers import assert_matches
from saved_files import LAYERS, SAVED

REFUSED = {"SampleGaussian": "draws random numbers"}
QUICK = ("RecurrentAttention", *REFUSED)
CASES = [n if n in QUICK else pytest.param(n, marks=pytest.mark.exhaustive) for n in LAYERS]


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
@pytest.mark.parametrize("name", CASES)
def test_a_class_exports(name, suffix, tmp_path):
    model, path = keras.saving.load_model(SAVED / f"{name}.keras"), tmp_path / f"model{suffix}"
    if name in REFUSED:
        with pytest.raises(ExportError, match=REFUSED[name]):
            dl4j_import.export(model, path, dtype="float32")
        return
    dl4j_import.export(model, path, dtype="float32")
    with np.load(SAVED / f"{name}.npz") as stored:
        inputs, outputs = ([stored[k] for k in stored.files if k[0] == side] for side in "io")
    assert_matches(target_to_open(path).open(path).run(inputs), outputs)


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
def test_a_bigdl_recurrent_layer_exports_without_its_dropout(suffix, tmp_path):
    recorded, path = case("gru_dropout"), tmp_path / f"model{suffix}"
    model = recorded.load()
    dl4j_import.export(model, path)
    recorded.compare(target_to_open(path).open(path).run(recorded.inputs))
