"""Files that ask for too much. Each is refused in a process that may take only 300 MB more."""

import io
import json
import math
import re
import struct
import sys
import tracemalloc
import zipfile

import pytest
from isal import isal_zlib

import dl4j_import
from dl4j_converters.containers.zips import open_entry
from dl4j_import import FileFormatError, ShapeError
from dl4j_import.cli import main
from helpers import (
    SHAPES,
    chain,
    dense,
    layer,
    model_zip,
    python,
    random,
    vector,
)
from ode_recorded import Solved
from packing import gzipped, packed, unpacked

GIB = 1 << 30
MODEL = SHAPES / "model.zip"
SMALL = unpacked(model_zip(chain(dense(2, 3)), random(9)))


def deflated(head, filler, size):
    """`head` and then `size` times one byte, deflated without going through all of them."""
    packer, piece = isal_zlib.compressobj(3, wbits=-15), filler * (1 << 22)
    start, block = (
        packer.compress(x) + packer.flush(isal_zlib.Z_FULL_FLUSH) for x in (head, piece)
    )
    return start + block * (size // len(piece)) + packer.flush()


def bomb(name, head=b"", filler=b"\0", size=2 * GIB, declared=None, others=SMALL):
    """A zip whose last entry is huge. Its checksum is wrong, but nothing should get that far."""
    entries = {key: data for key, data in others.items() if key != name}
    data = bytearray(packed({**entries, name: deflated(head, filler, size)}, zipfile.ZIP_STORED))
    record = data.rindex(b"PK\1\2")
    struct.pack_into("<H", data, record + 10, zipfile.ZIP_DEFLATED)
    struct.pack_into("<L", data, record + 24, declared or len(head) + size)
    return bytes(data)


def understated(method):
    """A zip whose configuration is far longer than it declares."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("configuration.json", bytes(8 << 20))
    data = bytearray(file.getvalue())
    struct.pack_into("<L", data, data.rindex(b"PK\1\2") + 24, 99)
    return bytes(data)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_no_more_is_unpacked_than_is_declared(method):
    with zipfile.ZipFile(io.BytesIO(understated(method))) as archive:
        tracemalloc.start()
        with pytest.raises(zipfile.BadZipFile, match="CRC"):
            open_entry(archive, archive.infolist()[0]).read(9)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    # LZMA's dictionary takes 8 MiB.
    assert peak < (9 if method == zipfile.ZIP_LZMA else 1) << 20


def array_header(count):
    return vector(random(7))[:-28].replace((7).to_bytes(8), count.to_bytes(8))


def as_json(tree):
    return json.dumps(tree, separators=(",", ":")).encode()


def overstated():
    """The configuration, the array and the zip agree on a size, but the bytes are not there."""
    head, others = (
        array_header(GIB // 2),
        {"configuration.json": as_json(chain(dense(32767, 16384)))},
    )
    return bomb("coefficients.bin", head, size=1 << 22, declared=len(head) + 2 * GIB, others=others)


def long_directory(count=2_000_000):
    """A zip that lists one file again and again."""
    data = packed({"a": b"x"})
    start, end = data.index(b"PK\1\2"), data.index(b"PK\5\6")
    records = data[start:end] * count
    return (
        data[:start] + records + data[end : end + 12] + struct.pack("<2LH", len(records), start, 0)
    )


def compressed_statistics(count=GIB // 4):
    """A normalizer whose first array is a gzip of zeros."""
    inner = b"\0\4HEAP" + count.to_bytes(4) + b"\0\5FLOAT"
    payload = b"\x1f\x8b\x08" + bytes(7) + deflated(inner, b"\0", 4 * count)
    shape = b"\0\4HEAP\0\0\0\x08\0\3INT" + struct.pack(">8i", 2, 1, count, count, 1, 0, 1, 99)
    data = b"\0\4HEAP" + len(payload).to_bytes(4) + b"\0\x0aCOMPRESSED\0\4GZIP"
    data += struct.pack(">3q", len(payload), 4 * count, count) + payload
    return b"\0\x0aNORMALIZER\0\0\0\1\0\x0bSTANDARDIZE\0" + shape + data


def laughs(first):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)
    )


JSON_VERTEX = b'"v%d":{"@class":"org.deeplearning4j.nn.conf.graph.MergeVertex"},'
YAML_LAYER = "- layer: !<dense>\n    nin: 2\n    nout: 2\n    activationFunction: tanh\n"
# The file, and words from the refusal or, if the model is sound apart from that, from the warning.
TOO_MUCH = {
    "long JSON": (lambda: bomb("configuration.json", b"{", b" "), "configuration_bytes=N"),
    "size understated": (lambda: bomb("configuration.json", b"{", b" ", declared=99), "CRC"),
    "dense JSON": (lambda: b'{"a":[' + b"{}," * 9_000_000 + b"0]}", "configuration_bytes=N"),
    "deep JSON": (lambda: b'{"confs":' + b"[" * 500_000, "nesting=N"),
    "deep YAML": (lambda: b"confs: " + b"[" * 500_000, "nesting=N"),
    "many layers": (lambda: as_json(chain(*[dense(2, 2)] * 100_000)), "vertices=N"),
    "many vertices": (
        lambda: b'{"vertices":{' + b"".join(JSON_VERTEX % n for n in range(500_000)) + b'"z":{}}}',
        "vertices=N",
    ),
    "many YAML layers": (lambda: ("confs:\n" + YAML_LAYER * 100_000).encode(), "vertices=N"),
    "many YAML vertices": (
        lambda: b"vertices:\n" + b"".join(b"  v%d: !<MergeVertex> {}\n" % n for n in range(99_999)),
        "vertices=N",
    ),
    "dense YAML": (lambda: b"a:\n" + b"- b: 1\n" * 1_500_000, "configuration_bytes=N"),
    "dense YAML with CR": (lambda: b"a:\r" + b'- "b c": 1\r' * 1_500_000, "configuration_bytes=N"),
    "dense YAML in brackets": (lambda: b"a: [" + b"{}," * 1_500_000, "configuration_bytes=N"),
    "aliases": (lambda: laughs("x").encode(), "aliases repeat"),
    "aliases in a long file": (
        lambda: (laughs("x" * 9999) + "#" * 9_000_000).encode(),
        "configuration_bytes=N",
    ),
    "aliases of a long text": (
        lambda: f"a: &a [{'x' * 999_999}]\nb: [{'*a, ' * 9999}]".encode(),
        "configuration_bytes=N",
    ),
    "wide layer": (lambda: as_json(chain(dense(100_000, 100_000))), "parameters=N"),
    "long vector": (
        lambda: bomb("coefficients.bin", array_header(GIB // 2)),
        "needs 9 parameters, but the file holds 536870912",
    ),
    "missing values": (
        lambda: packed({**SMALL, "coefficients.bin": array_header(GIB)}),
        "4294967296 bytes are declared, 0 remain",
    ),
    "size overstated": (overstated, "more than the zip can hold"),
    "long shape record": (
        lambda: bomb("coefficients.bin", b"\0\4HEAP" + (GIB // 2).to_bytes(4) + b"\0\3INT"),
        "far more than its shape holds",
    ),
    "bytes after the vector": (
        lambda: bomb("coefficients.bin", SMALL["coefficients.bin"]),
        "inflation_ratio=N",
    ),
    "gzip": (
        lambda: b"\x1f\x8b\x08" + bytes(7) + deflated(b"PK\3\4", b"\0", 8 * GIB),
        "inflation_ratio=N",
    ),
    "zip in a zip": (lambda: bomb("model.zip", b"PK\3\4", others={}), "inflation_ratio=N"),
    "directory in a gzip": (lambda: gzipped(long_directory()), "inflation_ratio=N"),
    "directory in a zip": (lambda: packed({"a.zip": long_directory()}), "inflation_ratio=N"),
    "compressed statistics": (
        lambda: packed({**SMALL, "normalizer.bin": compressed_statistics()}),
        "^loads: .*configuration_bytes=N",
    ),
    "normalizer": (
        lambda: bomb("normalizer.bin", b"\0\x0aNORMALIZER"),
        "^loads: .*configuration_bytes=N",
    ),
    "updater": (
        lambda: bomb("updaterState.bin", array_header(GIB // 2)),
        "^loads: .*more than any updater keeps",
    ),
    "stored object": (lambda: bomb("objects/labels"), "^loads: .*inflation_ratio=N"),
    "extra entry": (lambda: bomb("data.csv"), "^loads"),
}
CAPPED = """
    import json, pathlib, re, resource, sys, time, warnings, yaml, dl4j_import
    used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (used + 300_000_000,) * 2)
    warnings.simplefilter("ignore")
    results = {}
    for path in pathlib.Path(sys.argv[1]).iterdir():
        start = time.process_time()
        try:
            found = dl4j_import.read(path)
            said = found.warnings, found.unread_entries, found.updater_state, found.normalizer
            outcome = f"loads: {said}"
        except (dl4j_import.ModelError, MemoryError) as error:
            outcome = f"{type(error).__name__}: {error}"
        results[path.name] = outcome, round(time.process_time() - start, 2)
    print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("too_much")
    for name, (make, _) in TOO_MUCH.items():
        (folder / name).write_bytes(make())
    return json.loads(python(CAPPED, folder))


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused_under_a_memory_cap(name, outcomes):
    outcome, seconds = outcomes[name]
    print(f"{name}: {seconds} CPU seconds")
    assert re.search(TOO_MUCH[name][1], outcome), outcome


