"""Shortens `fit` on TensorFlow. It still takes one step at a time, so callbacks see no change."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

import keras

from dl4j_layers._base import Tensor
from dl4j_layers.drivers import driver
from dl4j_layers.keras_internals import is_distributed, without_tuning_of_arrays
from dl4j_layers.training.updaters import UPDATER_NAME

# Compiling costs time for each variable, and saves time for each number. With this mean size it
# pays after some hundreds of steps, and with this many variables it takes a few seconds.
_LEAST_MEAN_SIZE, _MOST_VARIABLES = 30_000, 64
# XLA would keep more digits of a narrower type.
_WIDE_TYPES = ("float32", "float64")
# What Keras notes on an output for its metrics. A copy of the tensor lacks it.
_NOTES = ("_keras_logits", "_keras_mask")


class FasterFit:
    """Has XLA compile the update of large weights, and trims Keras's work around a step.

    XLA would clamp a bad index, drop a check, and compile again for each shape of a batch. So it
    sees the data only in a network of dense layers, and only for one shape.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        # Whether `compile` was told nothing about XLA.
        self._may_choose = False
        self._updates: dict[tuple[int, ...], Callable[..., Tensor]] = {}
        if keras.backend.backend() != "tensorflow":
            return
        # On the instance, since Keras does not reopen a class with its own `compile` as compiled.
        model.compile = _around(model.compile, self._compile)
        model.make_train_function = _around(model.make_train_function, self._make_train_function)
        without_tuning_of_arrays(model)

    def take_plain_step(self) -> None:
        """For a `keras.Model`, whose own step has the penalties outside the update."""
        if keras.backend.backend() == "tensorflow":
            self._model.train_step = _around(self._model.train_step, self._plain_step)

    def as_chosen(self, config: Any) -> Any:
        """Keras notes its own choice in a compile config, where it would count as the user's."""
        return {**config, "jit_compile": "auto"} if self._may_choose else config

    def apply(self, gradients: Sequence[Tensor], variables: Sequence[Any]) -> None:
        if self._compiles(variables):
            self._update(gradients, variables, penalized=[])
        else:
            driver().apply(self._model.optimizer, gradients, variables)

    def _compile(self, compile_model: Any, *args: Any, **kwargs: Any) -> None:
        given = inspect.signature(compile_model).bind(*args, **kwargs).arguments
        compile_model(*args, **kwargs)
        self._updates.clear()
        self._may_choose = given.get("jit_compile", "auto") == "auto"

    def _make_train_function(self, make: Any, force: bool = False) -> Any:
        model = self._model
        if model.train_function is None or force:
            self._updates.clear()
            make(force)
            if not is_distributed(model):
                model.train_function = partial(_on_next_batch, model, model.train_function)
        return model.train_function

    def _compiles(self, variables: Sequence[Any]) -> bool:
        """Asked while a step is traced."""
        if not self._may_choose or not 0 < len(variables) <= _MOST_VARIABLES:
            return False
        import tensorflow as tf

        optimizer = self._model.optimizer
        return (
            sum(each.shape.num_elements() for each in variables)
            >= _LEAST_MEAN_SIZE * len(variables)
            and not (self._model.jit_compile or tf.executing_eagerly())
            and not tf.distribute.has_strategy()
            and all("CPU" in each.value.device for each in variables)
            and all(each.dtype in _WIDE_TYPES for each in variables)
            # XLA may be unable to compile a user's optimizer, schedule or constraint.
            and optimizer.name == UPDATER_NAME
            and optimizer.built
            and isinstance(optimizer.learning_rate, keras.Variable)
            and all(each.constraint is None for each in variables)
        )

    def _update(
        self, gradients: Sequence[Tensor], variables: Sequence[Any], penalized: Sequence[Any]
    ) -> Tensor:
        """Returns the penalty. One program serves all traces of the step."""
        import tensorflow as tf

        key = tuple(map(id, variables))
        if key not in self._updates:
            update = partial(_penalized_update, self._model.optimizer, variables, penalized)
            self._updates[key] = tf.function(update, jit_compile=True, autograph=False)
        pairs = zip(gradients, variables, strict=True)
        return self._updates[key]([tf.ensure_shape(g, each.shape) for g, each in pairs])

    def _plain_step(self, keras_step: Any, data: Any) -> Any:
        model, variables = self._model, self._model.trainable_weights
        if (
            not self._compiles(variables)
            or model.optimizer.loss_scale_factor
            # A user's own may hold a check, or read the penalties.
            or "compute_loss" in vars(model)
        ):
            return keras_step(data)
        import tensorflow as tf

        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        step = partial(self._plain_update, variables, weights)
        # Keras traces a step for the first shape of a batch, and then one for all other shapes.
        if weights is None and _is_only_dense(model) and all(map(_has_one_shape, (x, y))):
            step = tf.function(step, jit_compile=True, autograph=False)
        loss, outputs, notes = step(x, y)
        for output, noted in zip(keras.tree.flatten(outputs), notes, strict=True):
            vars(output).update(noted)
        tracker = next(metric for metric in model.metrics if metric.name == "loss")
        examples = tf.shape(keras.tree.flatten(x)[0])[0]
        tracker.update_state(loss, sample_weight=examples)
        return model.compute_metrics(x, y, outputs, sample_weight=weights)

    def _plain_update(
        self, variables: Sequence[Any], weights: Any, x: Any, y: Any
    ) -> tuple[Tensor, Any, list[dict[str, Tensor]]]:
        """Returns the loss, the outputs, and Keras's notes on each output."""
        import tensorflow as tf

        model = self._model
        penalized = list(filter(_has_l1_l2, variables))
        with tf.GradientTape() as tape, _without_penalties(penalized):
            outputs = model(x, training=True)
            loss = model.compute_loss(x, y, outputs, weights, training=True)
        notes = [
            {name: getattr(output, name) for name in _NOTES if hasattr(output, name)}
            for output in keras.tree.flatten(outputs)
        ]
        gradients = tape.gradient(loss, variables)
        if all(isinstance(each, tf.Tensor) for each in gradients):
            (loss, outputs, notes), gradients = driver().in_order((loss, outputs, notes), gradients)
            penalty = self._update(gradients, variables, penalized)
        else:
            # An embedding's gradient has indices, whose number changes with the batch.
            penalty = _penalized_update(model.optimizer, variables, penalized, gradients)
        return loss + tf.cast(penalty, loss.dtype), outputs, notes


