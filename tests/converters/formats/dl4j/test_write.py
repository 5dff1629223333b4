"""`write`: upgraded files compute what the original release did, or say that they do not."""

import json
import re
import warnings
import zipfile

import numpy as np
import pytest

import dl4j_import
from built_graphs import CASES, builder_of
from dl4j.read_written import outputs_in_dl4j
from helpers import vector
from recorded import LATEST, Recorded, matched_recordings, recording_id

UNMASKED = [p for p in matched_recordings() if not p.stem.startswith(("mask_", "steps_"))]
# The others have masks, hold a class that M2.1 dropped, or are written with a warning.
READ_BY_DL4J = 971


def upgraded(case, path):
    """Whether it was written with no warning about its results."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        checkpoint = dl4j_import.read(case.path, dl4j_version=case.release)
        caught.clear()
        dl4j_import.write(checkpoint, path)
    return not any(
        re.search("something else|transposes|fails to run", str(w.message)) for w in caught
    )


def assert_close(outputs, expected):
    for ours, theirs in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize("release", ["0.9.1", "1.0.0-beta3", LATEST])
@pytest.mark.parametrize("name", ["conv2d", "batch_norm", "graves_lstm"])
def test_an_upgraded_zip_gives_the_old_outputs(name, release, tmp_path):
    case = Recorded.named(name, release)
    assert upgraded(case, tmp_path / "new.zip")
    model = dl4j_import.load(tmp_path / "new.zip", compile=False, input_shapes=case.needed_shapes())
    assert_close([model(case.feed())], case.outputs)


def test_a_changed_result_is_warned_about(tmp_path):
    assert not upgraded(Recorded.named("deconv2d_same", "1.0.0-beta5"), tmp_path / "new.zip")


def test_unknown_fields_and_classes_survive(tmp_path):
    tree = json.loads(json.dumps(CASES["flat_dense"]["configuration"]))
    custom = {"@class": "com.example.Odd", "oddSize": [1, {"deep": 2.5}]}
    tree["vertices"]["odd"], tree["vertexInputs"]["odd"], tree["ownNote"] = custom, ["a"], "kept"
    for key in ("topologicalOrder", "topologicalOrderStr"):
        tree.pop(key, None)
    dl4j_import.write(dl4j_import.read(json.dumps(tree).encode()), tmp_path / "a.yaml")
    dl4j_import.write(dl4j_import.read(tmp_path / "a.yaml"), tmp_path / "a.json")
    result = json.loads((tmp_path / "a.json").read_text())
    assert (result["vertices"]["odd"], result["ownNote"]) == (custom, "kept")


def test_named_arrays_compute_dl4js_output(tmp_path):
    case = Recorded.named("dense")
    dl4j_import.write(dl4j_import.read(case.path), tmp_path / "weights.npz")
    arrays = np.load(tmp_path / "weights.npz")
    with zipfile.ZipFile(case.path) as archive:
        layer = json.loads(archive.read("configuration.json"))["confs"][0]["layer"]
    assert layer["activationFn"]["@class"].endswith("TanH")
    assert arrays["0_b"].shape == (layer["nout"],)
    expected = case.arrays("activation")[0]
    assert_close([np.tanh(case.inputs[0] @ arrays["0_W"] + arrays["0_b"])], [expected])


@pytest.mark.java
@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize("suffix", ["zip", "json", "yaml"])
def test_dl4j_reads_every_upgraded_recording(suffix, tmp_path):
    cases, jobs = [], []
    for index, source in enumerate(UNMASKED):
        case, path = Recorded(source, source.parent.name), tmp_path / f"{index}.{suffix}"
        if (
            re.match("rbm|activation_transform", source.stem)
            or case.masks
            or not upgraded(case, path)
        ):
            continue
        flat = None
        if suffix != "zip":
            upgraded(case, path.with_suffix(".zip"))
            flat = dl4j_import.read(path.with_suffix(".zip")).parameters
        cases.append(case)
        jobs.append((path, flat, case.inputs))
    assert len(cases) >= READ_BY_DL4J
    failures = {}
    for case, outputs in zip(cases, outputs_in_dl4j(jobs), strict=True):
        try:
            assert not isinstance(outputs, str), outputs
            assert_close(outputs, case.outputs)
        except AssertionError as error:
            failures[recording_id(case.path)] = " ".join(str(error).split())[:200]
    assert failures == {}


@pytest.mark.java
@pytest.mark.parametrize("suffix", ["zip", "json", "yaml"])
def test_dl4j_runs_what_the_builder_made(suffix, tmp_path):
    jobs, expected, rng = [], [], np.random.default_rng(0)
    for name, case in CASES.items():
        network = builder_of(case).build()
        count = dl4j_import.describe(network).parameter_count
        flat = rng.uniform(-0.3, 0.3, count).astype("float32")
        dl4j_import.write(
            dl4j_import.read(network, weights=vector(flat)), tmp_path / f"{name}.{suffix}"
        )
        model = dl4j_import.load(network, weights=vector(flat), compile=False)
        inputs = [rng.integers(0, 3, (2, *x.shape[1:])).astype("float32") for x in model.inputs]
        outputs = model(inputs if inputs[1:] else inputs[0])
        expected.append(outputs if isinstance(outputs, list) else [outputs])
        jobs.append((tmp_path / f"{name}.{suffix}", None if suffix == "zip" else flat, inputs))
    for name, outputs, ours in zip(CASES, outputs_in_dl4j(jobs), expected, strict=True):
        assert not isinstance(outputs, str), f"{name}: {outputs}"
        assert_close(ours, outputs)


def test_a_zip_without_parameters_is_called_untrained(tmp_path):
    with pytest.warns(dl4j_import.ModelWarning, match="untrained"):
        dl4j_import.write(builder_of(CASES["flat_dense"]).build(), tmp_path / "a.zip")


def test_a_configuration_alone_says_that_its_old_parameters_no_longer_fit(tmp_path):
    network = dl4j_import.read(Recorded.named("conv1d", "1.0.0-beta3").path).network
    with pytest.warns(dl4j_import.ModelWarning, match="do not fit|goes on differently") as caught:
        dl4j_import.write(network, tmp_path / "a.json")
    assert len(caught) == 2
