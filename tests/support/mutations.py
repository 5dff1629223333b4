"""Damages valid files at random, and reads them. Each target takes a `random.Random`.

A target returns the damaged input and a function that reads it, which may raise only ModelError.
"""

import copy
import io
import json
import re
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

import dl4j_import
from dl4j_converters.containers.stream import DataStream
from dl4j_converters.formats.dl4j.normalizers import read_normalizer
from dl4j_converters.nd4j_arrays import read_array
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


def mutated_bytes(random, data, pieces=(), order="big"):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 1, 2, 3, 8])):
        # Headers and directories stand at the two ends.
        near = random.randrange(min(len(data), 160) + 1)
        at = random.choice([random.randrange(len(data) + 1)] * 2 + [near, len(data) - near])
        length, width = random.choice([1, 2, 4, 8, 40]), random.choice([1, 2, 4, 8])
        match random.randrange(9 if pieces else 6):
            case 0 if at < len(data):
                data[at] ^= 1 << random.randrange(8)
            case 1:
                data[at : at + length] = random.randbytes(length)
            case 2 | 3:
                data[at : at + width] = (random.choice(SIZES) % 256**width).to_bytes(width, order)
            case 4:
                del data[at : random.choice([at + length, at + length, len(data)])]
            case 5:
                start = random.randrange(len(data) + 1)
                data[at:at] = data[start : start + random.choice([length, 400])]
            case _ if pieces:
                data[at : at + random.randrange(2)] = random.choice(pieces)
    return bytes(data)


def places(tree):
    """Each value's parent and key."""
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    for key in keys:
        yield tree, key
        yield from places(tree[key])


def mutated_tree(random, tree, donor):
    tree, donated = copy.deepcopy(tree), list(places(donor))
    for _ in range(random.choice([1, 1, 2, 3])):
        found = list(places(tree))
        # Whole numbers are the sizes, on which most of the arithmetic depends.
        sizes = [(parent, key) for parent, key in found if type(parent[key]) is int]
        if not found:
            break
        parent, key = random.choice(sizes if sizes and random.random() < 0.3 else found)
        alike = [each[name] for each, name in donated if name == key]
        match random.randrange(8):
            case 0:
                del parent[key]
            case 1 | 2 if alike:
                parent[key] = copy.deepcopy(random.choice(alike))
            case 3:
                each, name = random.choice(donated)
                is_new = isinstance(parent, dict) and isinstance(name, str)
                parent[name if is_new else key] = copy.deepcopy(each[name])
            case 4 | 5 if type(parent[key]) is int:
                parent[key] = random.choice([*SIZES, parent[key] + 1, parent[key] - 1])
            case _:
                parent[key] = copy.deepcopy(random.choice(ODD_VALUES))
    return tree


@cache
def _paths(pattern):
    return sorted(DATA.glob(pattern))


@cache
def _entry(path, name):
    entries = unpacked(path)
    return (unpacked(entries["model.zip"]) if "model.zip" in entries else entries).get(name, b"")


def _configuration(random):
    patterns = ["recordings/1.0.0-M2.1/*.zip", "*recordings/*/*.zip"] * 2 + ["ode_recordings/*.npz"]
    paths = _paths(random.choice(patterns))
    while not (text := _entry(path := random.choice(paths), "configuration.json")):
        pass
    return path, json.loads(text)


def _mutated_model(random):
    """A configuration alone or, half of the time, in a zip with the parameters that it had."""
    path, tree = _configuration(random)
    text = json.dumps(mutated_tree(random, tree, _configuration(random)[1])).encode()
    arrays = {name: _entry(path, name) for name in ("coefficients.bin", "updaterState.bin")}
    if random.random() < 0.5:
        return text
    return packed({"configuration.json": text, **arrays}, zipfile.ZIP_STORED)


def inspect(data):
    dl4j_import.validate(data)
    json.dumps(dl4j_import.describe(data).to_dict())


