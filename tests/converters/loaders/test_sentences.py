import warnings

import numpy as np
import pytest

from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.tokens import tokens
from dl4j_import import ChoiceError, FileFormatError, ModelWarning, Sentences, ShapeError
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

VECTORS = b"tea 3.0 4.0\nsoup -1.0 2.0\npad 0.0 0.0\n"
IMAGE, SEQUENCE = ("channels", "height", "width"), ("features", "time")


def test_tokens_are_dl4js():
    assert [tokens(sentence, "common") for sentence in SENTENCES] == RECORDED["tokens"]
    assert tokens(SIGMAS, "common") == JAVAS_SIGMAS.split()


@pytest.mark.parametrize("batch", BATCHES, ids=batch_name)
def test_arrays_are_dl4js(batch):
    assert_recorded(loader_of(batch).arrays(SENTENCES), batch)


def test_a_dropped_sentence_is_named_every_time():
    loader = Sentences(VECTORS, max_length=4, unit_vectors=False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(2):
            features, _ = loader.arrays(["tea", "zebra", "soup"])
    assert features.tolist() == [[[[3, 4]]], [[[-1, 2]]]]
    assert [each.category for each in caught] == [ModelWarning] * 2
    assert "indices 1 ('zebra')" in str(caught[0].message)


@pytest.mark.parametrize(("sentence", "unknown"), [("zebra", "remove"), (" ", "vector")])
def test_a_lone_sentence_with_no_word_is_refused(sentence, unknown):
    with pytest.raises(FileFormatError, match=f"no word of '{sentence}'"):
        Sentences(VECTORS, max_length=4, unknown=unknown).arrays([sentence])


def test_the_preprocessor_is_asked_for_where_it_changes_a_sentence():
    loader = Sentences(VECTORS, max_length=4, unit_vectors=False)
    assert loader.arrays(["tea Zebra!"])[0].tolist() == [[[[3, 4]]]]
    with pytest.raises(ChoiceError, match=r'preprocessor="common"'):
        loader.arrays(["tea Soup!"])


def test_a_vector_of_zeros_stays():
    features, _ = Sentences(VECTORS, max_length=4).arrays(["pad tea"])
    np.testing.assert_allclose(features, [[[[0, 0], [0.6, 0.8]]]])


@pytest.mark.parametrize(
    "wrong", [{"max_length": -1}, {"layout": "rnn"}, {"unknown": None}, {"preprocessor": "none"}]
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Sentences(VECTORS, **{"max_length": 4} | wrong)


def test_one_string_is_not_taken_for_its_letters():
    with pytest.raises(TypeError, match="in a list"):
        Sentences(VECTORS, max_length=4).arrays("tea")


@pytest.mark.parametrize(
    ("shape", "axes", "given", "layout"),
    [
        ((2, None), SEQUENCE, None, "sequence"),
        ((1, None, 2), IMAGE, None, "image"),
        ((1, 9, 2), IMAGE, None, "image"),
        ((1, 2, None), IMAGE, None, "image_transposed"),
        ((1, None, None), IMAGE, "image_transposed", "image_transposed"),
        (None, None, "sequence", "sequence"),
    ],
)
def test_the_layout_comes_from_the_model(shape, axes, given, layout):
    assert sized_for(Sentences(VECTORS, max_length=4, layout=given), shape, axes).layout == layout


@pytest.mark.parametrize(
    ("shape", "axes", "given", "cause"),
    [
        ((3, None), SEQUENCE, None, "vectors of 2 numbers"),
        ((None, 2), SEQUENCE[::-1], None, "time, features"),
        ((1, None, 3), IMAGE, None, "vectors of 2 numbers"),
        ((1, 3, None), IMAGE, None, "vectors of 2 numbers"),
        ((1, None, 2), IMAGE, "sequence", "the model takes"),
        ((1, None, 2), IMAGE, "image_transposed", "the model takes"),
        ((1, None, None), IMAGE, None, "does not tell"),
        ((1, 2, 2), IMAGE, None, "does not tell"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(shape, axes, given, cause):
    with pytest.raises(ShapeError, match=cause):
        sized_for(Sentences(VECTORS, max_length=4, layout=given), shape, axes)
