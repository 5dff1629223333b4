"""Where neuralODE4j's training is at fault, which `fit` does not copy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from dl4j_converters.formats.dl4j.training.parameters import Rule
from dl4j_converters.network.graph import Network
from dl4j_converters.network.traversal import holds, named_nodes
from dl4j_converters.nodes import ode_solvers as solvers
from dl4j_converters.nodes.ode import OdeVertex
from dl4j_converters.nodes.ode_parts import ConcatRnn


def _own_rules(network: Network, rules: Sequence[Rule]) -> Iterator[tuple[str, list[Rule]]]:
    for name, own in groupby(rules, lambda rule: rule.slot.vertex):
        if holds(network.vertices[name], OdeVertex):
            yield name, list(own)


def ode_faults(network: Network, rules: Sequence[Rule]) -> Iterator[str]:
    # An OdeVertex lists its parameters in hash order, and DL4J counts through that list.
    faults = [
        (name, "neuralODE4j gives each updater and penalty to the wrong parameters")
        for name, own in _own_rules(network, rules)
        if any((r.updater, r.penalties) != (own[0].updater, own[0].penalties) for r in own)
    ]
    for name, node in named_nodes(network):
        if isinstance(node, ConcatRnn):
            faults.append((name, "ConcatRnn's gradient in Java ignores the recurrence"))
        if isinstance(node, OdeVertex):
            faults += [(name, fault) for fault in _adjoint_faults(node)]
    return (f"vertex {name!r}: {fault}" for name, fault in faults)


def _adjoint_faults(node: OdeVertex) -> Iterator[str]:
    backward, inner = node.ode_backward_conf, node.conf
    if isinstance(node.backward_solver, solvers.DummyIteration):
        yield "DummyIteration gives Java no true gradient"
    elif backward and getattr(backward, "times", None) != node.fixed_times:
        yield "Java's backward pass runs over other times than its forward pass"
    if mismatch := node.backward_solver.mismatch():
        yield f"in its backward pass, {mismatch}"
    if any(sum(name in links for links in inner.links.values()) > 1 for name in inner.inputs):
        yield "where several inner vertices read one input, Java's adjoint counts only one of them"
    if node.takes_time and getattr(backward, "need_time_gradient", False):
        yield "with more than two times, Java's gradient of the first ignores how f depends on time"
