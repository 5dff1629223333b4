"""Data normalizers, as NormalizerSerializer stores them."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits
from dl4j_converters.containers.stream import JAVA_OBJECT_MAGIC, DataStream
from dl4j_converters.errors import FileFormatError, UnsupportedError
from dl4j_converters.nd4j_arrays import read_header, read_values
from dl4j_converters.network.scaling import Scaling

NORMALIZER_MAGIC = b"\0\x0aNORMALIZER"
_SMALLEST_SPREAD = 1e-5
_STANDARDIZE, _MIN_MAX = 1, 2


@dataclass(frozen=True)
class Scalings:
    """A normalizer as plain numbers, by the index of each input and output that it scales."""

    kind: str
    inputs: Mapping[int, Scaling]
    outputs: Mapping[int, Scaling]

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return (*self.inputs.values(), *self.outputs.values())

    @property
    def is_finite(self) -> bool:
        arrays = (x for s in self.scalings for x in (s.center, s.spread, s.floor))
        return all(np.isfinite(x).all() for x in arrays)


class _Stream(DataStream):
    """Counts what its compressed arrays come to, which the file's size does not show."""

    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data), len(data))
        self._size = 0

    def array(self) -> NDArray[Any]:
        header = read_header(self)
        if header.buffer.dtype == "COMPRESSED":
            self._size += 16 * header.size
            limits.require("configuration_bytes", self._size, "the normalizer unpacks to {} bytes")
        values = read_values(self, header).values.ravel()
        return values if values.dtype.kind == "f" else values.astype(np.float64)


def read_normalizer(data: bytes) -> Scalings:
    if data.startswith(JAVA_OBJECT_MAGIC):
        raise UnsupportedError(
            "the normalizer is a Java-serialized object, which is never opened; load it in "
            "DL4J 0.8.0 or later and write it with NormalizerSerializer"
        )
    # A text editor or a Java Writer can leave a byte order mark in front.
    data = data.removeprefix(b"\xfe\xff")
    if not data.startswith(NORMALIZER_MAGIC):
        raise FileFormatError("it is not a normalizer that NormalizerSerializer wrote")
    stream = _Stream(data)
    _, version, kind = stream.utf(), stream.int32(), stream.utf()
    if version != 1 or kind not in _READERS:
        name = stream.utf() if kind == "CUSTOM" else kind
        raise UnsupportedError(
            f"the normalizer {name[:200]!r} (version {version}) is not supported; "
            "leave it out and scale the inputs yourself"
        )
    # Statistics that are not finite get a warning of ours.
    with np.errstate(all="ignore"):
        return Scalings(kind, *_READERS[kind](stream))


_Sides = tuple[dict[int, Scaling], dict[int, Scaling]]
Statistics = tuple[NDArray[Any], NDArray[Any]]
Target = tuple[float, float] | None


def _statistics(stream: _Stream) -> Statistics:
    first, second = (stream.array() for _ in range(2))
    if first.shape != second.shape:
        raise FileFormatError(f"its statistics have {first.size} and {second.size} values")
    return first, second


def _target(stream: _Stream, kind: int) -> Target:
    if kind != _MIN_MAX:
        return None
    low, high = stream.float64(), stream.float64()
    if low == high:
        raise FileFormatError(f"its target range, {low} to {high}, is empty")
    return low, high


def _scaling(statistics: Statistics, target: Target) -> Scaling:
    if target is None:
        mean, deviation = (each.astype(np.float64) for each in statistics)
        constant = _places(statistics[1] <= _SMALLEST_SPREAD)
        return Scaling(mean, np.maximum(deviation, _SMALLEST_SPREAD), constant=constant)
    (least, most), (low, high) = statistics, target
    # DL4J widens a narrow range at its upper end, in the stored type, whose rounding then shows.
    widened = most + (np.maximum(most - least, _SMALLEST_SPREAD) - (most - least))
    spread = (widened - least).astype(np.float64)
    usable = np.where(spread == 0, _SMALLEST_SPREAD, spread)
    return Scaling(least.astype(np.float64), usable / (high - low), low, empty=_places(spread == 0))


def _places(flags: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(np.flatnonzero(flags).tolist())


def _statistics_reader(kind: int, multiple: bool) -> Callable[[_Stream], _Sides]:
    def read(stream: _Stream) -> _Sides:
        has_labels = stream.boolean()
        inputs, outputs = (stream.int32(), stream.int32()) if multiple else (1, 1)
        target = _target(stream, kind)
        features = {i: _scaling(_statistics(stream), target) for i in range(inputs)}
        labels = range(outputs if has_labels else 0)
        return features, {i: _scaling(_statistics(stream), target) for i in labels}

    return read


def _image(stream: _Stream) -> _Sides:
    target = _target(stream, _MIN_MAX)
    return {0: _scaling((np.array(0.0), np.array(stream.float64())), target)}, {}


def _hybrid(stream: _Stream) -> _Sides:
    def statistics() -> Statistics | None:
        return _statistics(stream) if stream.int32() else None

    def strategy() -> tuple[int, Target]:
        kind = stream.int32()
        return kind, _target(stream, kind)

    def by_index(item: Callable[[], Any]) -> dict[int, Any]:
        return {stream.int32(): item() for _ in range(stream.int32())}

    fitted = by_index(statistics), by_index(statistics)
    shared = strategy(), strategy()
    own = by_index(strategy), by_index(strategy)
    result: _Sides = ({}, {})
    for side in (0, 1):
        for index, values in fitted[side].items():
            kind, target = own[side].get(index, shared[side])
            if not kind:
                kind, target = shared[side]
            if kind and values:
                result[side][index] = _scaling(values, target)
    return result


_READERS: dict[str, Callable[[_Stream], _Sides]] = {
    "STANDARDIZE": _statistics_reader(_STANDARDIZE, multiple=False),
    "MIN_MAX": _statistics_reader(_MIN_MAX, multiple=False),
    "MULTI_STANDARDIZE": _statistics_reader(_STANDARDIZE, multiple=True),
    "MULTI_MIN_MAX": _statistics_reader(_MIN_MAX, multiple=True),
    "IMAGE_MIN_MAX": _image,
    "MULTI_HYBRID": _hybrid,
}
