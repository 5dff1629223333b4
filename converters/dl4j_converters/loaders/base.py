"""What a pipeline needs of a loader."""

from __future__ import annotations

from collections.abc import Sequence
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
    raise TypeError(
        "expected an Images, Sentences, Sequences or Table loader, or a function, not "
        + type(loader).__name__
    )


def padded(
    sequences: Sequence[np.ndarray], ends: Sequence[int] | None = None, size: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """One batch of arrays whose first axis is time, and its mask, of at least `size` steps.

    Each starts at step 0, or else stops at its entry of `ends`.
    """
    ends = ends or [len(each) for each in sequences]
    first = sequences[0]
    batch = np.zeros((len(sequences), max(size, *ends), *first.shape[1:]), first.dtype)
    mask = np.zeros(batch.shape[:2], first.dtype)
    for index, (steps, end) in enumerate(zip(sequences, ends, strict=True)):
        batch[index, end - len(steps) : end] = steps
        mask[index, end - len(steps) : end] = 1
    return batch, mask
