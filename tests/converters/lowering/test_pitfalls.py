"""Faults that DL4J's users have reported, where no recording covers the case."""

import json
from functools import partial

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.network.parameters import layout
from dl4j_import import FileFormatError, ModelWarning
from helpers import (
    assert_matches,
    chain,
    dense,
    graph,
    layer,
    layer_vertex,
    model_zip,
    python,
    random,
    unzipped,
    vertex,
    zipped,
)
from packing import java_object
from recorded import FIXTURES, Recorded
from trained import TRAINING

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
KERAS_IMPORT = "org.deeplearning4j.nn.modelimport.keras.preprocessors"


def rewritten(path, change):
    """The zip with `change` applied to each object in its configuration."""
    entries = unzipped(path)
    tree = json.loads(entries["configuration.json"], object_hook=change)
    return zipped({**entries, "configuration.json": json.dumps(tree)})


def test_named_arrays_from_an_old_header_need_no_tensorflow(tmp_path):
    parameters = random(331)
    source = model_zip(chain(dense(9, 30), dense(30, 1)), parameters, mode="HEAP")
    (tmp_path / "m.zip").write_bytes(source)
    code = """
        import sys, dl4j_import.cli
        assert dl4j_import.cli.main(["convert", "m.zip", "-o", "m.npz"]) == 0
        assert "tensorflow" not in sys.modules
    """
    python(code, cwd=tmp_path)
    with np.load(tmp_path / "m.npz") as arrays:
        np.testing.assert_array_equal(arrays["0_W"], parameters[:270].reshape(9, 30, order="F"))
        np.testing.assert_array_equal(arrays["1_b"], parameters[330:])


@pytest.mark.parametrize("surplus", [-8, -1, 0, 8])
def test_an_odd_count_above_what_a_float_holds(surplus):
    count = 2**24 + 3
    configuration = chain(dense(4095, 4096), layer("PReLULayer", inputShape=[3], layerName="head"))
    source = model_zip(configuration, np.zeros(count + surplus, "float16"))
    if not surplus:
        assert dl4j_import.describe(source).parameter_count == count
        return
    words = rf"(?s)needs {count} .* holds {count + surplus}\..*'layer0': {2**24}\n  'head': 3$"
    with pytest.raises(FileFormatError, match=words):
        dl4j_import.describe(source)


def test_keras_preprocessors_as_vertices():
    def step(name, **fields):
        return vertex(
            "PreprocessorVertex", preProcessor={"@class": f"{KERAS_IMPORT}.{name}", **fields}
        )

    vertices = {
        "permute": (step("PermutePreprocessor", permutationIndices=[3, 1, 2]), "x"),
        "reshape": (
            step("ReshapePreprocessor", inputShape=[5, 2, 3], targetShape=[10, 3]),
            "permute",
        ),
        "flatten": (step("KerasFlattenRnnPreprocessor", depth=10, tsLength=3), "reshape"),
    }
    x = random(4, 2, 3, 5)
    model = dl4j_import.load(graph("x", vertices, list(vertices)), input_shapes=(2, 3, 5))
    permuted = x.transpose(0, 3, 1, 2)
    assert_matches(model(x), [permuted, permuted.reshape(4, 10, 3), permuted.reshape(4, 30)])


def test_an_images_channels_are_never_swapped():
    source = model_zip(
        chain(layer("ConvolutionLayer", nin=3, nout=1, kernelSize=[1, 1])), np.float32([0, 2, 3, 5])
    )
    first = np.float32([1, 0, 0])
    assert dl4j_import.load(source)(first.reshape(1, 3, 1, 1)).numpy().item() == 2
    model = dl4j_import.load(source, data_format="channels_last")
    assert [model(x.reshape(1, 1, 1, 3)).numpy().item() for x in (first, first[::-1])] == [2, 5]


