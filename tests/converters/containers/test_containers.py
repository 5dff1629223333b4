"""A model in the wrappers and spellings that people use, and files that only look like one."""

import io
import json
import pickle
import re
import struct
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import case, cases
from dl4j_converters.formats.table import read_dl4j
from dl4j_import import FileFormatError, ModelWarning
from helpers import (
    SHAPES,
    activation,
    assert_matches,
    chain,
    dense,
    graph,
    layer_vertex,
    model_zip,
    random,
    vector,
)
from mutations import DATA, FIXTURES, TESTS
from packing import gzipped, java_blocks, java_object, packed, unpacked

MODEL = (SHAPES / "model.zip").read_bytes()
ENTRIES = unpacked(MODEL)
CLEAN = dl4j_import.read(MODEL)
LITTER = {"__MACOSX/._model.zip": b"PK\3\4", "._model.zip": b"PK\3\4", "notes.txt": b"hello"}
OTHER_ARCHIVES = {
    "data.zip": packed({"train.csv": b"1,2"}),
    "train.csv.gz": gzipped(b"1,2"),
    "labels.ser": java_object(),
}
IN_A_FOLDER = {f"old/{name}": data for name, data in ENTRIES.items()}
WRAPPED = {
    "extra entries": packed({"means.bin": b"?", "old.zip": MODEL, **ENTRIES, "objects/a": b""}),
    "backslashes": packed({f"my models\\best\\{name}": data for name, data in ENTRIES.items()}),
    "zip64": packed(ENTRIES, zip64=True),
    "stored": packed(ENTRIES, zipfile.ZIP_STORED),
    "bzip2": packed(ENTRIES, zipfile.ZIP_BZIP2),
    "lzma": packed(ENTRIES, zipfile.ZIP_LZMA),
    "gzip": gzipped(MODEL),
    "gzip of two members": gzipped(MODEL[:999]) + gzipped(MODEL[999:]),
    "zip in a zip": packed({"model.zip": MODEL, **LITTER, **OTHER_ARCHIVES}),
    "asset of an app": packed({"classes.dex": b"dex", "assets/net": MODEL}, zipfile.ZIP_STORED),
    "app with settings": packed({"assets/configuration.json": b"{}", "assets/net.zip": MODEL}),
    "unzipped in an app": packed({"app/configuration.json": b"{}", **IN_A_FOLDER}),
    "gzip in a zip in a gzip": gzipped(packed({"model.gz": gzipped(MODEL)})),
    "weka": java_object(java_blocks(MODEL)),
    "weka in short blocks": java_object(java_blocks(MODEL, 200)),
    "weka after other data": java_object(java_blocks(b"xy"), java_blocks(bytes(8) + MODEL + b"z")),
    "weka in a gzip": gzipped(java_object(java_blocks(MODEL))),
    "weka in a zip": packed({"iris.model": java_object(java_blocks(MODEL))}),
}


@pytest.mark.filterwarnings("error::dl4j_import.ModelWarning")
@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapped_model_equals_the_clean_one(name):
    found = dl4j_import.read(WRAPPED[name])
    assert found.network == CLEAN.network
    np.testing.assert_array_equal(found.parameters, CLEAN.parameters)


def test_a_wrapped_model_loads_and_saves_as_a_plain_zip(tmp_path):
    source = WRAPPED["weka in a gzip"]
    model = dl4j_import.load(source)
    assert_matches(model(np.load(SHAPES / "images.npy")), np.load(SHAPES / "dl4j_output.npy"))
    dl4j_import.save(model, tmp_path / "out.zip", like=source)
    assert unpacked(tmp_path / "out.zip") == ENTRIES


def test_a_folder_that_holds_one_model_zip(tmp_path):
    for name, data in {"best.bin": MODEL, **OTHER_ARCHIVES}.items():
        (tmp_path / name).write_bytes(data)
    np.testing.assert_array_equal(dl4j_import.read(tmp_path).parameters, CLEAN.parameters)


def test_a_model_zip_beside_an_unzipped_model_is_refused():
    with pytest.raises(FileFormatError, match=r"several models \(new\.zip, old\)"):
        dl4j_import.read(packed({**IN_A_FOLDER, "new.zip": MODEL}))


@pytest.mark.parametrize(
    "trained", [{"m.zip": MODEL}, {f"m/{name}": data for name, data in unpacked(MODEL).items()}]
)
def test_a_lone_configuration_does_not_hide_a_trained_model(trained):
    source = packed({"configuration.json": unpacked(MODEL)["configuration.json"], **trained})
    expected = dl4j_import.read(MODEL).parameters
    np.testing.assert_array_equal(dl4j_import.read(source).parameters, expected)


