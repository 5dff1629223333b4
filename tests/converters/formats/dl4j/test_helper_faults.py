"""The warnings about DL4J's helpers, against runs of DL4J with them and without."""

import io
import json
import zipfile

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.dl4j.legacy.helper_faults import helper_faults
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.network.parameters import layout
from dl4j_import.difference import relative_error
from helper_recorded import BETA7, RECORDINGS, cases


def faults(model, release, iteration=0, dtype="float32"):
    tree = json.loads(zipfile.ZipFile(io.BytesIO(model)).read("configuration.json"))
    network = read_dl4j(tree | {"iterationCount": iteration}, dl4j_version=release).network
    return list(helper_faults(network, [release_index(release)], dtype))


@pytest.mark.parametrize("release", sorted(path.stem for path in RECORDINGS.glob("*.zip")))
def test_a_warning_comes_where_helpers_change_the_result_and_nowhere_else(release):
    for name, (model, arrays) in cases(release).items():
        changed = {
            key: relative_error(arrays[f"{key}_with_helpers"], arrays[key]) > 1e-2
            for key in ("output", "parameters")
        }
        assert bool(faults(model, release)) == changed["output"], name
        if np.isfinite(arrays["parameters"]).all():
            assert bool(faults(model, release, iteration=3)) == changed["parameters"], name
        assert not faults(model, release, iteration=3, dtype="float64")


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_the_helper_reads_gamma_and_beta_interleaved():
    model, arrays = cases(BETA7)["conv1d_norm"]
    converted = dl4j_import.load(model, dl4j_version=BETA7, compile=False)
    assert relative_error(np.asarray(converted(arrays["input"])), arrays["output"]) < 1e-5
    norm = converted.get_layer("layer1")
    gamma, beta = np.stack([norm.gamma.numpy(), norm.beta.numpy()], axis=1).reshape(2, -1)
    norm.gamma.assign(gamma)
    norm.beta.assign(beta)
    mixed = np.asarray(converted(arrays["input"]))
    assert relative_error(mixed, arrays["output_with_helpers"]) < 1e-5


def test_channels_last_training_follows_dl4j_without_helpers(tmp_path):
    model, arrays = cases(BETA7)["nhwc_relu"]
    converted = dl4j_import.load(model, dl4j_version=BETA7)
    for _ in range(3):
        converted.train_on_batch(arrays["input"], arrays["label"])
    dl4j_import.save(converted, tmp_path / "trained.zip", like=model)
    trained = read_dl4j(tmp_path / "trained.zip")
    for slot in layout(trained.network):
        assert relative_error(slot.view(trained.parameters), slot.view(arrays["parameters"])) < 1e-4


def test_the_warning_reaches_the_user_only_for_a_release_with_the_fault():
    model, _ = cases(BETA7)["conv1d_norm"]
    with pytest.warns(dl4j_import.ModelWarning, match="mix up gamma and beta"):
        dl4j_import.read(model, dl4j_version=BETA7)
    assert "gamma" not in str(dl4j_import.describe(model, dl4j_version="1.0.0-M1.1").warnings)
