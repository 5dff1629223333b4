"""The vertex of a graph that was traced from modules, with the types that it was traced with."""

from __future__ import annotations

from collections.abc import Sequence

from dl4j_converters.network.node import Hint, Operation, Parameter, Vertex
from dl4j_converters.network.types import TensorType


class TracedVertex(Vertex):
    """A module, or one step of it."""

    max_inputs = None
    operation: Operation
    module_class: str
    takes: tuple[TensorType, ...]
    gives: TensorType
    # Where weights are tied: the first vertex that uses them, which holds the parameters.
    owner: str | None = None
    is_owner: bool = True

    def parameters(self) -> Sequence[Parameter]:
        return self.operation.parameters() if self.is_owner else ()

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return self.gives

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return self.takes
