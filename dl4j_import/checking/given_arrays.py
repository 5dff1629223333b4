"""Arrays that the user gives, in memory or as files."""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.containers.entries import loose_file
from dl4j_converters.errors import FileFormatError, ShapeError, located
from dl4j_converters.nd4j_arrays import looks_like_array, read_array

Array = NDArray[Any]
ArraySource = Array | str | os.PathLike[str]
Arrays = ArraySource | Sequence[ArraySource] | Mapping[str, ArraySource]


def gather(
    arrays: Arrays, names: Sequence[str], what: str, aliases: Sequence[str] = ()
) -> list[Array]:
    """One array for each of `names`, from arrays or files, by name or in order.

    `aliases` are the same names in another spelling.
    """
    spelled = {a: name for a, name in zip(aliases, names, strict=False) if a not in names}
    if isinstance(arrays, Mapping):
        found = [(spelled.get(k, k), x) for k, item in arrays.items() for _, x in _read(item)]
        if sorted(key for key, _ in found) != sorted(names):
            raise ShapeError(f"{what} arrays are named {list(arrays)}, but must be {list(names)}")
    else:
        items = arrays if isinstance(arrays, list | tuple) else [arrays]
        found = [(spelled.get(k, k), x) for item in items for k, x in _read(item)]
    if len(found) != len(names):
        raise ShapeError(f"{len(found)} {what} arrays were given for {', '.join(map(repr, names))}")
    by_name = dict(found)
    if set(by_name) == set(names):
        return [by_name[name] for name in names]
    for (key, _), name in zip(found, names, strict=True):
        if key in names and key != name:
            raise ShapeError(
                f"the {what} array named {key!r} is in the place of {name!r}; name all of them "
                f"{list(names)}, or give them in that order"
            )
    return [array for _, array in found]


def count_arrays(arrays: Arrays) -> int:
    if isinstance(arrays, Mapping):
        return len(arrays)
    return sum(
        len(_read(item)) for item in (arrays if isinstance(arrays, list | tuple) else [arrays])
    )


def _read(source: Any) -> list[tuple[str, Array]]:
    if not isinstance(source, str | os.PathLike):
        return [("", _numeric(source))]
    with located(os.fspath(source)):
        entry = loose_file(source)
        data = entry.read()
        if looks_like_array(data[:1024]):
            with entry.stream() as stream:
                return [("", read_array(stream).values)]
        try:
            stored = np.load(io.BytesIO(data), allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return [("", _numeric(stored))]
            return [(key, _numeric(stored[key])) for key in stored.files]
        except (ValueError, EOFError, OSError, zipfile.BadZipFile):
            raise FileFormatError("it is not a whole .npy, .npz or ND4J array of numbers") from None


def _numeric(values: Any) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise ShapeError(f"expected a batch of numbers, not {array.dtype} of shape {array.shape}")
    return array
