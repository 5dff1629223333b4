"""The layout of updaterState.bin."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from dl4j_converters.formats.dl4j.training.parameters import Rule
from dl4j_converters.formats.dl4j.training.settings import Settings
from dl4j_converters.formats.dl4j.training.updaters import STATE_ARRAYS
from dl4j_converters.network.parameters import Slot
from dl4j_converters.nodes.initializers import WeightInitEmbedding


@dataclass(frozen=True)
class StateLayout:
    size: int
    # For a parameter's offset in the flat vector, where each of its state arrays lies.
    slots: dict[int, list[Slot]]
    starts: dict[int, float]


def state_layout(settings: Settings) -> StateLayout:
    """Neighbours with equal updaters form a block, which stores one whole array after another."""
    offset, slots, starts = 0, dict[int, list[Slot]](), {}
    for block in _blocks(settings):
        for _ in range(STATE_ARRAYS[block[0].updater["kind"]]):
            for rule in block:
                slots.setdefault(rule.slot.offset, []).append(_state_slot(rule.slot, offset))
                starts[rule.slot.offset] = rule.updater.get("start", 0.0)
                offset += rule.slot.parameter.size
    return StateLayout(offset, slots, starts)


def _state_slot(slot: Slot, offset: int) -> Slot:
    """The gradient of a pretrained table is column-major even where the table is not."""
    if isinstance(slot.parameter.initial, WeightInitEmbedding):
        slot = replace(slot, parameter=replace(slot.parameter, order="F"))
    return replace(slot, offset=offset)


def _blocks(settings: Settings) -> Iterator[list[Rule]]:
    def key(rule: Rule) -> Any:
        if not settings.has_blocks:
            return rule.slot.offset
        # The arrays that only pretraining reads form a block of their own.
        return rule.updater, not rule.slot.parameter.used and rule.slot.vertex

    return (list(block) for _, block in groupby(settings.rules, key))
