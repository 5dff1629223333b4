"""What is found in a folder, and what is paired."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import bigdl_recorded
from support.packing import gzipped, java_blocks, java_object, packed, unpacked

import dl4j_import
from dl4j_converters.nd4j_arrays import write_vector
from dl4j_import.cli import main
from dl4j_import.migration.finding import find_models

ROOT = Path(__file__).parents[3]
MODEL = (ROOT / "samples/shapes/model.zip").read_bytes()
BIGDL = (ROOT / "samples/bigdl/cosine.bigdl").read_bytes()
BETA7 = (ROOT / "tests/data/recordings/1.0.0-beta7/activation_cube.zip").read_bytes()
CONF, PARAMS = (unpacked(BETA7)[name] for name in ("configuration.json", "coefficients.bin"))
BARE = packed({"configuration.json": CONF, "coefficients.bin": PARAMS})
VALUES = dl4j_import.read(BETA7).parameters
SAMEDIFF = ROOT / "tests/data/fixtures/samediff"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


def vector(values):
    write_vector(file := io.BytesIO(), values, "MIXED_DATA_TYPES")
    return file.getvalue()


def normalizer(columns):
    statistics = vector(np.ones(columns, np.float32))
    return b"\0\x0aNORMALIZER\0\0\0\1\0\x0bSTANDARDIZE\0" + 2 * statistics


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)


def found(root, files):
    write(root, files)
    return {str(model.location): model for model in find_models(root).models}


def weights_of(models):
    return {name: m.weights and str(m.weights.location) for name, m in models.items()}


@pytest.mark.parametrize(
    "data",
    [
        MODEL,
        BIGDL,
        CONF,
        gzipped(MODEL),
        gzipped(BIGDL),
        CONF.decode().encode("utf-16"),
        yaml.safe_dump(json.loads(CONF)).encode(),
        packed({"net/configuration.json": CONF, "net/coefficients.bin": PARAMS}),
        java_object(java_blocks(MODEL)),
    ],
    ids=range(9),
)
def test_a_model_is_found_by_content_and_opens_from_inside_archives(tmp_path, data):
    apk = packed({"libs/a.jar": packed({"A.class": b"", "res/x": data})})
    [(name, model)] = found(tmp_path, {"app.apk": apk}).items()
    assert name == "app.apk!/libs/a.jar!/res/x"
    assert model.location.source(tmp_path) == data
    assert dl4j_import.describe(data).layers


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.dat", MODEL[:2000], "cut short"),
        ("a.dat", BIGDL[:-40], "cut short"),
        ("a.json", CONF[:-200], "not valid JSON"),
        ("model.gz", gzipped(MODEL)[:2000], "cut short"),
        ("models/iris.zip", POINTER, "Git LFS"),
        ("model.zip", b"", "empty"),
        ("model.zip", b"<html></html>", "web page"),
        ("a.dat", java_object(name=b"org.deeplearning4j.nn.graph.ComputationGraph"), "Java"),
        ("a.dat", (SAMEDIFF / "1.0.0-M2.1.fb").read_bytes(), "it is a SameDiff graph"),
        ("a.dat", (SAMEDIFF / "1.0.0-beta7.fb").read_bytes(), "it is a SameDiff graph"),
        ("a.dat", packed({"samediff.fb": b"", "trainingConfig.json": b"{}"}), "SameDiff graph"),
    ],
    ids=range(11),
)
def test_a_model_that_cannot_be_opened_is_found_and_refused(tmp_path, name, data, words):
    with pytest.raises(dl4j_import.ModelError, match=words):
        dl4j_import.describe(found(tmp_path, {name: data})[name].location.source(tmp_path))


def test_an_apps_own_files_are_no_models(tmp_path):
    files = {
        "configuration.json": b'{"vertices": [1], "confs": ["a"]}',
        "log.json": b'{"run": 1, "network": ' + CONF + b"}",
        "app.jar": packed({"configuration.json": b'{"port": 1}', "A.class": b"\xca\xfe"}),
        "Main.java": b"package a;\n/* " + CONF + b" */",
        "state.ser": java_object(name=b"java.util.HashMap"),
        "photo.png": POINTER,
        ".git/lfs/objects/ab": MODEL,
        "data.zip": POINTER,
        "broken.jar": packed({"A.class": bytes(99)})[:-9],
    }
    assert found(tmp_path, files) == {}
    jar, pointer = find_models(tmp_path).warnings
    assert jar.startswith("broken.jar was not searched")
    assert pointer.startswith("data.zip was not searched: it is a Git LFS pointer")


def test_copies_count_once_and_links_lead_nowhere_outside(tmp_path):
    write(tmp_path, {"outside/model.zip": BETA7, "in/out/model.zip": BARE})
    root = tmp_path / "in"
    write(root, {"target/m.zip": MODEL, "src/main/m.zip": MODEL, "a.jar": packed({"m": MODEL})})
    (root / "folder").symlink_to(tmp_path / "outside")
    (root / "model.zip").symlink_to(tmp_path / "outside/model.zip")
    (root / "circle").symlink_to(root)
    findings = find_models(root, [root / "out"])
    [model] = findings.models
    assert list(map(str, (model.location, *model.copies))) == [
        "src/main/m.zip",
        "target/m.zip",
        "a.jar!/m",
    ]
    assert [each.split()[0] for each in findings.warnings] == ["folder", "model.zip"]


def test_parameters_are_paired_by_place_and_count(tmp_path):
    files = {
        "a/x": CONF,
        "a/y": PARAMS,
        "a/longer": vector(np.append(VALUES, VALUES[0])),
        "a/updater.bin": vector(VALUES * 2),
        "b/x": CONF,
        "b/y": vector(VALUES + 1),
        "c/x": CONF,
        "d/configuration.json": CONF,
        "d/coefficients.bin": vector(VALUES + 2),
        "d/backup.bin": vector(VALUES + 3)[:-1],
        "e/x": CONF,
        "e/cut": PARAMS[:-1],
        "f.jar": packed({"A.class": b"", "n/x": CONF, "n/y": vector(VALUES + 4)}),
    }
    assert weights_of(found(tmp_path, files)) == {
        "a/x": "a/y",
        "b/x": "b/y",
        "c/x": None,
        "d/configuration.json": "d/coefficients.bin",
        "e/x": "e/cut",
        "f.jar!/n/x": "f.jar!/n/y",
    }


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"best.bin": PARAMS, "last.bin": vector(VALUES + 1)}, "Several beside it"),
        ({"best.bin": PARAMS, "other.json": CONF.replace(b"Cube", b"TanH")}, "also other.json"),
        ({"far/best.bin": PARAMS}, "in another folder"),
    ],
)
def test_nothing_is_guessed(tmp_path, files, words):
    models = found(tmp_path, {"best.json": CONF, **files})
    assert not any(weights_of(models).values())
    model = models["best.json"]
    assert words in " ".join([*(each.question for each in model.choices), *model.warnings])
    assert list(map(str, model.weight_candidates)) == [n for n in files if n.endswith(".bin")]
    inside = found(tmp_path / "other", {"a.jar": packed({"best.json": CONF, **files})})
    assert not any(weights_of(inside).values())


def test_a_bigdl_model_gets_the_sound_weight_file_that_holds_its_tensors(tmp_path):
    one, two = map(bigdl_recorded.case, ("weight_file", "one_storage_weight_file"))
    damaged = one.weights[:-20] + b"none" + one.weights[-16:]
    files = {"a": one.file, "b": two.file, "c": BIGDL, "x": one.weights, "y": damaged}
    models = found(tmp_path, {**files, "far/z": two.weights})
    assert weights_of(models) == {"a": "x", "b": "far/z", "c": None}


def test_an_archive_may_hold_a_model_at_its_top_and_others(tmp_path):
    inner = {"b/configuration.json": CONF, "b/coefficients.bin": vector(VALUES + 1)}
    files = {
        "a.jar": packed(unpacked(BARE) | inner),
        "b.zip": packed({"conf.json": CONF, "coefficients.bin": PARAMS}),
    }
    assert weights_of(found(tmp_path, files)) == {
        "a.jar": None,
        "a.jar!/b/configuration.json": "a.jar!/b/coefficients.bin",
        "b.zip!/conf.json": "b.zip!/coefficients.bin",
    }


def test_a_normalizer_labels_and_word_vectors_go_with_their_model(tmp_path):
    [columns] = dl4j_import.describe(BARE).inputs[0].shape
    scaler = normalizer(columns)
    files = {
        "a/net": BARE,
        "a/wider": normalizer(columns + 1),
        "a/scaler": scaler,
        "b/own": packed({**unpacked(BARE), "normalizer.bin": scaler}),
        "b/scaler": scaler,
        "b/labels.txt": b"cat\ndog\n",
        "b/text/words": b"2 3\ncat 0.1 0.2 0.3\ndog 0.3 0.2 0.1\n",
        "b/edges": b"2 3\n1 0.5 0.25\n",
    }
    models = found(tmp_path, files)
    assert [name for name, model in models.items() if model.normalizers] == ["a/net"]
    assert [str(each.location) for each in models["a/net"].normalizers] == ["a/scaler"]
    own = models["b/own"]
    assert list(map(str, own.labels + own.word_vectors)) == ["b/labels.txt", "b/text/words"]
    assert models["a/net"].labels == ()
    model = found(tmp_path, {"a/second": scaler + b"\0"})["a/net"]
    assert {each.value for each in model.choices[0].candidates} == {"a/scaler", "a/second", False}


def test_the_builds_of_all_copies_count(tmp_path):
    def build(release):
        return f"compile 'org.deeplearning4j:deeplearning4j-core:{release}'".encode()

    files = {"a/build.gradle": build("1.0.0-beta7"), "b/build.gradle": build("1.0.0-M1")}
    model = found(tmp_path, {**files, "a/net": BARE, "b/x.jar": packed({"net": BARE})})["a/net"]
    assert model.build_releases == (
        ("1.0.0-M1", "b/build.gradle"),
        ("1.0.0-beta7", "a/build.gradle"),
    )
    assert not found(tmp_path, {"b/build.gradle": build("1.0.0-SNAPSHOT")})["a/net"].build_releases


def test_convert_pairs_several_files_and_counts_untrained_ones_apart(tmp_path, capsys):
    files = {"a/net.json": CONF, "a/net.bin": PARAMS, "b/x.json": CONF, "c/y.json": CONF}
    write(tmp_path, {**files, "b/unnamed": vector(VALUES + 1)})
    out = tmp_path / "out"
    names = [str(tmp_path / name) for name in files]
    assert main(["convert", *names, "-o", str(out), "--format", "zip"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        f"Wrote {out / 'net.zip'} from {names[0]} and {names[1]}",
        f"Wrote {out / 'x.zip'} from {names[2]} and {tmp_path / 'b/unnamed'}",
        f"Wrote {out / 'y.zip'} from {names[3]}, untrained",
        "Converted 2 of 3 models.",
        f"Untrained: {names[3]}",
    ]
    np.testing.assert_array_equal(dl4j_import.read(out / "net.zip").parameters, VALUES)
    np.testing.assert_array_equal(dl4j_import.read(out / "x.zip").parameters, VALUES + 1)
