"""neuralODE4j's OdeVertex."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar, cast

from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError, located
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Hint, Memory, Parameter, Vertex, checked_output_type
from dl4j_converters.network.parameters import layout
from dl4j_converters.network.registry import in_package, simple_name
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.structure import unused
from dl4j_converters.network.support import is_opaque
from dl4j_converters.network.traversal import holds, walk
from dl4j_converters.network.types import Size, TensorType, common_shape
from dl4j_converters.nodes import ode_quirks as quirks
from dl4j_converters.nodes import ode_solvers as solvers
from dl4j_converters.nodes.ode_parts import DuplicateScalarToShape

# The state, its next value and seven slopes.
_ARRAYS_PER_STEP = 9
Item = TypeVar("Item")


@in_package("ode.vertex.conf")
class OdeVertex(Vertex):
    """Solves dy/dt = f(y, t), where f is the graph `conf`, from its input."""

    _is_replaceable = True
    max_inputs = 2
    keeps_mask = False

    conf: Network
    ode_forward_conf: solvers.Forward = solvers.FixedStep()
    ode_backward_conf: solvers.Backward | None = None
    graph_input_output_factory: solvers.InputFactory | None = None

    @property
    def _inner(self) -> Network:
        return self.conf

    @cached_property
    def dynamics(self) -> Network:
        """The inner graph as Java runs it: in training mode, with its loose end as the output."""
        conf = self.conf
        ends = [name for name in unused(conf.inputs, (), conf.links) if name in conf.order]
        if len(ends) != 1:
            raise FileFormatError(f"its inner graph must end in one vertex, not in {ends}")
        factory = self.graph_input_output_factory
        takes_time = isinstance(factory, solvers.TimeInputFactory)
        if len(conf.inputs) not in ((1 + takes_time,) if factory else (1, 2)):
            wanted = "the state and the time" if takes_time else "only the state"
            raise FileFormatError(f"its inner graph is given {wanted}, but takes {conf.inputs}")
        vertices = {name: quirks.in_training_mode(vertex) for name, vertex in conf.vertices.items()}
        return replace(conf, vertices=vertices, outputs=tuple(ends))

    @property
    def takes_time(self) -> bool:
        return len(self.conf.inputs) == 2

    @property
    def time_index(self) -> int | None:
        """Which input holds the times; None if they are fixed."""
        forward = self.ode_forward_conf
        return forward.time_input_index if isinstance(forward, solvers.InputStep) else None

    @property
    def fixed_times(self) -> tuple[float, ...] | None:
        forward = self.ode_forward_conf
        return forward.times if isinstance(forward, solvers.FixedStep) else None

    @property
    def solver(self) -> solvers.Solver:
        return self.ode_forward_conf.solver_conf.unwrapped

    @property
    def backward_solver(self) -> solvers.Solver:
        return (self.ode_backward_conf or self.ode_forward_conf).solver_conf.unwrapped

    def parameters(self) -> Sequence[Parameter]:
        return self._parameters

    @cached_property
    def _parameters(self) -> tuple[Parameter, ...]:
        slots = layout(self.dynamics)
        return tuple(replace(s.parameter, name=f"{s.vertex}-{s.parameter.name}") for s in slots)

    def split(self, inputs: Sequence[Item]) -> tuple[Item, Item | None]:
        """The state and the times, which are None if they are fixed."""
        index = self.time_index
        if len(inputs) != (1 if index is None else 2) or index not in (None, 0, 1):
            wanted = "one state" if index is None else f"a state, and times as input {index} of 2"
            raise ShapeError(f"takes {wanted}, but is given {len(inputs)} inputs")
        return (inputs[0], None) if index is None else (inputs[1 - index], inputs[index])

    def inner_inputs(self, inputs: Sequence[TensorType]) -> dict[str, TensorType]:
        state, _ = self.split(inputs)
        return dict(zip(self.conf.inputs, (state, TensorType((1,))), strict=False))

    def inner_types(self, inputs: Sequence[TensorType]) -> dict[str, TensorType]:
        network, types = self.dynamics, self.inner_inputs(inputs)
        for name in network.order:
            with located(f"vertex {name!r}"):
                given = [types[source] for source in network.links[name]]
                types[name] = checked_output_type(network.vertices[name], given)
        return types

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        state, times = self.split(inputs)
        slope = self.inner_types(inputs)[self.dynamics.outputs[0]]
        if common_shape(slope.shape, state.shape) is None or slope.rows != state.rows:
            raise ShapeError(f"its inner graph must keep the shape {state}, but gives {slope}")
        if times is not None and (len(times.shape) != 1 or times.size == 1):
            raise ShapeError(f"its times must be [N, 2 or more], not {times}")
        self._require_reproducible()
        count = times.size if times else len(self.fixed_times or ())
        if count == 2:
            return state
        is_dummy = isinstance(self.solver, solvers.DummyIteration)
        if is_dummy and self.ode_forward_conf.interpolate_if_multi_step:
            raise UnsupportedError("DummyIteration takes no steps to interpolate between")
        fixed = list(self.fixed_times or ())
        is_sorted = sorted(fixed) in (fixed, fixed[::-1])
        if self.ode_forward_conf.interpolate_if_multi_step and not is_sorted:
            raise FileFormatError(f"interpolation needs sorted times, not {fixed[:9]}")
        if len(state.shape) == 1:
            return state.with_shape((*state.shape, count))
        if len(state.shape) != 3:
            raise ShapeError(f"more than two times need a vector or an image, not {state}")
        # neuralODE4j declares this channels-last, so `data_format` moves no axis.
        return TensorType((count, *state.shape), True, state.rows)

    def _require_reproducible(self) -> None:
        for each in (self.solver, self.backward_solver):
            each.limits()
        if mismatch := self.solver.mismatch():
            raise UnsupportedError(mismatch)
        is_own_solver = isinstance(self.solver, solvers.DormandPrince54Solver)
        for name in self.conf.order:
            with located(f"vertex {name!r}"):
                quirks.require_reproducible(self.conf, name, self.time_index is None, is_own_solver)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        index = self.time_index
        if is_opaque(self) or index not in (None, 0, 1) or len(inputs) != 1 + (index is not None):
            return [None] * len(inputs)
        given, _ = self.split(inputs)
        state, times = self._implied_state, TensorType((2,))
        if output is not None:
            rank, like = len(output.shape), given or state
            many = len(self.fixed_times or ()) > 2
            if index is not None:
                many = rank > len(like.shape) if like else rank % 2 == 0
            shape, count = output.shape, cast(Size, 2)
            if many and rank > 1:
                *sizes, count = shape if rank == 2 else (*shape[1:], shape[0])
                shape = tuple(sizes)
            shape = (state and common_shape(state.shape, shape)) or shape
            state, times = (state or output).with_shape(shape), TensorType((count,))
        return [state] if index is None else [times, state] if index == 0 else [state, times]

    @cached_property
    def _implied_state(self) -> Hint:
        return infer_types(self.dynamics).known.get(self.conf.inputs[0])

    def memory(self, inputs: Sequence[TensorType]) -> Memory:
        state, _ = self.split(inputs)
        inner = sum(kind.size or 0 for kind in self.inner_types(inputs).values())
        return Memory(per_example=inner + _ARRAYS_PER_STEP * (state.size or 0))

    def _cautions(self) -> Iterator[str]:
        same = "; the converted model does the same"
        if isinstance(self.solver, solvers.FirstOrderIntegratorConf):
            yield (
                f"Commons Math's {simple_name(self.solver.integrator_name)} is replaced by "
                "Dormand-Prince 5(4), which finds the same solution within the file's tolerances"
            )
        elif isinstance(self.solver, solvers.DormandPrince54Solver):
            if self.takes_time:
                yield f"neuralODE4j gives every stage of a step the time of the step's end{same}"
            if self.ode_forward_conf.interpolate_if_multi_step and len(self.fixed_times or ()) != 2:
                yield f"neuralODE4j interpolates wrongly at times inside its first step{same}"
        for name in self.conf.order:
            if quirks.sees_only_start_time(self.conf, name):
                yield f"in neuralODE4j the layer {name!r} only ever sees the first time{same}"
        if any(holds(v, quirks.BatchStatisticsNorm) for v in self.dynamics.vertices.values()):
            yield (
                "neuralODE4j's inner batch norm uses the current batch's statistics at inference "
                f"too, so an example's output depends on the rest of its batch{same}"
            )


def batch_wide_inputs(network: Network) -> set[str]:
    """The inputs that hold an OdeVertex's times, or lead to them: one row for the whole batch."""
    wide: set[str] = set()
    for name in reversed(network.order):
        sources = network.links[name]
        wide.update(sources if name in wide else ())
        for node in walk(network.vertices[name]):
            if isinstance(node, OdeVertex) and node.time_index is not None:
                wide.update(sources[node.time_index :][:1])
            wide.update(sources if isinstance(node, DuplicateScalarToShape) else ())
    return wide & set(network.inputs)
