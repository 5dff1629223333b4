"""Hypothesis strategies for damaged files.

A target gives the damaged input and a function that reads it, which may raise only ModelError.
"""

import copy
import io
import json
import os
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import dl4j_import
from dl4j_converters.containers.stream import DataStream
from dl4j_converters.nd4j_arrays import read_array
from dl4j_converters.normalizers.serializer import read_normalizer
from packing import gzipped, java_blocks, java_object, packed, unpacked

TESTS = Path(__file__).parent.parent
DATA = TESTS / "data"
FIXTURES = DATA / "fixtures"
SIZES = [0, 1, 2, 3, 5, -1, -7, 255, 2**16, 2**31 - 1, 2**31, -(2**31), 2**40, 2**63 - 1, 10**30]
ODD_VALUES = [
    *SIZES,
    *(0.0, 0.5, -0.5, 1.0, 1e-320, 1e308, float("nan"), float("inf"), 10**400),
    *("", "x", "NaN", "-Infinity", "1e999", "3", "\ud800", "a/../b", "Same", "NHWC", "NWC"),
    *(None, True, False, [], {}, [[]], [None], [{}], ["x"], {"a": 1}, {"@class": 1}, {"0": {}}),
    *([size] * count for size in (0, 1, -1, 2, 2**31 - 1) for count in (1, 2, 3, 4, 6)),
]
TEXT_PIECES = [
    each.encode()
    for each in (
        *"{}[]:,\"'\\#&*!|>%@`-?\t\n\r\0\x85\ufeff",
        *("&a ", "*a", "<<: ", "!<x>", "!!python/object:os.system ", "!!binary ", "? ", "- ", ": "),
        *("\n---\n", "\n...\n", "%YAML 1.1\n", "~", ".nan", "1e999", "9" * 5000, "\\ud800", "\n  "),
    )
]


def assert_read_or_refused(target, examples):
    """The same examples in each run or, with FUZZ=N, N times as many new ones."""
    factor, outcomes = int(os.environ.get("FUZZ", 0)), Counter()

    @settings(
        max_examples=examples * (factor or 1),
        derandomize=not factor,
        database=None,
        deadline=None,
        print_blob=True,
        suppress_health_check=list(HealthCheck),
    )
    @given(target)
    def check(example):
        data, read = example
        try:
            read(data)
            outcomes["read"] += 1
        except dl4j_import.ModelError:
            outcomes["refused"] += 1

    check()
    # Damage that always or never shows would test little.
    assert min(outcomes["read"], outcomes["refused"]) > outcomes.total() / 50, outcomes


@cache
def _splices(pieces, order):
    sizes = [(size % 256**n).to_bytes(n, order) for size in SIZES for n in (1, 2, 4, 8)]
    new = st.binary(min_size=1, max_size=8) | st.sampled_from([*sizes, *pieces * 3])
    # How many bytes go; None is as many as come.
    gone = st.sampled_from([None, None, None, None, 0, 1, 40, 1 << 30])
    return st.tuples(gone, new)


@st.composite
def damaged_bytes(draw, data, pieces=(), order="big"):
    data = bytearray(data)
    for _ in range(draw(st.sampled_from([1, 1, 2, 3]))):
        at = draw(st.integers(0, len(data)))
        # Hypothesis favours small numbers, and headers and directories stand at the two ends.
        at = len(data) - at if draw(st.booleans()) else at
        gone, new = draw(_splices(tuple(pieces), order))
        data[at : at + (len(new) if gone is None else gone)] = new
    return bytes(data)


def pick(draw, items):
    """By index, so that Hypothesis need not look at large items."""
    return items[draw(st.integers(0, len(items) - 1))]


def places(tree):
    """Each value's parent and key."""
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    for key in keys:
        yield tree, key
        yield from places(tree[key])


def damaged_tree(draw, tree, donor):
    """Some values are dropped, or replaced by odd ones or by those of another tree."""
    found, donated = list(places(tree)), list(places(donor))
    # Whole numbers are the sizes, on which most of the arithmetic depends.
    sizes = [(parent, key) for parent, key in found if type(parent[key]) is int]
    for _ in range(draw(st.integers(1, 3))):
        parent, key = pick(draw, pick(draw, [found, sizes or found]))
        alike = [each[name] for each, name in donated if name == key]
        values = pick(draw, [ODD_VALUES, SIZES, alike or ODD_VALUES, None])
        if values is None and isinstance(parent, dict):
            parent.pop(key, None)
        else:
            parent[key] = copy.deepcopy(pick(draw, values or ODD_VALUES))
    return tree


@cache
def _paths(pattern):
    return sorted(DATA.glob(pattern))


