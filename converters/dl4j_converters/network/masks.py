"""Which inputs take a feature mask."""

from __future__ import annotations

from collections.abc import Collection

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import Types
from dl4j_converters.network.types import is_sequence


def masked_inputs(network: Network, types: Types, masks: bool | Collection[str]) -> tuple[str, ...]:
    sequences = tuple(name for name in network.inputs if is_sequence(types.known[name]))
    if not isinstance(masks, Collection):
        return sequences if masks else ()
    names = [masks] if isinstance(masks, str) else masks
    for name in names:
        if name not in sequences:
            raise ShapeError(
                f"{name!r} cannot take a mask; the sequence inputs are {list(sequences)}"
            )
    return tuple(name for name in sequences if name in names)
