"""The kinds of source that `load` takes, and those that it refuses."""

import codecs
import io
import json

import numpy as np
import pytest

import dl4j_import
from dl4j_import import FileFormatError, ModelError, ModelWarning
from helpers import (
    SHAPES,
    assert_matches,
    chain,
    dense,
    graph,
    layer,
    layer_vertex,
    model_zip,
    python,
    random,
    unzipped,
    vector,
    vertex,
    zipped,
)
from recorded import FIXTURES

MODEL = SHAPES / "model.zip"
ENTRIES = unzipped(MODEL)


def written(folder, entries):
    for name, data in entries.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


NESTED = {f"model/{name}": data for name, data in ENTRIES.items()}
NESTED["__MACOSX/model/configuration.json"] = b"junk"
SOURCES = {
    "text path": lambda _: str(MODEL),
    "misleading name": lambda tmp: written(tmp, {"m.json": MODEL.read_bytes()}) / "m.json",
    "bytes": lambda _: MODEL.read_bytes(),
    "file": lambda _: io.BytesIO(MODEL.read_bytes()),
    "folder": lambda tmp: written(tmp, ENTRIES),
    "folder in a folder": lambda tmp: written(tmp, NESTED),
    "zipped again": lambda _: zipped(NESTED),
    "KNIME's old port object": lambda _: zipped(
        {"mln_config": ENTRIES["configuration.json"], "mln_params": ENTRIES["coefficients.bin"]}
    ),
}


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_every_container_gives_dl4js_output(make, tmp_path):
    model = dl4j_import.load(make(tmp_path))
    assert_matches(model(np.load(SHAPES / "images.npy")), np.load(SHAPES / "dl4j_output.npy"))


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("configs/*/*.[jy]*")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_json_and_yaml_with_a_parameter_file(path):
    model = dl4j_import.load(path, weights=path.with_suffix(".bin"))
    given, expected = (np.load(path.with_name(f"{path.stem}_{s}.npy")) for s in ("input", "output"))
    assert_matches(model(given), expected)


def test_a_parsed_configuration_and_a_network():
    network, weights = dl4j_import.read(MODEL).network, ENTRIES["coefficients.bin"]
    for source in (json.loads(ENTRIES["configuration.json"]), network):
        model = dl4j_import.load(source, weights=weights)
        assert_matches(model(np.load(SHAPES / "images.npy")), np.load(SHAPES / "dl4j_output.npy"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(encoding):
    text = json.dumps(chain(dense(2, 3, layerName="größe")), ensure_ascii=False, indent=1)
    (row,) = dl4j_import.describe(codecs.encode(text.replace("\n", "\r\n"), encoding)).layers
    assert (row.name, row.keras_name, row.parameter_count) == ("größe", "gro_e", 9)


def test_yaml_scalars_are_read_as_jackson_reads_them():
    text = (
        b"confs:\n- layer: !<batchNormalization>\n    layerName: no\n    nout: 3\n    eps: 1e-8\n"
    )
    norm = dl4j_import.read(text).network.vertices["no"].layer_conf.layer
    assert (norm.eps, norm.n_out) == (1e-8, 3)


def test_reading_imports_no_keras():
    code = """
        import sys, dl4j_import
        report, checkpoint = dl4j_import.describe(sys.argv[1]), dl4j_import.read(sys.argv[1])
        print(report.parameter_count, checkpoint.parameters.shape)
        assert not {"keras", "tensorflow"} & set(sys.modules)
    """
    count = len(ENTRIES["coefficients.bin"].partition(b"FLOAT")[2]) // 4
    assert python(code, MODEL).strip() == f"{count} ({count},)"


def with_flipped_bit(data, after):
    at = data.index(after) + len(after) + 2
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def as_json(tree):
    return json.dumps(tree).encode()


ONE = layer_vertex(dense(2, 2))
BOMB = "a: &a [x, x, x, x]\n" + "".join(
    f"k{i}: &{b} [*{a}, *{a}, *{a}, *{a}]\n"
    for i, (a, b) in enumerate(zip("abcdefghijklmno", "bcdefghijklmnop", strict=True))
)
REFUSED = {
    "is empty": b"",
    "cut short": MODEL.read_bytes()[:5000],
    "Bad CRC": with_flipped_bit(model_zip(chain(dense(2, 3)), random(9)), b"\0\5FLOAT"),
    "ModelSerializer.writeModel": b"\xac\xed\0\5sr",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\n",
    "web page": b"<!DOCTYPE html><html>",
    "bare ND4J array": vector(random(3)),
    "Keras configuration": as_json({"class_name": "Sequential"}),
    "not a DL4J model": b"just some words",
    "no configuration.json": zipped({"model.weights.h5": b""}),
    r"several models \(a, b\)": zipped({"a/configuration.json": b"", "b/configuration.json": b""}),
    "not valid JSON": b'{"confs": [',
    "nested too deeply": b'{"confs":' + b"[" * 100_000,
    "aliases repeat": BOMB.encode(),
    "needs 9 parameters, but the file holds 17": model_zip(chain(dense(2, 3)), random(17)),
    "needs 9 parameters, but the file holds 1": model_zip(chain(dense(2, 3)), random(1)),
    "layer 0: layer: nIn: must be a whole number, not 'two'": as_json(chain(dense("two", 3))),
    "vertex 'layer0'.*must be set and positive": as_json(chain(dense(-2, 3))),
    "must be one of MAX, AVG": as_json(chain(layer("GlobalPoolingLayer", poolingType="MIN"))),
    "cycle: 'a' -> 'b'": as_json(graph("x", {"a": (ONE, "b"), "b": (ONE, "a")})),
    "'a' reads 'y', which does not exist": as_json(graph("x", {"a": (ONE, "y")})),
    "ScaleVertex lacks its field scaleFactor": as_json(
        graph("x", {"a": (vertex("ScaleVertex"), "x")})
    ),
}


@pytest.mark.parametrize("words", REFUSED)
def test_bad_input_names_the_file_and_the_cause(words, tmp_path):
    path = written(tmp_path, {"model.bin": REFUSED[words]}) / "model.bin"
    with pytest.raises(FileFormatError, match=rf"(?s)model\.bin: .*{words}"):
        dl4j_import.load(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(ModelError, match=r"nothing\.zip: cannot open it"):
        dl4j_import.load(tmp_path / "nothing.zip")


def test_parameters_that_are_not_finite_get_a_warning():
    parameters = np.float32([*random(9), *random(3), np.nan])
    with pytest.warns(ModelWarning, match="infinite parameters in 'layer1'$"):
        dl4j_import.load(model_zip(chain(dense(2, 3), dense(3, 1)), parameters))
