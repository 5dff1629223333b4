"""Builds the whole model: its inputs, each vertex in DL4J's order, and its outputs."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import keras
from numpy.typing import NDArray

import dl4j_converters.lowering.rules  # noqa: F401  (registers the rules)
from dl4j_converters import progress
from dl4j_converters.errors import ModelError, UnsupportedError, located
from dl4j_converters.lowering import bindings, colours, image_masks, layout, policies
from dl4j_converters.lowering.builder import Builder, Graph
from dl4j_converters.lowering.index_checks import passes_nan_on, with_nan_for_bad_indices
from dl4j_converters.lowering.mask_checks import checked, checks_at_output, with_masks_checked
from dl4j_converters.lowering.normalizers import denormalized, normalized
from dl4j_converters.lowering.origin import Origin, marked_name, remember
from dl4j_converters.network import parameters
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import Names
from dl4j_converters.network.tensors import Tensor, Value, one_or_list, order_for
from dl4j_converters.network.traversal import holds
from dl4j_converters.network.types import Shape, TensorType
from dl4j_converters.nodes.outputs import CnnLossLayer, LossLayer, OutputLayer, RnnLossLayer
from dl4j_converters.normalizers.serializer import Scalings
from dl4j_converters.options import Options
from dl4j_layers.inference import class_for
from dl4j_layers.keras_internals import allow_unfreezing, maker_of
from dl4j_layers.precision import keep_all_digits

_FRAMES_PER_VERTEX = 20


@dataclass(frozen=True)
class Blueprint:
    """All that is known of a model before Keras starts."""

    name: str
    network: Network
    types: Mapping[str, TensorType]
    parameters: NDArray[Any]
    # By input, the shape of its mask.
    masked_inputs: Mapping[str, Shape]
    normalizer: Scalings | None
    release: str | None


def build_model(blueprint: Blueprint, options: Options) -> tuple[keras.Model, list[str]]:
    """The model, and the warnings of its rules."""
    network, types, flat = blueprint.network, blueprint.types, blueprint.parameters
    names = Names([*network.inputs, *network.vertices])
    policy = keras.DTypePolicy(options.dtype_policy or flat.dtype.name)
    try:
        keep_all_digits(policy.variable_dtype)
    except ValueError as error:
        raise UnsupportedError(str(error)) from error
    graph = Graph(policy.variable_dtype, names, states=[] if options.carry_state else None)
    graph.reference_kernels = options.kernels == "reference"
    swapped = tuple(colours.colour_inputs(network, types)) if options.swap_red_blue else ()
    data, masks = _add_inputs(blueprint, graph, options, swapped)
    graph.masks = list(masks.values()) if checks_at_output(network) else []
    slots: dict[str, dict[str, parameters.Slot]] = defaultdict(dict)
    for slot in parameters.layout(network):
        slots[slot.vertex][slot.parameter.name] = slot
    if policy.name != graph.dtype:
        graph.mixed = dict.fromkeys(policies.mixed_vertices(network, slots), policy.name)
    values = dict(graph.inputs)
    for done, name in enumerate(network.order):
        progress.report("Building layers", done, len(network.order))
        inputs = [values[source] for source in network.vertex_inputs[name]]
        values[name] = _lower_vertex(network, Builder(graph, name, slots[name]), inputs)
    bindings.check_complete(list(parameters.layout(network)), graph.bindings)
    bindings.assign(graph.bindings, flat)

    outputs = [
        _output(Builder(graph, name, names_vertex=False), values[name], index, blueprint, options)
        for index, name in enumerate(network.outputs)
    ]
    if options.expose_activations:
        outputs += [layout.as_source(Builder(graph, n), values[n]).tensor for n in network.order]
    if graph.states == []:
        raise UnsupportedError(
            "it has no recurrent layer that keeps a state, so there is no state to carry"
        )
    states = graph.states or []
    inputs = [*data, *masks.values(), *(before for before, _ in states)]
    outputs += [after for _, after in states]
    model_name = marked_name(blueprint.name, options.channels_last)
    with deep_recursion(len(network.order)):
        try:
            model = keras.Model(one_or_list(inputs), one_or_list(outputs), name=model_name)
        except ValueError as error:
            if "not connected to `outputs`" not in str(error):
                raise
            raise UnsupportedError(
                f"an input or a mask reaches no output, which Keras {keras.__version__} does not "
                "allow and 3.16 does; run: pip install --upgrade keras"
            ) from error
        if (cls := class_for(model)) is not keras.Model:
            model = cls(model.input, model.output, name=model_name)
    # `compile` scales the loss if the model itself has this policy.
    model.dtype_policy = policy if policy.name == "mixed_float16" else graph.dtype
    allow_unfreezing(model)
    origin = Origin(
        tuple(graph.bindings),
        names.of,
        types,
        options.channels_last,
        graph.scheduled_dropout,
        {
            name: index
            for name in network.outputs
            if (index := _mask_input(network, values, name, blueprint)) is not None
        },
        blueprint.release,
        network,
        blueprint.masked_inputs,
        dict(_loss_masks(network, values, model)),
        input_scalings=blueprint.normalizer.inputs if blueprint.normalizer else {},
        output_scalings=blueprint.normalizer.outputs if blueprint.normalizer else {},
        swapped_inputs=swapped,
    )
    remember(model, origin)
    return model, graph.warnings


def _add_inputs(
    blueprint: Blueprint, graph: Graph, options: Options, swapped: tuple[str, ...]
) -> tuple[list[Tensor], dict[str, Tensor]]:
    network, types, data, masks = blueprint.network, blueprint.types, [], {}
    scalings = blueprint.normalizer.inputs if blueprint.normalizer else {}
    for index, name in enumerate(network.inputs):
        build, kind = Builder(graph, name), types[name]
        order = order_for(kind, options.channels_last)
        # float16 holds neither large indices nor most raw data.
        is_raw = kind.indices or index in scalings
        dtype = "float32" if is_raw and graph.dtype == "float16" else graph.dtype
        data.append(keras.Input([kind.shape[i] for i in order], dtype=dtype, name=build.name()))
        value = Value(data[-1], kind, order)
        if name in swapped:
            value = colours.swapped(build, value)
        if name in blueprint.masked_inputs:
            masks[f"{name}_mask"], mask = _add_mask(build, blueprint, order)
            value = value.with_mask(mask)
        with located(f"input {name!r}"):
            graph.inputs[name] = (
                normalized(build, value, scalings[index]) if index in scalings else value
            )
    return data, masks


def _add_mask(
    build: Builder, blueprint: Blueprint, order: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    """The model's input, and the same as the rules hold it. An image's has the image's order."""
    names, shape = build.graph.names, blueprint.masked_inputs[build.vertex]
    name = names.fresh(f"{names.of[build.vertex]}_mask")
    sizes = shape if len(shape) == 1 else [shape[axis] for axis in order]
    given = keras.Input(sizes, dtype=build.dtype, name=name)
    mask = given if checks_at_output(blueprint.network) else checked(build, given, [given])
    if len(shape) == 1:
        return given, layout.reshape(build, mask, (-1, 1), "mask")
    return given, image_masks.moved(build, mask, order, image_masks.ORDER)


