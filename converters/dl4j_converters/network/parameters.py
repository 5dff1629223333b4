"""Where each array lies in DL4J's flat parameter vector, and how a new vector is filled."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Parameter, WeightInit


@dataclass(frozen=True)
class Slot:
    """One parameter's place in the flat vector."""

    vertex: str
    parameter: Parameter
    offset: int

    def view(self, flat: NDArray[Any]) -> NDArray[Any]:
        """This parameter's part of `flat`, in DL4J's shape."""
        values = flat[self.offset : self.offset + self.parameter.size]
        return values.reshape(self.parameter.shape, order=self.parameter.order)


def layout(network: Network) -> Iterator[Slot]:
    offset = 0
    for name in network.order:
        with located(f"vertex {name!r}"):
            parameters = network.vertices[name].parameters()
            for parameter in parameters:
                if min(parameter.shape, default=1) < 1:
                    raise FileFormatError(
                        f"parameter {parameter.name} has the shape {list(parameter.shape)}; "
                        "sizes such as nIn and nOut must be set and positive"
                    )
        for parameter in parameters:
            yield Slot(name, parameter, offset)
            offset += parameter.size


def parameter_count(network: Network) -> int:
    return sum(slot.parameter.size for slot in layout(network))


def check_parameter_count(count: int) -> None:
    limits.require("parameters", count, "the configuration asks for {} parameters")


def prefixed(prefix: str, parameters: Sequence[Parameter]) -> list[Parameter]:
    return [replace(parameter, name=prefix + parameter.name) for parameter in parameters]


def initial_parameters(network: Network) -> NDArray[Any]:
    """A vector drawn from DL4J's distributions. The seed is the file's, the generator NumPy's."""
    random = np.random.default_rng(network.seed % 2**64)
    check_parameter_count(count := parameter_count(network))
    flat = np.empty(count, network.dtype)
    for slot in layout(network):
        initial = slot.parameter.initial
        with located(f"vertex {slot.vertex!r}"):
            if isinstance(initial, WeightInit):
                slot.view(flat)[...] = initial.sample(slot.parameter, random)
            else:
                slot.view(flat)[...] = initial
    return flat
