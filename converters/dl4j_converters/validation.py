"""Finds everything that is wrong with a network."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from dl4j_converters.errors import ModelError, located
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Node, check_input_count, label, stored_class
from dl4j_converters.network.registry import is_built_in, simple_name
from dl4j_converters.network.shapes import InputShapes, infer_types
from dl4j_converters.network.structure import link_faults, unused
from dl4j_converters.network.support import is_opaque
from dl4j_converters.network.traversal import named_nodes
from dl4j_converters.nodes import activations
from dl4j_converters.nodes.outputs import ActivationOnly, OCNNOutputLayer, OutputLayer
from dl4j_converters.nodes.pooling import GlobalPoolingLayer
from dl4j_converters.nodes.wrappers import LastTimeStep

_PROBABILITIES = (
    activations.ActivationSigmoid,
    activations.ActivationSoftmax,
    activations.ActivationHardSigmoid,
    activations.ActivationRectifiedTanh,
)
_CATEGORICAL = ("LossMCXENT", "LossNegativeLogLikelihood", "LossSparseMCXENT")


@dataclass(frozen=True)
class Problem:
    """One thing that `validate` found wrong with a configuration.

    Attributes:
        message: What is wrong, and where.
        is_fatal: True if the network cannot run. False if DL4J's builder would reject it, although
            DL4J runs such a file.
    """

    message: str
    is_fatal: bool = True


@dataclass(frozen=True)
class Switches:
    allow_disconnected: bool = False
    allow_no_output: bool = False
    check_output_layers: bool = True
    check_tbptt: bool = True


def find_problems(
    network: Network, input_shapes: InputShapes | None, switches: Switches
) -> list[Problem]:
    fatal = list(link_faults(network.inputs, network.outputs, network.links))
    if not network.outputs and not switches.allow_no_output:
        fatal.append("the network declares no outputs")
    for name, vertex in network.vertices.items():
        try:
            with located(f"vertex {name!r}"):
                if network.links[name] and not is_opaque(vertex):
                    check_input_count(vertex, len(network.links[name]))
        except ModelError as error:
            fatal.append(str(error))
    sound = sound_part(network)
    if sound.inputs:
        errors = infer_types(sound, input_shapes).errors
        fatal += [str(error) for error in errors if str(error).startswith("vertex")]
    return [
        *map(Problem, fatal),
        *(Problem(each, False) for each in lesser_problems(network, switches)),
    ]


def sound_part(network: Network) -> Network:
    """The vertices that can run: those whose inputs all exist, in the right number, and can too."""
    inputs, ready = dict.fromkeys(network.inputs), set[str]()
    links = {n: s for n, s in network.links.items() if s and n not in inputs and _fits(network, n)}
    sorter = TopologicalSorter(links)
    # What is on a cycle, or behind one, never gets ready.
    with suppress(CycleError):
        sorter.prepare()
    while names := [name for name in sorter.get_ready() if name in inputs or name in links]:
        ready.update(names)
        sorter.done(*names)
    vertices = {n: v for n, v in network.vertices.items() if n in ready and n in links}
    return replace(network, inputs=tuple(inputs), outputs=(), vertices=vertices, stored_order=None)


def _fits(network: Network, name: str) -> bool:
    vertex, sources = network.vertices[name], network.links[name]
    fits = vertex.min_inputs <= len(sources) <= (vertex.max_inputs or len(sources))
    return fits or is_opaque(vertex)


def lesser_problems(network: Network, switches: Switches) -> Iterator[str]:
    if network.outputs and not switches.allow_disconnected:
        for name in unused(network.inputs, network.outputs, network.links):
            yield f"{name!r} is disconnected: nothing reads it, and it is no output"
    for name, node in named_nodes(network):
        if switches.check_output_layers and (misfit := _misfit(node)):
            yield f"vertex {name!r}: {misfit}"
        if (
            switches.check_tbptt
            and network.is_truncated
            and isinstance(node, GlobalPoolingLayer | LastTimeStep)
        ):
            yield f"vertex {name!r}: truncated back-propagation cannot train a {label(node)}"


def _misfit(node: Node) -> str | None:
    if not isinstance(node, OutputLayer | ActivationOnly) or isinstance(node, OCNNOutputLayer):
        return None
    activation, loss = (
        node.activation_fn,
        simple_name(stored_class(node.loss_fn)) if node.loss_fn else "",
    )
    is_softmax = isinstance(activation, activations.ActivationSoftmax)
    if is_softmax and isinstance(node, OutputLayer) and node.n_out == 1:
        result = "runs over the batch" if activations.spans_batch(activation) else "is always 1"
        return f"softmax over one output {result}; use a sigmoid"
    # A loss layer may be given probabilities by the layer before it.
    passes_on = isinstance(node, ActivationOnly) and isinstance(
        activation, activations.ActivationIdentity
    )
    is_unbounded = is_built_in(type(activation)) and not isinstance(activation, _PROBABILITIES)
    is_sigmoid = isinstance(activation, activations.ActivationSigmoid)
    wrong_kind = (loss in _CATEGORICAL and is_sigmoid) or (loss == "LossBinaryXENT" and is_softmax)
    if wrong_kind or (loss in (*_CATEGORICAL, "LossBinaryXENT") and is_unbounded and not passes_on):
        wanted = "softmax" if loss in _CATEGORICAL else "a sigmoid"
        return f"{label(activation)} does not suit {loss}, which expects {wanted}"
    return None
