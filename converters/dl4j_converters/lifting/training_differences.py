"""Where DL4J would train a model's layers otherwise than Keras, whatever the optimizer and loss."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import keras

from dl4j_converters.formats.dl4j.training.parameters import STATISTICS, ends_backpropagation
from dl4j_converters.lifting.builder import Step
from dl4j_converters.lifting.driver import Lifted
from dl4j_converters.lifting.training_updaters import clipping, inner_optimizer
from dl4j_converters.network.graph import Network
from dl4j_converters.nodes.vertices import LayerVertex
from dl4j_layers.keras_internals import all_layers


def differences_of_model(model: Any) -> Iterator[str]:
    """After one of these, the optimizer and the loss say nothing about how the model trains."""
    parts = (model.optimizer, model.train_step, *keras.tree.flatten(model.loss))
    if any(_module(part).startswith("dl4j_layers.") for part in parts):
        yield "the loaded file's own settings are kept only by `save` with `like`"
        return
    if model.optimizer is None:
        yield "it has no optimizer"
    for name in ("train_step", "compute_loss"):
        if not _module(getattr(model, name)).startswith("keras."):
            yield f"its own `{name}` is Python code, which DL4J cannot run"


def _module(value: Any) -> str:
    return getattr(value, "__module__", None) or ""


def differences_of_layers(
    model: Any, lifted: Lifted, network: Network, trained: Sequence[str]
) -> Iterator[str]:
    """`network` has its frozen layers wrapped, and DL4J trains its vertices that are `trained`."""
    yield from lifted.training_differences
    yield from _differences_of_weights(model, {name: lifted.steps[name] for name in trained})
    for layer in all_layers(model):
        if isinstance(layer, keras.layers.Embedding) and _steps_by_occurrence(layer, model):
            yield (
                f"layer {layer.name!r}: on TensorFlow, Keras squares or clips the gradient of a "
                "repeated index once for each occurrence, and DL4J once for all. With "
                "embeddings_regularizer=keras.regularizers.L2(0.0), Keras does as DL4J"
            )
        if layer.activity_regularizer:
            yield f"layer {layer.name!r}: DL4J has no activity regularizer"
    for name, vertex in network.vertices.items():
        is_frozen = ends_backpropagation(vertex)
        if vertex.parameters() and not is_frozen and not isinstance(vertex, LayerVertex):
            yield f"layer {name!r}: DL4J gives this vertex no updater of its own"


def _steps_by_occurrence(layer: Any, model: Any) -> bool:
    """TensorFlow keeps the table's gradient as a list of rows, unless a penalty is added to it."""
    optimizer = inner_optimizer(model)
    is_linear = type(optimizer) is keras.optimizers.SGD and not clipping(optimizer)
    is_sparse = keras.backend.backend() == "tensorflow" and not layer.embeddings_regularizer
    return is_sparse and bool(layer.trainable_weights) and not is_linear


def _differences_of_weights(model: Any, steps: dict[str, Step]) -> Iterator[str]:
    """What DL4J trains must be Keras's trainable weights, each as it is and exactly once."""
    uses = Counter[int]()
    trainable = set(map(id, model.trainable_weights))
    for name, step in steps.items():
        is_locked = getattr(step.operation, "lock_gamma_beta", False)
        for key, values in step.weights.items():
            if key in STATISTICS or is_locked:
                continue
            sources = set(map(id, keras.tree.flatten(values)))
            uses.update(sources)
            if not sources <= trainable:
                yield (
                    f"layer {name!r}: DL4J would train its parameter {key}, which in Keras is "
                    "frozen, absent, or computed from other weights"
                )
    for variable in model.trainable_weights:
        if uses[id(variable)] > 1:
            yield f"weight {variable.path!r}: DL4J cannot share it, and would train copies"
        elif not uses[id(variable)]:
            yield f"weight {variable.path!r}: DL4J does not hold it as a parameter of its own"
