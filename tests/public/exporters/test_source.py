"""Source code as an export."""

import ast
import importlib
import runpy
import shutil
import warnings
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers

import dl4j_import
import dl4j_layers
from dl4j_converters.errors import ExportError
from dl4j_import.checking.difference import relative_error
from dl4j_import.cli import main
from dl4j_import.inspection.formatter import formatted
from dl4j_import.targets.source import syntax
from generated_source import assert_passes_ruff, outputs_elsewhere
from helpers import ROOT, python
from recorded import DATA, LATEST, Recorded, matched_recordings
from saved_files import SAVED
from trained import Trained

SAMPLE = ROOT / "samples/shapes"
DENSE = str(Recorded.named("dense_float").path)
TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-6}
FEW = ["conv2d_padded_strided", "mask_bidirectional", "graph", "frozen_lstm", "steps_mask_zero"]
# These have faults of DL4J that depend on the data, or a label mask in a shape that Keras refuses.
BY_DATA = (
    "batch_fractional_mask",
    "batch_fractional_output_mask",
    "loss_output_mask",
)


def module_of(path):
    return runpy.run_path(str(path))


def small_model():
    inputs = keras.Input((3,), name="in")
    x = layers.Dense(5, activation="relu", bias_initializer="random_normal", name="body")(inputs)
    return keras.Model(inputs, layers.Dense(2, name="head")(x), name="small")


def check_recordings(recordings, folder):
    feeds = {}
    for each in recordings:
        model = each.load(normalize=False, carry_state="steps" in each.manifest)
        dl4j_import.export(model, folder / f"{each.path.stem}.py", check=False)
        feed = [*each.inputs, *each.masks.values()]
        states = [np.zeros((len(feed[0]), x.shape[1])) for x in model.inputs[len(feed) :]]
        feeds[each.path.stem] = [*feed, *states]
    results = outputs_elsewhere(folder, feeds)
    for each in recordings:
        outputs = results[each.path.stem][: len(each.outputs)]
        for ours, theirs in zip(outputs, each.outputs, strict=True):
            assert relative_error(ours, theirs) <= TOLERANCES[ours.dtype.name], each.path.stem
    assert_passes_ruff(folder)


@pytest.mark.long
def test_source_gives_dl4js_outputs_without_the_converter(tmp_path):
    check_recordings([Recorded.named(name) for name in FEW], tmp_path)


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore::dl4j_converters.errors.ModelWarning")
def test_every_recording_gives_its_outputs_from_source(tmp_path):
    paths = [path for path in matched_recordings() if path.parent.name == LATEST]
    check_recordings([Recorded(path, LATEST) for path in paths], tmp_path)


def test_source_from_an_earlier_release_gives_dl4js_outputs():
    recorded = Recorded.named("mask_bidirectional")
    with warnings.catch_warnings(action="error", category=UserWarning):
        model = module_of(SAVED / "mask_bidirectional.py")["load_model"]()
    scores = model([*recorded.inputs, *recorded.masks.values()])
    np.testing.assert_allclose(scores, recorded.outputs[0], rtol=0, atol=1e-6)


def test_convert_writes_what_a_person_would(tmp_path, capsys):
    path = tmp_path / "shapes.py"
    assert main(["convert", str(SAMPLE / "model.zip"), "-o", str(path)]) == 0
    assert "shapes.by_name.weights.h5" in capsys.readouterr().out
    text = path.read_text()
    assert "float32 [batch, " in ast.get_docstring(ast.parse(text))
    for noise in ("dl4j_layers", "compile", "initializer", "use_bias", "dtype", "dilation_rate"):
        assert noise not in text
    scores = module_of(path)["load_model"]()(np.load(SAMPLE / "images.npy"))
    np.testing.assert_allclose(scores, np.load(SAMPLE / "dl4j_output.npy"), atol=1e-5)
    assert capsys.readouterr().out == ""
    assert_passes_ruff(tmp_path)


