"""How much memory a network's arrays take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dl4j_converters.network.types import product


@dataclass(frozen=True)
class MemoryUse:
    """Sizes in bytes. `activations` is for the batch; `total` is `fixed + batch * per_example`."""

    parameters: int | None
    gradients: int | None
    updater_state: int | None
    activations: int | None
    fixed: int | None
    per_example: int | None
    total: int | None


def _sum(counts: Iterable[int | None], factor: int = 1) -> int | None:
    known = list(counts)
    return None if None in known else factor * sum(count or 0 for count in known)


def memory_use(layers: Sequence[Any], batch_size: int, dtype: str, training: bool) -> MemoryUse:
    """Counts the bytes of a report's layers. Training adds gradients and the updater's state."""
    width = np.dtype(dtype).itemsize
    parameters = _sum((each.parameter_count for each in layers), width)
    gradients = parameters if training else 0
    state = _sum((each.updater_state_count for each in layers), width) if training else 0
    activations = _sum(map(_activation_count, layers), 2 * width if training else width)
    # Layers run one after another, so they share their scratch space.
    scratch = [each.scratch_memory for each in layers if each.scratch_memory]
    fixed = _sum([parameters, gradients, state, width * max((m.fixed for m in scratch), default=0)])
    per_example = _sum([activations, width * max((m.per_example for m in scratch), default=0)])
    total = _sum([fixed, _sum([per_example], batch_size)])
    return MemoryUse(
        parameters, gradients, state, _sum([activations], batch_size), fixed, per_example, total
    )


def _activation_count(layer: Any) -> int | None:
    shape = layer.output_shape
    return None if shape is None else product([*shape, layer.rows_per_example])
