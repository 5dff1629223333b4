"""Teaches dl4j-import the custom layer of DL4J's own examples.

It is a dense layer whose first half of the outputs gets one activation, and the rest another.

    dl4j-import convert model.zip -o model.keras --plugin samples/custom_layer.py

Run or import this file again before `keras.saving.load_model`, which needs `SplitDense`.
"""

from collections.abc import Sequence
from typing import Any

import keras

import dl4j_import
from dl4j_import import Activation, Memory, Parameter, ShapeError, TensorType


@dl4j_import.register(
    "org.deeplearning4j.regressiontest.customlayer100a.CustomLayer",
    "CustomLayer",  # Files up to 1.0.0-alpha use the simple name.
)
class CustomLayer(dl4j_import.Layer):
    # Filled from the JSON keys of the same names: nin, nout, activationFn, ...
    n_in: int
    n_out: int
    activation_fn: Activation
    second_activation_function: Activation

    def parameters(self) -> Sequence[Parameter]:
        """As the Java class's ParamInitializer lays them out in the flat vector."""
        return [self.weight("W", (self.n_in, self.n_out), order="F"), self.bias("b", self.n_out)]

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        if inputs[0].shape != (self.n_in,):
            raise ShapeError(f"takes {self.n_in} features, but is given {inputs[0]}")
        return inputs[0].with_shape([self.n_out])

    def input_types(
        self, inputs: Sequence[TensorType | None], output: TensorType | None
    ) -> Sequence[TensorType | None]:
        """Lets the input's shape be inferred when this layer comes first."""
        return [TensorType((self.n_in,))]

    def memory(self, inputs: Sequence[TensorType]) -> Memory:
        return Memory(per_example=self.n_out)

    def keras_layer(self, context: Any) -> Any:
        first = context.keras_layer(self.activation_fn)
        second = context.keras_layer(self.second_activation_function)
        return SplitDense(self.n_out, first, second, dtype=context.dtype)


@keras.saving.register_keras_serializable(package="samples")
class SplitDense(keras.layers.Layer):
    """Its weights are in the order and shapes of `CustomLayer.parameters`."""

    def __init__(self, units: int, first: Any, second: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.first, self.second = units, first, second

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(name="kernel", shape=(input_shape[-1], self.units))
        self.bias = self.add_weight(name="bias", shape=(self.units,), initializer="zeros")

    def call(self, inputs: Any) -> Any:
        sums = keras.ops.matmul(inputs, self.kernel) + self.bias
        half = self.units // 2
        return keras.ops.concatenate([self.first(sums[:, :half]), self.second(sums[:, half:])], 1)

    def get_config(self) -> dict[str, Any]:
        own = {"units": self.units, "first": self.first, "second": self.second}
        return {**super().get_config(), **keras.saving.serialize_keras_object(own)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**keras.saving.deserialize_keras_object(config))
