"""The runners, and the one comparison that every check makes."""

import keras
import numpy as np
import pytest

from dl4j_import.checking.compare import compare
from dl4j_import.checking.runners import (
    FunctionRunner,
    KerasRunner,
    RecordedRunner,
    TransposedRunner,
)
from helpers import EXPORT_TOLERANCES, TOLERANCES, random

SIGNATURE = RecordedRunner(["y"], [np.zeros(1)]).signature


def test_a_row_holds_the_error_relative_to_the_expected_output():
    same, shifted = (FunctionRunner(SIGNATURE, f) for f in (list, lambda xs: [xs[0] + 1]))
    (row,) = compare(shifted, same, [np.full((3, 2), 4.0)], 0.2)
    assert (row.name, row.shape, row.error, row.ok) == ("y", (3, 2), 0.25, False)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("check", "table"), [("conversion", TOLERANCES), ("export", EXPORT_TOLERANCES)]
)
def test_the_coarser_type_sets_the_tolerance(check, table, dtype):
    expected = RecordedRunner(["y"], [np.ones(2, dtype)])
    for factor, is_ok in ((0.9, True), (1.1, False)):
        actual = RecordedRunner(["y"], [np.array([1, 1 + factor * table[dtype]])])
        assert compare(actual, expected, [], check)[0].ok == is_ok


def test_another_axis_order():
    inner = FunctionRunner(SIGNATURE, lambda xs: [xs[0].cumsum(axis=1)])
    x = random(2, 3, 4, 5)
    (y,) = TransposedRunner(SIGNATURE, inner, [(2, 0, 1)], [(2, 0, 1)]).run([x])
    np.testing.assert_array_equal(y, x.cumsum(axis=3))


def test_running_a_users_model_leaves_its_state_alone():
    x = keras.Input(batch_shape=(2, 4, 3))
    runner = KerasRunner(keras.Model(x, keras.layers.SimpleRNN(5, stateful=True)(x)))
    assert compare(runner, runner, [random(2, 4, 3)], 0)[0].ok
