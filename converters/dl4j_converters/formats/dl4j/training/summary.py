"""Training settings in a few words, for reports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.description import TrainingSummary
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.fields import Fields
from dl4j_converters.formats.dl4j.training.parameters import Rule, rules
from dl4j_converters.formats.dl4j.training.settings import read_settings
from dl4j_converters.formats.dl4j.training.updaters import NO_OP, STATE_ARRAYS
from dl4j_converters.network.node import label
from dl4j_converters.network.support import is_supported


def summarize(checkpoint: Dl4jModel) -> tuple[TrainingSummary | None, dict[str, tuple[int, str]]]:
    """For the network, and for each vertex the size of its updater state and its settings."""
    network = checkpoint.network
    if not is_supported(network):
        return None, {}
    grouped: dict[str, list[Rule]] = defaultdict(list)
    by_vertex: dict[str, tuple[int, str]] = {}
    try:
        for rule in rules(network, Fields(network.settings).count("iterationCount", 0)):
            grouped[rule.slot.vertex].append(rule)
        by_vertex = {name: _of_vertex(grouped[name]) for name in network.order}
        settings = read_settings(checkpoint)
    except ModelError as error:
        return TrainingSummary(notes=(f"not carried over: {error}",)), by_vertex
    for name, mode in settings.normalizations.items():
        if grouped[name]:
            size, words = by_vertex[name]
            by_vertex[name] = size, f"{words}, {mode.kind} gradients per {mode.scope}"
    losses = tuple(
        each["kind"] if isinstance(each, dict) else label(each) for each in settings.losses
    )
    length = settings.truncation.length if settings.truncation else None
    counters = settings.iteration, settings.epoch
    return TrainingSummary(
        losses, settings.order, *counters, length, (), settings.repeats
    ), by_vertex


def _of_vertex(own: Sequence[Rule]) -> tuple[int, str]:
    size = sum(STATE_ARRAYS[rule.updater["kind"]] * rule.slot.parameter.size for rule in own)
    words = dict.fromkeys(
        word for rule in own if rule.updater is not NO_OP for word in _words(rule)
    )
    return size, ", ".join(words) or ("no updater" if own else "")


def _words(rule: Rule) -> Iterator[str]:
    def size(value: Any) -> str:
        return f"({value['kind']} schedule)" if isinstance(value, dict) else f"{value:g}"

    yield f"{rule.updater['kind']} {size(rule.updater['rate'])}"
    yield from (f"{term['kind']} {size(term['coefficient'])}" for term in rule.penalties)
    yield from (f"{constraint['kind']} constraint" for constraint in rule.constraints)
    yield from ["weight noise"] if rule.noise else []
