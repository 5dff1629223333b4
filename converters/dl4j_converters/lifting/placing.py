"""Fills DL4J's parameter vector, through the bindings that lowering gives each layer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

import dl4j_converters.lowering.rules  # noqa: F401  (registers the rules)
from dl4j_converters import progress
from dl4j_converters.fit.write_back import store
from dl4j_converters.lifting.arithmetic import numbers
from dl4j_converters.lifting.builder import Step
from dl4j_converters.lifting.held import Held, inverse
from dl4j_converters.lowering.bindings import Binding, check_complete
from dl4j_converters.lowering.builder import Builder, Graph
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import Names
from dl4j_converters.network.parameters import Slot, layout
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.tensors import Value, source_order
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes.vertices import LayerVertex


def bindings_of(network: Network, steps: Mapping[str, Step]) -> list[Binding]:
    """Each holds the model's own variable where the parameter is one, and an array otherwise."""
    slots: dict[str, dict[str, Slot]] = defaultdict(dict)
    for slot in layout(network):
        slots[slot.vertex][slot.parameter.name] = slot
    types = infer_types(network, network.input_shapes).known
    bindings: list[Binding] = []
    for done, name in enumerate(slots):
        progress.report("Placing parameters", done, len(slots))
        given = [types[source] for source in network.links[name]]
        bindings += _lowered(network, name, given, steps[name], slots[name])
    check_complete(list(layout(network)), bindings)
    return bindings


def parameters_of(network: Network, bindings: Sequence[Binding]) -> NDArray[Any]:
    flat = np.zeros(sum(slot.parameter.size for slot in layout(network)), network.dtype)
    for binding in bindings:
        store(binding, binding.variable, binding.slot.view(flat), is_weight=True)
    return flat


def _lowered(
    network: Network, name: str, given: list[TensorType], step: Step, slots: Mapping[str, Slot]
) -> Iterator[Binding]:
    """Lowered alone, on an input laid out as in the model, a layer has the model's variables."""
    operation: Any = network.vertices[name]
    if isinstance(operation, LayerVertex):
        given = [operation.pre_processor.output_type(given)] if operation.pre_processor else given
        operation = operation.layer_conf.layer
    graph = Graph(network.dtype, Names([name]))
    inputs = [_as_value(x, kind, network.dtype) for x, kind in zip(step.inputs, given, strict=True)]
    Builder(graph, name, slots).lower(operation, *inputs)
    waiting = {
        key: [*each] if isinstance(each, list) else [each] for key, each in step.weights.items()
    }
    for binding in graph.bindings:
        values, shape = waiting[binding.slot.parameter.name].pop(0), tuple(binding.variable.shape)
        fits = tuple(values.shape) == shape
        yield replace(binding, variable=values if fits else numbers(values).reshape(shape))


def _as_value(x: Held, kind: TensorType, dtype: str) -> Value:
    order = inverse(x.order) if x.rank == len(kind.shape) else source_order(len(kind.shape))
    tensor = keras.Input([kind.shape[axis] for axis in order], dtype=dtype)
    if x.flattened is None:
        return Value(tensor, kind, order)
    shape, held = x.flattened
    return Value(tensor, kind, order, flattened=(tuple(shape[a] for a in held), inverse(held)))
