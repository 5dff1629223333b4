"""The table of output formats, and the signature that an export stores."""

import json
import pkgutil

import keras
import numpy as np
import onnx
import pytest

import dl4j_import
from dl4j_import import ExportError
from dl4j_import.targets.table import TARGETS, choose_target, target_to_open
from helpers import assert_matches

RANDOM = np.random.default_rng(0)
Z, A, W = (RANDOM.normal(size=shape).astype("float32") for shape in ((2, 3), (2, 5), (3, 5)))


@pytest.fixture(scope="module")
def model():
    """Neither its inputs nor its outputs are in the order of their names."""
    z, a = keras.Input((3,), name="z.in"), keras.Input((5,), name="a")
    dense = keras.layers.Dense(5, use_bias=False, name="y")
    y = dense(z)
    dense.set_weights([W])
    return keras.Model([z, a], [y, keras.layers.Subtract(name="b")([y, a])])


def opened(path):
    return target_to_open(path).open(path)


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_row_is_found_by_its_suffixes_and_names_its_code(target, tmp_path):
    for suffix in target.suffixes:
        assert choose_target(tmp_path / f"model{suffix}", None) is target
    for name in filter(None, (target.writer, target.opener, target.adviser)):
        assert callable(pkgutil.resolve_name(f"dl4j_import.targets.{name}"))


@pytest.mark.parametrize("target", [t for t in TARGETS.values() if t.opener], ids=lambda t: t.name)
def test_an_export_opens_with_the_models_order_and_names(target, model, tmp_path):
    path = tmp_path / f"model{target.suffix}"
    dl4j_import.export(model, path, check=False)
    runner = opened(path)
    ports = [(x.name, x.served_name, x.dtype, x.shape) for x in runner.signature.inputs]
    assert ports == [("z.in", "z_in", "float32", (None, 3)), ("a", "a", "float32", (None, 5))]
    assert_matches(runner.run([Z.astype("float64"), A]), [Z @ W, Z @ W - A])


def test_an_onnx_file_of_an_earlier_release_gives_its_axes(model, tmp_path):
    path = tmp_path / "model.onnx"
    dl4j_import.export(model, path, check=False)
    file = onnx.load(path)
    inputs = [{"name": "z_in", "axes": ["batch", "features"]}]
    onnx.helper.set_model_props(file, {"dl4j_import_version": "0.1", "inputs": json.dumps(inputs)})
    onnx.save(file, path)
    runner = opened(path)
    assert [port.axes for port in runner.signature.inputs] == [("batch", "features"), ()]
    assert_matches(runner.run([Z, A]), [Z @ W, Z @ W - A])


def test_a_signature_that_another_tool_has_outdated_is_not_believed(model, tmp_path):
    path = tmp_path / "model.onnx"
    dl4j_import.export(model, path, check=False)
    file = onnx.load(path)
    file.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 2
    onnx.save(file, path)
    assert opened(path).signature.inputs[0].shape == (2, 3)
    onnx.save(onnx.compose.add_prefix(file, "new_"), path)
    runner = opened(path)
    assert [port.name for port in runner.signature.inputs] == ["new_z_in", "new_a"]
    assert_matches(runner.run([Z, A]), [Z @ W, Z @ W - A])


@pytest.mark.parametrize("name", ["model.weights.h5", "model.py", "model.zip", "model"])
def test_what_is_no_whole_model_is_not_opened(name, tmp_path):
    (tmp_path / name).write_text("text")
    with pytest.raises(ExportError, match=r"SavedModel's folder.*\.onnx"):
        opened(tmp_path / name)
