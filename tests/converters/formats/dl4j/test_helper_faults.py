"""Models that DL4J's helpers change, against runs of DL4J with them and without."""

import io
import json
import zipfile

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.dl4j.legacy.helper_faults import helper_faults
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.network.node import fault_of
from dl4j_converters.network.parameters import layout
from dl4j_converters.network.traversal import named_nodes
from dl4j_import.checking.difference import relative_error
from helper_recorded import BETA7, RECORDINGS, cases

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
RELEASES = sorted(path.stem for path in RECORDINGS.glob("*.zip"))
QUICK = {BETA7: ("conv1d_norm", "last_step_norm"), "1.0.0-beta4": ("nchw_conv_avg_same",)}


def is_changed(arrays, key="output"):
    return relative_error(arrays[f"{key}_with_helpers"], arrays[key]) > 1e-3


def is_refused(network):
    return any(getattr(node, "_fault", None) and fault_of(node) for _, node in named_nodes(network))


def assert_outputs(model, inputs, expected, name=""):
    assert relative_error(np.asarray(model(inputs)), expected) < 1e-5, name


def assert_trained(model, source, arrays, key, folder, **options):
    for _ in range(3):
        model.train_on_batch(arrays["input"], arrays["label"])
    dl4j_import.save(model, folder / "trained.zip", like=source, overwrite=True)
    trained = read_dl4j(folder / "trained.zip", **options)
    for slot in layout(trained.network):
        assert relative_error(slot.view(trained.parameters), slot.view(arrays[key])) < 1e-4, slot


@pytest.mark.parametrize(
    "release", [pytest.param(r, marks=() if r == BETA7 else pytest.mark.long) for r in RELEASES]
)
def test_a_model_follows_the_helpers_where_they_change_its_result_and_nowhere_else(release):
    for name, (model, arrays) in cases(release).items():
        read = read_dl4j(model, dl4j_version=release)
        assert read.follows_helpers == is_changed(arrays), name
        if read.follows_helpers and not is_refused(read.network):
            assert "--no-helpers" in str(read.warnings), name


def changed_cases():
    for release in RELEASES:
        for name, (_, arrays) in cases(release).items():
            if is_changed(arrays):
                marks = () if name in QUICK.get(release, ()) else pytest.mark.exhaustive
                yield pytest.param(release, name, marks=marks)


@pytest.mark.parametrize(("release", "name"), list(changed_cases()))
def test_outputs_are_those_with_helpers_unless_they_are_turned_off(release, name):
    model, arrays = cases(release)[name]
    options = {"dl4j_version": release, "compile": False}
    assert_outputs(
        dl4j_import.load(model, helpers=False, **options), arrays["input"], arrays["output"]
    )
    if "dilated" in name:
        with pytest.raises(dl4j_import.UnsupportedError, match=r"dilation wrong.*helpers=False"):
            dl4j_import.load(model, **options)
        return
    converted = dl4j_import.load(model, **options)
    assert_outputs(converted, arrays["input"], arrays["output_with_helpers"])
    if "mask" in arrays:
        masked = dl4j_import.load(model, masks=True, **options)
        inputs = [arrays["input"], arrays["mask"]]
        assert_outputs(masked, inputs, arrays["masked_output_with_helpers"])


def test_a_release_that_is_open_is_asked_for_where_only_the_helpers_differ():
    model, _ = cases(BETA7)["nchw_avg_full_area"]
    with pytest.raises(dl4j_import.ChoiceError, match="MKL-DNN helpers"):
        dl4j_import.load(model)


def test_the_spoilt_training_of_a_channels_last_convolution_is_named():
    for name, (model, arrays) in cases(BETA7).items():
        if name.startswith("nhwc") and not is_changed(arrays):
            tree = json.loads(zipfile.ZipFile(io.BytesIO(model)).read("configuration.json"))
            network = read_dl4j(tree | {"iterationCount": 3}, dl4j_version=BETA7).network
            is_named = any(helper_faults(network, [release_index(BETA7)]))
            if np.isfinite(arrays["parameters"]).all():
                assert is_named == is_changed(arrays, "parameters"), name


def test_channels_last_training_follows_dl4j_without_helpers(tmp_path):
    model, arrays = cases(BETA7)["nhwc_relu"]
    converted = dl4j_import.load(model, dl4j_version=BETA7)
    assert_trained(converted, model, arrays, "parameters", tmp_path)


def test_training_follows_the_helpers_average(tmp_path):
    model, arrays = cases(BETA7)["nchw_avg_full_area"]
    converted = dl4j_import.load(model, dl4j_version=BETA7)
    assert_trained(converted, model, arrays, "parameters_with_helpers", tmp_path)


def test_interleaved_parameters_are_not_trained_but_written_back_and_upgraded(tmp_path):
    model, arrays = cases(BETA7)["conv1d_norm"]
    with pytest.warns(dl4j_import.ModelWarning, match="not compiled.*MKL-DNN helper"):
        converted = dl4j_import.load(model, dl4j_version=BETA7)
    dl4j_import.save(converted, tmp_path / "back.zip", like=model)
    before, after = (read_dl4j(each).parameters for each in (model, tmp_path / "back.zip"))
    np.testing.assert_array_equal(after, before)
    dl4j_import.write(dl4j_import.read(model, dl4j_version=BETA7), tmp_path / "new.zip")
    upgraded = dl4j_import.load(tmp_path / "new.zip", compile=False)
    assert_outputs(upgraded, arrays["input"], arrays["output_with_helpers"])
