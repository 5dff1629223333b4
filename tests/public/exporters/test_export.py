import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
from dl4j_import import ExportError
from helpers import (
    SHAPES,
    assert_matches,
    command_line,
    dense,
    graph,
    layer_vertex,
    model_zip,
    python,
    random,
    vertex,
)
from recorded import Recorded


@pytest.fixture(scope="module")
def model():
    return dl4j_import.load(SHAPES / "model.zip")


@pytest.mark.long
def test_both_formats_run_without_this_project(tmp_path):
    for name in ("served", "model.keras"):
        done = command_line("convert", SHAPES / "model.zip", "-o", tmp_path / name)
        assert (done.returncode, done.stderr) == (0, "")
    code = """
        import json, sys
        sys.modules.update(dict.fromkeys(["dl4j_import", "dl4j_converters", "dl4j_layers"]))
        import keras, numpy, tensorflow
        x = numpy.load(sys.argv[1])
        loaded = tensorflow.saved_model.load("served")
        (served,) = loaded.signatures["serving_default"](input=x).values()
        results = served, keras.saving.load_model("model.keras")(x)
        print(json.dumps([result.numpy().tolist() for result in results]))
    """
    for result in json.loads(python(code, SHAPES / "images.npy", cwd=tmp_path)):
        assert_matches(np.float32(result), np.load(SHAPES / "dl4j_output.npy"))


def test_the_signature_keeps_the_models_names(tmp_path):
    vertices = {
        "z/out é": (vertex("ElementWiseVertex", op="Subtract"), "in", "B"),
        "a": (layer_vertex(dense(2, 1)), "0 x"),
    }
    source = model_zip(graph(["in", "B", "0 x"], vertices, list(vertices)), np.float32([1, 2, 3]))
    dl4j_import.export(dl4j_import.load(source, input_shapes={"in": (2,)}), tmp_path / "served")
    names = [port.signature_name for port in dl4j_import.describe(source).inputs]
    assert names == ["in_", "B", "input_0_x"]
    a, b, c = (random(3, 2, seed=seed) for seed in range(3))
    serve = tf.saved_model.load(tmp_path / "served").signatures["serving_default"]
    results = serve(in_=a, B=b, input_0_x=c)
    assert_matches([results["z/out é"], results["a"]], [a - b, c @ [[1], [2]] + 3])


@pytest.mark.parametrize("through_keras", [False, True])
def test_a_saved_model_carries_state_by_name(through_keras, tmp_path):
    recorded = Recorded.named("graves_lstm")
    model = recorded.load(carry_state=True)
    if through_keras:
        dl4j_import.export(model, tmp_path / "model.keras")
        model = keras.saving.load_model(tmp_path / "model.keras")
    dl4j_import.export(model, tmp_path / "served")
    serve = tf.saved_model.load(tmp_path / "served").signatures["serving_default"]
    (x,), steps = recorded.inputs, []
    state = {name: np.zeros((len(x), 4)) for name in ("layer0_state_h", "layer0_state_c")}
    for step in range(x.shape[2]):
        state = serve(input=x[:, :, step : step + 1], **state)
        steps.append(state.pop("layer1"))
    assert_matches(np.concatenate(steps, axis=2), recorded.outputs)


@pytest.mark.parametrize("name", ["served", "model.keras"])
def test_an_output_is_replaced_only_when_asked(model, name, tmp_path):
    dl4j_import.export(model, tmp_path / name)
    with pytest.raises(ExportError, match="already exists"):
        dl4j_import.export(model, tmp_path / name)
    dl4j_import.export(model, tmp_path / name, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_another_folder_is_never_replaced(model, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(ExportError, match="holds no SavedModel"):
        dl4j_import.export(model, tmp_path, overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "years of work"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), ExportError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_leaves_the_old_output_whole(model, failure, raised, tmp_path, monkeypatch):
    def fail_halfway(self, path):
        path.write_bytes(b"half")
        raise failure

    (tmp_path / "model.keras").write_bytes(b"old")
    monkeypatch.setattr(type(model), "save", fail_halfway)
    with pytest.raises(raised):
        dl4j_import.export(model, tmp_path / "model.keras", overwrite=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model.keras": b"old"}


def test_an_unknown_suffix_is_refused(model, tmp_path):
    with pytest.raises(ExportError, match="cannot tell the format"):
        dl4j_import.export(model, tmp_path / "model.pt")
