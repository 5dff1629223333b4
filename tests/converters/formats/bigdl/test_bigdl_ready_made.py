"""Analytics Zoo's ready-made models and sparse modules, against what the real Zoo computed."""

import keras
import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import MODELS, OLD_MODELS, case, cases
from dl4j_converters.formats.bigdl.ready_made import READY_MADE
from dl4j_import.targets.table import target_to_open

COMPUTED = [
    (name, release)
    for release in (MODELS, OLD_MODELS)
    for name, each in cases(release).items()
    if "model" in each.arrays and each.outputs
]
USUAL = ("neural_cf", "wide_n_deep", "wide_n_deep_plain", "bag_sqrtn_bounded_weighted")
# These files do not tell the shapes of their inputs.
UNSHAPED = ("bag_", "sparse_join", "image_classifier")


@pytest.mark.parametrize(
    ("name", "release"),
    [pytest.param(n, r, marks=() if n in USUAL else pytest.mark.long) for n, r in COMPUTED],
)
def test_outputs(name, release):
    recorded = case(name, release)
    recorded.check(recorded.load(**{} if name.startswith(UNSHAPED) else {"input_shapes": None}))


def test_every_ready_made_model_is_recorded():
    assert {f"BigDL {name.rpartition('.')[2]}" for name in READY_MADE} <= {
        case(*each).describe().kind for each in COMPUTED
    }


@pytest.mark.parametrize("name", ["object_detector", "seq2seq"])
def test_the_others_are_refused_by_name(name):
    recorded = case(name, MODELS)
    with pytest.raises(dl4j_import.UnsupportedError, match=rf"zoo.*\.{recorded.arrays['refused']}"):
        recorded.load()


def test_an_image_classifier_warns_of_its_preprocessing():
    (warning,) = case("image_classifier", MODELS).describe().warnings
    assert "predictImageSet" in warning


def test_ids_need_not_keep_their_columns():
    recorded = case("wide_plain", OLD_MODELS)
    model, ids = recorded.load(input_shapes=None), np.sort(recorded.inputs[0])[:, -3:]
    recorded.compare([model(ids)])


@pytest.mark.parametrize("wrong", [-1, 8])
def test_an_id_outside_the_table_fails_as_in_bigdl(wrong):
    import tensorflow as tf

    with pytest.raises(tf.errors.InvalidArgumentError, match="indices"):
        case("bag_sum", MODELS).load()(np.array([[3, 0, wrong, 1, 0]], "float32"))


def test_weights_must_match_the_ids():
    with pytest.raises(dl4j_import.ShapeError, match="one weight for each id"):
        case("bag_sum", MODELS).load(input_shapes=[(5,), (4,)])


@pytest.mark.jax
@pytest.mark.long
@pytest.mark.parametrize("name", ["wide_n_deep", "bag_sqrtn_bounded_weighted", "knrm"])
def test_predict(name):
    recorded = case(name, MODELS)
    inputs = recorded.inputs if recorded.inputs[1:] else recorded.inputs[0]
    recorded.compare([recorded.load().predict_on_batch(inputs)])


@pytest.mark.exhaustive
@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
@pytest.mark.parametrize(("name", "release"), COMPUTED)
def test_onnx_and_litert(name, release, suffix, tmp_path):
    recorded, path = case(name, release), tmp_path / f"model{suffix}"
    dl4j_import.export(recorded.load(), path)
    recorded.compare(target_to_open(path).open(path).run(recorded.inputs))


@pytest.mark.long
def test_an_example_without_ids_leaves_the_gradients_finite():
    recorded = case("bag_sqrtn_bounded_weighted", MODELS)
    model = recorded.load()
    model.compile("sgd", "mse")
    model.train_on_batch(recorded.inputs, recorded.outputs[0] + 1)
    assert np.isfinite(model.get_weights()[0]).all()


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "release"),
    [
        (name, release)
        for name, release in COMPUTED
        if ("bag_" not in name or "bounded_weighted" in name)
        and (release == MODELS or name.endswith(("_plain", "_cf")))
    ],
)
def test_saved_model(name, release, tmp_path):
    import tensorflow as tf

    recorded = case(name, release)
    dl4j_import.export(recorded.load(), tmp_path / "served")
    served, inputs = tf.saved_model.load(str(tmp_path / "served")), recorded.inputs
    recorded.compare(keras.tree.flatten(served.serve(inputs if inputs[1:] else inputs[0])))
