"""A configuration alone starts as DL4J's `init()` starts it, in distribution."""

import gzip
import json
import math

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.network.parameters import initial_parameters, layout
from helpers import chain, dense
from recorded import FIXTURES

CASES = json.loads(gzip.decompress((FIXTURES / "initial_weights.json.gz").read_bytes()))


@pytest.mark.parametrize("name", CASES)
def test_statistics_match_dl4js(name):
    network = dl4j_import.read(CASES[name]["configuration"]).network
    flat = initial_parameters(network)
    ours = {slot.parameter.name: slot.view(flat) for slot in layout(network)}
    theirs = {key.partition("_")[2]: each for key, each in CASES[name]["parameters"].items()}
    assert ours.keys() == theirs.keys()
    for key, values in ours.items():
        mean, deviation = float(theirs[key]["mean"]), float(theirs[key]["std"])
        if math.isnan(mean):
            # DL4J makes a PReLU's slopes infinite under these schemes.
            mean = deviation = 0
        margin = 5 * deviation / math.sqrt(values.size) + 1e-6
        assert values.size == theirs[key]["count"]
        assert values.std() == pytest.approx(deviation, abs=margin)
        assert values.mean() == pytest.approx(mean, abs=1.5 * margin)


def test_the_legacy_spelling_and_the_warning():
    legacy = {"nin": 50, "nout": 80, "biasInit": 0.5, "weightInit": "DISTRIBUTION"}
    configuration = chain({"dense": {**legacy, "dist": {"uniform": {"lower": 2, "upper": 3}}}})
    with pytest.warns(dl4j_import.ModelWarning, match="untrained"):
        kernel, bias = dl4j_import.load(configuration).get_weights()
    assert (kernel.min(), kernel.max()) == pytest.approx((2, 3), abs=0.01)
    np.testing.assert_array_equal(bias, np.full(80, 0.5))


def test_an_unknown_scheme_is_refused():
    with pytest.raises(dl4j_import.UnsupportedError, match=r"com\.acme\.Init"):
        dl4j_import.load(chain(dense(2, 3, weightInitFn={"@class": "com.acme.Init"})))
