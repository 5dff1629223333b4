"""Input shapes, `inspect`, `convert`, `verify` and `register`, for BigDL files."""

import json

import keras
import numpy as np
import pytest

import dl4j_import
from bigdl_mutations import bigdl_load_target, bigdl_target
from bigdl_recorded import case
from dl4j_converters.network import registry
from dl4j_import import FileFormatError, ShapeError, UnsupportedError
from dl4j_import.cli import main
from helpers import ROOT, python
from mutations import assert_read_or_refused

SAMPLES = ROOT / "samples" / "bigdl"


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("linear", {"input": (6,)}),
        ("max_pooling_ceil", {"input": (None, None, None)}),
        ("convolution_nhwc", {"input": (None, None, 4)}),
        ("text_classifier", {"input": (None,)}),
        ("gru_both_ways", {"input": (None, 4)}),
        ("time_distributed_images", {"input": (None, 2, None, None)}),
        ("table_parallel", {"input_1": (4,), "input_2": (5,)}),
        ("keras_graph", {"left": (4,), "right": (5,)}),
        ("keras_images", {"input": (2, 8, 9)}),
    ],
)
def test_inferred_input_shapes(name, shapes):
    ports = case(name).describe(input_shapes=None).inputs
    assert {port.name: port.shape for port in ports} == shapes
    if name != "time_distributed_images":
        case(name).check(case(name).load(input_shapes=None))


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("functions", r"shape of input 'input'\. Pass --input-shape SIZES \(input_shapes="),
        (
            "image_network",
            r"\(View\).*Inferred input 'input' as \[N, 2, \?, \?\]\. Pass --input-sh",
        ),
        ("graph", r"shape of input 'right'\. Pass .*--input-shape right=SIZES"),
        ("table_map", "how many inputs it takes. Pass one --input-shape SIZES for each"),
    ],
)
def test_an_unknown_shape_shows_the_option_to_pass(name, advice):
    with pytest.raises(ShapeError, match=advice):
        case(name).load(input_shapes=None)


def test_shapes_by_name():
    model = case("graph").load(input_shapes={"right": (5,)})
    case("graph").check(model)
    assert [x.name for x in model.inputs] == ["left_input", "right"]
    assert model.output_names[:2] == ["second", "first"]


def test_layers_keep_their_names():
    for name, layers in (("image_network", "conv norm classes"), ("keras_images", "conv classes")):
        model = case(name).load()
        assert all(model.get_layer(layer).weights for layer in layers.split())


def test_inspect_prints_the_tree_without_keras(tmp_path):
    (tmp_path / "model").write_bytes(case("nested_gradients").file)
    arguments = ["inspect", str(tmp_path / "model"), "--input-shape", "2,6,7"]
    printed = python(
        f"import sys; from dl4j_import.cli import main; main({arguments})\n"
        "assert 'keras' not in sys.modules and 'tensorflow' not in sys.modules"
    )
    rows = [line for line in printed.splitlines() if "  [N, " in line and "Input:" not in line]
    tree = [(len(row) - len(row.lstrip()), row.split()[1]) for row in rows]
    assert tree[:7] == [
        *((0, "Sequential"), (2, "Sequential"), (4, "Sequential"), (6, "SpatialConvolution")),
        *((6, "Sequential"), (8, "SpatialBatchNormalization"), (8, "ReLU")),
    ]
    assert rows[3].split()[2:] == ["[N,", "4,", "5,", "5]", "52"]


