"""neuralODE4j's OdeVertex, around a model of its inner graph."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.errors import located
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.arithmetic import rescaled
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.network.naming import Names
from dl4j_converters.network.tensors import Value
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes import ode_solvers as solvers
from dl4j_converters.nodes.ode import OdeVertex
from dl4j_converters.nodes.ode_quirks import sees_only_start_time


@rule(OdeVertex)
def lower_ode(node: OdeVertex, build: Builder, *inputs: Value) -> Value:
    state, times = node.split(inputs)
    state = layout.channels_last(build, state, state.type.channels_last)
    dynamics = _dynamics(node, build, state)
    kind = node.output_type([x.type for x in inputs])
    many = len(kind.shape) > len(state.order)
    layer = build.layer(
        dl4j_layers.OdeVertex,
        dynamics,
        node.fixed_times,
        node.takes_time,
        return_sequences=many,
        interpolate=node.ode_forward_conf.interpolate_if_multi_step,
        **_solving(node),
    )
    tensors = state.tensor if times is None else [state.tensor, layout.plain(build, times).tensor]
    order = state.order
    if many:
        order = (1, 0) if len(order) == 1 else (0, *(axis + 1 for axis in order))
    return Value(layer(tensors), kind, order)


def _solving(node: OdeVertex) -> dict[str, Any]:
    forward, backward = node.solver, node.backward_solver
    like_java = isinstance(backward, solvers.DormandPrince54Solver)
    # Java's adjoint has a place for every parameter, and those that it skips stay zero.
    padding = sum(each.size for each in node.parameters() if not each.used) if like_java else 0
    own = {
        key: value for key, value in backward.limits().items() if value != forward.limits().get(key)
    }
    return {
        **forward.limits(),
        "method": "neuralODE4j"
        if isinstance(forward, solvers.DormandPrince54Solver)
        else "textbook",
        "iterations": getattr(forward, "nrof_iterations", None),
        "gradient": "adjoint" if backward.limits() else "direct",
        "time_gradient": getattr(node.ode_backward_conf, "need_time_gradient", False),
        "backward": own | ({"padding": padding} if padding else {}),
    }


def _dynamics(node: OdeVertex, outer: Builder, state: Value) -> Any:
    network = node.dynamics
    graph = replace(
        outer.graph,
        names=Names(network.vertices),
        inputs={},
        states=None,
        named=set(),
        warnings=[],
        scheduled_dropout={},
        mixed={},
    )

    def port(role: str, sizes: Any) -> Any:
        name = graph.names.fresh(role)
        return keras.Input(sizes, dtype=outer.dtype, name=name)

    ports = [Value(port("state", state.tensor.shape[1:]), state.type, state.order)]
    if node.takes_time:
        ports.append(Value(port("time", [1]), TensorType((1,)), (0,)))
    graph.inputs.update(zip(network.inputs, ports, strict=True))
    values = dict(graph.inputs)
    for name in network.order:
        build = Builder(graph, name, outer.slots, f"{outer.prefix}{name}-")
        with located(f"vertex {name!r}"):
            given = [values[source] for source in network.links[name]]
            if node.fixed_times and sees_only_start_time(network, name):
                start = rescaled(build, given[0].tensor, 0.0, node.fixed_times[0], "start")
                given = [given[0].holding(start)]
            values[name] = layout.with_known_sizes(
                build, build.lower(network.vertices[name], *given)
            )
    (end,) = network.outputs
    slope = layout.arranged(Builder(graph, end), values[end], state.order).tensor
    for warning in graph.warnings:
        outer.warn(warning)
    tensors = [each.tensor for each in ports]
    return keras.Model(
        tensors if node.takes_time else tensors[0], slope, name=outer.name("dynamics")
    )
