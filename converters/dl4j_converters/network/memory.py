"""How much memory a network's arrays take."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class VertexMemory:
    """Counts of values. None is a size that is open or unknown."""

    parameters: int | None
    updater_state: int | None
    activations_per_example: int | None
    scratch_fixed: int = 0
    scratch_per_example: int = 0


@dataclass(frozen=True)
class MemoryUse:
    """Bytes. `activations` is for the whole batch, and `total` is `fixed + batch * per_example`."""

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


def memory_use(
    vertices: list[VertexMemory], batch_size: int, width: int, training: bool
) -> MemoryUse:
    """Training adds a gradient for every parameter and activation, and the updater's state."""
    parameters = _sum((each.parameters for each in vertices), width)
    gradients = parameters if training else 0
    state = _sum((each.updater_state for each in vertices), width) if training else 0
    activations = _sum((each.activations_per_example for each in vertices), width * (1 + training))
    # Vertices run one after another, so they share their scratch space.
    fixed = _sum(
        [parameters, gradients, state, width * max((v.scratch_fixed for v in vertices), default=0)]
    )
    per_example = _sum(
        [activations, width * max((v.scratch_per_example for v in vertices), default=0)]
    )
    total = _sum([fixed, _sum([per_example], batch_size)])
    return MemoryUse(
        parameters, gradients, state, _sum([activations], batch_size), fixed, per_example, total
    )
