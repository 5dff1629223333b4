"""What a pipeline needs of a loader."""

from __future__ import annotations

from functools import singledispatch
from typing import Any, Protocol

import numpy as np

from dl4j_converters.network.types import Shape


class Loader(Protocol):
    def arrays(self, items: Any, /) -> list[np.ndarray]:
        """What DL4J's own loader made of `items`, in DL4J's order of axes and not normalized."""


@singledispatch
def sized_for(loader: Any, shape: Shape | None, axes: tuple[str, ...] | None) -> Any:
    """`loader`, with what it leaves open taken from a model's input.

    `shape` and `axes` are in DL4J's order, without the batch axis, and None where the file does
    not tell them. A setting that contradicts them is a ShapeError.
    """
    raise TypeError(f"expected an Images, Sentences or Table loader, not {type(loader).__name__}")