def test_a_deconvolution_with_as_many_channels_in_as_out():
    parameters, x = random(3 + 3 * 3 * 2 * 3), random(2, 3, 4, 5, seed=1)
    deconvolution = layer("Deconvolution2D", nin=3, nout=3, kernelSize=[2, 3], stride=[2, 2])
    kernel, expected = parameters[3:].reshape(3, 3, 2, 3), np.zeros((2, 3, 8, 11))
    for row, column in np.ndindex(2, 3):
        cell = np.einsum("nihw,io->nohw", x, kernel[:, :, row, column])
        expected[:, :, row : row + 7 : 2, column : column + 9 : 2] += cell
    model = dl4j_import.load(model_zip(chain(deconvolution), parameters))
    assert_matches(model(x), expected + parameters[:3, None, None])


@pytest.mark.parametrize(
    "name", ["last_step_of_bidirectional", "bidirectional_of_last_step", "frozen_lstm"]
)
def test_nested_wrappers_with_their_names_as_keys(name):
    def as_in_alpha(fields):
        if ".conf.layers." not in fields.get("@class", ""):
            return fields
        simple = fields.pop("@class").rpartition(".")[2]
        return {
            {"RnnOutputLayer": "rnnoutput", "OutputLayer": "output"}.get(simple, simple): fields
        }

    recorded = Recorded.named(name)
    source = rewritten(recorded.path, as_in_alpha)
    model = dl4j_import.load(source, dl4j_version=recorded.release, compile=False)
    assert_matches(model(recorded.feed()), recorded.outputs)


@pytest.mark.parametrize("name", ["last_step_of_bidirectional", "bidirectional_of_last_step"])
@pytest.mark.parametrize("mode", ["ADD", "MUL", "AVERAGE"])
def test_the_last_step_of_unequal_lengths_in_every_merge_mode(name, mode):
    recorded = Recorded.named(f"mask_{name}")
    source = rewritten(recorded.path, lambda each: each | {"mode": mode} if "fwd" in each else each)
    model = dl4j_import.load(source, masks=True, dl4j_version=recorded.release, compile=False)
    a, b = np.split(recorded.outputs[0], 2, axis=1)
    assert_matches(
        model(recorded.feed()), {"ADD": a + b, "MUL": a * b, "AVERAGE": (a + b) / 2}[mode]
    )


def test_padding_at_the_end_does_not_reach_training():
    """DL4J's LSTM does read masked steps before and between others, as the recordings show."""
    path = TRAINING / "1.0.0-M2.1" / "layer_lstm_pooling_masked.zip"
    mask = np.float64([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1], [1, 0, 0, 0, 0]])
    model = dl4j_import.load(path, masks=True)
    x = random(3, model.input_shape[0][1], 5).astype(float)
    y, start, trained = np.eye(3, model.output_shape[1]), [v.numpy() for v in model.variables], []
    state = [v.numpy() for v in model.optimizer.variables]
    for filler in (0, 1e6):
        for variable, value in zip(
            [*model.variables, *model.optimizer.variables], [*start, *state], strict=True
        ):
            variable.assign(value)
        model.train_on_batch([np.where(mask[:, None], x, filler), mask], y)
        trained.append(model.get_weights())
    assert not np.allclose(trained[0][0], start[0])
    assert_matches(*trained)


@pytest.mark.parametrize("name", ["graph_hash_order", "graph_declared_backwards"])
def test_without_a_stored_order_dl4js_own_is_found(name):
    recorded = Recorded.named(name)
    source = rewritten(
        recorded.path, lambda each: {k: v for k, v in each.items() if "topologicalOrder" not in k}
    )
    assert_matches(dl4j_import.load(source, compile=False)(recorded.feed()), recorded.outputs)


def test_a_stored_order_decides_where_the_parameters_lie():
    branch = (layer_vertex(dense(1, 1)), "x")
    configuration = graph("x", {"a": branch, "b": branch}, ["a", "b"])
    stored = {"topologicalOrder": [0, 2, 1], "topologicalOrderStr": ["x", "b", "a"]}
    for extra, expected in ({}, [21, 34]), (stored, [34, 21]):
        model = dl4j_import.load(model_zip(configuration | extra, np.float32([2, 1, 3, 4])))
        assert [y.numpy().item() for y in model(np.float32([[10]]))] == expected