@pytest.mark.parametrize("wrap", [gzipped, lambda data: gzipped(java_object(java_blocks(data)))])
def test_a_wrapper_too_large_for_memory(wrap):
    source = wrap(packed({**SMALL, "data.bin": bytes(17 << 20)}, zipfile.ZIP_STORED))
    np.testing.assert_array_equal(dl4j_import.read(source).parameters, random(9))


def test_a_model_beside_many_files_in_a_gzip():
    source = gzipped(packed({**SMALL, **{f"labels/{n}": b"" for n in range(20_000)}}, 0))
    np.testing.assert_array_equal(dl4j_import.read(source).parameters, random(9))


@pytest.mark.parametrize("entry", ["coefficients.bin", "updaterState.bin", "normalizer.bin"])
@pytest.mark.long
def test_no_bit_in_a_zips_headers_hides_an_entry(entry):
    entries = unpacked(FIXTURES / "normalizers" / "1.0.0-M2.1" / "min_max_vector.zip")
    entries["updaterState.bin"] = vector(random(3))
    data = packed(
        {name: entries[name] for name in ("configuration.json", "coefficients.bin", entry)}
    )
    field = {"coe": "parameters", "upd": "updater_state", "nor": "normalizer"}[entry[:3]]
    header = data.index(entry.encode()) - 30
    places = [*range(header, header + 30 + len(entry)), *range(data.index(b"PK\1\2"), len(data))]
    read = 0
    for bit in (8 * place + each for place in places for each in range(8)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with suppress(FileFormatError):
            found = read_dl4j(damaged, with_state=True)
            assert found.parameters is not None, bit
            # An updater or a normalizer that cannot be read stands as its error.
            assert getattr(found, field) is not None or entry in str(found.warnings), bit
            read += 1
    # Dates and attributes do not matter, while names, sizes and checksums do.
    assert 0.25 < read / (8 * len(places)) < 0.75


def test_a_header_whose_name_runs_on_to_another_entrys():
    data = bytearray(packed({**SMALL, "normalizer.bin": b""}))
    start = data.index(b"coefficients.bin")
    struct.pack_into("<H", data, start - 4, data.index(b"normalizer.bin") + 14 - start)
    with pytest.raises(FileFormatError, match=r"coefficients\.bin: it cannot be read"):
        dl4j_import.read(data)


def test_an_entry_that_lost_both_its_name_and_its_place():
    def lost(name):
        data = packed({**SMALL, "normalizer.bin": b""})
        at = data.rindex(name)
        return data[: at - 4] + b"????????" + data[at + 4 :]

    with pytest.raises(
        FileFormatError, match=r"damaged \(the entry '\?+ficients.bin' is not where"
    ):
        dl4j_import.read(lost(b"coefficients.bin"))
    with pytest.warns(ModelWarning, match="may have been updaterState.bin"):
        np.testing.assert_array_equal(dl4j_import.read(lost(b"normalizer")).parameters, random(9))
    with pytest.raises(dl4j_import.ChoiceError, match=r"may have been normalizer\.bin"):
        dl4j_import.load(lost(b"normalizer"))


@pytest.mark.parametrize(
    ("zip64", "magic", "offset"),
    [(False, b"PK\1\2", 0), (True, b"PK\1\2", 0), (False, b"PK\5\6", 10)],
)
def test_a_swallowed_record_is_noticed_though_its_magic_or_the_count_is_gone(zip64, magic, offset):
    data = bytearray(packed({**SMALL, "normalizer.bin": b""}, zip64=zip64))
    before_last = data.rindex(b"PK\1\2", 0, data.rindex(b"PK\1\2"))
    struct.pack_into("<H", data, before_last + 32, 200)
    struct.pack_into("<H", data, data.rindex(magic) + offset, 0)
    with pytest.raises(dl4j_import.ChoiceError, match="not listed, and may have been normalizer"):
        dl4j_import.load(data)


def test_a_vertex_named_like_yamls_merge_key(tmp_path):
    network = dl4j_import.read(graph("x", {"<<": (layer_vertex(dense(2, 3)), "x")})).network
    dl4j_import.write(network, tmp_path / "m.yaml")
    assert dl4j_import.read(tmp_path / "m.yaml").network.outputs == ("<<",)


def test_loose_files_in_gzips():
    configuration, weights = (
        gzipped(ENTRIES[n]) for n in ("configuration.json", "coefficients.bin")
    )
    found = dl4j_import.read(configuration, weights=weights)
    np.testing.assert_array_equal(found.parameters, CLEAN.parameters)


def test_a_bigdl_model_and_its_weights_in_gzips():
    case = next(each for each in cases().values() if each.weights)
    model = dl4j_import.load(
        gzipped(case.file), weights=gzipped(case.weights), input_shapes=case.shapes, compile=False
    )
    case.check(model)


def test_a_bigdl_model_in_a_zip_is_named():
    recorded = case("image_network")
    with pytest.raises(FileFormatError, match=r"a/b\.model in it is a BigDL model; pass that file"):
        dl4j_import.describe(packed({"README": b"Hello", "a/b.model": recorded.file}))


@pytest.mark.parametrize("second", [2, "2", None])
def test_two_spellings_of_a_key_that_agree(second):
    assert dl4j_import.describe(chain(dense(2, 3, nIn=second))).parameter_count == 9


def test_wekas_filters_get_a_warning():
    name = b"weka.filters.unsupervised.attribute.Standardize"
    with pytest.warns(ModelWarning, match="passes its data through filters"):
        dl4j_import.read(java_object(java_blocks(MODEL), name=name))


def with_keys(tree, change, keeps=False):
    """The keys of these objects are names, which have only one spelling."""
    if isinstance(tree, list):
        return [with_keys(each, change) for each in tree]
    if not isinstance(tree, dict):
        return tree
    return {
        key if keeps else change(key): with_keys(
            value, change, key in ("vertices", "vertexInputs") or key.endswith("ByParam")
        )
        for key, value in tree.items()
    }


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize("change", [str.lower, str.upper])
def test_keys_in_any_letter_case(change):
    paths = [
        *DATA.glob("recordings/*/graph.zip"),
        *DATA.glob("recordings/*/yolo.zip"),
        *DATA.glob("recordings/*/activations_classic.zip"),
        *DATA.glob("recordings/1.0.0-M2.1/frozen*.zip"),
        *DATA.glob("training_recordings/*/resume.zip"),
        *DATA.glob("training_recordings/*/schedule_*map*.zip"),
    ]
    assert len(paths) > 20
    for path in paths:
        entries = unpacked(path)
        text = json.dumps(with_keys(json.loads(entries["configuration.json"]), change)).encode()
        changed = packed({**entries, "configuration.json": text})
        assert dl4j_import.describe(changed) == dl4j_import.describe(packed(entries)), path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_yaml_from_windows(encoding):
    text = (FIXTURES / "configs" / "0.9.1" / "sequential.yaml").read_text()
    text = re.sub(r"layerName: .*", 'layerName: "größe"', text, count=1)
    assert '"NaN"' in text or ": NaN" in text
    changed = text.replace("\n", "\r\n").replace("1.0E-", "1e-").encode(encoding)
    network = dl4j_import.read(changed).network
    assert network == dl4j_import.read(text.encode()).network
    assert network.order[0] == "größe"


@pytest.mark.parametrize(("encoding", "name"), [("cp932", "出力表"), ("cp950", "功能")])
def test_json_in_a_charset_with_backslashes_inside_characters(encoding, name):
    text = json.dumps(chain(dense(2, 3, layerName=name)), ensure_ascii=False)
    assert b"\\" in name.encode(encoding)
    for padding in ("", '"comment": "the quick brown fox", ' * 200):
        padded = "{" + padding + text[1:]
        assert dl4j_import.describe(padded.encode(encoding)).parameter_count == 9


def test_yaml_with_a_character_in_two_halves():
    text = rb'{dense: {nin: 2, nout: 3, layerName: "\ud83d\ude00", activation: tanh}}'
    assert dl4j_import.read(b"confs:\n- layer: " + text).network.order == ("\U0001f600",)


def test_yaml_aliases_stand_for_their_anchors():
    text = b"confs:\n- &l {layer: {dense: {nin: &n 3, nout: *n, activationFunction: tanh}}}\n- *l\n"
    assert [each.parameter_count for each in dl4j_import.describe(text).layers] == [12, 12]


def tarred(data):
    file, info = io.BytesIO(), tarfile.TarInfo("model.zip")
    info.size = len(data)
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


def npy():
    np.save(file := io.BytesIO(), np.ones(3))
    return file.getvalue()


def with_field(data, offset, value):
    """Sets a two-byte field in each record of the zip's directory."""
    pattern = rb"(?s)(PK\x01\x02.{%d}).." % (offset - 4)
    return re.sub(pattern, lambda found: found[1] + struct.pack("<H", value), data)


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
SMALL = unpacked(model_zip(chain(dense(2, 3)), random(9)))
REFUSED = [
    (r"several models \(a.zip, b/c.bin\)", packed({"a.zip": MODEL, "b/c.bin": MODEL})),
    (r"several models \(network 1, network 2\)", java_object(*[java_blocks(MODEL)] * 2)),
    ("model.zip: the zip is cut short", packed({"model.zip": MODEL[:-30]})),
    ("gzip is cut short", gzipped(MODEL)[:-20]),
    ("gzip is cut short or damaged", gzipped(MODEL)[:-8] + bytes(8)),
    ("Java stream: the zip is cut short", java_object(java_blocks(MODEL))[:4000]),
    ("ModelSerializer.writeModel", java_object(java_blocks(packed({"a": b""})))),
    (
        "Java-serialized object",
        java_object(java_blocks(MODEL), name=b"org.deeplearning4j.nn.graph.ComputationGraph"),
    ),
    ("cut short", MODEL[:20]),
    ("cut short", MODEL[: MODEL.index(b"PK\1\2")]),
    ("coefficients.bin: the file is empty", packed({**SMALL, "coefficients.bin": b""})),
    (
        "coefficients.bin: it is cut short",
        packed({**SMALL, "coefficients.bin": vector(random(9))[:-4]}),
    ),
    ("coefficients.bin: it is a Git LFS pointer", packed({**SMALL, "coefficients.bin": LFS})),
    ("encrypted", with_field(MODEL, 8, 1)),
    ("deflate64, is not supported; unpack", with_field(MODEL, 10, 9)),
    ("filled with zeros", bytes(5000)),
    ("git annex get", b"/annex/objects/SHA256E-s1--ab.zip\n"),
    ("web page", "\n\n<!DOCTYPE html>".encode("utf-8-sig")),
    ("web page", "<html>".encode("utf-16")),
    ("not a DL4J model", b'{"message": "Not Found"}'),
    ("Keras model", (TESTS / "saved" / "Affine.keras").read_bytes()),
    ("Keras model", b"\x89HDF\r\n\x1a\n" + bytes(80)),
    ("ONNX", b"\x08\x07\x12\x07pytorch\x1a\x032.1:\x10\n\x0e"),
    ("TensorFlow Lite", b"\x1c\0\0\0TFL3" + bytes(40)),
    ("SavedModel", packed({"m/saved_model.pb": b"", "m/variables/variables.index": b""})),
    ("PyTorch", packed({"archive/data.pkl": b""})),
    ("pickle", pickle.dumps({"a": 1})),
    ("SameDiff", packed({"samediff.fb": b"", "trainingConfig.json": b"{}"})),
    ("SameDiff", struct.pack("<I8Hi4I", 20, 16, 20, 0, 4, 8, 12, 0, 16, 16, 4, 4, 4, 4)),
    ("word vectors", packed({"syn0.txt": b"", "config.json": b"{}", "codes.txt": b""})),
    ("word vectors", b"3 2\nthe " + random(2).tobytes()),
    ("word vectors", gzipped(b"3 2 0\nB64:dGhl 0.1 -0.2\n")),
    ("word vectors", b"the 0.418 0.24968 -0.41242\n"),
    ("a normalizer", b"\0\x0aNORMALIZER\0\0\0\1"),
    ("NumPy", npy()),
    ("tar archive; unpack", gzipped(tarred(MODEL))),
    ("7z", b"7z\xbc\xaf\x27\x1c"),
    ("binary data that begins with 89 50 4e 47", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
    (
        "'nin' and 'nIn' are read as one key, but have two values",
        json.dumps(chain(dense(2, 3, nIn=4))).encode(),
    ),
    (
        "'@class' stands twice",
        json.dumps(chain(dense(2, 3, activationFn=activation("ReLU", **{"@Class": "a"})))).encode(),
    ),
    ("several documents", b"confs: []\n---\nconfs: []\n"),
    ("recursive node", b"confs: &a [*a]\n"),
    ("as a key", b"? [a]\n: 1\n"),
]


@pytest.mark.parametrize(("words", "data"), REFUSED, ids=[words for words, _ in REFUSED])
def test_the_refusal_names_the_cause(words, data):
    with pytest.raises(FileFormatError, match=words):
        dl4j_import.describe(data)


def test_a_pointer_in_place_of_the_weights_or_the_normalizer(tmp_path):
    (path := tmp_path / "pointer.bin").write_bytes(LFS)
    for option in ("weights", "normalize"):
        with pytest.raises(FileFormatError, match=r"pointer\.bin: it is a Git LFS pointer"):
            dl4j_import.load(MODEL, **{option: path})
