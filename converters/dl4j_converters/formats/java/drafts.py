"""What a list builder and a graph builder have in common."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.java.catalog import has_method, is_a
from dl4j_converters.formats.java.inference import InputType
from dl4j_converters.formats.java.inheritance import (
    Json,
    inherit_constraints,
)
from dl4j_converters.formats.java.network_calls import Chain, plain
from dl4j_converters.formats.java.objects import builder_fields, opened, to_json
from dl4j_converters.formats.java.values import Call, Place, refusal

_OF_EACH_LAYER = """seed miniBatch minimize optimizationAlgo maxNumLineSearchIterations stepFunction
    numIterations useRegularization useDropConnect learningRatePolicy lrPolicyDecayRate
    lrPolicySteps lrPolicyPower dataType"""
_TOP_LEVEL = {
    "backprop": ["backprop"],
    "pretrain": ["pretrain"],
    "backpropType": ["backpropType"],
    "tBPTTForwardLength": ["tbpttFwdLength"],
    "tBPTTBackwardLength": ["tbpttBackLength"],
    "tBPTTLength": ["tbpttFwdLength", "tbpttBackLength"],
    "legacyBatchScaledL2": ["legacyBatchScaledL2"],
    "validateOutputLayerConfig": ["validateOutputLayerConfig"],
}
INPUT_TYPES = ("convolutional", "convolutionalFlat", "feedForward", "recurrent")
PENALTIES = ("regularization", "regularizationBias")


@dataclass
class Part:
    """A layer or vertex, with the call that added it."""

    tree: Json
    call: Call
    before: Json | None = None
    inputs: list[str] = field(default_factory=list)
    is_layer: bool = True


class Draft:
    java_class = ""

    def __init__(self, chain: Chain, release: int) -> None:
        self.chain, self.release = chain, release
        self.top: Json = {"backpropType": "Standard", "tbpttFwdLength": 20, "tbpttBackLength": 20}
        if release <= release_index("beta3"):
            self.top |= {"backprop": True, "pretrain": False}
        self.overrides = release >= release_index("M1")
        self.types: list[InputType] = []
        self._layers: dict[int, Json] = {}
        self._settings: dict[int, Json] = {}

    def take(self, call: Call) -> None:
        call = replace(call, arguments=[opened(each, call.place) for each in call.arguments])
        is_own = call.name not in (*INPUT_TYPES, "new")
        if is_own and not has_method(self.java_class, call.name, self.release):
            raise self.unknown(call)
        if call.name in _TOP_LEVEL and len(call.arguments) == 1:
            self.top |= dict.fromkeys(_TOP_LEVEL[call.name], self.json(call.arguments[0]))
        else:
            self.take_own(call)

    def take_own(self, call: Call) -> None:
        raise NotImplementedError

    def finished(self) -> Json:
        raise NotImplementedError

    def unknown(self, call: Call) -> Exception:
        return refusal(
            call.place,
            f"the call {call.name}(...) is not known on the {self.java_class} of DL4J "
            f"{RELEASES[self.release]}. Check the release, or save the network from Java",
        )

    def json(self, value: Any) -> Any:
        return to_json(value, self.release)

    def plain(self, values: list[Any]) -> list[Any]:
        return plain(values, self.release)

    def layer(self, value: Any, place: Place) -> Json:
        """One Java object is one tree, so a layer that is added twice shares its sizes."""
        if id(value) not in self._layers:
            tree = self.json(value)
            if not isinstance(tree, dict) or not is_a(tree, "Layer", self.release):
                raise refusal(place, "this call needs a built layer")
            self._layers[id(value)] = tree
        return self._layers[id(value)]

    def settings(self, order: float) -> Json:
        """The fields of the NeuralNetConfiguration.Builder at that point of the program."""
        calls = [call for call in self.chain.setters if call.order < order]
        if len(calls) not in self._settings:
            self._settings[len(calls)] = builder_fields(calls, self.release)
        return self._settings[len(calls)]

    def conf(self, layer: Json | None, settings: Json) -> Json:
        conf = {key: settings[key] for key in _OF_EACH_LAYER.split() if key in settings}
        if self.release <= release_index("0.9.1"):
            # The builder never hands its own value on.
            conf["leakyreluAlpha"] = 0.0
        if layer:
            inherit_constraints(layer, settings)
        return {"layer": layer, **conf, "variables": []}

    def header(self, *keys: str) -> Json:
        settings = self.settings(self.chain.end)
        return self.top | {key: settings[key] for key in ("dataType", *keys) if key in settings}