def _is_only_dense(model: Any) -> bool:
    """Such a step has no index and no check, and XLA makes its products faster too."""
    is_dense = all(
        type(layer) in (keras.layers.InputLayer, keras.layers.Dense, keras.layers.Activation)
        and layer.activity_regularizer is None
        and "call" not in vars(layer)
        and layer.compute_dtype in _WIDE_TYPES
        and getattr(layer, "activation", keras.activations.linear).__module__.startswith("keras.")
        for layer in model.layers
    )
    return (
        is_dense
        and type(model.loss) is keras.losses.CategoricalCrossentropy
        and all(v.regularizer is None or _has_l1_l2(v) for v in model.trainable_weights)
    )


def _has_l1_l2(variable: Any) -> bool:
    return type(variable.regularizer) is keras.regularizers.L1L2


def _has_one_shape(batch: Any) -> bool:
    import tensorflow as tf

    return isinstance(batch, tf.Tensor) and batch.shape.is_fully_defined()


def _around(method: Any, wrapper: Any) -> Any:
    return wraps(method)(partial(wrapper, method))


def _on_next_batch(model: Any, train: Any, batches: Any) -> Any:
    """Given a data set's iterator, Keras would run three operations to fetch a batch."""
    if model.steps_per_execution != 1:
        return train(batches)
    return train(iter([next(batches)]))


@contextmanager
def _without_penalties(variables: Sequence[Any]) -> Iterator[None]:
    regularizers = [variable.regularizer for variable in variables]
    try:
        for variable in variables:
            variable.regularizer = None
        yield
    finally:
        for variable, regularizer in zip(variables, regularizers, strict=True):
            variable.regularizer = regularizer


def _penalized_update(
    optimizer: Any, variables: Sequence[Any], penalized: Sequence[Any], gradients: Sequence[Tensor]
) -> Tensor:
    import tensorflow as tf

    with tf.GradientTape() as tape:
        penalty = tf.convert_to_tensor(sum((each.regularizer(each) for each in penalized), 0.0))
    pairs = zip(gradients, tape.gradient(penalty, variables), strict=True)
    optimizer.apply([_total(gradient, pull) for gradient, pull in pairs], variables)
    return penalty


def _total(gradient: Any, pull: Any) -> Any:
    """Either may be None, for a variable that the loss or the penalty does not depend on."""
    if gradient is None:
        return pull
    return gradient if pull is None else pull + gradient
