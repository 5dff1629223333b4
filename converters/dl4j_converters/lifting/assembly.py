"""Puts the steps that the rules drafted together as a Network."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from dl4j_converters.authoring.builder import GraphBuilder
from dl4j_converters.authoring.factory import node
from dl4j_converters.lifting.builder import Draft, Step
from dl4j_converters.lifting.held import Held
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Layer, Preprocessor, Vertex, label
from dl4j_converters.nodes.vertices import LayerVertex

# The layers that give back their input's memory.
_IN_PLACE = ("ActivationLayer", "DropoutLayer", "PReLULayer", "Cropping")


def used_steps(draft: Draft, outputs: Sequence[Held]) -> dict[str, Step]:
    """Those that an output depends on."""
    used = {y.vertex for y in outputs}
    for name, step in reversed(draft.steps.items()):
        if name in used:
            used.update(x.vertex for x in step.inputs)
    return {name: step for name, step in draft.steps.items() if name in used}


def can_be_output(draft: Draft, y: Held) -> bool:
    """An input cannot, and a preprocessor belongs to the layer after it."""
    return y.vertex in draft.steps and not isinstance(draft.steps[y.vertex].operation, Preprocessor)


def vertex_names(steps: Mapping[str, Step]) -> list[str]:
    return [name for name, step in steps.items() if isinstance(step.operation, Vertex)]


def is_chain(steps: Mapping[str, Step]) -> bool:
    """For one input and one output: only a vertex could join two branches."""
    return not vertex_names(steps) and not passes_input_on(steps)


def passes_input_on(steps: Mapping[str, Step]) -> bool:
    """A MultiLayerNetwork fails if the caller's array is still handed on after its first layer."""
    chain = [step.operation for step in steps.values()]
    rest = list(dropwhile(lambda each: isinstance(each, Preprocessor), chain))
    return len(rest) > 1 and all(
        isinstance(each, Preprocessor) or label(each).startswith(_IN_PLACE) for each in rest[:2]
    )


def network_of(
    steps: Mapping[str, Step],
    inputs: Sequence[Held],
    outputs: Sequence[Held],
    dtype: str,
    as_chain: bool,
) -> Network:
    builder = GraphBuilder(dtype=dtype).add_inputs(*(x.vertex for x in inputs))
    for x in inputs:
        builder.set_input_type(x.vertex, x.type.shape)
    leads = _leading_preprocessors(steps)
    absorbed = {name for names in leads.values() for name in names}
    chosen = {name: _composed([steps[n].operation for n in names]) for name, names in leads.items()}
    for name, step in steps.items():
        first = steps[leads[name][0]] if leads.get(name) else step
        sources, operation = [x.vertex for x in first.inputs], step.operation
        if isinstance(operation, Layer):
            builder.add_layer(name, operation, *sources).set_preprocessor(name, chosen[name])
        elif isinstance(operation, Vertex):
            builder.add_vertex(name, operation, *sources)
        elif name not in absorbed:
            builder.add_vertex(name, node("PreprocessorVertex", pre_processor=operation), *sources)
    builder.set_outputs(*(y.vertex for y in outputs))
    network = builder.build(allow_disconnected=True, check_output_layers=False)
    # The builder, like DL4J's, adds a preprocessor that does nothing after a pooled sequence.
    vertices = {
        name: replace(vertex, pre_processor=None)
        if isinstance(vertex, LayerVertex) and chosen[name] is None
        else vertex
        for name, vertex in network.vertices.items()
    }
    if not as_chain:
        return replace(network, vertices=vertices)
    settings = {k: v for k, v in network.settings.items() if k != "defaultconfiguration"}
    return replace(network, vertices=vertices, settings=settings, is_sequential=True)


def _leading_preprocessors(steps: Mapping[str, Step]) -> dict[str, list[str]]:
    """By layer, the preprocessors before it whose results nothing else reads."""
    readers = Counter(x.vertex for step in steps.values() for x in step.inputs)
    leads: dict[str, list[str]] = {}
    for name, step in steps.items():
        if isinstance(step.operation, Layer):
            leads[name], source = [], step.inputs[0].vertex
            while (
                source in steps
                and isinstance(steps[source].operation, Preprocessor)
                and readers[source] == 1
            ):
                leads[name].insert(0, source)
                source = steps[source].inputs[0].vertex
    return leads


def _composed(preprocessors: Sequence[Any]) -> Any:
    if len(preprocessors) < 2:
        return next(iter(preprocessors), None)
    return node("ComposableInputPreProcessor", input_pre_processors=preprocessors)
