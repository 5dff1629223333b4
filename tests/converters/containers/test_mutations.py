"""A damaged file gives a model or a ModelError, and nothing else. fuzz.py runs these for longer."""

import json
import random
from collections import Counter

import pytest

import dl4j_import
from dl4j_import import ModelError
from helpers import chain, dense
from mutations import TARGETS

pytestmark = [
    pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
SEEDS = {
    "containers": 1000,
    "json": 300,
    "yaml": 300,
    "arrays": 2000,
    "normalizers": 4000,
    "load": 100,
}


@pytest.mark.parametrize("target", TARGETS)
def test_the_outcome_is_a_model_or_a_refusal(target):
    outcomes = Counter()
    for seed in range(SEEDS[target]):
        data, read = TARGETS[target](random.Random(seed))
        try:
            read(data)
            outcomes["read"] += 1
        except ModelError:
            outcomes["refused"] += 1
        except Exception as error:
            error.add_note(f"python tests/support/fuzz.py {target} --replay {seed}")
            raise
    # Damage that always or never shows would test little.
    assert min(outcomes["read"], outcomes["refused"]) > SEEDS[target] / 50


def test_an_infinite_iteration_count_spoils_only_training():
    text = json.dumps(chain(dense(2, 3)) | {"iterationCount": "Infinity"})
    assert "which is no count" in dl4j_import.describe(text.encode()).training.notes[0]
