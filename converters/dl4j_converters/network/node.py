"""The kinds of object that a DL4J configuration holds."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar, dataclass_transform

from dl4j_converters.errors import ShapeError, UnsupportedError
from dl4j_converters.network.types import TensorType

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from dl4j_converters.network.graph import Network

Hint = TensorType | None
# Metadata of a field that no file holds: it says how the writing release computed.
BY_RELEASE = {"by_release": True}


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
class _Fields:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Node(_Fields):
    """A configuration object. Subclasses are frozen dataclasses, filled from the file's keys."""

    _kind: ClassVar[str] = "object"
    _changes_output: ClassVar[bool] = False
    # For a class that users may have registered themselves before it was built in.
    _is_replaceable: ClassVar[bool] = False
    # The class as the file names it, and the keys that no field took.
    _class_name: str = field(default="", compare=False, repr=False)
    _extra: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    # How the file spelled each key, by its folded form.
    _spellings: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def _inner(self) -> Network | None:
        """The whole graph that this node holds. Its parameters are named `<vertex>-<name>`."""
        return None

    def _cautions(self) -> Iterable[str]:
        """What a user must know about this node's result."""
        return ()


class Unknown:
    """Marks a node whose class is not registered."""


class Distribution(Node):
    _kind = "distribution"

    def sample(self, shape: tuple[int, ...], random: np.random.Generator) -> NDArray[Any]:
        raise UnsupportedError(f"cannot draw initial weights from {label(self)}")


class WeightInit(Node):
    _kind = "weight initialiser"

    @property
    def order(self) -> Literal["C", "F"] | None:
        """The memory order that it leaves an array in, if not the layer's own."""
        return None

    def sample(self, parameter: Parameter, random: np.random.Generator) -> NDArray[Any]:
        raise UnsupportedError(f"cannot draw initial weights with {label(self)}")


class Dropout(Node):
    _kind = "dropout"


class Loss(Node):
    """A loss function. It never changes a network's output."""

    _kind = "loss"

    def keras_loss(self) -> Any:
        """The `keras.losses.Loss` to compile the model with."""
        raise UnsupportedError(f"the loss {label(self)} is registered without a keras_loss method")


@dataclass(frozen=True)
class Parameter:
    """One array in DL4J's flat parameter vector."""

    name: str
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"
    # For a configuration without parameters: a constant, or the scheme that draws it.
    initial: float | WeightInit = 0.0
    fan_in: float = 1
    fan_out: float = 1
    # False for an array that only DL4J's training reads, which gets no Keras variable.
    used: bool = True

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Memory:
    """Scratch space of one forward pass, counted in values, beside parameters and output."""

    fixed: int = 0
    per_example: int = 0


class Operation(Node):
    """Anything that turns arrays into an array."""

    _changes_output = True
    min_inputs: ClassVar[int] = 1
    max_inputs: ClassVar[int | None] = 1
    # Whether the layer from `keras_layer` takes and returns channels-last arrays, or DL4J's.
    keras_channels_last: ClassVar[bool] = False
    # Whether the first input's mask still applies to the result.
    keeps_mask: ClassVar[bool] = True
    # Why the writing release's result cannot be reproduced: at all, or with a mask.
    _fault: str | None = field(default=None, repr=False)
    _mask_fault: str | None = field(default=None, repr=False)

    def parameters(self) -> Sequence[Parameter]:
        """The arrays that this node owns, in storage order."""
        return ()

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        """The result's type. Raise ShapeError for inputs that do not fit."""
        return inputs[0]

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        """What this node implies about its inputs, from what is known of them and its output."""
        return [None] * len(inputs)

    def memory(self, inputs: Sequence[TensorType]) -> Memory:
        return Memory()

    def keras_layer(self, context: Any) -> Any:
        """The Keras layer that computes this node; its weights follow `parameters`."""
        raise UnsupportedError(f"{label(self)} is registered without a keras_layer method")


class Activation(Operation):
    """An activation function."""

    _kind = "activation"


class Preprocessor(Operation):
    """A step that DL4J applies to a layer's input."""

    _kind = "preprocessor"


class Vertex(Operation):
    """A vertex of a ComputationGraph."""

    _kind = "vertex"


class Layer(Operation):
    """A layer, of a MultiLayerNetwork or inside a graph's LayerVertex."""

    _kind = "layer"
    layer_name: str | None = None
    i_dropout: Dropout | None = None
    weight_init_fn: WeightInit | None = None
    bias_init: float = 0.0

    def weight(
        self,
        name: str,
        shape: tuple[int, ...],
        order: Literal["C", "F"] = "F",
        fans: tuple[float, float] | None = None,
    ) -> Parameter:
        """A weight array under this layer's initialiser. `fans` defaults to a matrix's shape."""
        fan_in, fan_out = fans or (shape[0], shape[-1])
        scheme = self.weight_init_fn or DefaultWeightInit()
        return Parameter(name, shape, scheme.order or order, scheme, fan_in, fan_out)

    def bias(self, name: str, size: int) -> Parameter:
        return Parameter(name, (size,), initial=self.bias_init)


