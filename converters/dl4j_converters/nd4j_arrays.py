"""Arrays as `Nd4j.write` stores them."""

from __future__ import annotations

import gzip
import io
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits
from dl4j_converters.containers.stream import DataStream
from dl4j_converters.errors import FileFormatError, UnsupportedError

_SHORT_COUNT_MODES = ("JAVACPP", "HEAP", "DIRECT")
_LONG_COUNT_MODES = ("LONG_SHAPE", "MIXED_DATA_TYPES")
_DTYPES = {
    "DOUBLE": "float64",
    "FLOAT": "float32",
    "HALF": "float16",
    "LONG": "int64",
    "INT": "int32",
    "SHORT": "int16",
    "BYTE": "int8",
    "UINT64": "uint64",
    "UINT32": "uint32",
    "UINT16": "uint16",
    "UBYTE": "uint8",
    "BOOL": "bool",
}
_DTYPE_FLAGS = {"HALF": 4096, "FLOAT": 8192, "DOUBLE": 16384}
_MAX_RANK = 32
_MAX_INFO = 4 * _MAX_RANK
# Old releases can write a view with the whole buffer that it is part of.
_MAX_SURPLUS = 1 << 24


@dataclass(frozen=True)
class StoredArray:
    values: NDArray[Any]
    # The header's mode string, which dates the file; empty for the header of 0.4-rc3.8.
    mode: str
    # The shape record, as it was stored.
    info: tuple[int, ...] = ()


def looks_like_array(head: bytes) -> bool:
    modes = tuple(mode.encode() for mode in (*_SHORT_COUNT_MODES, *_LONG_COUNT_MODES))
    return head[2:].startswith(modes) or (head[:3] == b"\0\0\0" and b"\0\4real" in head)


@dataclass(frozen=True)
class Buffer:
    mode: str
    count: int
    dtype: str


@dataclass(frozen=True)
class Header:
    """What stands before an array's values."""

    mode: str
    info: tuple[int, ...]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    buffer: Buffer

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def plain_dtype(self) -> str | None:
        """NumPy's name for the type, if a row's values follow one by one, just as they are."""
        pairs = zip(self.shape, self.strides, strict=True)
        is_dense = [stride for size, stride in pairs if size > 1] == [1]
        is_plain = is_dense and self.buffer.count == self.size
        return _DTYPES.get(self.buffer.dtype) if is_plain else None


def read_array(stream: DataStream) -> StoredArray:
    return read_values(stream, read_header(stream))


def read_header(stream: DataStream) -> Header:
    mode = stream.utf()
    if not mode:
        return _read_oldest(stream)
    if mode not in _SHORT_COUNT_MODES + _LONG_COUNT_MODES:
        raise FileFormatError(f"it is not an ND4J array: its header begins with {mode[:20]!r}")
    info = _read_buffer(stream, _buffer(stream, mode), _MAX_INFO)
    rank = int(info[0]) if info.size and info.dtype.kind == "i" else -1
    if not 0 <= rank <= _MAX_RANK or info.size < 2 * rank + 1:
        raise FileFormatError("the array's shape record is damaged")
    shape, strides = info[1 : rank + 1].tolist(), info[rank + 1 : 2 * rank + 1].tolist()
    return _header(mode, info.tolist(), shape, strides, _buffer(stream, stream.utf()))


def read_values(stream: DataStream, header: Header) -> StoredArray:
    # ND4J copies a view before it compresses it.
    surplus = 0 if header.buffer.dtype == "COMPRESSED" else _MAX_SURPLUS
    data = _read_buffer(stream, header.buffer, header.size + surplus)
    return StoredArray(_strided(data, header.shape, header.strides), header.mode, header.info)


def _header(
    mode: str, info: Sequence[int], shape: Sequence[int], strides: Sequence[int], buffer: Buffer
) -> Header:
    if min(shape, default=0) < 0:
        raise FileFormatError(f"the array's shape, {list(shape)}, is damaged")
    if buffer.dtype != "COMPRESSED" and math.prod(shape) > buffer.count:
        raise FileFormatError(f"the array of shape {list(shape)} holds only {buffer.count} values")
    return Header(mode, tuple(info), tuple(shape), tuple(strides), buffer)


def json_array(tree: Mapping[str, Any]) -> NDArray[Any]:
    """An array inside a configuration, in the older or the newer spelling."""
    try:
        tree = {str(key).lower(): tree[key] for key in tree}
        if "databuffer" in tree:
            data = np.array(tree["databuffer"][tree.get("offsetfield", 0) :], float)
            return _strided(data, tree["shapefield"], tree["stridefield"])
        return np.array(tree["data"], _DTYPES[tree["datatype"]]).reshape(tree["shape"])
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise FileFormatError(f"an array in the configuration is damaged: {error}") from None