def json_target(random):
    if random.random() < 0.9:
        return _mutated_model(random), inspect
    text = random.choice(_paths("fixtures/configs/*/*.json")).read_bytes()
    return mutated_bytes(random, text, TEXT_PIECES), inspect


def yaml_target(random):
    text = random.choice(_paths("fixtures/configs/*/*.yaml")).read_bytes()
    if random.random() < 0.5:
        return mutated_bytes(random, text, TEXT_PIECES), inspect
    lines = text.split(b"\n")
    for _ in range(random.choice([1, 2, 4])):
        at, other = random.randrange(len(lines)), random.choice(lines)
        value = random.choice([*TEXT_PIECES, other.partition(b": ")[2], b"&a [1]", b"&a x"])
        lines[at] = random.choice(
            [other, re.sub(rb"(?<=:).*", lambda _, v=value: b" " + v, lines[at])]
        )
    return b"\n".join(lines), inspect


_ONE_LAYER = {"confs": [{"layer": {"dense": {"nin": 4, "nout": 1, "activationFunction": "relu"}}}]}


def array_target(random):
    def read(data):
        if len(data) % 2:
            np.array(read_array(DataStream(io.BytesIO(data), len(data))).values)
        else:
            assert dl4j_import.read(_ONE_LAYER, weights=data).parameters.shape == (5,)

    path = random.choice(_paths(f"fixtures/arrays/*/{random.choice(['', '1x5'])}*.bin"))
    words = [b"\0\5FLOAT", b"\0\3INT", b"\0\4HEAP", b"\0\x0aCOMPRESSED", b"\0\4GZIP", b"\0\4real"]
    return mutated_bytes(random, path.read_bytes(), words) + bytes(random.randrange(2)), read


def normalizer_target(random):
    data = _entry(random.choice(_paths("fixtures/normalizers/*/*.zip")), "normalizer.bin")
    if random.random() < 0.2:
        array = random.choice(_paths("fixtures/arrays/*/*.bin")).read_bytes()
        data = b"\0\x0aNORMALIZER\0\0\0\1\0\x0bSTANDARDIZE\0" + 2 * array
    return mutated_bytes(random, data), read_normalizer


@cache
def _containers():
    entries = unpacked(FIXTURES / "normalizers" / "1.0.0-M2.1" / "min_max_vector.zip")
    entries = {name: data for name, data in entries.items() if "/" not in name}
    model, methods = packed(entries), (zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
    files = [model, packed(entries, zip64=True), *(packed(entries, each) for each in methods)]
    return files, dl4j_import.read(model).parameters


def container_target(random):
    files, parameters = _containers()
    wrappers = [gzipped, lambda x: packed({"a/b.zip": x}), lambda x: java_object(java_blocks(x))]
    steps = [random.choice(wrappers) for _ in range(random.choice([0, 0, 1, 1, 2]))]
    pieces = [b"PK\3\4", b"PK\1\2", b"PK\5\6", b"PK\6\6", b"\x77\0", b"\x7a", b"/", b"\\", b".."]
    steps.insert(
        random.randrange(len(steps) + 1), lambda x: mutated_bytes(random, x, pieces, "little")
    )
    data = random.choice(files)
    for step in steps:
        data = step(data)

    def read(data):
        found = dl4j_import.read(data)
        # Damage may neither hide an entry nor change its numbers.
        assert np.array_equal(found.parameters, parameters)
        assert found.normalizer is not None or "normalizer.bin" in str(found.warnings)

    return data, read


def load_target(random):
    def load(data):
        with dl4j_import.limits(parameters=1e6):
            dl4j_import.load(data)

    return _mutated_model(random), load


TARGETS = {
    "containers": container_target,
    "json": json_target,
    "yaml": yaml_target,
    "arrays": array_target,
    "normalizers": normalizer_target,
    "load": load_target,
}
