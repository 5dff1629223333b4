"""The calls of a list builder, which makes a MultiLayerNetwork's configuration."""

from __future__ import annotations

from typing import Any

from dl4j_converters.errors import located
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.java.catalog import is_a
from dl4j_converters.formats.java.drafts import INPUT_TYPES, PENALTIES, Draft, Part
from dl4j_converters.formats.java.inference import Inference, InputType, flat_image
from dl4j_converters.formats.java.inheritance import (
    Body,
    Json,
    inherit,
    set_name,
)
from dl4j_converters.formats.java.network_calls import Chain, flattened, input_type
from dl4j_converters.formats.java.values import Call, Instance, refusal


class ListDraft(Draft):
    java_class = "NeuralNetConfiguration.ListBuilder"

    def __init__(self, chain: Chain, release: int) -> None:
        super().__init__(chain, release)
        self.parts: dict[int, Part] = {}
        self.preprocessors: dict[int, Json | None] = {}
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
            self.parts[index] = Part(self.layer(layer, call.place), call)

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
                self.types = [input_type(value, call.place, self.release)] if value else []
            case name, sizes if name in INPUT_TYPES:
                value = Instance(f"InputType.{name}", sizes, call.place)
                self.types = [input_type(value, call.place, self.release)]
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
        self.parts[index] = Part(self.layer(layer, call.place), earlier.call if earlier else call)

    def finished(self) -> Json:
        if sorted(self.parts) != list(range(len(self.parts) or 1)):
            cause = f"the layers must be numbered from 0 without a gap, not {sorted(self.parts)}"
            raise refusal(self.chain.place, cause)
        parts = [self.parts[index] for index in range(len(self.parts))]
        # Each layer has a copy of the builder, but all copies share the lists of penalties.
        last = self.settings(self.chain.end)
        shared = {key: last[key] for key in PENALTIES if key in last}
        settings = [self.settings(part.call.order) | shared for part in parts]
        for index, part in enumerate(parts):
            body = Body(part.tree)
            if is_a(part.tree, "LastTimeStep", self.release):
                body.fill("layerName", Body(body["underlying"])["layerName"])
            if body["layerName"] is None and self.release >= release_index("0.8.0"):
                set_name(part.tree, f"layer{index}", self.release)
            inherit(part.tree, settings[index], self.release)
        inference = Inference(self.release, self.overrides)
        if self.image:
            self._set_up_images(parts, *self.image)
        implied = None if self.preprocessors.get(0) else inference.implied_input(parts[0].tree)
        if first := next(iter(self.types), implied):
            self._infer(parts, first, inference)
        return self.header() | {
            "confs": [self.conf(p.tree, each) for p, each in zip(parts, settings, strict=True)],
            "inputPreProcessors": {str(i): each for i, each in self.preprocessors.items() if each},
        }

    def _infer(self, parts: list[Part], first: InputType, inference: Inference) -> None:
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

    def _set_up_images(self, parts: list[Part], call: Call, image: InputType) -> None:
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
