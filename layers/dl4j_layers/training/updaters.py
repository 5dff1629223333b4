"""DL4J's updaters, one for each variable."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Tensor, registered
from dl4j_layers.keras_internals import variable_index
from dl4j_layers.training.schedules import value_at

# An optimizer of this name stands for DL4J's updater, and gets gradients on DL4J's scale.
UPDATER_NAME = "dl4j_updater"
# The gradient, the state, the constants and the step count from 1, to the update and new state.
Formula = Callable[
    [Tensor, Sequence[Tensor], Mapping[str, Any], Tensor], tuple[Tensor, list[Tensor]]
]


def _average(old: Tensor, new: Tensor, decay: float) -> Tensor:
    return decay * old + (1 - decay) * new


def _warm_up(beta: float, t: Tensor) -> Tensor:
    return 1 - (ops.zeros_like(t) + beta) ** t


def _step_size(size: Tensor, c: Mapping[str, Any]) -> Tensor:
    """DL4J replaces a step size of 0 by epsilon."""
    return ops.where(size == 0, size + c["epsilon"], size)


def _adam_update(m: Tensor, v: Tensor, c: Mapping[str, Any], t: Tensor) -> Tensor:
    size = c["rate"] * ops.sqrt(_warm_up(c["beta2"], t)) / _warm_up(c["beta1"], t)
    return _step_size(size, c) * m / (ops.sqrt(v) + c["epsilon"])


def _nesterovs(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    velocity = c["momentum"] * state[0] - c["rate"] * g
    return c["momentum"] * state[0] - (1 + c["momentum"]) * velocity, [velocity]


def _adam(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    m, v = _average(state[0], g, c["beta1"]), _average(state[1], g * g, c["beta2"])
    return _adam_update(m, v, c, t), [m, v]


def _amsgrad(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    m, v = _average(state[0], g, c["beta1"]), _average(state[1], g * g, c["beta2"])
    largest = ops.maximum(state[2], v)
    return _adam_update(m, largest, c, t), [m, v, largest]


def _adabelief(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    m = _average(state[0], g, c["beta1"])
    spread = _average(state[1], ops.square(g - m), c["beta2"]) + c["epsilon"]
    return _adam_update(m, spread, c, t), [m, spread]


def _adamax(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    m, peak = (
        _average(state[0], g, c["beta1"]),
        ops.maximum(c["beta2"] * state[1], ops.abs(g)) + 1e-32,
    )
    return _step_size(c["rate"] / _warm_up(c["beta1"], t), c) * m / peak, [m, peak]


def _nadam(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    m, v = _average(state[0], g, c["beta1"]), _average(state[1], g * g, c["beta2"])
    ahead = _average(m, g, c["beta1"]) / _warm_up(c["beta1"], t)
    return c["rate"] * ahead / (ops.sqrt(v) + c["epsilon"]), [m, v]


def _adagrad(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    total = state[0] + g * g
    return c["rate"] * g / (ops.sqrt(total) + c["epsilon"]), [total]


def _rmsprop(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    mean = _average(state[0], g * g, c["rho"])
    return c["rate"] * g / (ops.sqrt(mean) + c["epsilon"]), [mean]


def _adadelta(g: Tensor, state: Any, c: Any, t: Tensor) -> Any:
    mean = _average(state[0], g * g, c["rho"])
    update = g * ops.sqrt(state[1] + c["epsilon"]) / ops.sqrt(mean + c["epsilon"])
    return c["rate"] * update, [mean, _average(state[1], update * update, c["rho"])]


# With the number of state arrays, which are in DL4J's order.
_FORMULAS: dict[str, tuple[Formula, int]] = {
    "sgd": (lambda g, state, c, t: (c["rate"] * g, []), 0),
    "nesterovs": (_nesterovs, 1),
    "adam": (_adam, 2),
    "amsgrad": (_amsgrad, 3),
    "adabelief": (_adabelief, 2),
    "adamax": (_adamax, 2),
    "nadam": (_nadam, 2),
    "adagrad": (_adagrad, 1),
    "rmsprop": (_rmsprop, 1),
    "adadelta": (_adadelta, 2),
}


@registered
class Updaters(keras.optimizers.Optimizer):
    """A Keras optimizer that gives each variable one of DL4J's updaters.

    Args:
        updaters: A dict for each trainable variable, in order, with the updater's `kind`, its
            `rate` and its constants. `dl4j_import.load` takes them from the model's file.
        base_rate: The learning rate at which each updater runs at its own `rate`.
        learning_rate: The learning rate that Keras and its callbacks see. It starts at `base_rate`
            by default, and a change to it scales every rate in proportion.

    Raises:
        ValueError: In training, the model's trainable variables are not those that it was made for.
    """

    def __init__(
        self,
        updaters: Sequence[Mapping[str, Any]],
        base_rate: float = 1.0,
        learning_rate: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(base_rate if learning_rate is None else learning_rate, **kwargs)
        # As text, which TensorFlow's checkpoints do not try to track.
        self._updaters_json, self.base_rate = json.dumps(list(updaters)), base_rate
        self.epoch = self.add_variable(
            (), dtype="int32", name="epoch", aggregation="only_first_replica"
        )

    def build(self, variables: Sequence[Any]) -> None:
        if self.built:
            return
        check_fits(self, variables)
        updaters = json.loads(self._updaters_json)
        super().build(variables)
        self.states = [
            [
                self.add_variable_from_reference(variable, f"state{index}", _start(updater))
                for index in range(_FORMULAS[updater["kind"]][1])
            ]
            for variable, updater in zip(variables, updaters, strict=True)
        ]
        self._updater_texts = [json.dumps(updater) for updater in updaters]

    def rate_of(self, variable: Any, dtype: str) -> Tensor:
        return self._constants(variable, self.learning_rate, dtype)["rate"]

    def _constants(self, variable: Any, learning_rate: Tensor, dtype: str) -> dict[str, Any]:
        updater = updater_of(self, variable)
        constants = {
            key: value_at(v, self.iterations, self.epoch, dtype) for key, v in updater.items()
        }
        factor = ops.convert_to_tensor(learning_rate) / self.base_rate
        return {**constants, "rate": constants["rate"] * ops.cast(factor, dtype)}

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        dtype = "float64" if variable.dtype == "float64" else "float32"
        constants = self._constants(variable, learning_rate, dtype)
        state = self.states[variable_index(self, variable)]
        update, new_state = _FORMULAS[constants["kind"]][0](
            ops.cast(ops.convert_to_tensor(gradient, sparse=False), dtype),
            [ops.cast(part, dtype) for part in state],
            constants,
            ops.cast(self.iterations + 1, dtype),
        )
        for part, value in zip(state, new_state, strict=True):
            self.assign(part, value)
        self.assign_sub(variable, update)

    def get_config(self) -> dict[str, Any]:
        own = {"updaters": json.loads(self._updaters_json), "base_rate": self.base_rate}
        return {**super().get_config(), **own}


def _start(updater: Mapping[str, Any]) -> Any:
    return keras.initializers.Constant(updater.get("start", 0.0))


def check_fits(optimizer: Updaters, variables: Sequence[Any]) -> None:
    if len(variables) != (count := len(json.loads(optimizer._updaters_json))):
        raise ValueError(
            f"this optimizer is for {count} variables, not {len(variables)}; after "
            "changing the model or what is trainable, compile it with a Keras optimizer"
        )
    try:
        for variable in variables if optimizer.built else ():
            variable_index(optimizer, variable)
    except KeyError:
        raise ValueError(
            f"this optimizer is not for the variable {variable.path!r}; after changing the model "
            "or what is trainable, compile it with a Keras optimizer"
        ) from None


def updater_of(optimizer: Updaters, variable: Any) -> dict[str, Any]:
    return dict(json.loads(optimizer._updater_texts[variable_index(optimizer, variable)]))
