import hashlib
import json
import subprocess

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.options import Options
from dl4j_import.checking.difference import relative_error
from dl4j_import.checking.java import jvm, maven
from dl4j_import.cli import main
from dl4j_import.cli.tables import print_verification
from dl4j_import.verifying.checks import run_checks
from dl4j_import.verifying.dl4j import Dl4jRunner, Recording, full_classpath, normalizer_content
from dl4j_import.verifying.request import Request
from helper_recorded import BETA7, cases
from helpers import SHAPES, chain, dense, model_zip, random, vector
from packing import packed
from recorded import LATEST, Recorded

WITH_DL4J = packed({"org/deeplearning4j/nn/api/Model.class": b""})
MODEL, IMAGES, OUTPUT = (str(SHAPES / n) for n in ("model.zip", "images.npy", "dl4j_output.npy"))


def test_recorded_arrays_match(capsys):
    assert main(["verify", MODEL, "--input", IMAGES, "--expected", OUTPUT]) == 0
    assert "Matches the recorded arrays within 1e-05" in capsys.readouterr().out


def test_a_mismatch_exits_with_1_unless_tolerated(tmp_path, capsys):
    np.save(tmp_path / "y.npy", np.load(OUTPUT) + np.float32(1e-3))
    arguments = [
        "verify",
        MODEL,
        "--input",
        IMAGES,
        "--expected",
        str(tmp_path / "y.npy"),
        "--json",
    ]
    assert main(arguments) == 1
    result = json.loads(capsys.readouterr().out)
    assert not result["ok"]
    assert result["outputs"][0]["error"] == pytest.approx(1e-3, rel=0.01)
    assert main([*arguments, "--tolerance", "0.01"]) == 0


def test_nd4j_binary_arrays(tmp_path):
    for name, path in (("x", IMAGES), ("y", OUTPUT)):
        (tmp_path / name).write_bytes(vector(np.load(path)[0]))
    assert dl4j_import.verify(MODEL, inputs=tmp_path / "x", expected=tmp_path / "y").ok


def test_npz_by_name_with_masks(tmp_path):
    recorded = Recorded.named("mask_merge_one_unmasked")
    names = dl4j_import.read(recorded.path).network.inputs
    np.savez(tmp_path / "x.npz", **dict(reversed(list(zip(names, recorded.inputs, strict=True)))))
    options = {"inputs": tmp_path / "x.npz", "expected": recorded.outputs}
    masks = {names[index]: mask for index, mask in recorded.masks.items()}
    assert dl4j_import.verify(recorded.path, masks=masks, **options).ok


def test_masks_change_the_verdict():
    recorded = Recorded.named("mask_simple_rnn")
    options = {"inputs": recorded.inputs, "expected": recorded.outputs}
    assert dl4j_import.verify(recorded.path, masks=recorded.masks[0], **options).ok
    assert not dl4j_import.verify(recorded.path, **options).ok


@pytest.mark.parametrize(
    ("ours", "theirs", "error"),
    [
        ([1, 3], [1, 4], 0.25),
        ([np.nan, 1], [0, 1], np.inf),
        ([[1, 2]], [1, 2], np.inf),
        ([1], [0], 1),
    ],
)
def test_relative_error(ours, theirs, error):
    assert relative_error(np.array(ours), np.array(theirs)) == error


def dl4j_that_records(record):
    """A runner whose recording is `record(runner)`, with no Java."""
    return type("RecordedDl4j", (Dl4jRunner,), {"recording": property(record)})


def test_an_export_that_swaps_red_and_blue_gets_dl4js_images_in_its_own_colours(tmp_path):
    recorded, path = Recorded.named("conv2d_float"), tmp_path / "m.keras"
    dl4j_import.export(recorded.load(swap_red_blue=True), path, check=False)
    request = Request(recorded.path, Options(), recorded.inputs, dl4j=LATEST, exported=path)
    assert run_checks(request, dl4j_that_records(lambda _: Recording(recorded.outputs))).ok


def test_the_first_differing_layer_is_named():
    recorded = Recorded.named("graves_lstm")
    first, second = recorded.arrays("activation").values()
    spoilt = Recording(recorded.outputs, {"layer0": first, "layer1": second * 1.001}, None)
    request = Request(recorded.path, Options(), recorded.inputs, dl4j="M2.1")
    result = run_checks(request, dl4j_that_records(lambda _: spoilt))
    assert [each.ok for each in result.layers] == [True, False]
    assert (result.first_difference, result.reference) == ("layer1", f"DL4J {LATEST}")


