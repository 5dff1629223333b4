"""Sorts the calls that make one network, and refuses what could change it unseen."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from dl4j_converters.formats.java.inference import InputType, flat_image, sequence, vector
from dl4j_converters.formats.java.objects import opened, to_json
from dl4j_converters.formats.java.questions import ask
from dl4j_converters.formats.java.values import (
    Call,
    Constant,
    Instance,
    Place,
    Unknown,
    as_unknown,
    refusal,
)
from dl4j_converters.network.types import TensorType

# These change no number, so their arguments are not asked for.
_HARMLESS = re.compile(
    r"(set)?((training|inference)WorkspaceMode|cacheMode|cudnnAlgoMode)|validateTbpttConfig"
    r"|allowDisconnected|allowNoOutput|toString|hashCode",
    re.IGNORECASE,
)
_READS = re.compile(r"(get|is|to)[A-Z].*|get|size|clone|conf|equals|keySet|values|entrySet")
_CHANGES_A_CONFIGURATION = re.compile(r"(set|add|put|remove|clear|replace|reset).*")
# Its other setters are for weights, data and listeners.
_CHANGES_A_NETWORK = re.compile(r"set(LearningRate|Layers?|LayerWiseConfigurations|Conf)")
_GIVES_A_CONFIGURATION = re.compile(r"conf|get\w*Conf(ig|igurations?)?")
_AS_BUILDER_CALLS = {
    "addPreProcessors": "setInputTypes",
    "setBackprop": "backprop",
    "setPretrain": "pretrain",
    "setBackpropType": "backpropType",
    "setTbpttFwdLength": "tBPTTForwardLength",
    "setTbpttBackLength": "tBPTTBackwardLength",
}
_WAY_OUT = "Convert a model or JSON that the program has saved"


@dataclass(frozen=True)
class Chain:
    place: Place
    is_graph: bool
    # Those on the NeuralNetConfiguration.Builder, and those on its list or graph builder.
    setters: list[Call]
    calls: list[Call]
    # The unknown conditions of the calls that are left out.
    doubts: list[Unknown]
    # The order of the call of `build`.
    end: int

    @classmethod
    def of(cls, builder: Instance) -> Chain:
        if builder.arguments:
            raise refusal(builder.place, f"this builder copies another configuration. {_WAY_OUT}")
        opener = _opener(builder)
        inner: Instance = opener.result
        _refuse_escape(inner)
        builds = [call for call in inner.calls if call.name == "build"]
        if not builds:
            cause = "no code that can be followed calls build() on this network's builder"
            raise refusal(inner.place, f"{cause}. {_WAY_OUT}")
        setters = [call for call in _effective(builder) if call is not opener]
        setters = [call for call in setters if call.name != "seed" or _is_plain_seed(call)]
        calls = sorted([*_effective(inner), *inner.uses], key=lambda call: call.order)
        for call in [*builder.uses, *inner.uses]:
            if call.target != "ConvolutionLayerSetup":
                raise refusal(call.place, f"the builder is handed to other code here. {_WAY_OUT}")
        first, last = builds[0].order, builds[-1].order
        for call in [*setters, *calls]:
            if first < call.order < last:
                cause = "the builder is changed here, and builds a second network"
                raise refusal(call.place, f"{cause}. Give each network a builder of its own")
        setters = [call for call in setters if call.order < first]
        if late := [call for call in calls if call.order > first and opener.name != "list"]:
            raise refusal(late[0].place, f"this changes the graph after it is built. {_WAY_OUT}")
        calls = [call for call in calls if call.order < first]
        for build in builds:
            calls += _later_calls(build.result)
        doubts = [call.doubt for call in [*setters, *calls] if call.doubt]
        setters, calls = ([call for call in each if not call.doubt] for each in (setters, calls))
        is_graph = opener.name == "graphBuilder"
        return cls(
            builder.place, is_graph, setters, calls if is_graph else [opener, *calls], doubts, first
        )


def _opener(builder: Instance) -> Call:
    _refuse_escape(builder)
    openers = [call for call in builder.calls if call.name in ("list", "graphBuilder")]
    if len(openers) == 1:
        return openers[0]
    if doubts := [call.doubt for call in openers if call.doubt]:
        raise ask(doubts)
    if openers:
        cause = "the builder starts a second network here. Give each network a builder of its own"
        raise refusal(openers[1].place, cause)
    cause = "no code that can be followed calls list() or graphBuilder() on this builder"
    raise refusal(builder.place, f"{cause}. {_WAY_OUT}")


def _refuse_escape(value: Instance) -> None:
    if value.escaped:
        cause = "the network's configuration is handed to code that cannot be followed"
        raise refusal(value.escaped, f"{cause}. {_WAY_OUT}")


def _is_plain_seed(call: Call) -> bool:
    return not call.doubt and all(isinstance(each, int) for each in call.arguments)


def _effective(builder: Instance) -> list[Call]:
    calls = []
    for call in builder.calls:
        if call.name.startswith("get"):
            _refuse_changes(call.result)
        elif not _HARMLESS.fullmatch(call.name) and not (
            call.name == "build" and builder.kind in ("ListBuilder", "GraphBuilder")
        ):
            calls.append(call)
    return calls


def _later_calls(built: Instance) -> list[Call]:
    """Those changes to a built configuration that its builder could have made as well."""
    _refuse_escape(built)
    followed = [call for call in built.calls if call.name in _AS_BUILDER_CALLS]
    _refuse_changes(built, but=followed)
    for use in built.uses:
        if use.target in ("MultiLayerNetwork", "ComputationGraph"):
            _refuse_changes(use.result, is_network=True)
    return [replace(call, name=_AS_BUILDER_CALLS[call.name]) for call in followed]


def _refuse_changes(value: Any, is_network: bool = False, but: Sequence[Call] = ()) -> None:
    """Looks through getters too, as in `net.getLayer(0).conf().getLayer().setNOut(3)`."""
    if not isinstance(value, Instance):
        return
    for use in value.uses:
        if str(use.target).startswith("TransferLearning"):
            raise refusal(use.place, f"transfer learning changes the network here. {_WAY_OUT}")
    changes = _CHANGES_A_NETWORK if is_network else _CHANGES_A_CONFIGURATION
    for call in value.calls:
        if changes.fullmatch(call.name) and not _HARMLESS.fullmatch(call.name) and call not in but:
            cause = f"{call.name}(...) changes the network after it is built"
            raise refusal(call.place, f"{cause}. {_WAY_OUT}")
        if _READS.fullmatch(call.name) and call.result is not value:
            stays = is_network and not _GIVES_A_CONFIGURATION.fullmatch(call.name)
            _refuse_changes(call.result, stays)


def flattened(arguments: list[Any]) -> list[Any]:
    """Java takes an array in place of several arguments."""
    return [item for each in arguments for item in (each if isinstance(each, list) else [each])]


def plain(values: list[Any], release: int) -> list[Any]:
    """Numbers, names and enums. What a library's method returned is asked for."""
    unknown = [as_unknown(each) for each in values if isinstance(each, Unknown | Instance)]
    if unknown:
        raise ask(unknown)
    return [each.name if isinstance(each, Constant) else to_json(each, release) for each in values]


def input_type(value: Any, place: Place, release: int) -> InputType:
    if isinstance(value, Unknown):
        raise ask([value])
    name = value.kind.rpartition(".")[2].removeprefix("InputType") if hasattr(value, "kind") else ""
    arguments = value.arguments if isinstance(value, Instance) else []
    is_known = name.lower().startswith(("feedforward", "recurrent", "convolutional"))
    if isinstance(value, Instance):
        _refuse_changes(value)
    arguments = plain([opened(each, place) for each in arguments], release) if is_known else []
    layout = next((each for each in arguments if isinstance(each, str)), None)
    match name.lower(), [each for each in arguments if isinstance(each, int)]:
        case "feedforward", [size]:
            return vector(size, layout)
        case "recurrent", [size, *steps]:
            return sequence(size, next(iter(steps), None), layout)
        case "convolutionalflat", [height, width, channels]:
            return flat_image(height, width, channels)
        case "convolutional", [height, width, channels]:
            return InputType(TensorType.of(channels, (height, width), layout == "NHWC"))
        case "convolutional3d", [depth, height, width, channels]:
            return InputType(TensorType.of(channels, (depth, height, width), layout != "NCDHW"))
    raise refusal(place, "this input type is not known. State it with a method of InputType")
