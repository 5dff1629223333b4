"""`save` without `like`: whole models, their edges, and what is refused."""

import keras
import numpy as np
import pytest
from keras import layers, ops

import bigdl_recorded
import dl4j_import
from dl4j_converters.lifting.driver import lift
from dl4j_import import ExportError, ModelWarning, UnsupportedError
from dl4j_import.cli import main
from helpers import SHAPES, assert_matches, random
from lifting_helpers import chain, in_dl4j, outputs, randomized

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


def segmenter():
    return chain(
        (7, 6, 3), layers.Rescaling(0.5, 1), layers.Conv2D(4, (3, 2), activation="softmax")
    )


def test_a_chain_is_a_multi_layer_network_unless_a_graph_is_asked_for(path):
    model, x = segmenter(), random(2, 7, 6, 3)
    for asked, kind in ((None, "MultiLayerNetwork"), ("ComputationGraph", "ComputationGraph")):
        dl4j_import.save(model, path, restore_as=asked, overwrite=True)
        assert dl4j_import.describe(path).kind == kind
        assert_matches(in_dl4j(path, x)[0], outputs(model, x)[0])


def test_branches_cannot_be_a_multi_layer_network(path):
    model = chain((3,), lambda x: layers.Add(name="skip")([x, layers.Dense(3)(x)]))
    with pytest.raises(UnsupportedError, match="needs the vertices 'skip'"):
        dl4j_import.save(model, path, restore_as="MultiLayerNetwork")


def test_channels_first_moves_the_last_axis_at_both_ends(path):
    model, x = segmenter(), random(2, 7, 6, 3)
    dl4j_import.save(model, path, channels_first=True)
    (y,) = in_dl4j(path, np.moveaxis(x, -1, 1))
    assert_matches(y, np.moveaxis(outputs(model, x)[0], -1, 1))


def test_channels_first_leaves_a_model_that_already_is(path):
    inner = segmenter()
    model = chain((3, 7, 6), layers.Permute((2, 3, 1)), inner, layers.Permute((3, 1, 2)))
    dl4j_import.save(model, path, channels_first=True)
    x = random(2, 3, 7, 6)
    assert_matches(in_dl4j(path, x)[0], outputs(model, x)[0])


def test_channels_first_warns_where_it_cannot_tell_the_channels(path):
    model = chain((7, 6), layers.Reshape((7, 6, 1)), layers.Conv2D(2, 2))
    with pytest.warns(ModelWarning, match=r"Java takes \[N, 6, 7\]"):
        dl4j_import.save(model, path, channels_first=True)


def test_nested_models_with_several_inputs_and_outputs(path):
    tower = keras.Sequential([keras.Input((5, 3)), layers.LSTM(4, name="shared")])
    first, second = keras.Input((5, 3), name="first"), keras.Input((5, 3), name="second")
    difference = tower(first) - tower(second)
    results = [layers.Dense(2)(difference), difference, difference, second]
    model = randomized(keras.Model([first, second], results))
    dl4j_import.save(model, path)
    assert dl4j_import.read(path).network.inputs == ("first", "second")
    inputs = random(2, 5, 3), random(2, 5, 3, seed=1)
    for actual, expected in zip(in_dl4j(path, *inputs), outputs(model, *inputs), strict=True):
        assert_matches(actual, expected)


def test_a_new_head_needs_save_without_like(path):
    old = dl4j_import.load(SHAPES / "model.zip", normalize=False, compile=False)
    model = keras.Model(old.input, layers.Dense(7, name="head")(old.layers[-1].input))
    with pytest.raises(ExportError, match="`save` without `like`"):
        dl4j_import.save(model, path, like=SHAPES / "model.zip")
    dl4j_import.save(model, path)
    x = random(2, *model.input.shape[1:])
    assert_matches(in_dl4j(path, x)[0], outputs(model, x)[0])


def test_the_last_step_names_an_input_as_dl4j_insists(path):
    model = chain((None, 3), layers.Dense(2), lambda x: x[:, -1])
    dl4j_import.save(model, path)
    network = dl4j_import.read(path).network
    names = [getattr(each, "mask_array_input_name", None) for each in network.vertices.values()]
    assert network.inputs[0] in names


def test_a_tiny_vector_gets_unit_length(path):
    dl4j_import.save(chain((2,), layers.UnitNormalization()), path)
    assert_matches(in_dl4j(path, np.float32([[3e-9, -4e-9]]))[0], np.float32([[0.6, -0.8]]))


def test_dropout_is_written_as_the_chance_to_keep(path):
    dl4j_import.save(chain((3,), layers.Dropout(0.25), layers.Dense(2)), path)
    assert dl4j_import.describe(path).to_dict()["layers"][0]["dropout"]["value"] == 0.75


@pytest.mark.parametrize("noise_shape", [(3,), (4, 3), (1, 4, 3)])
def test_dropout_that_the_examples_share_is_not_taken_for_a_plain_one(noise_shape):
    lifted = lift(chain((4, 3), layers.Dropout(0.5, noise_shape), layers.Dense(2)))
    assert "noise_shape" in lifted.training_differences[0]


