"""BigDL files that are wrapped, wrong, damaged or too demanding."""

import gzip
import hashlib
import io
import struct

import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import case
from dl4j_converters.formats.bigdl.schema import parse_module
from dl4j_import import FileFormatError, ShapeError, UnsupportedError
from helpers import python

PACKAGE = b"com.intel.analytics.bigdl.nn."


def module(kind, *children, name=b"", **numbers):
    message = parse_module(b"")
    message.class_name, message.name, message.version = PACKAGE + kind.encode(), name, b"0.13.0"
    message.children.extend(children)
    for key, value in numbers.items():
        message.attributes.add(key=key.encode()).value.int32 = value
    message.attributes.add(key=b"module_numerics").value.array.text.append(b"Float")
    return message.SerializeToString()


def changed(data, path, change):
    """The file with `change` applied to the module at these positions among the children."""
    message = parse_module(data)
    if path:
        message.children[path[0]] = changed(message.children[path[0]], path[1:], change)
    else:
        change(message)
    return message.SerializeToString()


def without(key):
    def change(message):
        del message.attributes[[each.key for each in message.attributes].index(key)]

    return change


def test_it_is_told_by_content(tmp_path):
    recorded = case("image_network")
    (tmp_path / "model.zip").write_bytes(recorded.file)
    for source in (tmp_path / "model.zip", io.BytesIO(recorded.file), gzip.compress(recorded.file)):
        assert dl4j_import.describe(source).kind == "BigDL Sequential"


def test_a_java_serialized_model_is_refused_with_the_way_out():
    name = PACKAGE + b"Sequential"
    with pytest.raises(FileFormatError, match=r"Java-serialized BigDL.*saveModule"):
        dl4j_import.load(b"\xac\xed\x00\x05sr" + len(name).to_bytes(2) + name + bytes(40))


def test_a_missing_attribute_is_reported_with_the_inner_path():
    named = changed(case("nested_gradients").file, (1, 1, 0), lambda m: setattr(m, "name", b"fc"))
    with pytest.raises(FileFormatError, match=r"(Sequential\w+/){3}fc' \(Linear\).* outputSize"):
        dl4j_import.load(changed(named, (1, 1, 0), without(b"outputSize")), input_shapes=(2, 6, 7))


@pytest.mark.long
def test_a_keras_style_graph_and_its_keras_file_open_in_fresh_processes(tmp_path):
    recorded, path = case("keras_graph"), str(tmp_path)
    (tmp_path / "model").write_bytes(recorded.file)
    np.savez(tmp_path / "inputs.npz", *recorded.inputs)
    start = f"import os, numpy as np; os.chdir({path!r})\n"
    python(start + "import dl4j_import; dl4j_import.load('model').save('model.keras')")
    python(
        start + "import keras, dl4j_layers; model = keras.saving.load_model('model.keras')\n"
        "np.savez('outputs.npz', *model(list(np.load('inputs.npz').values())))"
    )
    recorded.compare(list(np.load(tmp_path / "outputs.npz").values()))


def test_a_model_without_its_weight_file_is_described_but_not_loaded():
    recorded = case("weight_file")
    report = recorded.describe(weights=None)
    assert not report.has_parameters and report.parameter_count == 39 + 12 + 148
    assert report.outputs[0].shape == (4,)
    with pytest.raises(FileFormatError, match="separate file; pass that as --weights"):
        recorded.load(weights=None)


def test_wrong_weight_files():
    recorded = case("weight_file")
    flipped = bytearray(recorded.weights)
    flipped[40] ^= 1
    huge = struct.pack(">5i", 3721, 1, 7, 0, 2**31 - 1)
    for weights, words in (
        (bytes(flipped), "MD5"),
        (recorded.weights[:-30], "MD5"),
        (
            huge + struct.pack(">i", 16) + hashlib.md5(huge).digest(),
            "8589934588 bytes are declared",
        ),
        (case("one_storage_weight_file").weights, "the same call of saveModule"),
        (recorded.file, "not a BigDL weight file"),
    ):
        with pytest.raises(FileFormatError, match=words):
            recorded.load(weights=weights)
    with pytest.raises(FileFormatError, match="holds its own weights"):
        case("image_network").load(weights=recorded.weights)
    with pytest.raises(FileFormatError, match="it is a BigDL weight file"):
        dl4j_import.load(recorded.weights)


def test_a_file_that_is_cut_short_is_refused():
    recorded = case("graph_edges")
    # What follows the root's version changes nothing.
    for length in range(recorded.file.rindex(b"SNAPSHOT")):
        with pytest.raises(dl4j_import.ModelError):
            dl4j_import.load(recorded.file[:length], input_shapes=recorded.shapes)


@pytest.mark.parametrize(
    ("sizes", "strides", "offset"),
    [([4, 6], [6, 1], 2), ([4, 6], [7, 1], 1), ([4, 2**30], [0, 0], 1), ([4, 6], [6, -1], 1)],
)
def test_a_tensor_must_lie_in_its_storage(sizes, strides, offset):
    def change(message):
        tensor = message.parameters[0]
        tensor.sizes[:], tensor.strides[:], tensor.offset = sizes, strides, offset

    with pytest.raises(FileFormatError, match=r"\(Linear\): a tensor"):
        dl4j_import.describe(changed(case("linear").file, (0,), change))


def nested(kind, depth):
    data = module("Tanh")
    for _ in range(depth):
        data = module(kind, data)
    return data