@pytest.mark.parametrize("arranged", [sorted, reversed])
def test_an_old_graph_whose_parameters_moved_with_its_keys_is_refused(arranged):
    def reordered(each):
        return {key: each[key] for key in arranged(each)}

    moved = 0
    for path in sorted(FIXTURES.with_name("recordings").glob("0.*/*.zip")):
        if "configuration.json" not in unzipped(path):
            continue
        if b'"vertices"' not in unzipped(path)["configuration.json"]:
            continue
        clean, changed = read_dl4j(path), read_dl4j(rewritten(path, reordered))
        assert "reordered" not in str(clean.refusals), path
        places = [[slot.vertex for slot in layout(each.network)] for each in (clean, changed)]
        if places[0] != places[1]:
            moved += 1
            with pytest.raises(dl4j_import.FileFormatError, match="reordered"):
                dl4j_import.load(rewritten(path, reordered))
    assert moved


@pytest.mark.parametrize(
    ("spelling", "links", "is_refused"),
    [
        (str, {"b": "x", "a": "b", "c": "a"}, False),
        (str, {"a": "x", "b": "x", "c": "b"}, True),
        (str.lower, {"a": "x", "b": "x", "c": "b"}, False),
        (str.lower, {"b": "x", "C": "x", "a": "C"}, True),
    ],
    ids=["no branches", "ASCII order", "as DL4J may write it", "before its input"],
)
def test_which_sorted_graphs_are_refused(spelling, links, is_refused):
    each = vertex("LayerVertex", layerConf={"layer": dense(2, 2), "l1ByParam": {"b": 0, "W": 0}})
    text = json.dumps(graph("x", {name: (each, links[name]) for name in links}, list(links)))
    tree = json.loads(text, object_hook=lambda o: {k: o[k] for k in sorted(o, key=spelling)})
    assert ("reordered" in str(read_dl4j(model_zip(tree, random(18))).refusals)) == is_refused


def test_a_merge_of_very_many_inputs_keeps_their_order():
    inputs = {"a": random(2, 1), "b": random(2, 3, seed=1)}
    sources = np.random.default_rng(0).choice(list(inputs), 2100).tolist()
    configuration = graph(inputs, {"merge": (vertex("MergeVertex"), *sources)})
    model = dl4j_import.load(configuration, input_shapes=[(1,), (3,)], compile=False)
    expected = np.concatenate([inputs[name] for name in sources], axis=1)
    np.testing.assert_array_equal(model(list(inputs.values())), expected)


def test_a_java_object_in_the_zip_is_named_and_never_opened(tmp_path):
    stream = java_object(name=b"com.example.Unknown")
    source = model_zip(chain(dense(1, 1)), np.float32([2, 1]), **{"preprocessor.bin": stream})
    with pytest.raises(dl4j_import.ChoiceError, match=r"preprocessor\.bin .* never opened"):
        dl4j_import.load(source)
    model = dl4j_import.load(source, normalize=False)
    with pytest.warns(ModelWarning, match="preprocessor.bin.* is copied over unopened"):
        dl4j_import.save(model, tmp_path / "out.zip", like=source)
    assert unzipped(tmp_path / "out.zip")["preprocessor.bin"] == stream


@pytest.mark.parametrize("entry", ["updaterState.bin", "normalizer.bin"])
def test_numbers_that_are_not_finite_beside_the_parameters(entry):
    folder = TRAINING.with_name("fixtures") / "normalizers" / "1.0.0-M2.1"
    is_state = entry == "updaterState.bin"
    entries = unzipped(
        TRAINING / "1.0.0-M2.1/resume.zip" if is_state else folder / "min_max_vector.zip"
    )
    entries[entry] = entries[entry][:-8] + b"\xff" * 8
    with pytest.warns(ModelWarning, match=f"NaN or infinite .* in {entry}"):
        dl4j_import.read(zipped(entries))


@pytest.mark.parametrize("use", [dl4j_import.read, partial(dl4j_import.load, compile=False)])
def test_an_unreadable_updater_state_is_named(use):
    entry = "updaterState.bin"
    source = model_zip(chain(dense(2, 3)), random(9), **{entry: b"\0\7JAVA"})
    with pytest.warns(ModelWarning, match=f"{entry}: it is") as caught:
        use(source)
    assert len(caught) == 1
    assert entry in dl4j_import.describe(source).warnings[0]
