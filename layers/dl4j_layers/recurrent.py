"""Cells for `keras.layers.RNN`.

A `masked` cell reads its mask from the last input column. At a masked step its output and its
state become 0, as in DL4J, where Keras's own masking would carry the state over.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, as_function, registered, valued_as
from dl4j_layers.normalization import standardize


class _Cell(Layer):
    def __init__(self, units: int, activation: Any, masked: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.activation, self.masked = units, activation, masked
        self.output_size = units

    def _add_kernels(self, input_shape: Shape, columns: int) -> None:
        rows = input_shape[-1] - self.masked
        self.kernel = self.add_weight(name="kernel", shape=(rows, columns))
        self.recurrent_kernel = self.add_weight(
            name="recurrent_kernel", shape=(self.units, columns)
        )
        self.bias = self.add_weight(name="bias", shape=(columns,), initializer="zeros")
        for activation in (self.activation, getattr(self, "recurrent_activation", "")):
            if not isinstance(activation, str) and not activation.built:
                activation.build((None, self.units))

    def _split(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return (inputs[:, :-1], inputs[:, -1:]) if self.masked else (inputs, 1.0)


@registered
class SimpleRNNCell(_Cell):
    """The cell of DL4J's SimpleRnn, for `keras.layers.RNN`.

    Each step takes `[batch, features]`, and returns `[batch, units]`, which is also its state.

    Args:
        units: The number of output features.
        activation: The name of a Keras activation, or a layer.
        layer_norm: Standardizes the input's term and the recurrent term, and gives each a trained
            gain.
        masked: Reads the last input feature as a mask. At a masked step the output and the state
            become 0, whereas Keras's own masking would keep the state.
    """

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        layer_norm: bool = False,
        masked: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation, masked, **kwargs)
        self.layer_norm = layer_norm
        self.state_size = units

    def build(self, input_shape: Shape) -> None:
        self._add_kernels(input_shape, self.units)
        if self.layer_norm:
            self.gain = self.add_weight(name="gain", shape=(2, self.units), initializer="ones")

    def call(self, inputs: Tensor, states: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        x, mask = self._split(inputs)
        new, old = ops.matmul(x, self.kernel), ops.matmul(states[0], self.recurrent_kernel)
        if self.layer_norm:
            new, old = standardize(new) * self.gain[0], standardize(old) * self.gain[1]
        output = as_function(self.activation)(new + self.bias + old) * mask
        return output, [output]


@registered
class LSTMCell(_Cell):
    """The cell of DL4J's LSTM and GravesLSTM, for `keras.layers.RNN`.

    Each step takes `[batch, features]`, and returns `[batch, units]`. Its two states are that
    output and the memory. The weights have Keras's order of gates.

    Args:
        units: The number of output features.
        activation: The activation of the candidate and of the memory, as a Keras name or a layer.
        recurrent_activation: The activation of the gates, in the same form.
        peepholes: Lets the gates see the memory, as in a GravesLSTM. The added weight has a row
            each for the input, forget and output gate.
        masked: Reads the last input feature as a mask. At a masked step the output and both states
            become 0, whereas Keras's own masking would keep the states.
        masks_gradient: What a masked step stops the gradient of in training: "all", which gives
            the true gradient, only the "gates", as in DL4J's GravesLSTM, or "nothing", as in its
            LSTM.
    """

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        peepholes: bool = False,
        masked: bool = False,
        masks_gradient: str = "all",
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation, masked, **kwargs)
        self.recurrent_activation, self.peepholes = recurrent_activation, peepholes
        if masks_gradient not in ("all", "gates", "nothing"):
            raise ValueError(
                f"masks_gradient must be 'all', 'gates' or 'nothing', not {masks_gradient!r}"
            )
        self.masks_gradient = masks_gradient
        self.state_size = [units, units]

    def build(self, input_shape: Shape) -> None:
        self._add_kernels(input_shape, 4 * self.units)
        if self.peepholes:
            self.peephole_kernel = self.add_weight(name="peephole_kernel", shape=(3, self.units))

    def call(
        self, inputs: Tensor, states: Sequence[Tensor], training: bool = False
    ) -> tuple[Tensor, list[Tensor]]:
        x, mask = self._split(inputs)
        output, cell = states
        sums = ops.matmul(x, self.kernel) + ops.matmul(output, self.recurrent_kernel) + self.bias
        return self._from_sums(sums, cell, mask, training)

    def _from_sums(
        self, sums: Tensor, cell: Tensor, mask: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        if training and self.masked and self.masks_gradient != "all":
            return self._step_as_dl4j_trains(sums, cell, mask)
        output, cell = lstm_gates(
            self, sums, cell, self.peephole_kernel if self.peepholes else None
        )
        output = output * mask
        return output, [output, cell * mask]

    def _step_as_dl4j_trains(
        self, sums: Tensor, cell: Tensor, mask: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """The same values, with the gradient of a backward pass that misses some of the mask."""

        def stopped(values: Tensor) -> Tensor:
            return valued_as(values, values * mask) if self.masks_gradient == "gates" else values

        activation, gate = as_function(self.activation), as_function(self.recurrent_activation)
        write, keep, candidate, read = ops.split(stopped(sums), 4, axis=-1)
        if self.peepholes:
            write = write + stopped(cell * self.peephole_kernel[0])
            keep = keep + stopped(cell * self.peephole_kernel[1])
        unmasked = gate(keep) * cell + gate(write) * activation(candidate)
        if self.peepholes:
            read = read + unmasked * stopped(self.peephole_kernel[2] + ops.zeros_like(unmasked))
        cell = valued_as(unmasked * mask, unmasked)
        output = gate(read) * valued_as(activation(unmasked), activation(cell))
        output = valued_as(output * mask, output)
        return output, [output, cell]


def lstm_gates(
    owner: Any, sums: Tensor, cell: Tensor, peepholes: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The next output and cell state, from the gates' sums. `owner` is our cell or Keras's."""
    activation, gate = as_function(owner.activation), as_function(owner.recurrent_activation)
    write, keep, candidate, read = ops.split(sums, 4, axis=-1)
    if peepholes is not None:
        write, keep = write + cell * peepholes[0], keep + cell * peepholes[1]
    cell = gate(keep) * cell + gate(write) * activation(candidate)
    if peepholes is not None:
        read = read + cell * peepholes[2]
    return gate(read) * activation(cell), cell
