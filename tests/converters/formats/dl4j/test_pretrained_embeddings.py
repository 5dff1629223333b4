"""Tables that DL4J trains in one order and restores in another."""

import warnings

import numpy as np
import pytest

import dl4j_import
from dl4j_import import ModelWarning
from helpers import assert_matches
from recorded import FIXTURES, LATEST, Recorded, recording_id

FOLDER = FIXTURES / "pretrained_embeddings"
WORDS = Recorded(FOLDER / LATEST / "words.zip", LATEST)


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", ModelWarning)
        yield


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.zip")), ids=recording_id)
def test_each_reading_gives_dl4js_numbers(path):
    recorded = Recorded(path, path.parent.name)
    for reading, stem in [("as_trained", "unsaved_output"), ("as_restored", "output")]:
        model = recorded.load(pretrained_embeddings=reading)
        assert_matches(model(recorded.feed()), recorded.arrays(stem)[0])


def test_the_reading_is_asked_for():
    with pytest.raises(dl4j_import.ChoiceError, match=r"(?s)pretrained vectors.*as_restored"):
        WORDS.load()
    with pytest.raises(ValueError, match="'as_restored' or 'as_trained'"):
        WORDS.load(pretrained_embeddings="rows")


def test_training_takes_dl4js_step_but_on_the_right_elements():
    model = WORDS.load(pretrained_embeddings="as_trained", compile=True)
    before = model.weights[0].numpy()
    model.train_on_batch(WORDS.feed(), np.zeros((4, 2), "float32"))
    step = model.weights[0].numpy() - before
    assert_matches(step.ravel("F").reshape(step.shape), WORDS.arrays("step")[0])
