"""What all of this package's layers share."""

from __future__ import annotations

import inspect
from typing import Any

import keras

Tensor = Any
Shape = tuple[Any, ...]
registered = keras.saving.register_keras_serializable(package="dl4j_layers")


class Layer(keras.layers.Layer):
    """Saves each argument of `__init__` from the attribute of the same name."""

    def __init__(self, **kwargs: Any) -> None:
        """For layers with no arguments: Keras's own signature names some that are not saved."""
        super().__init__(**kwargs)

    def get_config(self) -> dict[str, Any]:
        parameters = inspect.signature(type(self).__init__).parameters
        names = [name for name in parameters if name not in ("self", "kwargs")]
        own = {name: keras.saving.serialize_keras_object(getattr(self, name)) for name in names}
        return {**super().get_config(), **own}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**{k: keras.saving.deserialize_keras_object(v) for k, v in config.items()})


def as_function(activation: Any) -> Any:
    """An activation is a stock name or a layer."""
    return keras.activations.get(activation) if isinstance(activation, str) else activation


def safe_root(total: Tensor, power: int = 2) -> Tensor:
    """The root of a sum of powers, with a gradient of 0 instead of NaN at 0."""
    is_zero = total == 0
    root = keras.ops.where(is_zero, keras.ops.ones_like(total), total) ** (1 / power)
    return keras.ops.where(is_zero, total, root)


def valued_as(value: Tensor, differentiated: Tensor) -> Tensor:
    """`value`, with the gradient of `differentiated`: DL4J's gradient is not always its score's."""
    fixed = keras.ops.stop_gradient
    return fixed(value) + (differentiated - fixed(differentiated))


class KeepsShape(Layer):
    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
