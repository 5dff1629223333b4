"""Goes through a model's graph, and those inside it, applying each operation's rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras

from dl4j_converters.errors import ModelError, ShapeError, UnsupportedError
from dl4j_converters.lifting import refusals
from dl4j_converters.lifting.builder import Lift, rule_for
from dl4j_converters.lifting.held import Held
from dl4j_converters.network.tensors import source_order
from dl4j_converters.network.types import TensorType
from dl4j_layers.indices import passed_on
from dl4j_layers.keras_internals import calls_last_to_first, functional, records_defaults

_L = keras.layers
_RANDOM_IN_TRAINING = ("Dropout", "Noise", "Random", "BatchNormalization")
_NARROW_INTEGERS = ("int8", "int16", "uint8", "uint16", "uint32", "uint64")
_MAY_OVERFLOW = ("Add", "Subtract", "Multiply", "Negative", "Square", "Power", "Matmul", "Dot")
# Keras changes these layers' results under a mask. The others only pass it on, or drop it.
_READ_MASKS = (
    *(_L.RNN, _L.Bidirectional, _L.GlobalAveragePooling1D, _L.Softmax, _L.MultiHeadAttention),
    *(_L.Add, _L.Subtract, _L.Multiply, _L.Average, _L.Maximum, _L.Minimum),
)


class RefusedLayersError(UnsupportedError):
    """Carries the faults of a graph to the graph around it."""

    def __init__(self, faults: Sequence[str]) -> None:
        super().__init__("\n".join(faults))
        self.faults = faults


def graph_of(model: Any) -> Any:
    graph = functional(model)
    if not getattr(graph, "inputs", None):
        raise UnsupportedError(
            "it has no graph of layers. Give a Sequential model a keras.Input as its first layer, "
            "and write a subclass of Model with the functional API"
        )
    if not type(model).call.__module__.startswith("keras."):
        raise UnsupportedError(
            "its own `call` is Python code, which DL4J cannot run; put those steps into its graph"
        )
    return graph


def stand_in(name: str, tensor: Any) -> Held:
    shape = tuple(tensor.shape[1:]) or (1,)
    return Held(name, TensorType(shape), source_order(len(shape)))


def run_model(lift: Lift, model: Any, inputs: Sequence[Held]) -> list[Held]:
    """Goes on past a refused layer, so that all are named at once."""
    graph, faults = graph_of(model), list[str]()
    values = {id(tensor): x for tensor, x in zip(graph.inputs, inputs, strict=True)}
    calls, needed = _needed_calls(graph)
    # DL4J checks an embedding's indices itself.
    left_out = passed_on(graph)
    for call in calls:
        operation = call.operation
        arguments, options = keras.tree.map_structure(
            lambda each: values.get(id(each), each), (call.arguments.args, call.arguments.kwargs)
        )
        if id(operation) in left_out:
            values[id(call.outputs[0])] = arguments[left_out[id(operation)]]
            continue
        try:
            _check_integers(call)
            inner = replace(lift, source=operation, name=operation.name)
            results = keras.tree.flatten(applied(inner, *arguments, **options))
            for tensor, result in zip(call.outputs, results, strict=True):
                if isinstance(result, ModelError) and id(tensor) in needed:
                    raise result
        except ModelError as error:
            place = f"layer {operation.name!r} ({type(operation).__name__})"
            inside = error.faults if isinstance(error, RefusedLayersError) else [str(error)]
            # After a refusal the shapes are guesses.
            if not (faults and isinstance(error, ShapeError)):
                faults += [f"{place}: {fault}" for fault in inside]
            results = [stand_in(operation.name, tensor) for tensor in call.outputs]
        for tensor, y in zip(call.outputs, results, strict=True):
            is_single = len(tensor.shape) == 1
            values[id(tensor)] = replace(y, is_single=is_single) if isinstance(y, Held) else y
    if faults:
        raise RefusedLayersError(list(dict.fromkeys(faults)))
    return [values[id(tensor)] for tensor in graph.outputs]


def _check_integers(call: Any) -> None:
    """Small random inputs would not show that a result overflows."""
    dtype = call.outputs[0].dtype
    if dtype in _NARROW_INTEGERS and type(call.operation).__name__ in _MAY_OVERFLOW:
        raise UnsupportedError(
            f"it computes in {dtype}, which wraps around, and DL4J in floats; first use "
            'keras.ops.cast(x, "float32")'
        )


def _needed_calls(graph: Any) -> tuple[list[Any], set[int]]:
    """First to last, without those that only compute Keras's masks; and their tensors' ids."""
    needed, calls, given = set(map(id, graph.outputs)), [], set(map(id, graph.inputs))
    for call in calls_last_to_first(graph):
        if any(id(y) in needed and id(y) not in given for y in call.outputs):
            data = {k: v for k, v in call.arguments.kwargs.items() if not k.endswith("mask")}
            needed.update(map(id, keras.tree.flatten((call.arguments.args, data))))
            calls.append(call)
    return calls[::-1], needed


def applied(lift: Lift, *arguments: Any, training: bool | None = None, **options: Any) -> Any:
    """The results of `lift.source`. One that DL4J cannot give is an error, raised if it is used."""
    operation = lift.source
    if options.get("use_causal_mask") or options.get("attention_mask") is not None:
        raise UnsupportedError(refusals.ATTENTION_MASK)
    masks = keras.tree.flatten([options.pop(key) for key in list(options) if key.endswith("mask")])
    inputs = [x for x in keras.tree.flatten((arguments, options)) if isinstance(x, Held)]
    is_masked = any(x.is_masked for x in inputs) or any(
        mask is not None and mask is not False for mask in masks
    )
    lift = replace(
        lift, never_trains=lift.never_trains or _was_told_not_to_train(operation, training)
    )
    if isinstance(operation, keras.Model):
        if training:
            raise UnsupportedError("it is called with training=True, which DL4J's output() is not")
        return run_model(lift, operation, [replace(x, is_masked=is_masked) for x in inputs])
    apply = rule_for(operation)
    if is_masked and isinstance(operation, _READ_MASKS):
        raise UnsupportedError(refusals.MASKED)
    if isinstance(operation, _L.BatchNormalization) and operation.trainable:
        if is_masked:
            lift.trains_otherwise("DL4J's statistics also count the masked steps")
        if getattr(operation, "renorm", False):
            lift.trains_otherwise("DL4J has no renorm")
    if training and any(word in type(operation).__name__ for word in _RANDOM_IN_TRAINING):
        raise UnsupportedError("it is called with training=True, which DL4J's output() is not")
    if any(x.lowest_margins for x in inputs) and "MaxPooling" not in type(operation).__name__:
        raise UnsupportedError("DL4J can pad with the lowest number only within max pooling")
    if not arguments and "inputs" in options:
        arguments = (options.pop("inputs"),)
    results = apply(operation, lift, *arguments, **options)
    has_mask = (
        isinstance(operation, _L.Masking)
        or getattr(operation, "mask_zero", False)
        or (is_masked and getattr(operation, "supports_masking", False))
    )
    return keras.tree.map_structure(
        lambda y: replace(y, is_masked=has_mask) if isinstance(y, Held) else y, results
    )


def _was_told_not_to_train(operation: Any, training: bool | None) -> bool:
    return training is False and (isinstance(operation, keras.Model) or not records_defaults())
