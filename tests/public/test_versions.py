import re
import tomllib

import keras
import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from bigdl_recorded import case
from dl4j_import import UnsupportedError
from helpers import ROOT


def test_each_lower_bound_is_the_version_that_ci_runs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = map(Requirement, [*project["dependencies"], *extras["onnx"], *extras["litert"]])
    pins = re.findall(r"(?m)^([\w-]+)==([\d.]+)", (ROOT / "constraints-oldest.txt").read_text())
    for each in wanted:
        (bound,) = each.specifier
        pinned = [Version(version) for name, version in pins if name == each.name.lower()]
        assert min(pinned, default=None) == Version(bound.version), each.name


def test_a_tied_embedding_asks_for_a_keras_that_has_one(monkeypatch):
    monkeypatch.delattr(keras.layers, "ReversibleEmbedding", raising=False)
    with pytest.raises(UnsupportedError, match="pip install --upgrade keras"):
        case("tied_embedding").load()


@pytest.mark.skipif(Version(keras.__version__) >= Version("3.11"), reason="for the oldest Keras")
def test_an_unused_input_asks_for_a_keras_that_allows_one():
    with pytest.raises(UnsupportedError, match="reaches no output"):
        case("table_unused_input").load()
