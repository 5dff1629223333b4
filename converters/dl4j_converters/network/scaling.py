"""A data normalizer as plain numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scaling:
    """`(x - center) / spread + floor`; the arrays are scalars or lie along DL4J's axis 1."""

    center: NDArray[Any]
    spread: NDArray[Any]
    floor: float = 0.0
    # A standardizer's columns whose deviation is too small to divide by.
    constant: tuple[int, ...] = ()
    # A min-max scaler's columns whose range rounds to 0, where DL4J gives NaN.
    empty: tuple[int, ...] = ()


@dataclass(frozen=True)
class Normalizer:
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


@dataclass(frozen=True, eq=False)
class StatedNormalizer:
    """The base of the public class, for the options, which lie below the formats."""

    # The files that it was made from, which no output may replace.
    _files: tuple[str, ...] = field(default=(), repr=False, kw_only=True)
    # If it was fitted on a table: the names of its columns, and the same fit without rounding.
    _columns: Any = field(default=None, repr=False, kw_only=True)
    _in_float64: Any = field(default=None, repr=False, kw_only=True)
