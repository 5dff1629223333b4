"""The kinds of object that a DL4J configuration holds."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, dataclass_transform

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
    """The base of a custom loss function, for `register`. It never changes a model's output."""

    _kind = "loss"

    def keras_loss(self) -> Any:
        """Override this to make the Keras loss.

        DL4J sums a loss over outputs and time steps and divides by the batch size, so yours should
        too.

        Returns:
            The `keras.losses.Loss` to compile the model with.

        Raises:
            UnsupportedError: It is not overridden. `load` then warns and does not compile.
        """
        raise UnsupportedError(f"the loss {label(self)} is registered without a keras_loss method")


@dataclass(frozen=True)
class Parameter:
    """One array of a layer or vertex, as it lies in DL4J's flat vector of parameters.

    Each argument is also an attribute. In a `Layer`, `weight` and `bias` fill in most of them.

    Args:
        name: Its key in DL4J, such as "W" or "b".
        shape: Its shape.
        order: "C" if its values are stored row by row, and "F" if column by column.
        initial: What it starts as if the model comes without parameters. This is a constant, or a
            weight initialiser from `node`.
        fan_in: The number of inputs of a unit, by which an initialiser scales its values.
        fan_out: The number of outputs, for the same purpose.
        used: False for an array that only DL4J's training reads. It gets no Keras weight.
    """

    name: str
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"
    initial: float | WeightInit = 0.0
    fan_in: float = 1
    fan_out: float = 1
    used: bool = True

    @property
    def size(self) -> int:
        """The number of values in the array."""
        return math.prod(self.shape)


@dataclass(frozen=True)
class Memory:
    """The scratch space of one forward pass, beside the parameters and the output.

    It is counted in values, not bytes. Each argument is also an attribute.

    Args:
        fixed: The values that are needed whatever the batch size.
        per_example: The further values for each example.
    """

    fixed: int = 0
    per_example: int = 0


class Operation(Node):
    """Anything that turns arrays into an array."""

    _changes_output = True
    min_inputs: ClassVar[int] = 1
    max_inputs: ClassVar[int | None] = 1
    keras_channels_last: ClassVar[bool] = False
    keeps_mask: ClassVar[bool] = True
    # Why the writing release's result cannot be reproduced: at all, or with a mask.
    _fault: str | None = field(default=None, repr=False)
    _mask_fault: str | None = field(default=None, repr=False)

    def parameters(self) -> Sequence[Parameter]:
        """Override this if the class has parameters.

        Returns:
            A `Parameter` for each array, in the order of DL4J's flat vector. By default there are
            none.
        """
        return ()

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        """Override this if the result's shape differs from the first input's.

        Args:
            inputs: A `TensorType` for each input.

        Returns:
            The `TensorType` of the result.

        Raises:
            ShapeError: Raise it for inputs that do not fit.
        """
        return inputs[0]

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        """Override this so that a model's input shapes can be inferred through this class.

        Args:
            inputs: For each input, its `TensorType` if that is known so far, or else None.
            output: The same for the result.

        Returns:
            For each input, the type that this class implies, or None. By default all are None.
        """
        return [None] * len(inputs)

    def memory(self, inputs: Sequence[TensorType]) -> Memory:
        """Override this to have scratch space counted in `Report.memory`.

        Args:
            inputs: A `TensorType` for each input.

        Returns:
            A `Memory`. By default it is zero.
        """
        return Memory()

    def keras_layer(self, context: Any) -> Any:
        """Override this to make the Keras layer that computes the result.

        Args:
            context: An object with the model's `dtype` and the types of the `inputs`. Its method
                `keras_layer(node, inputs=None)` makes the Keras layer for an activation, layer or
                vertex that your class holds.

        Returns:
            A Keras layer whose weights have the shapes and the order of `parameters()`. It is
            called with one tensor or a list, and with no mask.

        Raises:
            UnsupportedError: It is not overridden.
        """
        raise UnsupportedError(f"{label(self)} is registered without a keras_layer method")


class Activation(Operation):
    """The base of a custom activation function, for `register`. Its members are a `Vertex`'s."""

    _kind = "activation"


class Preprocessor(Operation):
    """The base of a custom step before a layer, for `register`. Its members are a `Vertex`'s."""

    _kind = "preprocessor"


class Vertex(Operation):
    """The base of a custom vertex of a ComputationGraph, for `register`.

    A subclass must override `keras_layer`. It may override the other methods, and set these
    attributes in its body.

    Attributes:
        min_inputs: The fewest inputs that it takes. The default is 1.
        max_inputs: The most inputs that it takes, or None for no limit. The default is 1.
        keras_channels_last: Whether its Keras layer takes and returns channels-last arrays. By
            default they are in DL4J's axis order.
        keeps_mask: Whether the first input's mask applies to the result. By default it does.
    """

    _kind = "vertex"


class Layer(Operation):
    """The base of a custom layer, for `register`.

    It has all the members of a `Vertex`. It also has these settings, which are read from the file.

    Attributes:
        layer_name: The layer's name, or None.
        i_dropout: The dropout on its input, or None.
        weight_init_fn: The initialiser of its weights, or None for Xavier's.
        bias_init: The value at which its biases start.
    """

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
        """Describe an array of weights, for `parameters`.

        Args:
            name: Its key in DL4J, such as "W".
            shape: Its shape.
            order: "F" if it is stored column by column, and "C" if row by row. An initialiser that
                sets an order of its own overrides this.
            fans: The fan-in and fan-out for the initialiser. By default they are the first and the
                last size of `shape`.

        Returns:
            A `Parameter` that follows this layer's initialiser.
        """
        fan_in, fan_out = fans or (shape[0], shape[-1])
        scheme = self.weight_init_fn or DefaultWeightInit()
        return Parameter(name, shape, scheme.order or order, scheme, fan_in, fan_out)

    def bias(self, name: str, size: int) -> Parameter:
        """Describe a vector of biases, for `parameters`.

        Args:
            name: Its key in DL4J, such as "b".
            size: Its length.

        Returns:
            A `Parameter` that starts at `bias_init`.
        """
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
