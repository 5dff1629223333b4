"""`write`: upgraded files compute what the original release did, or are refused."""

import json
import re
import warnings
import zipfile

import numpy as np
import pytest

import dl4j_import
from built_graphs import CASES, builder_of
from dl4j.read_written import outputs_in_dl4j
from dl4j_converters.formats.dl4j.writing import upgrade
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.normalizers.stated import serialized
from dl4j_import import ExportError, UnsupportedError
from dl4j_import.cli import main
from helpers import SHAPES, activation, chain, dense, layer, model_zip, unzipped, vector, zipped
from recorded import FIXTURES, LATEST, Recorded, matched_recordings, recording_id
from trained import Trained

UNMASKED = [p for p in matched_recordings() if not p.stem.startswith(("mask_", "steps_"))]
# The others have masks, hold a class that M2.1 dropped, or are refused.
READ_BY_DL4J = 971


def upgraded(case, path):
    """Whether it was written in a form that M2.1 runs."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            checkpoint = dl4j_import.read(case.path, dl4j_version=case.release)
            dl4j_import.write(checkpoint, path, masks=False)
        except UnsupportedError:
            return False
    return not any("fails to run" in str(each.message) for each in caught)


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


@pytest.mark.parametrize(
    ("name", "release", "words"),
    [
        ("deconv2d_same", "1.0.0-beta5", "shifts most"),
        ("capsules", "1.0.0-beta6", "routes the capsules"),
        ("mask_simple_rnn", "1.0.0-beta6", "clears the state"),
    ],
)
@pytest.mark.parametrize("suffix", ["zip", "json"])
@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_a_changed_result_is_refused(name, release, words, suffix, tmp_path):
    checkpoint = dl4j_import.read(Recorded.named(name, release).path, dl4j_version=release)
    with pytest.raises(UnsupportedError, match=words):
        dl4j_import.write(checkpoint, tmp_path / f"new.{suffix}", masks=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_it_asks_about_masks_where_they_would_change_the_result(tmp_path):
    case = Recorded.named("simple_rnn", "1.0.0-beta3")
    checkpoint = dl4j_import.read(case.path, dl4j_version=case.release)
    with pytest.raises(dl4j_import.ChoiceError, match="masks=False"):
        dl4j_import.write(checkpoint, tmp_path / "new.zip")
    command = ["convert", str(case.path), "-o", str(tmp_path / "new.zip")]
    assert main([*command, "--dl4j-version", case.release, "--no-masks"]) == 0
    model = dl4j_import.load(tmp_path / "new.zip", input_shapes=case.needed_shapes())
    assert_close([model(case.feed())], case.outputs)


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_the_zeros_that_took_part_in_a_maximum_still_do(tmp_path):
    case = Recorded.named("pool2d_max_padded", "0.9.1")
    assert upgraded(case, tmp_path / "new.zip")
    model = dl4j_import.load(tmp_path / "new.zip", input_shapes=case.needed_shapes())
    assert_close(model(case.feed()), case.outputs)


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize(
    ("kernel", "stride", "before", "layers"),
    [(2, 2, "TanH", 3), (3, 1, "TanH", 3), (3, 2, "ReLU", 2), (3, 2, "TanH", None)],
)
def test_same_mode_pads_with_zeros_whatever_the_size(kernel, stride, before, layers, tmp_path):
    window = {"kernelSize": [kernel] * 2, "stride": [stride] * 2, "convolutionMode": "Same"}
    first = layer("ActivationLayer", activationFn=activation(before))
    tree = chain(first, layer("SubsamplingLayer", poolingType="MAX", **window))
    checkpoint = dl4j_import.read(json.dumps(tree).encode(), dl4j_version="0.9.1")
    if layers is None:
        with pytest.raises(UnsupportedError, match="leaves the padding out"):
            dl4j_import.write(checkpoint, tmp_path / "new.zip")
        return
    dl4j_import.write(checkpoint, tmp_path / "new.zip")
    assert len(dl4j_import.read(tmp_path / "new.zip").network.order) == layers
    x = np.random.default_rng(0).normal(-1, 1, (1, 1, 5, 6)).astype("float32")
    counts = [-(-size // stride) for size in (5, 6)]
    totals = [(n - 1) * stride + kernel - size for n, size in zip(counts, (5, 6), strict=True)]
    image = np.tanh(x[0, 0]) if before == "TanH" else np.maximum(x[0, 0], 0)
    padded = np.pad(image, [(total // 2, total - total // 2) for total in totals])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel))
    model = dl4j_import.load(tmp_path / "new.zip", input_shapes=(1, 5, 6))
    assert_close([model(x)[0, 0]], [windows[::stride, ::stride].max(axis=(2, 3))])


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_an_upgrade_that_computes_something_else_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(upgrade, "_rearranged", lambda old, new, flat: flat)
    with pytest.raises(ExportError, match="is off by"):
        upgraded(Recorded.named("conv1d", "1.0.0-beta3"), tmp_path / "new.zip")
    assert not list(tmp_path.iterdir())


def test_the_users_own_entries_are_kept(tmp_path):
    own = {"labels.txt": b"cat", "docs/card.md": b"mine", "preprocessor.bin": b"\xac\xed"}
    source = zipped(unzipped(SHAPES / "model.zip") | own)
    dl4j_import.write(dl4j_import.read(source), tmp_path / "new.zip")
    assert unzipped(tmp_path / "new.zip").items() >= own.items()


def test_an_entry_that_cannot_be_read_is_not_dropped(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "old.zip", "w") as archive:
        for name, data in (unzipped(SHAPES / "model.zip") | {"notes.txt": b"my own notes"}).items():
            archive.writestr(name, data)
    checkpoint = dl4j_import.read(path.read_bytes().replace(b"my own notes", b"my own nodes"))
    with pytest.raises(ExportError, match=r"would be lost: notes\.txt"):
        dl4j_import.write(checkpoint, tmp_path / "new.zip")


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_a_constant_column_keeps_its_divisor(tmp_path):
    normalizer = serialized(dl4j_import.Normalizer.standardize(np.float32([[-2, 2], [4, 2]])))
    identity = np.float32([1, 0, 0, 1, 0, 0])
    source = model_zip(chain(dense(2, 2)), identity, **{"normalizer.bin": normalizer})
    dl4j_import.write(dl4j_import.read(source, dl4j_version="beta7"), tmp_path / "new.zip")
    model = dl4j_import.load(tmp_path / "new.zip", normalize=True)
    assert_close([model(np.float32([[7, 3]]))], [[[(7 - 1) / 3, (3 - 2) / 1e-5]]])


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_a_pretrained_table_keeps_both_readings(tmp_path):
    words = Recorded(FIXTURES / "pretrained_embeddings" / LATEST / "words.zip", LATEST)
    for reading, stem in [("as_trained", "unsaved_output"), ("as_restored", "output")]:
        checkpoint = dl4j_import.read(words.path, pretrained_embeddings=reading)
        dl4j_import.write(checkpoint, path := tmp_path / f"{reading}.zip")
        model = dl4j_import.load(path, pretrained_embeddings="as_restored", compile=False)
        assert_close([model(words.feed())], [words.arrays(stem)[0]])
    model = dl4j_import.load(path, pretrained_embeddings="as_trained", compile=False)
    assert_close([model(words.feed())], [words.arrays("unsaved_output")[0]])


def trains_as_recorded(trained, path):
    """Whether the upgrade has training settings. If it has, they must give the recorded steps."""
    with warnings.catch_warnings(action="ignore"):
        checkpoint = dl4j_import.read(trained.path, dl4j_version=trained.release)
        dl4j_import.write(checkpoint, path, masks=False)
    configuration = unzipped(path)["configuration.json"]
    if "trainingLeftOut" in json.loads(configuration):
        assert set(re.findall(rb'"learningRate": (.*)', configuration)) == {b"0.0"}
        return False
    model = dl4j_import.load(path)
    trained.train(model)
    dl4j_import.save(model, path, like=path)
    expected = read_dl4j(trained.model_zip("final")).parameters
    np.testing.assert_allclose(dl4j_import.read(path).parameters, expected, rtol=0, atol=1e-6)
    return True


@pytest.mark.parametrize(
    ("name", "release", "is_carried"),
    [
        ("updater_sgd", "0.9.1", True),
        ("updater_adam", "0.9.1", False),
        ("schedule_policy_step", "0.9.1", False),
        ("batch_step_rows", "1.0.0-beta3", False),
        ("conv1d_norms", "1.0.0-beta7", False),
    ],
)
def test_training_is_carried_or_said_to_be_left_out(name, release, is_carried, tmp_path):
    assert trains_as_recorded(Trained.named(name, release), tmp_path / "new.zip") == is_carried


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


@pytest.mark.parametrize("suffix", ["zip", "json"])
@pytest.mark.parametrize("name", ["activation_layer_after_output", "activation_layer_on_input"])
def test_a_graph_that_only_the_new_release_overwrites_is_not_upgraded(name, suffix, tmp_path):
    checkpoint = dl4j_import.read(Recorded.named(name, "1.0.0-alpha").path)
    with pytest.raises(UnsupportedError, match="an activation overwrites"):
        dl4j_import.write(checkpoint, tmp_path / f"new.{suffix}")
    assert not list(tmp_path.iterdir())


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
    assert b"untrained" in unzipped(tmp_path / "a.zip")["untrained.txt"]


def test_a_configuration_alone_says_that_its_old_parameters_no_longer_fit(tmp_path):
    network = dl4j_import.read(Recorded.named("conv1d", "1.0.0-beta3").path).network
    with pytest.warns(dl4j_import.ModelWarning, match="do not fit"):
        dl4j_import.write(network, tmp_path / "a.json")
