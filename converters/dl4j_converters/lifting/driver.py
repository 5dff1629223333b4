"""Builds the whole network: its inputs, each layer's steps, and its outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import keras

import dl4j_converters.lifting.rules  # noqa: F401  (registers the rules)
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError, first_few
from dl4j_converters.lifting import assembly, layout, walk
from dl4j_converters.lifting.builder import Draft, Lift, Step
from dl4j_converters.lifting.held import Held
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.network.graph import Network
from dl4j_converters.network.tensors import Order, source_order
from dl4j_converters.network.types import TensorType, format_shape
from dl4j_layers.keras_internals import maker_of

NetworkClass = Literal["MultiLayerNetwork", "ComputationGraph"]


@dataclass(frozen=True, eq=False)
class Lifted:
    network: Network
    # By vertex, and by preprocessor within one. `placing.parameters_of` takes their weights.
    steps: Mapping[str, Step]
    # For each input and output, the Keras model's axis that each of DL4J's holds.
    input_orders: Sequence[Order]
    output_orders: Sequence[Order]
    warnings: Sequence[str]
    # Where DL4J would not train these layers as Keras does.
    training_differences: Sequence[str]

    @property
    def origins(self) -> dict[str, Any]:
        """By vertex, the Keras layer that it computes."""
        return {
            name: step.origin
            for name, step in self.steps.items()
            if step.origin and name in self.network.vertices
        }


def lift(
    model: keras.Model, *, channels_first: bool = False, restore_as: NetworkClass | None = None
) -> Lifted:
    if restore_as not in (None, *get_args(NetworkClass)):
        choices = " or ".join(map(repr, get_args(NetworkClass)))
        raise ValueError(f"restore_as must be {choices}, not {restore_as!r}")
    graph, origin = walk.graph_of(model), origin_of(model)
    if restore_as is None and origin and origin.network and not origin.network.is_sequential:
        restore_as = "ComputationGraph"
    _check_edges(graph)
    may_chain = restore_as != "ComputationGraph" and len(graph.inputs) == len(graph.outputs) == 1
    trains = model.compiled and restore_as != "MultiLayerNetwork"
    draft, inputs, outputs = _drafted(graph, Draft(may_chain, trains), None)
    is_chain = may_chain and assembly.is_chain(assembly.used_steps(draft, outputs))
    if restore_as == "MultiLayerNetwork" and not is_chain:
        raise UnsupportedError(_why_no_chain(draft, outputs))
    doubts = _about_channels(draft, inputs) if channels_first else []
    if channels_first or is_chain != may_chain:
        draft, inputs, outputs = _drafted(
            graph, Draft(is_chain, trains), draft.channel_axes if channels_first else None
        )
    steps = assembly.used_steps(draft, outputs)
    is_double = any(each.dtype == "float64" for each in (*model.weights, *graph.outputs))
    network = assembly.network_of(
        steps, inputs, outputs, "float64" if is_double else "float32", is_chain
    )
    return Lifted(
        network,
        steps,
        [x.order for x in inputs],
        [y.order for y in outputs],
        doubts,
        list(dict.fromkeys(draft.training_differences)),
    )


def _check_edges(graph: Any) -> None:
    for kind, tensors in (("input", graph.inputs), ("output", graph.outputs)):
        for tensor in tensors:
            if len(tensor.shape) < 2:
                raise UnsupportedError(
                    f"its {kind} {maker_of(tensor).name!r} has no axis beside the batch, which "
                    "DL4J needs; give it the shape (1,)"
                )


def _drafted(
    graph: Any, draft: Draft, channel_axes: Mapping[str, int] | None
) -> tuple[Draft, list[Held], list[Held]]:
    """With `channel_axes`, which an earlier draft found, the edges are channels-first."""
    inputs = []
    for tensor in graph.inputs:
        name, shape = draft.names.fresh(maker_of(tensor).name), tensor.shape[1:]
        stays = channel_axes is None or channel_axes.get(name) == 0
        order = _edge_order(len(shape), stays)
        kind = TensorType(tuple(shape[axis] for axis in order))
        inputs.append(Held(name, kind, order, input_axes=(name, order)))
    try:
        results = walk.run_model(Lift(draft, graph, graph.name), graph, inputs)
    except walk.RefusedLayersError as error:
        lines = "".join(f"\n  {fault}" for fault in error.faults)
        raise UnsupportedError(f"DL4J cannot compute all of it exactly:{lines}") from None
    outputs: list[Held] = []
    for tensor, y in zip(graph.outputs, results, strict=True):
        edge = Lift(draft, None, maker_of(tensor).name)
        if y.is_masked:
            edge.trains_otherwise(
                "its mask reaches the loss, and DL4J would count the masked steps"
            )
        stays = channel_axes is None or y.channel_axis == 0
        y = layout.arranged(edge, y, _edge_order(y.rank, stays))
        if not assembly.can_be_output(draft, y) or y.vertex in [each.vertex for each in outputs]:
            identity = node("ActivationLayer", activation="identity")
            y = edge.add(identity, y, role="output")
        outputs.append(y)
    return draft, inputs, outputs


def _edge_order(rank: int, stays: bool) -> Order:
    return source_order(rank) if stays else layout.leading(rank, rank - 1)


def _why_no_chain(draft: Draft, outputs: Sequence[Held]) -> str:
    vertices = assembly.vertex_names(assembly.used_steps(draft, outputs))
    cause = (
        f"it needs the vertices {first_few(list(map(repr, vertices)), 5)}"
        if draft.wants_chain
        else "it has several inputs or outputs"
    )
    if draft.wants_chain and not vertices:
        cause = "that class fails when its first layers only rearrange or overwrite the input"
    return f"it cannot be a MultiLayerNetwork, since {cause}; restore it as a ComputationGraph"


def _about_channels(draft: Draft, inputs: Sequence[Held]) -> list[str]:
    return [
        f"no layer shows that the last axis of input {x.vertex!r} holds its channels. It is moved "
        f"all the same, so Java takes {format_shape((x.shape[-1], *x.shape[:-1]))} for Keras's "
        f"{format_shape(x.shape)}; if that is wrong, leave out channels_first"
        for x in inputs
        if x.rank > 1 and draft.channel_axes.get(x.vertex) not in (0, x.rank - 1)
    ]
