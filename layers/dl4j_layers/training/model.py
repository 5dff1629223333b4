"""A functional model whose `fit` takes DL4J's steps."""

from __future__ import annotations

import inspect
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import keras

from dl4j_layers._base import registered
from dl4j_layers.drivers import driver
from dl4j_layers.inference import InferenceModel
from dl4j_layers.keras_internals import (
    add_weight_once_built,
    allow_unfreezing,
    compiled_parts,
    is_distributed,
    keeps_the_graph,
)
from dl4j_layers.precision import with_floatx, working_dtype
from dl4j_layers.training import plans
from dl4j_layers.training.faster import FasterFit
from dl4j_layers.training.label_masks import MaskCheck
from dl4j_layers.training.rows import classes_last
from dl4j_layers.training.step import Step
from dl4j_layers.training.updaters import Updaters, check_fits


@dataclass
class _Private:
    """Hides plain data from Keras's and TensorFlow's attribute tracking."""

    plan: Mapping[str, Any] | None
    epoch: Any
    masks: MaskCheck
    faster: FasterFit
    frozen: frozenset[str] = frozenset()
    seeds: Any = field(default_factory=keras.random.SeedGenerator)
    # A copy of the optimizer's count, for a backend whose test step is not given the optimizer.
    iteration: Any = None


@registered
class TrainingModel(InferenceModel):
    """A functional model whose `fit` takes DL4J's steps where Keras's own step would differ.

    Around any optimizer, it adds DL4J's penalties, gradient normalization, constraints, weight
    noise, center loss and truncated back-propagation. `dl4j_import.load` gives it those settings.
    One that you construct yourself has none, and its `fit` warns about that. Its `predict` is that
    of `InferenceModel`.

    Args:
        inputs: The input tensors, as for `keras.Model`.
        outputs: The output tensors.
        name: The model's name.

    Attributes:
        epochs: DL4J's count of epochs, which each epoch of `fit` raises by one.
        takes_sample_weights: Set it to true to give a `sample_weight` other than 0 and 1 Keras's
            meaning. Otherwise training refuses it where DL4J's label mask means something else.
    """

    takes_sample_weights = False

    @keeps_the_graph
    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs=inputs, outputs=outputs, name=name, **kwargs)
        self.centers: list[Any] = []
        allow_unfreezing(self)
        epoch = keras.Variable(0, dtype="int32", trainable=False, name="epoch")
        masks = MaskCheck(self, plans.ordinary_plan(len(self.outputs)))
        self._private = _Private(None, epoch, masks, FasterFit(self))
        if driver().is_stateless:
            self._private.iteration = keras.Variable(0, dtype="int32", trainable=False)

    @property
    def variables(self) -> list[Any]:
        """A stateless step would take what is not listed for a constant. These are not saved."""
        own = vars(self).get("_private")
        if own is None or own.iteration is None:
            return list(super().variables)
        return [*super().variables, own.epoch, own.iteration, own.seeds.state]

    def follow(self, plan: Mapping[str, Any], epochs: int = 0) -> None:
        """Take on the training settings of a model with the same layers, before compiling.

        Args:
            plan: That model's `plan`, which is plain data.
            epochs: DL4J's count of epochs so far.
        """
        self._private.plan = json.loads(json.dumps(plan))
        self._private.masks = MaskCheck(self, plan)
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
        model = super().from_config(graph, custom_objects)
        if config["plan"]:
            model.follow(config["plan"])
        model.epochs = config["epochs"]
        return model

    def get_compile_config(self) -> Any:
        self._check_optimizer()
        config = plans.CompileConfig(
            self._private.faster.as_chosen(super().get_compile_config() or {})
        )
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
        return self._private.masks.call(fit_counting_epochs(self, super().fit), *args, **kwargs)

    def train_on_batch(self, *args: Any, **kwargs: Any) -> Any:
        return self._private.masks.call(super().train_on_batch, *args, **kwargs)

    def _symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Keras's own version knows nothing of DL4J's labels, nor of a batch on several workers."""
        if not is_distributed(self):
            driver().prepare(self, self._step().test, iterator, data_batch)
            return
        specs = [keras.KerasTensor(y.shape, y.dtype) for y in self.outputs]
        specs = keras.tree.pack_sequence_as(self.output, specs)
        with self.distribute_strategy.scope():
            loss, metrics = compiled_parts(self)
            for part, seen in ((loss, specs), (metrics, classes_last(self, specs))):
                if part is not None and not part.built:
                    part.build(seen, seen)
            if self.optimizer is not None and not self.optimizer.built:
                self.optimizer.build(self.trainable_variables)

    _maybe_symbolic_build = _symbolic_build

    def make_test_function(self, force: bool = False) -> Any:
        # Keras calls this at the start of every evaluation.
        if self._private.iteration is not None and self.optimizer is not None:
            self._private.iteration.assign(self.optimizer.iterations + 0)
        return super().make_test_function(force)

    def train_step(self, *args: Any, **kwargs: Any) -> Any:
        """Takes `data`, and on JAX `state` before it."""
        self._check_optimizer()
        if not self.optimizer.built:
            self.optimizer.build(self.trainable_variables)
        return driver().run(self, self._step().train, *args, **kwargs)

    def test_step(self, *args: Any, **kwargs: Any) -> Any:
        return driver().run(self, self._step(self._private.iteration).test, *args, **kwargs)

    def _step(self, iteration: Any = None) -> Step:
        own = self._private
        return Step(self, own.epoch, own.seeds, own.masks, own.faster.apply, iteration)


def fit_counting_epochs(counter: Any, fit: Any) -> Any:
    """`fit` with one more callback, which raises `counter.epochs`."""

    def count(epoch: int, logs: Any = None) -> None:
        counter.epochs += 1

    @wraps(fit)
    def counting(*args: Any, **kwargs: Any) -> Any:
        arguments = inspect.signature(fit).bind(*args, **kwargs).arguments
        given = arguments.pop("callbacks", None)
        # First, so that a checkpoint made at the end of an epoch has counted it.
        callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=count)]
        callbacks += getattr(given, "callbacks", None) or keras.tree.flatten(given or [])
        return fit(**arguments, callbacks=callbacks)

    return counting