@cache
def _entry(path, name):
    entries = unpacked(path)
    return (unpacked(entries["model.zip"]) if "model.zip" in entries else entries).get(name, b"")


@cache
def _models():
    patterns = ("*recordings/*/*.zip", "ode_recordings/*.npz")
    return [path for pattern in patterns for path in _paths(pattern)]


def _configuration(draw):
    path = pick(draw, _models())
    assume(text := _entry(path, "configuration.json"))
    return path, json.loads(text)


def _damaged_model(draw):
    """A configuration alone, or in a zip with the parameters that it had."""
    path, tree = _configuration(draw)
    text = json.dumps(damaged_tree(draw, tree, _configuration(draw)[1])).encode()
    if draw(st.booleans()):
        return text
    arrays = {name: _entry(path, name) for name in ("coefficients.bin", "updaterState.bin")}
    return packed({"configuration.json": text, **arrays}, zipfile.ZIP_STORED)


def inspect(data):
    dl4j_import.validate(data)
    json.dumps(dl4j_import.describe(data).to_dict())


@st.composite
def json_target(draw):
    return _damaged_model(draw), inspect


@st.composite
def text_target(draw, suffix):
    text = pick(draw, _paths(f"fixtures/configs/*/*.{suffix}")).read_bytes()
    if draw(st.booleans()):
        return draw(damaged_bytes(text, TEXT_PIECES)), inspect
    lines = text.split(b"\n")
    at, other = draw(st.integers(0, len(lines) - 1)), pick(draw, lines)
    value = pick(draw, pick(draw, [TEXT_PIECES, [other.partition(b":")[2], b"&a [1]", b"&a x"]]))
    lines[at] = pick(draw, [other, lines[at].partition(b":")[0] + b": " + value])
    return b"\n".join(lines), inspect


_ONE_LAYER = {"confs": [{"layer": {"dense": {"nin": 4, "nout": 1, "activationFunction": "relu"}}}]}


@st.composite
def array_target(draw):
    def read(data):
        if len(data) % 2:
            np.array(read_array(DataStream(io.BytesIO(data), len(data))).values)
        else:
            assert dl4j_import.read(_ONE_LAYER, weights=data).parameters.shape == (5,)

    path = pick(draw, _paths(f"fixtures/arrays/*/{pick(draw, ['', '1x5'])}*.bin"))
    words = [b"\0\5FLOAT", b"\0\3INT", b"\0\4HEAP", b"\0\x0aCOMPRESSED", b"\0\4GZIP", b"\0\4real"]
    return draw(damaged_bytes(path.read_bytes(), words)) + bytes(draw(st.booleans())), read


@st.composite
def normalizer_target(draw):
    data = _entry(pick(draw, _paths("fixtures/normalizers/*/*.zip")), "normalizer.bin")
    if draw(st.integers(0, 4)) == 4:
        array = pick(draw, _paths("fixtures/arrays/*/*.bin")).read_bytes()
        data = b"\0\x0aNORMALIZER\0\0\0\1\0\x0bSTANDARDIZE\0" + 2 * array
    return draw(damaged_bytes(data)), read_normalizer


@cache
def _containers():
    entries = unpacked(FIXTURES / "normalizers" / "1.0.0-M2.1" / "min_max_vector.zip")
    entries = {name: data for name, data in entries.items() if "/" not in name}
    model, methods = packed(entries), (zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
    files = [model, packed(entries, zip64=True), *(packed(entries, each) for each in methods)]
    return files, dl4j_import.read(model).parameters


@st.composite
def container_target(draw):
    files, parameters = _containers()
    wrappers = [gzipped, lambda x: packed({"a/b.zip": x}), lambda x: java_object(java_blocks(x))]
    steps = draw(st.lists(st.sampled_from(wrappers), max_size=2))
    pieces = [b"PK\3\4", b"PK\1\2", b"PK\5\6", b"PK\6\6", b"\x77\0", b"\x7a", b"/", b"\\", b".."]
    steps.insert(
        draw(st.integers(0, len(steps))), lambda x: draw(damaged_bytes(x, pieces, "little"))
    )
    data = pick(draw, files)
    for step in steps:
        data = step(data)

    def read(data):
        found = dl4j_import.read(data)
        # Damage may neither hide an entry nor change its numbers.
        assert np.array_equal(found.parameters, parameters)
        assert found.normalizer is not None or "normalizer.bin" in str(found.warnings)

    return data, read


@st.composite
def load_target(draw):
    def load(data):
        with dl4j_import.limits(parameters=1e6):
            dl4j_import.load(data)

    return _damaged_model(draw), load
