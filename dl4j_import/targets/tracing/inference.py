"""A model's forward pass as it is served: folded, with nothing for training or for one device."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from dl4j_converters.errors import ExportError
from dl4j_import.models.signature import packed, signature_of
from dl4j_import.targets.tracing.folded_batch_norm import IDLE, foldings
from dl4j_layers.indices import nan_unless
from dl4j_layers.keras_internals import functional, run_graph
from dl4j_layers.masks import BinaryMasks, is_binary
from dl4j_layers.stand_ins import StandIns, standing_in

# By the id of an operation in the model's graph, the function to run in its place.
Steps = dict[int, Callable[..., Any]]


class Inference:
    """Runs the model's graph with its own layers, but for those that folding replaces."""

    def __init__(
        self, model: keras.Model, stand_ins: StandIns, fold: bool = True, steps: Steps | None = None
    ) -> None:
        self._steps = steps or {}
        self._verdicts: list[Any] = []
        signature = signature_of(model)
        self.specs = [tf.TensorSpec(x.shape, x.dtype, x.served_name) for x in signature.inputs]
        self.output_names = [y.served_name for y in signature.outputs]
        self._model, self._stand_ins = functional(model), stand_ins
        self._own_call = None if type(model).call.__module__.startswith("keras.") else model
        self._replacements = foldings(self._model) if fold and not self._own_call else {}

    @property
    def layers(self) -> list[Any]:
        """Those that compute something."""
        chosen = (self._replacements.get(id(layer), layer) for layer in self._model.layers)
        return [layer for layer in chosen if layer is not None and type(layer) not in IDLE]

    def __call__(self, inputs: Any) -> Any:
        with standing_in(self.layers, self._stand_ins):
            if self._own_call:
                return self._own_call(inputs, training=False)
            self._verdicts = []
            outputs = run_graph(self._model, inputs, self._run)
        while self._verdicts:
            outputs = keras.tree.map_structure(partial(nan_unless, self._verdicts.pop()), outputs)
        return outputs[0] if isinstance(outputs, list | tuple) and len(outputs) == 1 else outputs

    def flat(self, *inputs: Any) -> list[Any]:
        return list(keras.tree.flatten(self(packed(self._model, inputs))))

    def _run(self, operation: Any, *args: Any, **kwargs: Any) -> Any:
        if id(operation) in self._steps:
            return self._steps[id(operation)](*args, **kwargs)
        if isinstance(operation, BinaryMasks) and args[0][0] is args[0][1]:
            # The layers after a check on the mask itself may lose its NaN.
            self._verdicts.append(is_binary(args[0][1]))
        operation = self._replacements.get(id(operation), operation)
        if operation is None:
            return args[0] if args else kwargs["inputs"]
        if "training" in inspect.signature(type(operation).call).parameters:
            # A layer that the graph always calls with training=True stays so.
            kwargs["training"] = kwargs.get("training") or False
        return operation(*args, **kwargs)


def nodes_of(graph: Any) -> Iterator[Any]:
    """Every operation of a GraphDef, those in its loops and functions included."""
    yield from graph.node
    for function in graph.library.function:
        yield from function.node_def


def require_portable(function: tf.types.experimental.ConcreteFunction) -> None:
    for node in nodes_of(function.graph.as_graph_def()):
        device = tf.DeviceSpec.from_string(node.device).device_type
        if node.op.startswith("Cudnn") or device not in (None, "CPU"):
            raise ExportError(
                f"its operation {node.name!r} ({node.op}) is tied to {device or 'cuDNN'}, so a CPU "
                "could not run it; take the device scope or the cuDNN call out of that layer"
            )