def _mask_input(
    network: Network, values: Mapping[str, Value], name: str, blueprint: Blueprint
) -> int | None:
    """The index of the model input whose mask reaches the vertex `name` unchanged, if any."""
    reaching = [values[source].mask for source in network.vertex_inputs.get(name, ())]
    for index, masked in enumerate(blueprint.masked_inputs):
        if any(mask is values[masked].mask for mask in reaching):
            return len(network.inputs) + index
    return None


def _loss_masks(
    network: Network, values: Mapping[str, Value], model: keras.Model
) -> Iterator[tuple[str, str | None]]:
    """Without a label mask, these layers weigh their loss with the feature mask that they get."""
    for name in filter(network.vertices.__contains__, network.outputs):
        if holds(network.vertices[name], RnnLossLayer | CnnLossLayer):
            mask = values[network.vertex_inputs[name][0]].mask
        elif holds(network.vertices[name], OutputLayer | LossLayer):
            mask = values[name].mask if len(values[name].order) == 1 else None
        else:
            continue
        if mask is not None:
            layer = maker_of(mask)
            yield name, layer.name if layer in model.operations else None


def _lower_vertex(network: Network, build: Builder, inputs: list[Value]) -> Value:
    if build.vertex in network.outputs:
        # Center loss reads its layer's input.
        inputs = [build.widened(value) for value in inputs]
        if passes_nan_on(network.vertices[build.vertex]):
            inputs = [with_nan_for_bad_indices(build, value) for value in inputs]
            inputs = [with_masks_checked(build, network.vertices[build.vertex], x) for x in inputs]
    with located(f"vertex {build.vertex!r}"):
        try:
            value = layout.with_known_sizes(
                build, build.lower(network.vertices[build.vertex], *inputs)
            )
        except ValueError as error:
            raise ModelError(f"Keras cannot build it: {error}") from error
        if build.graph.names.of[build.vertex] in build.graph.named:
            return value
        # A vertex that computes nothing can still be found by its name.
        identity = build.layer(keras.layers.Identity, dtype=value.tensor.dtype)
        return value.holding(identity(value.tensor))


def _output(
    build: Builder, value: Value, index: int, blueprint: Blueprint, options: Options
) -> Tensor:
    value, vertex = build.widened(value), blueprint.network.vertices.get(build.vertex)
    if vertex and not passes_nan_on(vertex):
        value = with_nan_for_bad_indices(build, value)
    if blueprint.normalizer and index in blueprint.normalizer.outputs:
        with located(f"output {build.vertex!r}"):
            value = denormalized(build, value, blueprint.normalizer.outputs[index])
    return layout.arranged(build, value, order_for(value.type, options.channels_last)).tensor


@contextmanager
def deep_recursion(vertices: int) -> Iterator[None]:
    """Keras recurses once per layer of depth while it maps a graph."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _FRAMES_PER_VERTEX * vertices)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
