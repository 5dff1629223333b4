"""What a rule works with: it makes named layers and binds their variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import keras

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lowering.bindings import Arrange, Binding, Conversion
from dl4j_converters.lowering.buffers import skip_random_start
from dl4j_converters.lowering.policies import takes_mixed_policy
from dl4j_converters.lowering.reference import as_reference
from dl4j_converters.network.naming import ROLE_SEPARATOR, Names
from dl4j_converters.network.node import Operation, checked_output_type, fault_of, mask_fault_of
from dl4j_converters.network.parameters import Slot
from dl4j_converters.network.tensors import Order, Tensor, Value, is_image_mask

Rule = TypeVar("Rule", bound=Callable[..., Value])
_rules: dict[type, Callable[..., Value]] = {}


def rule(*classes: type[Operation]) -> Callable[[Rule], Rule]:
    """Register `function(node, builder, *inputs)` for exactly these classes."""

    def add(function: Rule) -> Rule:
        for cls in classes:
            if _rules.setdefault(cls, function) is not function:
                raise ValueError(f"{cls.__name__} already has a rule")
        return function

    return add


@dataclass
class Graph:
    """What all vertices of one model share."""

    dtype: str
    names: Names
    inputs: dict[str, Value] = field(default_factory=dict)
    # The mask inputs that are checked before the output layer.
    masks: list[Tensor] = field(default_factory=list)
    bindings: list[Binding] = field(default_factory=list)
    # Each recurrent state as (input, output); None unless the model carries state.
    states: list[tuple[Tensor, Tensor]] | None = None
    transposed: dict[tuple[int, Order], tuple[Tensor, Tensor]] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    scheduled_dropout: dict[str, Any] = field(default_factory=dict)
    # By vertex, the layers that other vertices call again, because their weights are tied.
    shared_layers: dict[str, list[Any]] = field(default_factory=dict)
    # Build from basic operations what would otherwise run on an accelerated kernel.
    reference_kernels: bool = False
    # By vertex, the mixed dtype policy that it follows.
    mixed: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Builder:
    graph: Graph
    vertex: str
    slots: Mapping[str, Slot] = field(default_factory=dict)
    # Inside a wrapper: the prefix of parameter names, and whether the layer is frozen.
    prefix: str = ""
    frozen: bool = False
    # LSTMs and 1D layers pass a mask on without applying it, unless a wrapper sets it on them.
    imposes_mask: bool = False
    # A preprocessor leaves the vertex's own name to the layer after it.
    names_vertex: bool = True

    @property
    def dtype(self) -> str:
        return self.graph.dtype

    def lower(self, node: Operation, *inputs: Value) -> Value:
        if fault := fault_of(node) or (inputs[0].mask is not None and mask_fault_of(node)):
            raise UnsupportedError(fault)
        output_type = checked_output_type(node, [value.type for value in inputs])
        result = _rules.get(type(node), _rules[Operation])(node, self, *inputs)
        if is_image_mask(result.mask) and len(output_type.shape) != 3:
            raise UnsupportedError(
                f"it passes an image's mask on to an array of shape {output_type}, which is not "
                "supported; convert the model without masks"
            )
        return replace(result, type=output_type)

    def name(self, role: str | None = None, fallback: str = "layer") -> str:
        """The first layer without a role gets the vertex's own name."""
        own = self.graph.names.of[self.vertex]
        if role is None and self.names_vertex and own not in self.graph.named:
            self.graph.named.add(own)
            return own
        return self.graph.names.fresh(f"{own}{ROLE_SEPARATOR}{role or fallback}")

    def layer(self, cls: Any, *arguments: Any, role: str | None = None, **options: Any) -> Any:
        name = self.name(role, cls.__name__.lower())
        policy = self.graph.mixed.get(self.vertex) if takes_mixed_policy(cls) else None
        layer = cls(*arguments, name=name, **{"dtype": policy or self.dtype, **options})
        if self.graph.reference_kernels:
            layer = as_reference(layer)
        skip_random_start(layer, options)
        if self.frozen:
            layer.trainable = False
        return layer

    def widened(self, value: Value) -> Value:
        """In the weights' type again, where a mixed policy has left it in 16 bits."""
        if not self.graph.mixed or value.tensor.dtype == self.dtype:
            return value
        cast = self.layer(keras.layers.Activation, "linear", role="cast", dtype=self.dtype)
        return value.holding(cast(value.tensor))

    def bind(
        self,
        variable: Any,
        name: str,
        arrange: Arrange | None = None,
        conversion: Conversion | None = None,
    ) -> None:
        self.graph.bindings.append(
            Binding(variable, self.slots[self.prefix + name], arrange, conversion)
        )

    def bind_kernel(self, layer: Any, arrange: Arrange | None = None, prefix: str = "") -> None:
        """Bind a layer's `kernel` to W and, if it has one, its `bias` to b."""
        self.bind(layer.kernel, f"{prefix}W", arrange)
        if layer.use_bias:
            self.bind(layer.bias, f"{prefix}b")

    def warn(self, message: str) -> None:
        self.graph.warnings.append(f"vertex {self.vertex!r}: {message}")

    def combine(self, cls: Any, tensors: Sequence[Tensor], role: str | None = None) -> Tensor:
        """Apply one of Keras's merge layers, unless there is nothing to merge."""
        return tensors[0] if len(tensors) == 1 else self.layer(cls, role=role)(list(tensors))


def spatial_class(stem: str, axes: int, suffix: str = "") -> Any:
    return getattr(keras.layers, f"{stem}{axes}D{suffix}")


def data_format(axes: int) -> dict[str, str]:
    """A user's keras.json may set another default. 1D padding and resizing lack the option."""
    return {"data_format": "channels_last"} if axes > 1 else {}