@pytest.mark.parametrize(
    "name", ["configuration_bytes", "nesting", "vertices", "parameters", "inflated_bytes"]
)
def test_a_limit_holds_inside_its_block_only(name):
    with dl4j_import.limits(**{name: 2}):
        with pytest.raises(FileFormatError, match=f"the limit is 2. .*--limit {name}=N"):
            dl4j_import.describe(MODEL)
        with dl4j_import.limits(**{name: math.inf}):
            assert dl4j_import.describe(MODEL).has_parameters
    assert dl4j_import.describe(MODEL).has_parameters


def test_the_command_line_raises_a_limit(tmp_path, capsys):
    (path := tmp_path / "wide.json").write_bytes(as_json(chain(dense(100_000, 100_000))))
    assert main(["inspect", str(path)]) == 1
    assert "--limit parameters=N" in capsys.readouterr().err
    assert main(["inspect", str(path), "--limit", "parameters=2e10"]) == 0
    assert "10,000,100,000 parameters" in capsys.readouterr().out


def test_a_wrong_limit_is_refused():
    with pytest.raises(TypeError, match="choose from"), dl4j_import.limits(layers=5):
        pass
    with pytest.raises(ValueError, match="positive"), dl4j_import.limits(vertices=0):
        pass


def test_vertices_inside_a_vertex_count():
    case = Solved("vector_norm")
    outer = case.configuration["vertices"]
    count = len(outer) + len(outer["ode"]["conf"]["vertices"])
    with dl4j_import.limits(vertices=count):
        assert dl4j_import.describe(case.source).has_parameters
    with dl4j_import.limits(vertices=count - 1), pytest.raises(FileFormatError, match="vertices=N"):
        dl4j_import.describe(case.source)


def test_a_dict_that_holds_itself_is_refused():
    tree = chain(dense(2, 2))
    tree["again"] = tree
    with pytest.raises(FileFormatError, match="nested too deeply"):
        dl4j_import.describe(tree)


@pytest.mark.parametrize(
    "huge",
    [
        layer("Upsampling2D", size=[2**30, 2**30]),
        layer("ZeroPaddingLayer", padding=[2**40, 0, 0, 0]),
    ],
)
def test_an_absurd_array_between_layers_is_refused(huge):
    with pytest.raises(ShapeError, match=r"vertex 'layer0'.*too large for any machine"):
        dl4j_import.load(chain(huge), input_shapes=(3, 5, 4))
