"""A saved model, whatever its format, once it has been read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import first_few
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import layout
from dl4j_converters.network.types import Shape
from dl4j_converters.options import Options


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A DL4J network with its parameters, as `read` returns it and `write` takes it.

    Args:
        network: The `Network`. It is also an attribute.
        parameters: All the parameters in one flat array, as DL4J's `params()` gives them, or None
            for a configuration alone. It is also an attribute.
    """

    network: Network
    parameters: NDArray[Any] | None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class StoredModel(Checkpoint):
    """Each format subclasses this. The defaults suit a file that states its whole graph."""

    # Whether its graph is made for the shapes of its inputs.
    is_traced: ClassVar[bool] = False
    name: str = ""
    warnings: tuple[str, ...] = ()
    # Whether its data first passes through Weka's filters, which are not opened.
    has_filters: bool = False

    def buildable(self, options: Options) -> tuple[StoredModel, Options]:
        """The model with its parameters, and the options that are left to apply; or a refusal."""
        return self, options

    def input_names(self, count_given: Callable[[], int]) -> tuple[str, ...]:
        return self.network.inputs

    def fitted_to(self, shapes: Sequence[Shape]) -> StoredModel:
        """The model for inputs of these shapes, where its graph depends on them."""
        return self

    def example_shapes(self) -> list[tuple[int, ...]] | None:
        """Shapes of an example that it accepts, or None if the nodes' shape rules can find some."""
        return None


def not_finite(network: Network, flat: NDArray[Any]) -> Iterator[str]:
    return spoilt_vertices(network, lambda start, stop: not np.isfinite(flat[start:stop]).all())


def spoilt_vertices(network: Network, is_spoilt: Callable[[int, int], bool]) -> Iterator[str]:
    """A warning, if `is_spoilt` holds for the start and the end of any parameter."""
    slots = (s for s in layout(network) if is_spoilt(s.offset, s.offset + s.parameter.size))
    if names := list(dict.fromkeys(repr(slot.vertex) for slot in slots)):
        yield f"NaN or infinite parameters in {first_few(names)}"
