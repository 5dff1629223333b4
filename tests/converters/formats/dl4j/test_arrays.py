import io
import struct

import numpy as np
import pytest

from dl4j_converters.containers.stream import DataStream
from dl4j_converters.nd4j_arrays import read_array
from dl4j_import import FileFormatError
from helpers import vector
from recorded import FIXTURES, recording_id


def read(data):
    return read_array(DataStream(io.BytesIO(data), len(data))).values


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("arrays/*/*.bin")), ids=recording_id)
def test_arrays_that_nd4j_wrote(path):
    values, sizes = read(path.read_bytes()), path.name.partition("_")[0]
    assert values.shape == tuple(map(int, sizes.split("x"))) if "x" in sizes else values.size == 1
    index = np.arange(values.size).reshape(values.shape)
    np.testing.assert_array_equal(values, index / 4 - 1 if values.dtype.kind == "f" else index - 4)


def test_the_header_of_0_4_rc3_8():
    header = struct.pack(">5i", 2, 2, 3, 1, 2) + b"\0\5float\0\4real\0\4HEAP\0\0\0\6\0\5FLOAT"
    values = read(header + struct.pack(">6f", 1, 2, 3, 4, 5, 6))
    np.testing.assert_array_equal(values, [[1, 3, 5], [2, 4, 6]])


@pytest.mark.parametrize(
    "mode", ["", "HEAP", "DIRECT", "JAVACPP", "LONG_SHAPE", "MIXED_DATA_TYPES"]
)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_every_header_with_an_odd_count(mode, dtype):
    values = read(vector(np.array([1.5, -2, 0.25], dtype), mode))
    assert (values.dtype, values.tolist()) == (dtype, [[1.5, -2, 0.25]])


def test_every_cut_is_refused():
    data = vector(np.ones(3, "float32"))
    for length in range(len(data)):
        with pytest.raises(FileFormatError):
            read(data[:length])


def test_a_declared_size_is_checked_before_it_is_allocated():
    data = vector(np.ones(3, "float32"))
    huge = data.replace((3).to_bytes(8) + b"\0\5FLOAT", (2**50).to_bytes(8) + b"\0\5FLOAT")
    with pytest.raises(FileFormatError, match="12 remain"):
        read(huge)
