"""Answers what a model's file leaves open from its recording. What is stated stays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from dl4j_converters.building import open_choices
from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.masks import maskable_inputs
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.types import Shape, common_shape
from dl4j_converters.options import Options
from dl4j_import.api.settings import KEY_OF_NAME
from dl4j_import.migration.corrections import Correction
from dl4j_import.migration.recorded import Recorded
from dl4j_import.migration.recorded_calls import comparable, replay_converted
from dl4j_import.migration.recorded_cases import data_of, plain, read_state, require_sound

_TRIED = ("dl4j_version", "pretrained_embeddings", "helpers")


def settled(recorded: Recorded, stated: Correction, options: Options) -> Correction:
    """Gives the values that the recording adds to the corrections."""
    facts: dict[str, Any] = {}
    if "release" not in stated and recorded.network.release in RELEASES:
        facts["dl4j_version"] = recorded.network.release
    if "helpers" not in stated and recorded.network.helpers is False:
        facts["helpers"] = False
    network = read_state(recorded, recorded.network.model, replace(options, **facts)).network
    require_sound(recorded, network)
    if "input_shape" not in stated and (shapes := _needed_shapes(recorded, network)):
        facts["input_shapes"] = shapes
    types = infer_types(network, facts.get("input_shapes", options.input_shapes))
    if "masks" not in stated and not types.errors:
        # Padding in training says nothing about how the program asks, if it was seen to ask.
        fed = recorded.network.calls or recorded.network.steps
        masked = {network.inputs[i] for each in fed for i, name in enumerate(each.masks) if name}
        if names := tuple(name for name in maskable_inputs(network, types) if name in masked):
            facts["masks"] = names
    may_differ = "helpers" not in stated and recorded.network.helpers is None
    facts |= _by_arrays(recorded, replace(options, **facts), may_differ)
    return {KEY_OF_NAME[name]: value for name, value in facts.items()}


def _needed_shapes(recorded: Recorded, network: Network) -> list[Shape] | None:
    """None if the arrays fit the shapes that the file gives, whose open sizes then stay open."""
    types, every = infer_types(network), (*recorded.network.calls, *recorded.network.steps)
    seen = [[x.shape[1:] for x in data_of(recorded, fed, network, types)] for fed in every]
    seen = [shapes for shapes in seen if not infer_types(network, shapes).errors]
    if not seen:
        return None
    shapes = [_common(each) for each in zip(*seen, strict=True)]
    if not types.errors and all(
        common_shape(types.known[name].shape, shape) is not None
        for each in seen
        for name, shape in zip(network.inputs, each, strict=True)
    ):
        return None
    known = infer_types(network, seen[0]).known
    any_length = [
        shape if len(shape) != 2 else (None, shape[1]) if kind.channels_last else (shape[0], None)
        for shape, kind in zip(shapes, (known[name] for name in network.inputs), strict=True)
    ]
    tried: list[list[Shape]] = [any_length, shapes, seen[0]]
    return next(each for each in tried if not infer_types(network, each).errors)


def _common(shapes: Sequence[Shape]) -> Shape:
    alike = [shape for shape in shapes if len(shape) == len(shapes[0])]
    return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*alike, strict=True))


def _by_arrays(recorded: Recorded, options: Options, tries_helpers: bool) -> dict[str, Any]:
    """Tries each answer. A question stays open unless the answers that agree are all the same."""
    model = read_state(recorded, recorded.network.model, options)
    answers = {
        choice.option: [candidate.value for candidate in choice.candidates]
        for choice in open_choices(model, plain(options))
        if choice.option in _TRIED
    }
    if tries_helpers and (model.follows_helpers or model.refusals):
        answers["helpers"] = [True, False]
    if not (answers and (calls := comparable(recorded))):
        return {}
    agreeing = []
    for values in product(*answers.values()):
        tried = dict(zip(answers, values, strict=True))
        try:
            if replay_converted(recorded, calls, replace(options, **tried)).agrees:
                agreeing.append(tried)
        except ModelError:
            continue
    return {name: agreeing[0][name] for name in answers if len({a[name] for a in agreeing}) == 1}
