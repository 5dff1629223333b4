"""What a model takes, and the random examples that are drawn for it."""

import json

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_converters.network.scaling import Scaling
from dl4j_import import GraphBuilder, ModelError, TensorType, node
from dl4j_import.checking.examples import examples, two_probes
from dl4j_import.checking.runners import KerasRunner
from dl4j_import.models.signature import (
    Port,
    Signature,
    signature_of,
    signature_of_file,
    signature_of_network,
)
from recorded import Recorded

pytestmark = pytest.mark.filterwarnings("ignore:there are no parameters")


def roles(ports):
    return {port.served_name: port.role for port in ports}


def drawn_for(shape, **facts):
    (x,) = examples(Signature((Port("x", "x", "data", "float64", shape, **facts),), ()))
    return x


@pytest.fixture(scope="module")
def recurrent():
    builder = GraphBuilder().add_inputs("in").append_layer("lstm", node("LSTM", n_in=3, n_out=5))
    options = {"carry_state": True, "masks": True, "data_format": "channels_last"}
    return dl4j_import.load(builder.set_outputs("lstm").build(), compile=False, **options)


def test_lowering_records_roles_and_axes(recurrent):
    signature = signature_of(recurrent)
    states = {"lstm_state_h": "state", "lstm_state_c": "state"}
    assert roles(signature.inputs) == {"in_": "data", "in_mask": "mask", **states}
    assert roles(signature.outputs) == {"lstm": "data", **states}
    data, mask = signature.inputs[:2]
    assert (data.shape, data.axes) == ((None, None, 3), ("batch", "time", "features"))
    assert (data.source_axes, mask.masked_input) == ((0, 2, 1), "in")


def test_roles_are_inferred_where_nothing_recorded_them(recurrent):
    recorded = signature_of(recurrent)
    inferred = signature_of(keras.Model(recurrent.input, recurrent.output))
    shapes = {port.served_name: (port.shape, port.dtype) for port in recorded.inputs}
    of_file = signature_of_file(shapes, ["lstm"], is_ordered=True)
    assert roles(inferred.inputs) == roles(of_file.inputs) == roles(recorded.inputs)
    assert inferred.channels_last is of_file.channels_last is None


def test_json_keeps_a_signature_and_may_gain_keys(recurrent):
    signature = signature_of(recurrent)
    stored = json.loads(signature.to_json())
    stored["inputs"][0]["of_a_later_release"] = stored["of_a_later_release"] = 1
    assert Signature.from_json(json.dumps(stored)) == signature


@pytest.mark.parametrize("text", ["", "[]", '{"inputs": [{}], "outputs": []}'])
def test_damaged_json_is_refused(text):
    with pytest.raises(ModelError, match="stored signature is damaged"):
        Signature.from_json(text)


def test_an_input_that_is_named_like_a_mask_is_data():
    builder = GraphBuilder().add_inputs("x", "x_mask")
    builder = builder.add_vertex("both", node("MergeVertex"), "x", "x_mask").set_outputs("both")
    converted = dl4j_import.load(builder.build(), input_shapes=[(4,), (5,)], compile=False)
    x = keras.Input([5], name="x_mask")
    for model in (converted, keras.Model(x, keras.layers.Dense(2)(x))):
        signature = signature_of(model)
        assert not signature.inputs_of("mask")
        assert examples(signature)[-1].min() < 0


def test_two_probes_differ_in_batch_and_length_and_have_masks(recurrent):
    probes = two_probes(KerasRunner(recurrent))
    assert [inputs[0].shape for inputs, _ in probes] == [(2, 7, 3), (3, 12, 3)]
    mask = probes[1][0][1]
    assert mask.shape == (3, 12)
    assert mask[0].all()
    assert set(mask.flat) == {0, 1}


def test_examples_are_seeded_and_fit_open_sizes():
    signature = signature_of(Recorded.named("prelu_after_stride").load())
    (first,), (again,), (other,) = (examples(signature, seed=seed) for seed in (4, 4, 5))
    assert first.shape == (3, 3, 8)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_kernels_are_compared_where_only_some_pairs_of_open_sizes_fit():
    assert dl4j_import.verify(Recorded.named("capsule_network").path, compare_kernels=True).ok


def test_indices_stay_in_their_table_and_one_repeats():
    x = drawn_for((None, 2), index_limit=10**6, first_index=10**6 - 1000)
    assert 10**6 - 1000 <= x.min() < x.max() < 10**6
    assert x.flat[0] == x.flat[-1]


def test_indices_for_a_table_of_unknown_size_are_small_whole_numbers():
    """A plugin's layer can say that it takes indices, but not how many rows its table has."""
    builder = GraphBuilder().add_inputs("x").append_layer("y", node("ActivationLayer"))
    types = {"x": TensorType((9,), indices="sequence"), "y": TensorType((9,))}
    (x,) = examples(signature_of_network(builder.set_outputs("y").build(), types, {}))
    assert set(x.flat) == {0, 1}


def test_a_solvers_times_rise_and_are_the_same_for_all_examples():
    x = drawn_for((None, 5), is_batch_wide=True)
    assert (np.diff(x) > 0).all()
    assert (x == x[0]).all()


def test_a_normalizer_gets_its_own_units_along_the_sources_first_axis():
    scaling = Scaling(np.array([100.0, -7.0]), np.array([3.0, 0.5]), floor=1.0)
    raw = drawn_for((None, 5, 2), scaling=scaling, source_axes=(0, 2, 1))
    np.testing.assert_allclose((raw - [100, -7]) / [3, 0.5] + 1, drawn_for((None, 5, 2)))
