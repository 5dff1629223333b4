"""Recurrent layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.network.node import BY_RELEASE, Activation, Parameter, WeightInit
from dl4j_converters.network.registry import in_package
from dl4j_converters.nodes.activations import ActivationSigmoid
from dl4j_converters.nodes.base import LAYERS, FeedForward, SequenceFormat


class Recurrent(FeedForward):
    spatial_axes = 1
    rnn_data_format: SequenceFormat = "NCW"
    weight_init_fn_recurrent: WeightInit | None = None
    knows_masks: bool = field(default=True, metadata=BY_RELEASE)
    mask_clears_state: bool = field(default=True, metadata=BY_RELEASE)

    def recurrent_weight(self, columns: int, fans: tuple[int, int]) -> Parameter:
        weight = self.weight("RW", (self.n_out, columns), fans=fans)
        return replace(weight, initial=self.weight_init_fn_recurrent or weight.initial)


@in_package(f"{LAYERS}.recurrent")
class SimpleRnn(Recurrent):
    has_layer_norm: bool = False
    gain_init: float = 1.0

    def parameters(self) -> Sequence[Parameter]:
        n = self.n_out
        gain = [Parameter("g", (2 * n,), initial=self.gain_init)] if self.has_layer_norm else []
        kernel = self.weight("W", (self.n_in, n))
        return [kernel, self.recurrent_weight(n, (n, n)), self.bias("b", n), *gain]


@in_package(LAYERS)
class LSTM(Recurrent):
    """Its four blocks of columns are the candidate, then the forget, output and input gates."""

    peepholes: ClassVar[bool] = False
    gate_activation_fn: Activation = ActivationSigmoid()
    forget_gate_bias_init: float = 1.0

    def parameters(self) -> Sequence[Parameter]:
        n, fans = self.n_out, (self.n_out, self.n_in + self.n_out)
        bias = _GateBias(forget=self.forget_gate_bias_init)
        return [
            self.weight("W", (self.n_in, 4 * n), fans=fans),
            self.recurrent_weight(4 * n + (3 if self.peepholes else 0), fans),
            Parameter("b", (4 * n,), initial=bias),
        ]


@in_package(LAYERS)
class GravesLSTM(LSTM):
    """RW's last three columns are the peepholes of the forget, output and input gates."""

    peepholes = True


@in_package(LAYERS)
class GravesBidirectionalLSTM(LSTM):
    peepholes = True

    def parameters(self) -> Sequence[Parameter]:
        one_way = LSTM.parameters(replace(self, weight_init_fn_recurrent=None))
        return [replace(each, name=each.name + way) for way in "FB" for each in one_way]


class _GateBias(WeightInit):
    forget: float

    def sample(self, parameter: Parameter, random: np.random.Generator) -> NDArray[Any]:
        return np.repeat([0.0, self.forget, 0.0, 0.0], parameter.size // 4)
