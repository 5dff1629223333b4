"""The scaling of one input or output, as plain numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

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
