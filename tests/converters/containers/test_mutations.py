"""A damaged file gives a model or a ModelError, and nothing else."""

import json

import pytest

import dl4j_import
import mutations
from helpers import chain, dense

pytestmark = [
    pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
TARGETS = {
    "containers": (mutations.container_target(), 400),
    "json": (mutations.json_target(), 200),
    "json_text": (mutations.text_target("json"), 50),
    "yaml": (mutations.text_target("yaml"), 150),
    "arrays": (mutations.array_target(), 300),
    "normalizers": (mutations.normalizer_target(), 300),
    "load": (mutations.load_target(), 80),
}


@pytest.mark.parametrize("name", TARGETS)
def test_the_outcome_is_a_model_or_a_refusal(name):
    mutations.assert_read_or_refused(*TARGETS[name])


def test_an_infinite_iteration_count_spoils_only_training():
    text = json.dumps(chain(dense(2, 3)) | {"iterationCount": "Infinity"})
    assert "which is no count" in dl4j_import.describe(text.encode()).training.notes[0]
