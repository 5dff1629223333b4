"""The statistics that NormalizerStandardize and NormalizerMinMaxScaler take from training data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import ModelError, ShapeError
from dl4j_converters.normalizers.serializer import Statistics

Batches = NDArray[Any] | Iterable[NDArray[Any]]


def mean_and_deviation(data: Batches, mask: Batches | None) -> Statistics:
    """The population's deviation. Sums are float64, so that the batch size does not matter."""
    count, mean, squares = 0, np.zeros(()), np.zeros(())
    for rows in _rows(data, mask):
        step, total = rows.mean(0, np.float64) - mean, count + len(rows)
        squares = squares + len(rows) * (rows.var(0, np.float64) + step**2 * count / total)
        mean, count = mean + step * len(rows) / total, total
    return mean.astype(rows.dtype), np.sqrt(squares / count).astype(rows.dtype)


def least_and_most(data: Batches, mask: Batches | None) -> Statistics:
    least, most = zip(*((rows.min(0), rows.max(0)) for rows in _rows(data, mask)), strict=True)
    return np.min(least, 0), np.max(most, 0)


def _rows(data: Batches, mask: Batches | None) -> Iterator[NDArray[Any]]:
    """Each batch with one column for each entry of axis 1, without its masked steps."""
    masks = repeat(None) if mask is None else _batches(mask)
    first, is_empty = None, True
    for batch, steps in zip(_batches(data), masks, strict=mask is not None):
        first = first or batch.shape
        if batch.ndim < 2 or (batch.ndim, batch.shape[1]) != (len(first), first[1]):
            earlier = "" if first == batch.shape else f" after {first}"
            raise ShapeError(
                "each batch must be an array of [examples, features, ...] with the same features; "
                f"found the shape {batch.shape}{earlier}"
            )
        rows = np.moveaxis(batch, 1, -1)
        if steps is not None:
            if batch.ndim != 3 or steps.shape != rows.shape[:2]:
                raise ShapeError(
                    "a mask is [examples, steps], for sequences of [examples, features, steps]; "
                    f"found {steps.shape} for {batch.shape}"
                )
            rows = rows[steps != 0]
        rows = rows.reshape(-1, batch.shape[1])
        rows = rows if rows.dtype == np.float64 else rows.astype(np.float32, copy=False)
        if (spoilt := np.flatnonzero(~np.isfinite(rows).all(0))).size:
            raise ModelError(f"the training data has NaN or infinite values in column {spoilt[0]}")
        if len(rows):
            is_empty = False
            yield rows
    if is_empty:
        raise ModelError("there is no training data to fit the normalizer on")


def _batches(data: Batches) -> Iterator[NDArray[Any]]:
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise TypeError("expected an array or batches; read a CSV file with Table().arrays(file)")
    return map(np.asarray, [data] if hasattr(data, "shape") else data)