def test_weights_survive_an_inserted_layer_and_a_new_head(tmp_path):
    model, path = small_model(), tmp_path / "net.py"
    dl4j_import.export(model, path)
    head = '    outputs = layers.Dense(2, name="head")(x)\n'
    assert head in path.read_text()
    edit = '    x = layers.Dense(5, name="new")(x)\n' + head.replace("(2", "(7")
    path.write_text(path.read_text().replace(head, edit))
    load_model = module_of(path)["load_model"]
    with pytest.raises(
        ValueError, match=r"missing for \['new', 'head'\].*left over for \['head'\]"
    ):
        load_model()
    edited = load_model(skip_mismatch=True)
    for ours, theirs in zip(edited.weights[:2], model.weights[:2], strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_shared_layers_inner_models_and_operations(tmp_path):
    tied = layers.Dense(4, name="tied")
    state = keras.Input((4,))
    slope = keras.Model(state, layers.Dense(4, name="body")(tied(state)), name="slope")
    stack = keras.Sequential([keras.Input((4,)), layers.Dense(3, name="body")], name="stack")
    a, b = keras.Input((4,), name="a"), keras.Input((4,), name="b")
    x = dl4j_layers.OdeVertex(slope, iterations=2, name="ode")(tied(a) * tied(b))
    x = dl4j_layers.Affine([1e20 * n for n in range(12)], 1e-20)(layers.Dense(12)(x))
    model = keras.Model({"a": a, "b": b}, [stack(a), keras.ops.sum(x, axis=1)])
    dl4j_import.export(model, tmp_path / "net.py")
    loaded = module_of(tmp_path / "net.py")["load_model"]()
    assert loaded.get_layer("ode").dynamics.get_layer("tied") is loaded.get_layer("tied")
    feed = dict(zip("ab", np.random.default_rng(0).random((2, 3, 4), "float32"), strict=True))
    for ours, theirs in zip(loaded(feed), model(feed), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    assert_passes_ruff(tmp_path)


def test_a_name_stays_text(tmp_path):
    names = ['marker"""\nraise SystemExit #', "marker'\\", "marker é\u202e{x}", "marker" * 30]
    x = inputs = keras.Input((3,), name='marker")')
    for name in [*names, "vars", "class"]:
        x = layers.Dense(2, name=name)(x)
    model = keras.Model(inputs, x, name="marker\r")
    # TensorFlow would not run layers of such names in a graph.
    dl4j_import.export(model, tmp_path / "net.py", check=False)
    tree = ast.parse(text := (tmp_path / "net.py").read_text("ascii"))
    given = [k.value.value for k in ast.walk(tree) if getattr(k, "arg", "") == "name"]
    assert set(names) < set(given)
    assert text.count("marker") == "".join(given).count("marker")
    loaded = module_of(tmp_path / "net.py")["load_model"]()
    np.testing.assert_array_equal(loaded.get_layer("vars").kernel, model.get_layer("vars").kernel)
    assert_passes_ruff(tmp_path)


@pytest.mark.parametrize("value", [float("-inf"), 1e-300, 1e22, (1,), "\"'\\\0\ud800", {"a": []}])
def test_a_value_reads_back(value):
    assert eval(ast.unparse(syntax.expression(value))) == value


def test_a_long_call_is_spread_at_its_settings():
    layer = syntax.call(ast.Name("Dense"), [2], {"name": "n" * 60})
    line = syntax.statement("x = ", syntax.call(layer, [ast.Name("inputs")], {}))
    assert formatted(f"def f():\n{line}").splitlines()[1:] == [
        "    x = Dense(",
        "        2,",
        f'        name="{"n" * 60}",',
        "    )(inputs)",
    ]


@pytest.mark.parametrize("taken", ["net.py", "net.by_name.weights.h5"])
def test_neither_file_replaces_anything_unasked(tmp_path, taken):
    (tmp_path / taken).write_text("mine")
    command = ["convert", DENSE, "-o", str(tmp_path / "net.py")]
    assert main(command) == 1
    with pytest.raises(ExportError, match="already exists"):
        dl4j_import.export(small_model(), tmp_path / "net.py")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {taken: "mine"}
    (tmp_path / "net.by_name.weights.h5").unlink(missing_ok=True)
    for _ in range(2):
        assert main([*command, "--force"]) == 0
    assert sorted(p.name for p in tmp_path.iterdir()) == ["net.by_name.weights.h5", "net.py"]


@pytest.mark.parametrize("is_replacing", [False, True])
def test_both_files_appear_or_neither(tmp_path, monkeypatch, is_replacing):
    if is_replacing:
        dl4j_import.export(small_model(), tmp_path / "net.py", check=False)
    before = {p.name: p.read_bytes() for p in tmp_path.iterdir()}
    replace = Path.replace

    def failing(self, target):
        if Path(target).name == "net.py":
            raise OSError(5, "Input/output error")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(ExportError, match="Input/output error"):
        dl4j_import.export(small_model(), tmp_path / "net.py", overwrite=True, check=False)
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == before


def test_source_that_computes_something_else_is_not_kept(tmp_path):
    model = small_model()
    # A change that the layer's configuration does not show.
    head = model.get_layer("head")
    config = head.get_config()
    head.get_config = config.copy
    head.activation = keras.activations.sigmoid
    with pytest.raises(ExportError, match="is off by"):
        dl4j_import.export(model, tmp_path / "net.py")
    assert not list(tmp_path.iterdir())


OWN_LAYER = """
import keras
import dl4j_import
from math import e, pi

UNUSED = dl4j_import.load
ONE = pi / pi

@keras.saving.register_keras_serializable("team")
class Times(keras.layers.Layer):
    def __init__(self, factor=1.0, **kwargs):
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, x):
        return x * self.factor * ONE
"""


def test_an_own_class_is_imported_copied_or_refused(tmp_path, monkeypatch):
    def export(cls):
        x = keras.Input((2,))
        model = keras.Model(x, cls(3.0, name="times")(x))
        dl4j_import.export(model, path := tmp_path / "out/net.py", overwrite=True)
        assert keras.saving.get_registered_object("team>Times") is cls
        assert module_of(path)["load_model"]()(np.ones((1, 2)))[0, 1] == 3
        assert_passes_ruff(path.parent)
        return path.read_text()

    (tmp_path / "team_layers.py").write_text(OWN_LAYER)
    text = export(module_of(tmp_path / "team_layers.py")["Times"])
    assert "class Times" in text and "import pi\n" in text and "dl4j_import" not in text
    (tmp_path / "plugin.py").write_text(OWN_LAYER.replace("pi / pi", "int(bool(UNUSED))"))
    with pytest.raises(ExportError, match="since it needs `import dl4j_import`"):
        export(module_of(tmp_path / "plugin.py")["Times"])
    monkeypatch.syspath_prepend(tmp_path)
    assert "\nimport team_layers\n" in export(importlib.import_module("team_layers").Times)


def test_a_compiled_model_keeps_its_settings(tmp_path):
    model = small_model()
    model.compile(keras.optimizers.Adam(0.02, beta_1=0.8), "mae", metrics=["mse"])
    dl4j_import.export(model, tmp_path / "net.py")
    assert "Adam(learning_rate=0.02, beta_1=0.8)" in (tmp_path / "net.py").read_text()
    x, y = np.ones((4, 3)), np.zeros((4, 2))
    loaded = module_of(tmp_path / "net.py")["load_model"]()
    for _ in range(2):
        np.testing.assert_allclose(loaded.train_on_batch(x, y), model.train_on_batch(x, y), 1e-5)


def test_a_float64_model_with_penalties_trains_from_its_source(tmp_path):
    trained = Trained.named("layer_frozen_batch_norm")
    dl4j_import.export(trained.load(), tmp_path / "net.py", check=False)
    model = module_of(tmp_path / "net.py")["load_model"]()
    assert keras.config.floatx() == "float32"
    score = model.train_on_batch(*trained.batch(0))
    assert score == pytest.approx(trained.expected_scores()[0], abs=1e-4)
    assert_passes_ruff(tmp_path)


def test_a_layer_that_is_gone_leaves_its_weights_over(tmp_path):
    dl4j_import.export(small_model(), path := tmp_path / "net.py", check=False)
    path.write_text(path.read_text().replace('layers.Dense(2, name="head")(x)', "x"))
    with pytest.raises(ValueError, match=r"left over for \['head'\]"):
        module_of(path)["load_model"]()


def test_a_layer_that_was_told_not_to_train_stays_so(tmp_path):
    inputs = keras.Input((50,))
    model = keras.Model(inputs, layers.Dense(2)(layers.Dropout(0.5)(inputs, training=False)))
    dl4j_import.export(model, tmp_path / "net.py")
    loaded, x = module_of(tmp_path / "net.py")["load_model"](), np.ones((1, 50))
    is_steady = [np.allclose(each(x, training=True), each(x)) for each in (model, loaded)]
    assert is_steady[0] == is_steady[1]


def trained_from_source(trained, path):
    """Whether the source is compiled. If it is, it must take the steps that DL4J recorded."""
    with warnings.catch_warnings(action="ignore"):
        dl4j_import.export(trained.load(), path, check=False)
    model = module_of(path)["load_model"]()
    if not model.compiled:
        return False
    assert type(model.optimizer).__module__.startswith("keras.")
    assert not isinstance(model, dl4j_layers.TrainingModel)
    for step in range(trained.steps):
        model.train_on_batch(*trained.batch(step))
    is_stale = trained.release == "0.8.0" and trained.manifest["differs_after_loading"]
    final = trained.model_zip("final_after_loading" if is_stale else "final")
    options = {"dl4j_version": trained.release, "compile": False, "normalize": False}
    with warnings.catch_warnings(action="ignore"):
        expected = dl4j_import.load(final, input_shapes=trained.needed_shapes(), **options)
    for each in (each for each in expected.layers if each.weights):
        for ours, theirs in zip(model.get_layer(each.name).weights, each.weights, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5, err_msg=str(trained.path))
    return True


@pytest.mark.exhaustive
def test_every_source_that_is_compiled_takes_dl4js_steps(tmp_path):
    sources = sorted((DATA / "training_recordings").glob("*/*.zip"))
    cases = [
        Trained(source, source.parent.name) for source in sources if source.stem not in BY_DATA
    ]
    assert sum(trained_from_source(x, tmp_path / f"net{i}.py") for i, x in enumerate(cases)) > 30
    assert_passes_ruff(tmp_path)


@pytest.mark.parametrize("release", ["0.9.1", LATEST])
def test_the_source_goes_on_from_the_updaters_state_or_is_not_compiled(release, tmp_path):
    trained = Trained.named("updater_adam", release)
    assert trained_from_source(trained, tmp_path / "net.py") == (release == LATEST)
    assert_passes_ruff(tmp_path)


def test_source_that_is_not_compiled_says_why(tmp_path, capsys):
    source = DATA / "training_recordings" / LATEST / "tbptt_lstm.zip"
    assert main(["convert", str(source), "-o", str(tmp_path / "net.py"), "--compile"]) == 0
    text = " ".join((tmp_path / "net.py").read_text().replace("#", "").split())
    for said in (text, " ".join(capsys.readouterr().err.split())):
        assert "truncated back-propagation" in said and "export a .keras file" in said
    assert "model.compile(" not in text


def test_a_step_of_ones_own_is_not_compiled_as_kerass(tmp_path):
    class Doubled(keras.Model):
        def compute_loss(self, *args, **kwargs):
            return 2 * super().compute_loss(*args, **kwargs)

    plain = small_model()
    model = Doubled(plain.input, plain.output)
    model.compile("sgd", "mse")
    with pytest.warns(dl4j_import.ModelWarning, match="compute_loss of its own"):
        dl4j_import.export(model, tmp_path / "net.py", check=False)
    assert not module_of(tmp_path / "net.py")["load_model"]().compiled


@pytest.mark.long
def test_migrate_writes_source_with_its_weights(tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(DENSE, tmp_path / "in/net.zip")
    (model,) = dl4j_import.migrate(tmp_path / "in", tmp_path / "out", formats="py").models
    assert (model.status, list(model.outputs)) == (
        "converted",
        ["net.py", "net.by_name.weights.h5"],
    )
    recorded = Recorded.named("dense_float")
    scores = module_of(tmp_path / "out/net.py")["load_model"]()(recorded.feed())
    np.testing.assert_allclose(scores, recorded.outputs[0], atol=1e-5)


@pytest.mark.long
def test_another_backend_needs_no_tensorflow(tmp_path):
    code = f"""
import os, sys
os.environ["KERAS_BACKEND"] = "jax"
sys.modules["tensorflow"] = None
from dl4j_import.cli import main
print(main(["convert", {DENSE!r}, "-o", {str(tmp_path / "net.py")!r}]))
"""
    assert python(code).endswith("0\n")