class DefaultWeightInit(WeightInit):
    """Xavier's scheme, which DL4J uses where a configuration names none."""

    def sample(self, parameter: Parameter, random: np.random.Generator) -> NDArray[Any]:
        deviation = math.sqrt(2 / (parameter.fan_in + parameter.fan_out))
        return random.standard_normal(parameter.shape, dtype="float32") * deviation


# A user's subclass may have a field of any plain name, so what every node carries has an
# underscore, and is read through these functions.


def kind_of(node: Node | type[Node]) -> str:
    return node._kind


def changes_output(node: Node | type[Node]) -> bool:
    return node._changes_output


def is_replaceable(cls: type[Node]) -> bool:
    return cls._is_replaceable


def stored_class(node: Node) -> str:
    return node._class_name


def unread_fields(node: Node) -> Mapping[str, Any]:
    return node._extra


def key_spellings(node: Node) -> Mapping[str, str]:
    return node._spellings


def inner_graph(node: Node) -> Network | None:
    return node._inner


def cautions_of(node: Node) -> Iterable[str]:
    return node._cautions()


def fault_of(node: Operation) -> str | None:
    return node._fault


def mask_fault_of(node: Operation) -> str | None:
    return node._mask_fault


def label(node: Node) -> str:
    """The class's name as a user knows it: short if registered, in full if not."""
    return node._class_name if isinstance(node, Unknown) else type(node).__name__


def check_input_count(node: Operation, count: int) -> None:
    least, most = node.min_inputs, node.max_inputs
    if most is not None and most < least:
        raise UnsupportedError(
            f"{label(node)} has min_inputs = {least} but max_inputs = {most}; set both in its class"
        )
    if count < least or (most is not None and count > most):
        wanted = {None: f"{least} or more", least: f"{least}"}.get(most, f"{least} to {most}")
        raise ShapeError(f"{label(node)} takes {wanted} inputs, but is given {count}")


def checked_output_type(node: Operation, inputs: Sequence[TensorType]) -> TensorType:
    check_input_count(node, len(inputs))
    return node.output_type(inputs)


def release_fields(node: Node) -> dict[str, Any]:
    """The newest release's value of each field in which this node follows an older one."""
    slots = (slot for slot in fields(node) if slot.metadata.get("by_release"))
    return {s.name: s.default for s in slots if getattr(node, s.name) != s.default}


def walk(node: Node) -> Iterator[Node]:
    """`node` and every node inside it, but not those of an inner graph."""
    yield node
    for slot in fields(node):
        value = getattr(node, slot.name)
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, Node):
                yield from walk(child)


def walk_deep(node: Node) -> Iterator[Node]:
    for each in walk(node):
        yield each
        for vertex in each._inner.vertices.values() if each._inner else ():
            yield from walk_deep(vertex)


def holds(node: Node, classes: Any) -> bool:
    return any(isinstance(each, classes) for each in walk(node))


def named_nodes(network: Network, deep: bool = False) -> Iterator[tuple[str, Node]]:
    """Every node, with the name of its vertex. `deep` adds those of inner graphs."""
    for name, vertex in network.vertices.items():
        yield from ((name, node) for node in (walk_deep if deep else walk)(vertex))


def holder(vertex: Node, parameter: str) -> tuple[Node, str]:
    """The innermost vertex that a parameter belongs to, and the parameter's name there."""
    inner = next((each._inner for each in walk(vertex) if each._inner), None)
    for name, candidate in inner.vertices.items() if inner else ():
        own = parameter.removeprefix(f"{name}-")
        if own != parameter and any(each.name == own for each in candidate.parameters()):
            return holder(candidate, own)
    return vertex, parameter


NodeT = TypeVar("NodeT", bound=Node)


def rewrite(node: NodeT, change: Callable[[Any], Any]) -> NodeT:
    """A copy of `node` with `change` applied to every node in it, innermost first."""
    changed: dict[str, Any] = {}
    for slot in fields(node):
        value = getattr(node, slot.name)
        if isinstance(value, Node):
            changed[slot.name] = rewrite(value, change)
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            changed[slot.name] = tuple(rewrite(child, change) for child in value)
        elif node._inner and value is node._inner:
            vertices = {name: rewrite(each, change) for name, each in value.vertices.items()}
            changed[slot.name] = replace(value, vertices=vertices)
    result: NodeT = change(replace(node, **changed) if changed else node)
    return result