@pytest.mark.parametrize(("in_double", "is_ok"), [(1, True), (1 + 1e-7, False)])
def test_a_small_error_in_float_is_decided_in_double(in_double, is_ok):
    x, w = random(4, 3), random(3, 2, seed=1)
    source = model_zip(chain(dense(3, 2, hasBias=False)), w.ravel("F"))

    def record(runner):
        dtype = runner.case.checkpoint.parameters.dtype
        factor = in_double if dtype == np.float64 else 1 + 1e-4
        return Recording([x.astype(dtype) @ w.astype(dtype) * factor])

    request = Request(source, Options(helpers=False), x, dl4j=LATEST)
    result = run_checks(request, dl4j_that_records(record))
    assert (result.ok, result.tolerance) == (is_ok, 1e-10)
    assert "run again in double" in result.notes[-1]


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_a_model_that_follows_the_helpers_is_compared_only_with_them():
    model, arrays = cases(BETA7)["conv1d_norm"]

    def record(runner):
        return Recording([arrays["output_with_helpers" if runner.helpers else "output"]])

    for helpers in (True, False):
        request = Request(model, Options(helpers=helpers), arrays["input"], dl4j=BETA7)
        result = run_checks(request, dl4j_that_records(record))
        assert (result.ok, result.helpers) == (True, ())


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_helpers_that_change_the_output_are_a_mismatch(tmp_path, capsys):
    model, arrays = cases(BETA7)["conv1d_pool"]
    (tmp_path / "m.zip").write_bytes(model)
    np.save(tmp_path / "x.npy", arrays["input"])

    def record(runner):
        return Recording([arrays["output"] * (1.01 if runner.helpers else 1)], java="17")

    def verified(helpers):
        files = tmp_path / "m.zip", Options(helpers=helpers), tmp_path / "x.npy"
        return run_checks(Request(*files, dl4j=BETA7, seed=5), dl4j_that_records(record))

    with_helpers, without = verified(helpers=True), verified(helpers=False)
    assert (with_helpers.ok, without.ok) == (False, True)
    print_verification(with_helpers, None)
    assert f"Does not match DL4J {BETA7} with its default helpers" in capsys.readouterr().out
    compared = json.loads(json.dumps(without.to_dict()))["compared"]
    assert compared["files"][0]["sha256"] == hashlib.sha256(model).hexdigest()
    assert [each["role"] for each in compared["files"]] == ["model", "input"]
    assert compared["seed"] == 5
    assert compared["versions"].items() >= {"dl4j": BETA7, "java": "17"}.items()


def test_dl4j_is_never_given_a_serialized_normalizer():
    with pytest.raises(dl4j_import.ModelError, match="Java-serialized"):
        normalizer_content(dl4j_import.read(MODEL), b"\xac\xed\0\5\0\x0aNORMALIZER")


def test_a_platform_without_a_build_is_named(monkeypatch, tmp_path, capsys):
    said = f"[ERROR] Could not find artifact org.nd4j:nd4j-native:jar:macosx-arm64:{BETA7} in x"
    monkeypatch.setenv("DL4J_IMPORT_CACHE", str(tmp_path))
    monkeypatch.setattr(maven, "_classifier", lambda: "macosx-arm64")
    monkeypatch.setattr("shutil.which", lambda _: "mvn")
    monkeypatch.setattr(
        "subprocess.run", lambda *a, **_: subprocess.CompletedProcess(a, 1, said, "")
    )
    assert main(["verify", MODEL, "--dl4j", BETA7]) == 1
    assert f"{BETA7} has no build for this platform, macosx-arm64" in capsys.readouterr().err


def test_a_release_that_is_too_old_to_run_is_not_called_unknown():
    with pytest.raises(dl4j_import.ModelError, match=r"0\.4-rc3\.8 is too old"):
        maven.resolve_classpath("0.4-rc3.8")


def test_missing_java_and_maven_are_named(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DL4J_IMPORT_CACHE", str(tmp_path))
    for name in ("JAVA_HOME", "MAVEN_HOME", "M2_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert main(["verify", MODEL, "--dl4j", LATEST]) == 1
    assert "Maven" in capsys.readouterr().err
    assert main(["verify", MODEL, "--classpath", str(tmp_path)]) == 1
    assert "needs a JDK" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("jar", "fetched"), [(packed({"My.class": b""}), 1), (WITH_DL4J, 0)], ids=range(2)
)
def test_the_release_is_fetched_beside_classes_that_lack_it(tmp_path, jar, fetched):
    (own := tmp_path / "own.jar").write_bytes(jar)
    request = Request(MODEL, Options(), dl4j=LATEST, classpath=own)
    ran = full_classpath(request.release, request.jars, lambda _: [tmp_path / "fetched.jar"])
    assert ran == [own] + [tmp_path / "fetched.jar"] * fetched


@pytest.mark.java
@pytest.mark.parametrize("release", [LATEST, "1.0.0-beta7", "1.0.0-beta3", "0.9.1"])
def test_against_the_real_dl4j(release):
    path = Recorded.named(
        "mask_simple_rnn" if release != "0.9.1" else "mask_graves_lstm", release
    ).path
    result = dl4j_import.verify(path, dl4j=release, masks=True)
    assert result.ok
    assert result.layers


@pytest.mark.java
def test_a_class_path_without_dl4j_is_named(tmp_path):
    with pytest.raises(dl4j_import.JavaError, match="the class path lacks DL4J"):
        dl4j_import.verify(MODEL, classpath=tmp_path)


@pytest.mark.java
def test_own_jars_settle_a_release_that_the_file_leaves_open():
    path = Recorded.named("conv1d", "1.0.0-beta7").path
    result = dl4j_import.verify(path, classpath=jvm.resolve_classpath("1.0.0-beta7"))
    assert result.ok
    assert result.compared["read_as"] == "1.0.0-beta7"