def test_dropout_that_keras_never_applies_is_left_out():
    model = chain((50,), lambda x: layers.Dropout(0.5, name="off")(x, training=False))
    drops = not np.all(model(np.ones((1, 50)), training=True))
    assert ("off" in lift(model).steps) == drops


def test_batch_norm_under_a_mask_trains_otherwise():
    lifted = lift(chain((4, 3), layers.Masking(), layers.BatchNormalization()))
    assert "masked steps" in lifted.training_differences[0]


def test_every_fault_is_named_at_once_and_nothing_is_written(path):
    inner = keras.Sequential([layers.GRU(2, name="gated")], name="inner")
    model = chain(
        (5,),
        layers.Embedding(9, 4, mask_zero=True),
        layers.LSTM(3, return_sequences=True, name="masked"),
        inner,
        layers.Dense(2, "gelu", name="head"),
        layers.Lambda(lambda x: x, name="code"),
    )
    with pytest.raises(UnsupportedError) as caught:
        dl4j_import.save(model, path)
    _, *lines = str(caught.value).splitlines()
    wanted = ("'masked' (LSTM): a mask", "'gated' (GRU): DL4J has no", "approximate=True", "'code'")
    assert [words in line for words, line in zip(wanted, lines, strict=True)] == [True] * 4
    assert not list(path.parent.iterdir())


class Doubled(layers.Dense):
    def call(self, inputs):
        return 2 * super().call(inputs)


class Clipped(keras.Model):
    def call(self, inputs, training=None):
        return super().call(ops.clip(inputs, -10, 10))


@keras.saving.register_keras_serializable("tests")
class ClippedRNN(layers.SimpleRNN):
    def call(self, sequences, initial_state=None, mask=None, training=False):
        return super().call(ops.clip(sequences, -10, 10))


def of_bytes(step):
    x = keras.Input((3,), dtype="uint8")
    return keras.Model(x, step(x))


def attention(**options):
    return chain((4, 3), lambda x: layers.MultiHeadAttention(2, 3)(x, x, **options))


def quantized(model):
    model.quantize("int8")
    return model


def relu(x):
    return x * x


REFUSED = {
    "Python code, which": lambda: chain((3,), Doubled(2)),
    "own `call`": lambda: Clipped(x := keras.Input((3,)), layers.Dense(2)(x)),
    "its logic is Python": lambda: chain((4, 3), layers.Bidirectional(ClippedRNN(2))),
    "uint8, which wraps": lambda: of_bytes(lambda x: layers.Dense(2)(x * 2)),
    "no causal mask": lambda: attention(use_causal_mask=True),
    "no quantized": lambda: quantized(attention()),
    "activation is Python code": lambda: chain((3,), layers.Dense(2, relu)),
    "training=True": lambda: chain((3,), lambda x: layers.Dropout(0.5)(x, training=True)),
    "cell state": lambda: chain((4, 3), lambda x: layers.LSTM(2, return_state=True)(x)[2]),
    "fixed sizes": lambda: chain((None, 3), layers.Flatten()),
    "only with a constant": lambda: chain((3,), lambda x: 1 / x),
    "batch axis": lambda: chain((3,), lambda x: x - ops.mean(x, 0, keepdims=True)),
    "nearest": lambda: chain((4, 5, 3), layers.UpSampling2D(interpolation="bilinear")),
    "cannot resize": lambda: chain((4, 5, 3), layers.Resizing(5, 4)),
    "two matrices": lambda: chain((4, 3), lambda x: layers.Dot(2)([x, x])),
    "no axis beside": lambda: chain((3,), lambda x: x[:, 0]),
    "no graph of layers": lambda: keras.Sequential([layers.Dense(2)]),
    "a mask reaches it": lambda: chain(
        (4, 3), layers.Masking(), keras.Sequential([layers.Dense(3), layers.SimpleRNN(2)])
    ),
}


@pytest.mark.parametrize("words", REFUSED)
def test_refused(words, path):
    with pytest.raises(UnsupportedError, match=words):
        dl4j_import.save(REFUSED[words](), path)


def test_a_zip_that_computes_something_else_is_not_kept(path):
    model = chain((3,), dense := layers.Dense(2))
    dense.call = lambda inputs, training=None: ops.matmul(inputs, dense.kernel)
    with pytest.raises(ExportError, match=r"nothing was kept\. Save parts of the model"):
        dl4j_import.save(model, path)
    assert not path.exists()


def test_convert_takes_a_keras_file(path, capsys):
    model, x, source = segmenter(), random(2, 7, 6, 3), path.with_name("new.keras")
    model.save(source)
    flags = ["--channels-first", "--restore-as", "ComputationGraph"]
    assert main(["convert", str(source), "-o", str(path), *flags]) == 0
    assert "restoreComputationGraph" in capsys.readouterr().err
    (y,) = in_dl4j(path, np.moveaxis(x, -1, 1))
    assert_matches(y, np.moveaxis(outputs(model, x)[0], -1, 1))


def test_convert_takes_a_bigdl_file(path):
    case, source = bigdl_recorded.case("convolution"), path.with_name("old.model")
    source.write_bytes(case.file)
    shape = ",".join(map(str, case.shapes[0]))
    assert main(["convert", str(source), "-o", str(path), "--input-shape", shape]) == 0
    case.compare(in_dl4j(path, *case.inputs))