def write_vector(
    file: IO[bytes], values: NDArray[Any], mode: str, like: Sequence[int] = ()
) -> None:
    """Write one row of floating-point numbers under the header that `mode` names.

    `like` is another vector's shape record, whose rank, order and flags are kept.
    """
    count = values.size
    dtype = next(name for name, numpy_name in _DTYPES.items() if numpy_name == values.dtype.name)
    width = 8 if mode in _LONG_COUNT_MODES else 4

    def utf(*words: str) -> bytes:
        return b"".join(len(word).to_bytes(2) + word.encode() for word in words)

    def numbers(*items: int) -> bytes:
        return b"".join(item.to_bytes(width, signed=True) for item in items)

    if mode:
        flags = _DTYPE_FLAGS[dtype] if mode == "MIXED_DATA_TYPES" else 0
        info = [2, 1, count, count, 1, flags, 1, ord("c")]
        if like and (old := math.prod(like[1 : like[0] + 1])) > 1:
            end = 2 * like[0] + 1
            info = [like[0], *(count if n == old else min(n, 1) for n in like[1:end]), *like[end:]]
        file.write(utf(mode) + numbers(len(info)) + utf("LONG" if width == 8 else "INT"))
        file.write(numbers(*info) + utf(mode))
    else:
        file.write(numbers(2, 1, count, 1, 1) + utf(dtype.lower(), "real", "HEAP"))
    file.write(numbers(count) + utf(dtype))
    for start in range(0, count, 1 << 20):
        file.write(
            values[start : start + (1 << 20)].astype(values.dtype.newbyteorder(">")).tobytes()
        )


def _read_oldest(stream: DataStream) -> Header:
    """This header begins with an int32 rank, whose upper half was just read as an empty string."""
    rank = int.from_bytes(stream.take(2))
    if not 0 < rank <= _MAX_RANK:
        raise FileFormatError("it is not an ND4J array: its header begins with zeros")
    shape, strides = (stream.values("int32", rank).tolist() for _ in range(2))
    _, number_kind, mode = stream.utf(), stream.utf(), stream.utf()
    if number_kind != "real":
        raise FileFormatError("it is not an ND4J array of real numbers")
    return _header("", (), shape, strides, _buffer(stream, mode))


def _buffer(stream: DataStream, mode: str) -> Buffer:
    count = stream.int64() if mode in _LONG_COUNT_MODES else stream.int32()
    dtype = stream.utf()
    if dtype not in (*_DTYPES, "BFLOAT16", "COMPRESSED"):
        raise FileFormatError(f"the array has the unknown data type {dtype[:20]!r}")
    if dtype != "COMPRESSED":
        stream.require(count * np.dtype(_DTYPES.get(dtype, "uint16")).itemsize)
    return Buffer(mode, count, dtype)


def _read_buffer(stream: DataStream, buffer: Buffer, most: int) -> NDArray[Any]:
    if buffer.dtype == "COMPRESSED":
        return _read_compressed(stream, buffer, most)
    _require_at_most(buffer.count, most)
    if buffer.dtype == "BFLOAT16":
        return (stream.values("uint16", buffer.count).astype(np.uint32) << 16).view(np.float32)
    return stream.values(_DTYPES[buffer.dtype], buffer.count)


def _require_at_most(count: int, most: int) -> None:
    if count > most:
        raise FileFormatError(
            f"the array is damaged: it declares {count} values, far more than its shape holds"
        )


def _read_compressed(stream: DataStream, buffer: Buffer, most: int) -> NDArray[Any]:
    algorithm, size = stream.utf(), buffer.count
    _, original_size, count = stream.int64(), stream.int64(), stream.int64()
    if buffer.mode in _LONG_COUNT_MODES or stream.remaining == (size or original_size) + 4:
        stream.int32()
    # NOOP states no compressed size, and holds the values in the machine's byte order.
    length = original_size if algorithm == "NOOP" else size
    stream.require(length)
    _require_at_most(max(count, length // 9 - 64), most)
    payload = stream.take(length)
    if algorithm == "NOOP" and count > 0 and original_size in (2 * count, 4 * count, 8 * count):
        return np.frombuffer(payload, f"<f{original_size // count}")
    if algorithm == "GZIP":
        return _read_gzipped(payload, min(original_size + 64, 1032 * size), most)
    if algorithm == "FLOAT16" and 0 <= 2 * count <= size:
        return np.frombuffer(payload, "<f2", count).astype(np.float32)
    raise UnsupportedError(
        f"the array is compressed with {algorithm[:20]!r}; in Java, call "
        "Nd4j.getCompressor().decompress on it and write it again"
    )


def _read_gzipped(payload: bytes, size: int, most: int) -> NDArray[Any]:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(payload)) as file:
            stream = DataStream(cast(IO[bytes], file), size)
            if (buffer := _buffer(stream, stream.utf())).dtype == "COMPRESSED":
                raise FileFormatError("the array is compressed twice, which ND4J never does")
            limits.require("parameters", buffer.count, "the compressed array has {} values")
            values = _read_buffer(stream, buffer, most)
            # The checksum is tested only at the end.
            file.read(1)
            return values
    except (OSError, EOFError, zlib.error) as error:
        raise FileFormatError(f"the compressed array is damaged: {error}") from None


def _strided(data: NDArray[Any], shape: Sequence[int], strides: Sequence[int]) -> NDArray[Any]:
    """The strides decide where each value is; the stored order flag can contradict them."""
    count = math.prod(shape)
    if min(shape, default=0) >= 0 and count == 0:
        return data[:0]
    strides = [stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True)]
    last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if min([*shape, *strides], default=0) < 0 or last >= data.size or count > data.size:
        raise FileFormatError(f"the array of shape {list(shape)} holds only {data.size} values")
    return np.lib.stride_tricks.as_strided(data, shape, [n * data.itemsize for n in strides])