def test_sequentials_nest_deeper_than_python_recurses():
    x = np.array([[0.5, -2.0]], "float32")
    model = dl4j_import.load(nested("Sequential", 1500), input_shapes=(2,))
    np.testing.assert_allclose(model(x), np.tanh(x), atol=1e-6)
    assert dl4j_import.describe(nested("Sequential", 1500)).modules[-1].depth == 1500


def test_other_nesting_is_limited():
    with pytest.raises(FileFormatError, match=r"nested 101 deep.*--limit nesting"):
        dl4j_import.describe(nested("ConcatTable", 150))
    with dl4j_import.limits(nesting=200):
        assert dl4j_import.describe(nested("ConcatTable", 150), input_shapes=(2,)).outputs
    with dl4j_import.limits(nesting=1e6), pytest.raises(FileFormatError, match="too deeply"):
        dl4j_import.load(nested("ConcatTable", 2000), input_shapes=(2,))


DOUBLING = module("ConcatTable", module("Identity"), module("Identity"))


@pytest.mark.parametrize(
    "data",
    [
        module("Sequential", *[DOUBLING] * 60),
        module("Sequential", *[DOUBLING, module("FlattenTable")] * 60),
        module("Sequential", module("SplitTable", dimension=2, nInputDims=-1)),
        module("Sequential", module("Replicate", nFeatures=10**6, dim=3, nDim=9)),
        module("Sequential", module("SelectTable", index=2**31 - 1)),
    ],
    ids=["tables", "flat tables", "split", "replicate", "inputs"],
)
def test_a_small_file_cannot_ask_for_a_huge_graph(data):
    with dl4j_import.limits(vertices=500):
        assert "--limit vertices" in dl4j_import.describe(data, input_shapes=(10**6,)).problems[0]


def test_the_limit_on_parameters_holds():
    with dl4j_import.limits(parameters=100), pytest.raises(FileFormatError, match="199 parameters"):
        case("image_network").load()


def test_graph_faults_are_named():
    def link(*sources):
        def change(message):
            if message.sources:
                message.sources[:] = sources

        data = case("graph").file
        for index in range(len(parse_module(data).children)):
            data = changed(data, (index,), change)
        return data

    with pytest.raises(FileFormatError, match="reads 'nowhere', which does not exist"):
        dl4j_import.load(link(b"nowhere"))
    with pytest.raises(FileFormatError, match="has a cycle"):
        dl4j_import.load(link(b"first"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_constant_beyond_float_is_infinite():
    def change(message):
        for attribute in message.attributes:
            if attribute.key == b"maskValue":
                attribute.value.double = 1e308

    x = case("masking").inputs[0]
    model = dl4j_import.load(changed(case("masking").file, (0, 1), change), input_shapes=(5, 4))
    np.testing.assert_allclose(model(x), x + 2)


def test_a_wrong_shape_is_reported_where_it_fails():
    with pytest.raises(ShapeError, match=r"/conv' \(SpatialConvolution\): takes 2 features"):
        case("image_network").load(input_shapes=(3, 6, 7))


def test_what_is_only_for_dl4j_is_refused(tmp_path):
    recorded = case("lstm")
    data, model = recorded.file, recorded.load()
    for call in (
        lambda: dl4j_import.read(data),
        lambda: dl4j_import.validate(data),
        lambda: dl4j_import.save(model, tmp_path / "out.zip", like=data),
        lambda: dl4j_import.verify(data, dl4j="1.0.0-M2.1"),
        lambda: dl4j_import.verify(
            data, inputs=recorded.inputs, expected=recorded.outputs, masks=[]
        ),
        lambda: recorded.load(dl4j_version="0.9.1"),
        lambda: recorded.load(masks=True),
        lambda: recorded.load(carry_state=True),
    ):
        with pytest.raises(UnsupportedError, match="it is a BigDL model"):
            call()
    assert not list(tmp_path.iterdir())


def test_a_same_volume_convolution_whose_stride_skips_cells_is_refused():
    def change(message):
        values = {each.key: each.value for each in message.attributes}
        if b"padT" in values and values[b"padT"].int32 == -1:
            values[b"dT"].int32 = values[b"kT"].int32 + 2

    recorded = case("volumes")
    data = changed(recorded.file, (1,), change)
    with pytest.raises(UnsupportedError, match="at most one longer than the kernel, not 2"):
        dl4j_import.load(data, input_shapes=recorded.shapes)


def test_an_in_place_sum_of_three_that_must_grow_is_refused():
    def summed(inplace):
        message = parse_module(module("CAddTable"))
        message.attributes.add(key=b"inplace").value.flag = inplace
        return module("Sequential", message.SerializeToString())

    shapes = [(1, 3), (2, 3), (2, 3)]
    assert dl4j_import.describe(summed(False), input_shapes=shapes).outputs[0].shape == (2, 3)
    with pytest.raises(UnsupportedError, match="in place on a tensor that it broadcasts"):
        dl4j_import.load(summed(True), input_shapes=shapes)


@pytest.mark.parametrize("width", [1024, 65537])
def test_a_very_wide_padding_builds_from_few_small_joins(width):
    message = parse_module(module("Padding", dim=1, pad=-width, nInputDim=1, nIndex=1))
    message.attributes.add(key=b"value").value.double = 0.5
    model = dl4j_import.load(module("Sequential", message.SerializeToString()), input_shapes=(3,))
    x = np.float32([[1, 2, 3], [4, 5, 6]])
    np.testing.assert_array_equal(model(x), np.pad(x, [(0, 0), (width, 0)], constant_values=0.5))
    joins = [each for each in model.layers if type(each).__name__ == "Concatenate"]
    assert sum(len(each.input) for each in joins) < 2000
