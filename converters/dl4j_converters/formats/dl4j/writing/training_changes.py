"""Leaves out the training settings with which the newest release would take other steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.entry_names import LEFT_OUT_KEY
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.parameters import Rule
from dl4j_converters.formats.dl4j.training.settings import Settings, read_settings
from dl4j_converters.formats.dl4j.training.updaters import NO_OP
from dl4j_converters.formats.dl4j.writing.training_fields import UPDATERS, with_keys
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Layer, Unknown, release_fields, unread_fields
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.support import is_supported
from dl4j_converters.network.traversal import named_nodes, rewrite

_STANDING_STILL = {
    "iupdater": {"@class": UPDATERS["sgd"], "learningRate": 0.0},
    "regularization": [],
    "regularizationBias": [],
}
_TRAINING_KEYS = ("iupdater", "updater", "biasupdater", "constraints", "gradientnormalization")


def training_changes(source: Dl4jModel, upgraded: Network) -> list[str]:
    """How the newest release's steps with `upgraded` would differ from the source's."""
    newest = Dl4jModel(upgraded, None, release=len(RELEASES) - 1)
    found: list[str] = []
    for release in source.candidates:
        if release != newest.release:
            found += _changes(replace(source, release=release), newest)
    return list(dict.fromkeys(found))


def without_training(network: Network, changes: Sequence[str]) -> Network:
    """DL4J does not read a layer that has no updater, so each gets a rate of 0."""

    def change(node: Any) -> Any:
        if not isinstance(node, Layer) or isinstance(node, Unknown):
            return node
        has_updater = unread_fields(node).keys() & {"iupdater", "updater"}
        return with_keys(node, _STANDING_STILL, _TRAINING_KEYS) if has_updater else node

    key = folded_key(LEFT_OUT_KEY)
    return replace(
        network,
        vertices={name: rewrite(vertex, change) for name, vertex in network.vertices.items()},
        settings={**network.settings, key: list(changes)},
        spellings={**network.spellings, key: LEFT_OUT_KEY},
    )


def _changes(source: Dl4jModel, newest: Dl4jModel) -> Iterator[str]:
    old, new = _settings(source), _settings(newest)
    if old is None or new is None:
        is_legacy = source.release is not None and source.release <= release_index("beta3")
        if is_legacy or old is not None:
            yield "its step is not known to be the old release's"
        return
    rules = {(rule.slot.vertex, rule.slot.parameter.name): rule for rule in new.rules}
    for rule in old.rules:
        if twin := rules.get((rule.slot.vertex, rule.slot.parameter.name)):
            yield from _rule_changes(rule, twin, old)
    if old.order == "legacy" and old.mini_batch and old.normalizations:
        yield "it divides the gradient by the batch size before it normalizes or clips it"
    output = infer_types(source.network).known.get(source.network.outputs[0])
    if old.counts_labels != new.counts_labels and output and output.rows != 1:
        yield "it divides by the number of rows in the labels, and not by the batch size"
    if old.repeats != new.repeats:
        yield "it takes only one step on each batch"
    if old.truncation != new.truncation:
        yield "it truncates back-propagation through time in another way"
    if old.starved and any(rule.slot.vertex in old.starved for rule in filter(_learns, old.rules)):
        yield "it trains the branches beside a frozen layer"
    if any("applies_dropout" in release_fields(node) for _, node in named_nodes(source.network)):
        yield "it ignores dropout before pooling or an activation"


def _settings(model: Dl4jModel) -> Settings | None:
    try:
        return read_settings(model) if is_supported(model.network) else None
    except ModelError:
        return None


def _learns(rule: Rule) -> bool:
    return rule.updater is not NO_OP


def _rule_changes(old: Rule, new: Rule, settings: Settings) -> Iterator[str]:
    is_divided_late = settings.order == "legacy" and settings.mini_batch
    if {key: value for key, value in old.updater.items() if key != "saved_rate"} != new.updater:
        yield "it has no learning rate policies or momentum schedules of the old kind"
    # Only a step that is proportional to the gradient can be divided before or after.
    if is_divided_late and old.updater["kind"] not in ("sgd", "nesterovs"):
        yield "it divides by the batch size before the updater, and not after it"
    if settings.order != "modern" and any(
        is_divided_late or each["kind"] == "l1" for each in old.penalties
    ):
        yield "it adds the penalties at another point of the step"
    is_moved = old.slot.parameter.shape != new.slot.parameter.shape
    if old.constraints != new.constraints or (old.constraints and is_moved):
        yield "it applies the constraints along other axes"
    if old.noise != new.noise:
        yield "it applies DropConnect or weight noise to other parameters"
