"""Rewrites a stored normalizer so that another release scales with it as its own did."""

from __future__ import annotations

import io
import struct

import numpy as np

from dl4j_converters.errors import ModelError, UnsupportedError
from dl4j_converters.formats.dl4j.normalizer_choice import as_release
from dl4j_converters.nd4j_arrays import write_vector
from dl4j_converters.normalizers.serializer import NORMALIZER_MAGIC, Scalings, read_normalizer

NORMALIZER = "normalizer.bin"
# Just above the deviation that counts as 0, in float32 too.
_CLEAR_OF_ZERO = 1 + 2e-7


def for_release(data: bytes, source: int, target: int) -> bytes:
    """Releases differ in what they divide a constant column by, so that divisor is stored."""
    try:
        stored = read_normalizer(data)
    except ModelError:
        return data
    wanted = as_release(stored, source)
    if _scale_alike(wanted, as_release(stored, target)):
        return data
    if stored.kind in ("STANDARDIZE", "MULTI_STANDARDIZE"):
        data = _standardizer(wanted)
    if not _scale_alike(wanted, as_release(read_normalizer(data), target)):
        raise UnsupportedError(
            "the new release would scale the normalizer's constant columns differently. Build the "
            "normalizer into the network: `load` with normalize=True, and then `save`"
        )
    return data


def _standardizer(normalizer: Scalings) -> bytes:
    file, kind = io.BytesIO(), normalizer.kind.encode()
    file.write(NORMALIZER_MAGIC + struct.pack(">iH", 1, len(kind)) + kind)
    file.write(struct.pack("?", bool(normalizer.outputs)))
    if normalizer.kind == "MULTI_STANDARDIZE":
        file.write(struct.pack(">ii", len(normalizer.inputs), len(normalizer.outputs) or -1))
    for scaling in normalizer.scalings:
        spread = scaling.spread.copy()
        spread.flat[list(scaling.constant)] *= _CLEAR_OF_ZERO
        is_single = np.array_equal(scaling.center, scaling.center.astype(np.float32))
        for vector in (scaling.center, spread):
            # Every release reads this header.
            write_vector(file, vector.astype(np.float32 if is_single else np.float64), "JAVACPP")
    return file.getvalue()


def _scale_alike(first: Scalings, second: Scalings) -> bool:
    return all(
        np.allclose([a.center, a.spread], [b.center, b.spread], 1e-6, 0, equal_nan=True)
        for a, b in zip(first.scalings, second.scalings, strict=True)
    )
