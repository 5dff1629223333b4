"""What a user's function returns, as examples, and the labels that go with them."""

import numpy as np
import pytest

from dl4j_import import ShapeError
from dl4j_import.pipeline.functions import examples_from, joined, labels_for_each


def test_padding_is_dropped_and_then_fitted_to_the_batch():
    features = np.array([[[1, 2, 0, 0]], [[0, 3, 4, 0]]])
    found = examples_from(lambda _: [features, features[:, 0] > 0], "a text", -1)
    assert [each[0].tolist() for each in found] == [[[[1, 2]]], [[[0, 3, 4]]]]
    features, mask = joined(found, -1)
    assert features.tolist() == [[[1, 2, 0]], [[0, 3, 4]]]
    assert mask.tolist() == [[1, 1, 0], [0, 1, 1]]


def test_a_buffer_that_the_function_fills_again_is_copied():
    buffer = np.ones((1, 2))
    ((features,),) = examples_from(lambda _: buffer, "a text", None)
    buffer[:] = 5
    assert features.tolist() == [[1, 1]]


@pytest.mark.parametrize("result", [None, [1.0, 2.0], [[1, 2], [3]], [["a"]], np.zeros((0, 2))])
def test_what_is_no_batch_is_refused(result):
    with pytest.raises(ShapeError, match="first axis counts the examples"):
        examples_from(lambda _: result, "a text", None)


@pytest.mark.parametrize(
    ("label", "outputs", "expected"),
    [
        ("cat", 3, ["cat", "cat"]),
        ([2, 0], 3, [2, 0]),
        (2.5, 1, [[2.5], [2.5]]),
        ([7, 9], 1, [[7], [9]]),
        ([1.5, 2, 3], 3, [[1.5, 2, 3]] * 2),
        ([[1, 2], [3, 4]], 2, [[1, 2], [3, 4]]),
    ],
)
def test_a_label_is_for_all_examples_or_for_each(label, outputs, expected):
    assert np.array(labels_for_each(label, 2, outputs)).tolist() == expected


@pytest.mark.parametrize(
    ("label", "outputs"), [([1, 0, 2], 3), ([0.0, 1.0], 2), ([[1.0], [2.0]], 2)]
)
def test_labels_of_a_wrong_or_doubtful_shape_are_refused(label, outputs):
    with pytest.raises(ShapeError, match="classes as"):
        labels_for_each(label, 2, outputs)
