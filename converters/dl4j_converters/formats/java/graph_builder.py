"""The calls of a graph builder, which makes a ComputationGraph's configuration."""

from __future__ import annotations

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dl4j_converters.errors import located
from dl4j_converters.formats.dl4j.codec import decode_node
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.java.drafts import PENALTIES, Draft, Part
from dl4j_converters.formats.java.inference import Inference
from dl4j_converters.formats.java.inheritance import (
    Json,
    inherit,
    set_name,
)
from dl4j_converters.formats.java.network_calls import Chain, flattened, input_type
from dl4j_converters.formats.java.objects import made
from dl4j_converters.formats.java.values import Call, Instance, refusal
from dl4j_converters.network.node import Vertex


class GraphDraft(Draft):
    java_class = "ComputationGraphConfiguration.GraphBuilder"

    def __init__(self, chain: Chain, release: int) -> None:
        super().__init__(chain, release)
        self.parts: dict[str, Part] = {}
        self.preprocessors: dict[str, Json] = {}
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.last: list[str] = []

    def take_own(self, call: Call) -> None:
        match call.name, flattened(call.arguments):
            case "addInputs", [*names]:
                self.inputs += self.plain(names)
                self.last = self.inputs[-1:]
            case "setOutputs", [*names]:
                self.outputs = self.plain(names)
            case "setInputTypes", [*types]:
                self.types += [input_type(each, call.place, self.release) for each in types if each]
            case "inputPreProcessor", [name, before]:
                self.preprocessors[self.plain([name])[0]] = self.json(before)
            case "setInputPreProcessors", [dict(all_before)]:
                self.preprocessors = self.json(all_before)
            case "addLayer" | "layer" | "appendLayer", [name, layer, *rest]:
                has_step = bool(rest) and (rest[0] is None or _is_made(rest[0]))
                before = self.json(rest.pop(0)) if has_step else None
                self._add(name, Part(self.layer(layer, call.place), call, before), rest)
            case "addVertex" | "appendVertex", [name, vertex, *rest]:
                self._add(name, Part(self.json(vertex), call, is_layer=False), rest)
            case "removeVertex", [name, *with_links] if len(with_links) < 2:
                self._remove(*self.plain([name, *with_links]))
            case _:
                raise self.unknown(call)

    def _add(self, name: Any, part: Part, sources: list[Any]) -> None:
        name, *part.inputs = map(str, self.plain([name, *sources]))
        if part.call.name.startswith("append"):
            part.inputs = self.last
        if name in self.parts:
            raise refusal(part.call.place, f"the graph already has a vertex named {name!r}")
        self.parts[name], self.last = part, [name]
        if len(part.inputs) > 1 and self._takes_one(part):
            merge = Part(made("MergeVertex", self.release), part.call, None, part.inputs, False)
            self.parts[f"{name}-merge"], part.inputs = merge, [f"{name}-merge"]

    def _remove(self, name: str, with_links: bool = True) -> None:
        self.parts.pop(name, None)
        self.inputs = [each for each in self.inputs if each != name]
        if with_links:
            self.preprocessors.pop(name, None)
            self.outputs = [each for each in self.outputs if each != name]
            for part in self.parts.values():
                part.inputs = [each for each in part.inputs if each != name]

    def _takes_one(self, part: Part) -> bool:
        if part.is_layer or self.release < release_index("0.9.0"):
            return part.is_layer
        return decode_node(Vertex, part.tree).max_inputs == 1

    def finished(self) -> Json:
        last = self.settings(self.chain.end)
        for name, part in self.parts.items():
            settings = self.settings(part.call.order) if part.is_layer else last
            is_shared = self.release <= release_index("beta7")
            if is_shared and any(settings.get(key) != last.get(key) for key in PENALTIES):
                cause = "the network's penalties change after this layer is added. Set them first"
                raise refusal(part.call.place, cause)
            inherit(part.tree, settings, self.release)
            if part.is_layer:
                set_name(part.tree, name, self.release)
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

    def _vertex(self, part: Part) -> Json:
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
