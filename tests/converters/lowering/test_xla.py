"""On a GPU, Keras compiles `predict` and `fit` with XLA, unless a layer opts out."""

import re

import keras
import pytest

import bigdl_recorded
from helpers import assert_matches
from ode_recorded import Solved
from recorded import LATEST, Recorded, matched_recordings
from trained import Trained

pytestmark = [
    pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning"),
]
NAMES = [
    path.stem
    for path in matched_recordings()
    if path.parent.name == LATEST and not path.stem.startswith("steps_")
]
TRAINED = (
    "updater_adam_float",
    "layer_batch_norm_conv",
    "layer_lstm_pooling_masked",
    "tbptt_short_last_segment",
    "layer_embedding_sequence",
    "loss_center",
    "loss_yolo2",
    "loss_sparse_mcxent",
    "schedule_map_epoch",
    "gradnorm_clip_layer_l2",
    "constraint_max_norm",
    "tbptt_masks",
    "strided_points_float",
)


def cases(names, in_ci):
    for name in names:
        is_long = re.search(in_ci, name)
        yield pytest.param(name, marks=pytest.mark.long if is_long else pytest.mark.exhaustive)


def with_xla(model):
    model.jit_compile = True
    assert model.jit_compile, "a layer has opted out"
    return model


@pytest.mark.parametrize("name", list(cases(NAMES, "_float$")))
def test_predict_matches(name):
    recorded = Recorded.named(name)
    assert_matches(with_xla(recorded.load()).predict_on_batch(recorded.feed()), recorded.outputs)


@pytest.mark.parametrize("name", list(cases(TRAINED, "adam|batch_norm|lstm|last_segment")))
def test_training_matches(name, tmp_path):
    trained = Trained.named(name)
    trained.assert_reproduced(with_xla(trained.load()), tmp_path)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", bigdl_recorded.COMPUTED)
def test_a_bigdl_module_predicts(name):
    recorded = bigdl_recorded.case(name)
    inputs = recorded.inputs if recorded.inputs[1:] else recorded.inputs[0]
    recorded.compare(keras.tree.flatten(with_xla(recorded.load()).predict_on_batch(inputs)))


@pytest.mark.long
def test_a_neural_ode_opts_out():
    model = Solved("spiral").load(compile=False)
    with pytest.warns(UserWarning, match="Proceeding with `jit_compile=False`"):
        model.jit_compile = True
    assert not model.jit_compile
