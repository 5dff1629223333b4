"""An export of a configuration alone says that its weights are random."""

import ast
import json
import zipfile

import h5py
import pytest

import dl4j_import
from helpers import chain, dense

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
CONFIGURATION = json.dumps(chain(dense(3, 2))).encode()
SLOW = [pytest.param(name, marks=pytest.mark.long) for name in ("m", "m.onnx", "m.tflite")]


def mark_in(path):
    if path.is_dir():
        return "".join(each.read_text() for each in path.glob("assets.extra/untrained.txt"))
    if path.suffix == ".py":
        return ast.get_docstring(ast.parse(path.read_text()))
    if path.suffix == ".onnx":
        import onnx

        return {x.key: x.value for x in onnx.load(path).metadata_props}.get("untrained", "")
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return file.attrs.get("untrained", "")
    mark = zipfile.Path(path, "untrained.txt") if zipfile.is_zipfile(path) else None
    return mark.read_text() if mark and mark.exists() else ""


@pytest.mark.parametrize("name", ["m.keras", "m.h5", "m.weights.h5", "m.py", *SLOW])
def test_an_export_says_so_until_the_weights_change(name, tmp_path):
    model, path = dl4j_import.load(CONFIGURATION, compile=False), tmp_path / name
    dl4j_import.export(model, path, labels=["a", "b"])
    assert "is untrained" in mark_in(path)
    model.set_weights([each + 1 for each in model.get_weights()])
    dl4j_import.export(model, path, overwrite=True, check=False)
    assert "untrained" not in mark_in(path)


@pytest.mark.parametrize("like", [CONFIGURATION, None], ids=["like", "new"])
def test_a_zip_says_so_until_the_weights_change(like, tmp_path):
    model, path = dl4j_import.load(CONFIGURATION, compile=False), tmp_path / "m.zip"
    dl4j_import.save(model, path, like=like)
    assert "is untrained" in mark_in(path)
    model.set_weights([each + 1 for each in model.get_weights()])
    dl4j_import.save(model, path, like=path)
    assert not mark_in(path)