def test_inspect_as_json(capsys):
    assert main(["inspect", str(SAMPLES / "model.bigdl"), "--json", "--input-shape", "2,6,7"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["kind"], report["read_as"]) == ("BigDL Sequential", "2.x")
    assert report["parameter_count"] == 39 + 12 + 148
    assert report["modules"][1] == {
        "name": "conv",
        "type": "SpatialConvolution",
        "depth": 1,
        "inputs": [],
        "output_shapes": [[3, 5, 7]],
        "parameter_count": 39,
    }


def test_unsupported_modules_are_listed_together_with_their_paths():
    lines = (
        "module 'net/block/cos': com.intel.analytics.bigdl.dllib.nn.Cosine",
        "module 'net/distance': com.intel.analytics.bigdl.dllib.nn.Euclidean",
    )
    assert case("unsupported").describe().unsupported == lines
    with pytest.raises(UnsupportedError) as caught:
        case("unsupported").load(input_shapes=None)
    assert all(part in str(caught.value) for part in (*lines, "dl4j_import.register"))


def test_convert_with_a_weight_file(tmp_path, capsys):
    recorded = case("weight_file")
    (tmp_path / "m").write_bytes(recorded.file)
    (tmp_path / "w").write_bytes(recorded.weights)
    command = ["convert", str(tmp_path / "m"), "--weights", str(tmp_path / "w"), "--strict", "-o"]
    assert main([*command, str(tmp_path / "out.keras"), "--input-shape", "2,6,7"]) == 0
    recorded.check(keras.saving.load_model(tmp_path / "out.keras"))
    assert main([*command, str(tmp_path / "out.json")]) == 1
    assert "it is a BigDL model" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["image_network", "table_map", "table_splits", "double", "lstm"])
def test_verify_takes_the_shapes_from_the_arrays(name):
    recorded = case(name)
    assert dl4j_import.verify(recorded.file, inputs=recorded.inputs, expected=recorded.outputs).ok
    wrong = [y + 0.01 for y in recorded.outputs]
    assert not dl4j_import.verify(recorded.file, inputs=recorded.inputs, expected=wrong).ok


@pytest.mark.parametrize("name", ["text_classifier", "dilated"])
def test_comparing_kernels_draws_inputs_that_fit(name):
    assert dl4j_import.verify(case(name).file, compare_kernels=True).ok


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))


class Cosines(keras.layers.Layer):
    def __init__(self, shape):
        super().__init__()
        self.rows = self.add_weight(shape=shape)

    def call(self, x):
        return keras.ops.normalize(x) @ keras.ops.transpose(keras.ops.normalize(self.rows))


def register_cosine(shape):
    @dl4j_import.register("com.intel.analytics.bigdl.dllib.nn.Cosine")
    class Cosine(dl4j_import.Layer):
        input_size: int
        output_size: int

        def parameters(self):
            return [dl4j_import.Parameter("weight", shape(self))] if shape else []

        def output_type(self, inputs):
            return inputs[0].with_shape([self.output_size])

        def keras_layer(self, context):
            return Cosines(shape(self))


@pytest.mark.usefixtures("own_registry")
def test_a_registered_module():
    register_cosine(lambda node: (node.output_size, node.input_size))
    model = case("registered").load(input_shapes=None)
    case("registered").check(model)
    assert isinstance(model.get_layer("cos"), Cosines)


@pytest.mark.usefixtures("own_registry")
@pytest.mark.parametrize(
    ("shape", "words"),
    [
        (lambda node: (4, 2), r"as \[4, 2\], but the module has \[2, 4\]"),
        (None, "no parameter for"),
    ],
)
def test_a_registered_module_must_take_its_tensors(shape, words):
    register_cosine(shape)
    with pytest.raises(FileFormatError, match=f"/cos'.*{words}"):
        case("registered").load()


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(("target", "count"), [(bigdl_target, 300), (bigdl_load_target, 80)])
def test_a_damaged_file_gives_a_model_or_a_refusal(target, count):
    assert_read_or_refused(target(), count)


def test_the_sample_is_what_bigdl_computed():
    model = dl4j_import.load(SAMPLES / "model.bigdl", input_shapes=(2, 6, 7))
    result = model(np.load(SAMPLES / "input.npy"))
    np.testing.assert_allclose(result, np.load(SAMPLES / "output.npy"), atol=1e-5)
