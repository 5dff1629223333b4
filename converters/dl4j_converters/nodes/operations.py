"""Generic operations, which no DL4J class stands for.

They are plain records: a translator knows the shapes, and has checked them. Axes are counted
from 0, without the batch axis.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Literal

from dl4j_converters.network.node import Activation, Operation, Parameter
from dl4j_converters.network.parameters import prefixed
from dl4j_converters.network.types import Shape
from dl4j_converters.nodes.convolution import ConvolutionLayer
from dl4j_converters.nodes.pooling import Subsampling


class Function(Operation):
    """A stock Keras activation, or else one of `dl4j_layers.Formula`'s."""

    name: str
    constants: Mapping[str, float] = field(default_factory=dict)


class Softmax(Operation):
    axis: int


class Noise(Operation):
    """Acts only in training. Dropout makes one draw for all of each of `shared_axes`."""

    layer: Literal["Dropout", "GaussianDropout", "GaussianNoise"]
    amount: float
    shared_axes: tuple[int, ...] = ()


class Minimum(Operation):
    max_inputs = None


class ZeroSteps(Operation):
    """Zeroes the steps of its first input at which all features of its second equal `value`."""

    min_inputs = max_inputs = 2
    value: float


class Reshape(Operation):
    shape: tuple[int, ...]
    changes_rows: bool = False


class Permute(Operation):
    axes: tuple[int, ...]


class Slice(Operation):
    axis: int
    start: int | None = None
    stop: int | None = None
    step: int | None = None


class Squeeze(Operation):
    axis: int


class Unsqueeze(Operation):
    axis: int


class Expand(Operation):
    """Repeats axes of size 1."""

    shape: tuple[int, ...]


class Constant(Operation):
    """An array of its own, whose `shape` includes the first axis. Its input is not read."""

    shape: tuple[int, ...]
    is_trained: bool = False

    def parameters(self) -> Sequence[Parameter]:
        return [Parameter("W", self.shape)]


class MatMul(Operation):
    """Multiplies the matrices in the last two axes."""

    min_inputs = max_inputs = 2


class LayerNorm(Operation):
    """Over the last axis."""

    size: int
    epsilon: float

    def parameters(self) -> Sequence[Parameter]:
        return [Parameter(name, (self.size,)) for name in ("W", "b")]


class Fold(Operation):
    """Merges the first axis into the batch."""


class Unfold(Operation):
    """Undoes the Fold of its second input."""

    min_inputs = max_inputs = 2


class Weighted(Operation):
    """Multiplies by and adds arrays of `shape`, in which an axis of size 1 is broadcast."""

    shape: tuple[int, ...]
    multiplies: bool = False
    adds: bool = False

    def parameters(self) -> Sequence[Parameter]:
        used = {"W": self.multiplies, "b": self.adds}
        return [Parameter(name, self.shape) for name, is_used in used.items() if is_used]


class Lookup(Operation):
    """Takes rows by ids that start at 1. `reverse` is a Linear whose weights are this table."""

    rows: int
    columns: int
    is_reversible: bool = False
    is_trained: bool = True
    reverse: bool = field(default=False, compare=False)

    def parameters(self) -> Sequence[Parameter]:
        return [Parameter("W", (self.rows, self.columns))]


class GroupedConvolution(ConvolutionLayer):
    groups: int

    def kernels(self) -> list[Parameter]:
        return [Parameter("W", (self.n_out, self.n_in // self.groups, *self.window.kernel))]


class OverhangingPooling(Operation):
    """Pools without padding, but its windows may reach `margins` cells beyond the input."""

    pooling: Subsampling
    margins: tuple[tuple[int, int], ...]


class GRU(Operation):
    """Its blocks of columns are in Keras's order: update, reset, candidate."""

    n_in: int
    n_out: int
    activation_fn: Activation
    gate_activation_fn: Activation
    dropout: float = 0.0

    def parameters(self) -> Sequence[Parameter]:
        shapes = {"W": (self.n_in,), "RW": (self.n_out,), "b": ()}
        return [Parameter(name, (*rows, 3 * self.n_out)) for name, rows in shapes.items()]


class BidirectionalGRU(Operation):
    fwd: GRU
    bwd: GRU
    mode: Literal["CONCAT", "ADD", "MUL", "AVERAGE"]

    def parameters(self) -> Sequence[Parameter]:
        return [*prefixed("f", self.fwd.parameters()), *prefixed("b", self.bwd.parameters())]


def replaced(shape: Shape, axis: int, *sizes: int | None) -> Shape:
    """`shape` with `sizes`, which may be none, in place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])
