"""The JSON that a NeuralNetConfiguration.Builder and its list or graph builder would write."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dl4j_converters.errors import Choice, ChoiceError, located, require_settled
from dl4j_converters.formats.dl4j.codec import decode_node
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.java.catalog import has_method, is_a
from dl4j_converters.formats.java.inference import Inference, InputType, flat_image
from dl4j_converters.formats.java.inheritance import (
    Body,
    Json,
    inherit,
    inherit_constraints,
    set_name,
)
from dl4j_converters.formats.java.network_calls import Chain, flattened, input_type, plain
from dl4j_converters.formats.java.objects import builder_fields, made, to_json
from dl4j_converters.formats.java.questions import ask
from dl4j_converters.formats.java.values import Call, Instance, Place, refusal
from dl4j_converters.network.node import Vertex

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
_INPUT_TYPES = ("convolutional", "convolutionalFlat", "feedForward", "recurrent")
_PENALTIES = ("regularization", "regularizationBias")


def configuration(builder: Instance, release: str) -> Json:
    """Raises a ChoiceError for all unknown values at once, or refuses with the line at fault."""
    chain, index = Chain.of(builder), release_index(release)
    draft = (_Graph if chain.is_graph else _List)(chain, index)
    choices: dict[str, Choice] = {}
    with _gathering(choices):
        if chain.doubts:
            raise ask(chain.doubts)
    with _gathering(choices):
        draft.settings(chain.end)
    for call in chain.calls:
        with _gathering(choices):
            draft.take(call)
    require_settled(choices.values())
    return draft.finished()


@contextmanager
def _gathering(choices: dict[str, Choice]) -> Iterator[None]:
    try:
        yield
    except ChoiceError as error:
        for choice in error.choices:
            choices.setdefault(choice.keyword(choice.candidates[0]), choice)


@dataclass
class _Part:
    """A layer or vertex, with the call that added it."""

    tree: Json
    call: Call
    before: Json | None = None
    inputs: list[str] = field(default_factory=list)
    is_layer: bool = True


class _Draft:
    java_class = ""

    def __init__(self, chain: Chain, release: int) -> None:
        self.chain, self.release = chain, release
        self.top: Json = {"backpropType": "Standard", "tbpttFwdLength": 20, "tbpttBackLength": 20}
        if release <= release_index("beta3"):
            self.top |= {"backprop": True, "pretrain": False}
        self.overrides = release >= release_index("M1")
        self._layers: dict[int, Json] = {}
        self._settings: dict[int, Json] = {}

    def take(self, call: Call) -> None:
        is_own = call.name not in (*_INPUT_TYPES, "new", "addPreProcessors")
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


class _List(_Draft):
    java_class = "NeuralNetConfiguration.ListBuilder"

    def __init__(self, chain: Chain, release: int) -> None:
        super().__init__(chain, release)
        self.parts: dict[int, _Part] = {}
        self.preprocessors: dict[int, Json | None] = {}
        self.input: InputType | None = None
        self.image: tuple[Call, InputType] | None = None
        if release == release_index("0.6.0"):
            self.top |= {"backprop": False, "pretrain": True}
        if release == release_index("beta3"):
            self.top["legacyBatchScaledL2"] = False

    def take(self, call: Call) -> None:
        if call.name != "list":
            super().take(call)
            return
        self.json(flattened(call.arguments))
        for index, layer in enumerate(flattened(call.arguments)):
            self.parts[index] = _Part(self.layer(layer, call.place), call)

    def take_own(self, call: Call) -> None:
        match call.name, call.arguments:
            case "layer", [layer] if self.release > release_index("0.9.1"):
                # DL4J does not count the layers that were given to list().
                counted = [i for i, part in self.parts.items() if part.call.name != "list"]
                self._add(max(counted, default=-1) + 1, layer, call)
            case "layer", [index, layer]:
                self._add(self.plain([index])[0], layer, call)
            case "inputPreProcessor", [index, before]:
                self.preprocessors[self.plain([index])[0]] = self.json(before)
            case "inputPreProcessors", [dict(all_before)]:
                self.preprocessors = {int(i): each for i, each in self.json(all_before).items()}
            case "setInputType", [value]:
                self.input = None if value is None else input_type(value, call.place, self.release)
            case name, sizes if name in _INPUT_TYPES:
                value = Instance(f"InputType.{name}", sizes, call.place)
                self.input = input_type(value, call.place, self.release)
            case "overrideNinUponBuild", [value]:
                self.overrides = self.plain([value])[0]
            case ("cnnInputSize", [*sizes]) | ("new", [_, *sizes]) if len(
                flattened(sizes)
            ) == 3 and self.release <= release_index("0.8.0"):
                self.image = call, flat_image(*self.plain(flattened(sizes)))
            case "inputType" | "dataType", _:
                # The list builder's data type gives way to that of the network's builder.
                pass
            case _:
                raise self.unknown(call)

    def _add(self, index: int, layer: Any, call: Call) -> None:
        # A layer that replaces another keeps the settings of the earlier call.
        earlier = self.parts.get(index)
        self.parts[index] = _Part(self.layer(layer, call.place), earlier.call if earlier else call)

    def finished(self) -> Json:
        if sorted(self.parts) != list(range(len(self.parts) or 1)):
            cause = f"the layers must be numbered from 0 without a gap, not {sorted(self.parts)}"
            raise refusal(self.chain.place, cause)
        parts = [self.parts[index] for index in range(len(self.parts))]
        # Each layer has a copy of the builder, but all copies share the lists of penalties.
        last = self.settings(self.chain.end)
        shared = {key: last[key] for key in _PENALTIES if key in last}
        settings = [self.settings(part.call.order) | shared for part in parts]
        for index, part in enumerate(parts):
            if Body(part.tree)["layerName"] is None:
                set_name(part.tree, f"layer{index}")
            inherit(part.tree, settings[index], self.release)
        inference = Inference(self.release, self.overrides)
        if self.image:
            self._set_up_images(parts, *self.image)
        if not self.input and not self.preprocessors.get(0):
            self.input = inference.implied_input(parts[0].tree)
        if self.input:
            self._infer(parts, self.input, inference)
        return self.header() | {
            "confs": [self.conf(p.tree, each) for p, each in zip(parts, settings, strict=True)],
            "inputPreProcessors": {str(i): each for i, each in self.preprocessors.items() if each},
        }

    def _infer(self, parts: list[_Part], first: InputType, inference: Inference) -> None:
        given = first
        for index, part in enumerate(parts):
            with located(f"{part.call.place}: layer {index}"):
                before = self.preprocessors.get(index)
                self.preprocessors[index], given = inference.through_layer(part.tree, before, given)
            follows_1d = index and inference.is_any(parts[index - 1].tree, "Convolution1DLayer")
            is_dense = inference.is_any(part.tree, "DenseLayer")
            if follows_1d and is_dense and first.axes == 1 and inference.since("M1"):
                # DL4J takes the length of the network's input here, which seldom fits.
                Body(part.tree)["nIn"] = first.tensor.spatial[0] or -1

    def _set_up_images(self, parts: list[_Part], call: Call, image: InputType) -> None:
        """ConvolutionLayerSetup agrees with an input type only for the usual order of layers."""
        inference = Inference(self.release, overrides=True)
        allowed = "ConvolutionLayer"
        for index, part in enumerate(parts):
            is_late = call.name == "new" and part.call.order > call.order
            if is_late or not inference.is_any(part.tree, allowed):
                cause = f"this sizing is not followed for layer {index}. Use setInputType instead"
                raise refusal(call.place, cause)
            allowed = "DenseLayer OutputLayer RBM"
            if not inference.is_any(part.tree, allowed):
                allowed += " ConvolutionLayer SubsamplingLayer LocalResponseNormalization"
                allowed += " ActivationLayer BatchNormalization"
        self.preprocessors.pop(0, None)
        self._infer(parts, image, inference)


class _Graph(_Draft):
    java_class = "ComputationGraphConfiguration.GraphBuilder"

    def __init__(self, chain: Chain, release: int) -> None:
        super().__init__(chain, release)
        self.parts: dict[str, _Part] = {}
        self.preprocessors: dict[str, Json] = {}
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.types: list[InputType] = []
        self.last: list[str] = []

    def take_own(self, call: Call) -> None:
        match call.name, flattened(call.arguments):
            case "addInputs", [*names]:
                self.inputs += self.plain(names)
                self.last = self.inputs[-1:]
            case "setOutputs", [*names]:
                self.outputs = self.plain(names)
            case "setInputTypes" | "addPreProcessors", [*types]:
                self.types += [input_type(each, call.place, self.release) for each in types if each]
            case "inputPreProcessor", [name, before]:
                self.preprocessors[self.plain([name])[0]] = self.json(before)
            case "addLayer" | "layer" | "appendLayer", [name, layer, *rest]:
                has_step = bool(rest) and (rest[0] is None or _is_made(rest[0]))
                before = self.json(rest.pop(0)) if has_step else None
                self._add(name, _Part(self.layer(layer, call.place), call, before), rest)
            case "addVertex" | "appendVertex", [name, vertex, *rest]:
                self._add(name, _Part(self.json(vertex), call, is_layer=False), rest)
            case _:
                raise self.unknown(call)

    def _add(self, name: Any, part: _Part, sources: list[Any]) -> None:
        name, *part.inputs = map(str, self.plain([name, *sources]))
        if part.call.name.startswith("append"):
            part.inputs = self.last
        if name in self.parts:
            raise refusal(part.call.place, f"the graph already has a vertex named {name!r}")
        self.parts[name], self.last = part, [name]
        if len(part.inputs) > 1 and self._takes_one(part):
            merge = _Part(made("MergeVertex", self.release), part.call, None, part.inputs, False)
            self.parts[f"{name}-merge"], part.inputs = merge, [f"{name}-merge"]

    def _takes_one(self, part: _Part) -> bool:
        if part.is_layer or self.release < release_index("0.9.0"):
            return part.is_layer
        return decode_node(Vertex, part.tree).max_inputs == 1

    def finished(self) -> Json:
        last = self.settings(self.chain.end)
        for name, part in self.parts.items():
            settings = self.settings(part.call.order) if part.is_layer else last
            is_shared = self.release <= release_index("beta7")
            if is_shared and any(settings.get(key) != last.get(key) for key in _PENALTIES):
                cause = "the network's penalties change after this layer is added. Set them first"
                raise refusal(part.call.place, cause)
            inherit(part.tree, settings, self.release)
            if part.is_layer:
                set_name(part.tree, name)
                part.before = self.preprocessors.pop(name, part.before)
        for name in self.preprocessors:
            raise refusal(
                self.chain.place, f"a preprocessor is set for {name!r}, which is no layer"
            )
        if self.types:
            self._infer()
        return self.header("legacyBatchScaledL2") | {
            "defaultConfiguration": self.conf(None, last),
            "networkInputs": self.inputs,
            "networkOutputs": self.outputs,
            "vertexInputs": {name: part.inputs for name, part in self.parts.items()},
            "vertices": {name: self._vertex(part) for name, part in self.parts.items()},
        }

    def _vertex(self, part: _Part) -> Json:
        if not part.is_layer:
            return part.tree
        conf = self.conf(part.tree, self.settings(part.call.order))
        fields = {"layerConf": conf, "preProcessor": part.before}
        if self.release <= release_index("alpha"):
            return {"LayerVertex": fields}
        return {"@class": "org.deeplearning4j.nn.conf.graph.LayerVertex", **fields}

    def _infer(self) -> None:
        if len(self.types) != len(self.inputs):
            cause = f"the graph has {len(self.inputs)} inputs, but {len(self.types)} input types"
            raise refusal(self.chain.place, cause)
        known = dict(zip(self.inputs, self.types, strict=True))
        inference = Inference(self.release, self.overrides)
        links = TopologicalSorter({name: part.inputs for name, part in self.parts.items()})
        # The reader names a cycle or a loose link.
        with suppress(CycleError):
            for name in links.static_order():
                part = self.parts.get(name)
                if not part or not part.inputs or not all(each in known for each in part.inputs):
                    continue
                given = [known[each] for each in part.inputs]
                with located(f"{part.call.place}: vertex {name!r}"):
                    if part.is_layer:
                        found = inference.through_layer(part.tree, part.before, given[0])
                        part.before, known[name] = found
                    else:
                        known[name] = inference.through_vertex(part.tree, given)


def _is_made(value: Any) -> bool:
    """Tells a preprocessor from the name of an input."""
    return isinstance(value, Instance) and "processor" in value.kind.lower()
