"""DL4J's step on one batch, the same on every backend.

It only reads and assigns the model's variables, so under a `StatelessScope` it is a pure function.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers.drivers import driver
from dl4j_layers.keras_internals import compiled_parts
from dl4j_layers.training.forward import Forward, Pass
from dl4j_layers.training.label_masks import MaskCheck
from dl4j_layers.training.objective import Objective
from dl4j_layers.training.rows import classes_last, per_output
from dl4j_layers.training.schedules import Setting, value_at
from dl4j_layers.training.truncation import in_segments
from dl4j_layers.training.update import Apply, Update


class Step:
    """`iteration` is a variable that stands in for the optimizer's count, or None."""

    def __init__(
        self,
        model: Any,
        epoch: Any,
        seeds: Any,
        masks: MaskCheck,
        apply: Apply,
        iteration: Any = None,
    ) -> None:
        self._model, self._plan = model, model.plan
        self._epoch, self._seeds, self._iteration = epoch, seeds, iteration
        self._masks, self._apply = masks, apply
        self._objective = Objective(model, self._plan)
        self._dtype = "float64" if model.outputs[0].dtype == "float64" else "float32"

    def train(self, data: Any) -> Any:
        x, y, weights = self._unpacked(data)
        in_segments(self._model, self._plan, x, y, self._masks.in_step(weights), self._once)
        return self._model.get_metrics_result()

    def test(self, data: Any) -> Any:
        self._once(*self._unpacked(data), states=None, training=False)
        return self._model.get_metrics_result()

    def _unpacked(self, data: Any) -> tuple[Any, Any, Any]:
        names = self._model.output_names

        def in_order(values: Any) -> Any:
            if not isinstance(values, Mapping):
                return values
            if unknown := values.keys() - set(names):
                raise ValueError(f"{sorted(unknown)} are not among the outputs {names}")
            ordered = per_output(self._model, values)
            return ordered if len(ordered) > 1 else ordered[0]

        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        return x, in_order(y), in_order(weights)

    def _settings_now(self) -> Callable[[Setting], Tensor]:
        optimizer, iteration = self._model.optimizer, self._iteration
        if iteration is None:
            iteration = optimizer.iterations if optimizer else ops.zeros((), "int32")
        # Copies, since the update moves the count on.
        iteration, epoch = iteration + 0, self._epoch + 0
        return lambda setting: value_at(setting, iteration, epoch, self._dtype)

    def _once(self, x: Any, y: Any, weights: Any, states: Any, training: bool = True) -> Any:
        """One update, or with `training` false only its score. Returns the recurrent states."""
        model, plan, dtype, backend = self._model, self._plan, self._dtype, driver()
        value_of = self._settings_now()
        y, weights = self._objective.in_rows(y, weights)
        counted = per_output(model, y) if plan.get("counts_labels") else keras.tree.flatten(x)
        examples = ops.cast(ops.shape(counted[0])[0], dtype)
        batch = backend.summed(examples)
        update = Update(model, plan, value_of, batch, self._apply)

        def objective() -> tuple[Tensor, Any]:
            state = Pass(training, value_of, self._seeds, states and dict(states))
            outputs = Forward(model, plan)(x, state)
            mean = self._objective.loss(x, y, outputs, weights, state, examples)
            mean = ops.cast(mean, dtype) * backend.replica_count()
            features = self._objective.centered_features(state)
            # Each replica's mean counts by its share of the whole batch.
            return mean * examples / batch, (mean, outputs, features, state.states)

        variables = model.trainable_variables
        gradients, (mean, outputs, features, after) = (
            backend.gradients(model, objective, variables) if training else ([], objective()[1])
        )
        # An output layer's score is divided by its own number of rows.
        scored = batch * ops.cast(ops.shape(keras.tree.flatten(outputs)[0])[0], dtype) / examples
        score = (mean if plan["mini_batch"] else mean * scored) + update.penalty(scored)
        if training:
            pulls = self._objective.center_pulls(y, features)
            results = (score, outputs, after)
            score, outputs, after = update.apply(variables, gradients, results, pulls)
        tracker = next(metric for metric in model.metrics if metric.name == "loss")
        tracker.update_state(score, sample_weight=examples)
        if (metrics := compiled_parts(model)[1]) is not None:
            metrics.update_state(*(classes_last(model, each) for each in (y, outputs, weights)))
        return after
