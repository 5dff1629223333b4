import numpy as np
import pytest
import tensorflow as tf

from dl4j_import import Sentences
from dl4j_import.targets.saved_model.raw_sentences import SentenceFeatures, _tokens
from sentences_recorded import (
    BATCHES,
    JAVAS_SIGMAS,
    RECORDED,
    SENTENCES,
    SIGMAS,
    assert_recorded,
    batch_name,
    loader_of,
)


def test_tokens_are_dl4js():
    found = _tokens(tf.constant([*SENTENCES, SIGMAS]), "common").to_list()
    expected = [*RECORDED["tokens"], JAVAS_SIGMAS.split()]
    assert [[token.decode() for token in each] for each in found] == expected


@pytest.mark.parametrize("batch", BATCHES, ids=batch_name)
def test_features_are_dl4js(batch):
    assert_recorded(SentenceFeatures(loader_of(batch))(tf.constant(SENTENCES)), batch)


def test_a_vector_of_zeros_stays():
    module = SentenceFeatures(Sentences(b"tea 3.0 4.0\npad 0.0 0.0", max_length=4))
    np.testing.assert_allclose(module(tf.constant(["pad tea"]))[0], [[[[0, 0], [0.6, 0.8]]]])


def test_a_saved_model_keeps_the_table_and_drops_no_sentence(tmp_path):
    module = SentenceFeatures(loader_of(BATCHES[-1]))
    module.run = tf.function(module.__call__, input_signature=[tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(module, tmp_path)
    restored = tf.saved_model.load(tmp_path)
    assert_recorded(restored.run(SENTENCES), BATCHES[-1])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"no word.*zebra"):
        restored.run(["tea", "zebra"])
