"""A functional model whose `fit` takes DL4J's steps."""

from __future__ import annotations

import inspect
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Tensor, registered
from dl4j_layers.keras_internals import (
    add_weight_once_built,
    allow_unfreezing,
    compiled_parts,
    is_distributed,
    keeps_the_graph,
)
from dl4j_layers.training import plans, rows
from dl4j_layers.training.losses import Loss, replica_count
from dl4j_layers.training.precision import with_floatx, working_dtype
from dl4j_layers.training.rows import per_output
from dl4j_layers.training.schedules import value_at
from dl4j_layers.training.terms import valued_as
from dl4j_layers.training.updaters import Updaters, check_fits


@dataclass
class _Private:
    """Hides plain data from Keras's and TensorFlow's attribute tracking."""

    plan: Mapping[str, Any] | None
    epoch: Any
    frozen: frozenset[str] = frozenset()


@registered
class TrainingModel(keras.Model):
    """Adds penalties, gradient normalization, constraints, weight noise, center loss and truncated
    back-propagation, as `plan` describes them, around any optimizer. Training needs TensorFlow.
    """

    @keeps_the_graph
    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs=inputs, outputs=outputs, name=name, **kwargs)
        self.centers: list[Any] = []
        allow_unfreezing(self)
        # Under a global mixed policy, Keras would wrap the optimizer and drop its state.
        self.dtype_policy = self.outputs[0].dtype
        epoch = keras.Variable(0, dtype="int32", trainable=False, name="epoch")
        self._private = _Private(None, epoch)

    def follow(self, plan: Mapping[str, Any], epochs: int = 0) -> None:
        self._private.plan = json.loads(json.dumps(plan))
        self._private.frozen = plans.frozen_layers(self)
        self._private.epoch.assign(epochs)
        for output in plan["outputs"]:
            if center := output.get("center_loss"):
                options = {"initializer": "zeros", "dtype": center["dtype"], "trainable": False}
                weight = add_weight_once_built(self, center["shape"], name="centers", **options)
                self.centers.append(weight)

    @property
    def plan(self) -> Mapping[str, Any]:
        """What a step follows, given the layers that are trainable now."""
        if self._private.plan is None:
            return plans.ordinary_plan(len(self.outputs))
        return plans.after_unfreezing(self._private.plan, self, self._private.frozen)

    @property
    def epochs(self) -> int:
        """DL4J's epoch count, which each epoch of `fit` raises."""
        return int(self._private.epoch.numpy())

    @epochs.setter
    def epochs(self, count: int) -> None:
        self._private.epoch.assign(count)
        if isinstance(getattr(self, "optimizer", None), Updaters):
            self.optimizer.epoch.assign(count)

    def get_config(self) -> dict[str, Any]:
        plan = self._private.plan and self.plan
        return {**super().get_config(), "plan": plan, "epochs": self.epochs}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        graph = {key: value for key, value in config.items() if key not in ("plan", "epochs")}
        plain = keras.Model.from_config(graph, custom_objects)
        model = cls(plain.input, plain.output, name=plain.name)
        if config["plan"]:
            model.follow(config["plan"])
        model.epochs = config["epochs"]
        return model

    def get_compile_config(self) -> Any:
        self._check_optimizer()
        config = plans.CompileConfig(super().get_compile_config() or {})
        config.model = self
        return config

    def compile_from_config(self, config: Any) -> None:
        source = getattr(config, "model", None)
        if source is not None and source._private.plan and not self._private.plan:
            if not plans.fits_clone(source.plan, source, self):
                warnings.warn(
                    "the clone's layers differ from the model's, so DL4J's training settings do "
                    "not carry over and it is not compiled; compile it with a Keras optimizer",
                    stacklevel=2,
                )
                return
            self.follow(source.plan)
        with_floatx(working_dtype(self), super().compile_from_config, config)

    def _check_optimizer(self) -> None:
        """A file saved with a misfit would not load. Keras forbids checking it in `compile`."""
        if isinstance(getattr(self, "optimizer", None), Updaters):
            check_fits(self.optimizer, self.trainable_variables)

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        if self._private.plan is None:
            warnings.warn(
                "this model has none of DL4J's training settings, such as penalties and gradient "
                "normalization: only an unchanged clone of a compiled model keeps them",
                stacklevel=2,
            )
        fit = super().fit
        return with_floatx(working_dtype(self), fit_counting_epochs, self, fit, *args, **kwargs)

    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        return with_floatx(working_dtype(self), super().evaluate, *args, **kwargs)

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        return with_floatx(working_dtype(self), super().predict, *args, **kwargs)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Keras's own version cannot handle a batch that is spread over several workers."""
        if is_distributed(self):
            specs = [keras.KerasTensor(y.shape, y.dtype) for y in self.outputs]
            specs = keras.tree.pack_sequence_as(self.output, specs)
            with self.distribute_strategy.scope():
                loss, metrics = compiled_parts(self)
                for part, seen in ((loss, specs), (metrics, self._classes_last(specs))):
                    if part is not None and not part.built:
                        part.build(seen, seen)
                if self.optimizer is not None and not self.optimizer.built:
                    self.optimizer.build(self.trainable_variables)

    def train_step(self, data: Any) -> Any:
        from dl4j_layers.training.truncation import in_segments

        x, y, weights = self._unpacked(data)
        self._check_optimizer()
        if not self.optimizer.built:
            self.optimizer.build(self.trainable_variables)
        in_segments(self, self.plan, x, y, weights, self._step)
        return self._logs()

    def test_step(self, data: Any) -> Any:
        x, y, weights = self._unpacked(data)
        self._step(x, y, weights, states=None, training=False)
        return self._logs()

    def _unpacked(self, data: Any) -> tuple[Any, Any, Any]:
        def in_order(values: Any) -> Any:
            if not isinstance(values, Mapping):
                return values
            if unknown := values.keys() - set(self.output_names):
                raise ValueError(f"{sorted(unknown)} are not among the outputs {self.output_names}")
            ordered = per_output(self, values)
            return ordered if ordered[1:] else ordered[0]

        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        return x, in_order(y), in_order(weights)

    def _classes_last(self, values: Any) -> Any:
        """Keras's metrics look for the classes on the last axis."""
        triples = zip(
            per_output(self, values), per_output(self, self.loss), self.outputs, strict=True
        )
        moved = [
            ops.moveaxis(value, loss.axis, -1)
            if value is not None and isinstance(loss, Loss) and len(value.shape) == len(y.shape)
            else value
            for value, loss, y in triples
        ]
        return moved if moved[1:] and values is not None else moved[0]

    def _logs(self) -> Any:
        import tensorflow as tf

        logs = self.get_metrics_result()
        # Keras reduces several workers' logs along an axis, so they need one.
        if isinstance(self.distribute_strategy, tf.distribute.MultiWorkerMirroredStrategy):
            return {name: ops.reshape(value, (1,)) for name, value in logs.items()}
        return logs

    def _step(self, x: Any, y: Any, weights: Any, states: Any, training: bool = True) -> Any:
        import tensorflow as tf

        from dl4j_layers.training.forward import Forward, Pass
        from dl4j_layers.training.update import Update

        plan, dtype = self.plan, self.outputs[0].dtype
        dtype = "float32" if dtype == "float16" else dtype
        iteration = self.optimizer.iterations + 0 if self.optimizer else ops.zeros((), "int64")
        epoch = self._private.epoch + 0
        y, weights = self._in_rows(y, weights)
        counted = per_output(self, y) if plan.get("counts_labels") else keras.tree.flatten(x)
        examples = ops.cast(ops.shape(counted[0])[0], dtype)
        batch = tf.distribute.get_replica_context().all_reduce("SUM", examples)
        state = Pass(training, lambda setting: value_at(setting, iteration, epoch, dtype), states)
        update = Update(self, plan, state.value_of, batch)
        with tf.GradientTape() as tape:
            outputs = Forward(self, plan)(x, state)
            # Each replica's mean counts by its share of the whole batch.
            mean = self._data_loss(x, y, outputs, weights, state, examples)
            mean = ops.cast(mean, dtype) * replica_count()
            loss = mean * examples / batch
        # An output layer's score is divided by its own number of rows.
        scored = batch * ops.cast(ops.shape(keras.tree.flatten(outputs)[0])[0], dtype) / examples
        score = (mean if plan["mini_batch"] else mean * scored) + update.penalty(scored)
        tracker = next(metric for metric in self.metrics if metric.name == "loss")
        tracker.update_state(score, sample_weight=examples)
        if training:
            variables = self.trainable_variables
            pulls = self._center_pulls(y, state)
            update.apply(variables, tape.gradient(loss, variables), score, pulls)
        if (metrics := compiled_parts(self)[1]) is not None:
            metrics.update_state(*map(self._classes_last, (y, outputs, weights)))
        return state.states

    def _in_rows(self, y: Any, weights: Any) -> tuple[Any, Any]:
        axes = [each.get("rows", {}).get("step_axis") for each in self.plan["outputs"]]
        if not any(axes):
            return y, weights
        triples = zip(per_output(self, y), per_output(self, weights), axes, strict=True)
        labels, masks = map(list, zip(*(rows.labels_in_rows(*t) for t in triples), strict=True))
        if not labels[1:]:
            return labels[0], masks[0]
        return labels, None if weights is None else masks

    def _data_loss(
        self, x: Any, y: Any, outputs: Any, weights: Any, state: Any, examples: Tensor
    ) -> Tensor:
        flat, labels = keras.tree.flatten(outputs), per_output(self, y)
        masks, losses = per_output(self, weights), per_output(self, self.loss)
        extra: Any = 0.0
        planned = self.plan["outputs"]
        for index, output in enumerate(planned):
            loss, logits = losses[index], state.logits.get(output.get("softmax_layer"))
            if logits is not None and len(logits.shape) > len(flat[index].shape):
                logits = rows.folded(logits)
            if any("rows" in each for each in planned):
                flat[index] = rows.per_example(flat[index], examples)
                logits = None if logits is None else rows.per_example(logits, examples)
            if masks[index] is None and "feature_mask" in output and isinstance(loss, Loss):
                masks[index] = keras.tree.flatten(x)[output["feature_mask"]]
            if masks[index] is None and "mask_layer" in output and isinstance(loss, Loss):
                masks[index] = self._computed_mask(index, state, len(flat[index].shape), loss.axis)
            if isinstance(loss, Loss) and loss.takes_logits and logits is not None:
                flat[index] = ops.stop_gradient(flat[index])
                pull = loss.through_logits(labels[index], flat[index], masks[index], logits)
                extra += valued_as(0 * pull, pull)
        for center, centers, hot in self._center_losses(labels):
            gaps = state.inputs[center["layer"]] - ops.matmul(hot, centers)
            extra += (
                center["lambda"] / 2 * ops.mean(ops.sum(gaps * gaps, axis=-1)) / replica_count()
            )
        outputs = keras.tree.pack_sequence_as(outputs, flat)
        if any(mask is not None for mask in masks):
            weights = masks if len(masks) > 1 else masks[0]
        loss = self.compute_loss(x, y, outputs, weights, state.training)
        return loss + ops.cast(extra, loss.dtype)

    def _computed_mask(self, index: int, state: Any, rank: int, axis: int) -> Tensor:
        """The feature mask that reaches an output, laid out as its label mask."""
        name = self.plan["outputs"][index]["mask_layer"]
        if name is None:
            vertex = self.output_names[index].partition("--")[0]
            raise ValueError(
                f"output {vertex!r} needs a label mask; pass it as "
                "sample_weight. Without one, DL4J uses the feature mask as the layers before "
                "have pooled or merged it, and this model does not compute that mask"
            )
        mask = state.outputs[name]
        return rows.folded(mask) if rank == 2 else ops.moveaxis(mask, -1, axis)

    def _center_losses(self, labels: list[Any]) -> list[Any]:
        pairs = zip(self.plan["outputs"], labels, strict=True)
        found = [(output["center_loss"], y) for output, y in pairs if "center_loss" in output]
        return [(c, v, ops.cast(y, v.dtype)) for (c, y), v in zip(found, self.centers, strict=True)]

    def _center_pulls(self, y: Any, state: Any) -> list[tuple[Any, Tensor]]:
        """Each array of centers, with what DL4J takes for its gradient summed over the batch."""
        import tensorflow as tf

        pulls = []
        for center, centers, hot in self._center_losses(per_output(self, y)):
            gaps = ops.matmul(hot, centers) - state.inputs[center["layer"]]
            sums = [ops.matmul(ops.transpose(hot), gaps), ops.sum(hot, axis=0)]
            total, counts = tf.distribute.get_replica_context().all_reduce("SUM", sums)
            pulls.append((centers, center["alpha"] * total / (1 + counts[:, None])))
        return pulls


def fit_counting_epochs(counter: Any, fit: Any, *args: Any, **kwargs: Any) -> Any:
    """Call `fit` with one more callback, which raises `counter.epochs`."""

    def count(epoch: int, logs: Any = None) -> None:
        counter.epochs += 1

    arguments = inspect.signature(fit).bind(*args, **kwargs).arguments
    given = arguments.pop("callbacks", None)
    # First, so that a checkpoint made at the end of an epoch has counted it.
    callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=count)]
    callbacks += getattr(given, "callbacks", None) or keras.tree.flatten(given or [])
    return fit(**arguments, callbacks=callbacks)
