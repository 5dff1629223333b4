"""The private names of Keras and TensorFlow that have no public equal. A test holds each one."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras.src.models.functional import Functional as Functional

# By kind of updater, the stock optimizer's lists of state that equal DL4J's, in DL4J's order.
STATE_LISTS = {
    "sgd": (),
    "nesterovs": ("momentums",),
    "adam": ("_momentums", "_velocities"),
    "amsgrad": ("_momentums", "_velocities", "_velocity_hats"),
    "adadelta": ("_accumulated_grads", "_accumulated_delta_vars"),
}
# The method with which a recurrent layer draws its dropout masks.
DRAWS_DROPOUT_MASKS = "_maybe_config_dropout_masks"
_WATCHING = threading.RLock()


def all_layers(layer: Any) -> list[Any]:
    """The layer and those inside it, at any depth. An operation that is no layer has none."""
    return list(layer._flatten_layers()) if isinstance(layer, keras.layers.Layer) else []


def functional(model: Any) -> Any:
    """A built Sequential keeps its graph in a functional model."""
    return getattr(model, "_functional", None) or model


def keeps_the_graph(constructor: Callable[..., None]) -> Callable[..., None]:
    """Before 3.15, Keras saves a subclass's graph only if its constructor names no argument."""

    @functools.wraps(constructor)
    def wrapper(*args: Any, **kwargs: Any) -> None:
        constructor(*args, **kwargs)

    return wrapper


def saved_as_functional(cls: Any) -> Any:
    """Lets the files of a registered subclass open without it, as plain functional models.

    Keras looks for a class by its registered name first, and then by its module and name.
    """
    cls.__module__, cls.__name__ = Functional.__module__, Functional.__name__
    # Pickle would look for the subclass under those names.
    cls._unpickle_model = Functional._unpickle_model
    return cls


def calls_last_to_first(model: Any) -> list[Any]:
    levels = functional(model)._nodes_by_depth
    return [node for depth in sorted(levels) for node in levels[depth]]


@functools.cache
def records_defaults() -> bool:
    """Older releases note `training=False` for a call that left it out, so it shows no choice."""
    layer = keras.layers.Dropout(0.0, name="probe")
    layer(keras.Input((1,), name="probe_input"))
    return "training" in layer._inbound_nodes[0].arguments.kwargs


@contextmanager
def watching_new_weights(watch: Callable[[tuple[int, ...]], None]) -> Iterator[None]:
    """Gives `watch` the shape of each weight that this thread's layers are about to make."""
    thread = threading.get_ident()
    with _WATCHING:
        original = keras.layers.Layer.add_weight

        @functools.wraps(original)
        def add_weight(layer: Any, *args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() == thread:
                watch(tuple(kwargs.get("shape", args[0] if args else None) or ()))
            return original(layer, *args, **kwargs)

        keras.layers.Layer.add_weight = add_weight
        try:
            yield
        finally:
            keras.layers.Layer.add_weight = original


def maker_of(tensor: Any) -> Any:
    return tensor._keras_history.operation


def call_that_made(tensor: Any) -> Any:
    history = tensor._keras_history
    return history.operation._inbound_nodes[history.node_index]


def flat_inputs(model: Any, inputs: Any) -> Any:
    return model._standardize_inputs(inputs)


def run_graph(model: Any, inputs: Any, run: Callable[..., Any]) -> Any:
    """Calls `run(operation, *args, **kwargs)` in place of each operation."""
    return model._run_through_graph(inputs, lambda op: lambda *a, **k: run(op, *a, **k))


def add_weight_once_built(layer: Any, shape: Any, **options: Any) -> Any:
    layer._tracker.unlock()
    weight = layer.add_weight(shape, **options)
    layer._tracker.lock()
    return weight


def allow_unfreezing(model: Any) -> None:
    """Makes `model.trainable = True` reach the frozen layers.

    TensorFlow skips an assignment of the very object that an attribute has, so it gets an equal.
    """
    if model.trainable and not all(layer.trainable for layer in all_layers(model)):
        vars(model)["_trainable"] = np.True_


def compiled_parts(model: Any) -> tuple[Any, Any]:
    """The objects that hold all losses and all metrics; either may be None."""
    return model._compile_loss, model._compile_metrics


def is_distributed(model: Any) -> bool:
    return getattr(model, "_distribute_strategy", None) is not None


def first_jax_batch(epoch_iterator: Any) -> Any:
    return next(iter(epoch_iterator.data_adapter.get_jax_iterator()))


def without_tuning_of_arrays(model: Any) -> None:
    """Has `fit` and `evaluate` on TensorFlow cut arrays into batches without tf.data's tuning.

    The tuning thread doubles the length of its sleep each time, and an epoch's end often waits for
    it to wake. That can take as long as the epoch did. A user's own data set is left as it is.
    """
    import tensorflow as tf

    build = model._maybe_symbolic_build

    def untuned(iterator: Any = None, data_batch: Any = None) -> None:
        is_arrays = type(getattr(iterator, "data_adapter", None)).__name__ == "ArrayDataAdapter"
        batches = iterator._distributed_dataset if is_arrays else None
        if isinstance(batches, tf.data.Dataset) and batches.options().autotune.enabled is None:
            options = tf.data.Options()
            options.autotune.enabled = False
            iterator._distributed_dataset = batches.with_options(options)
        build(iterator=iterator, data_batch=data_batch)

    model._maybe_symbolic_build = untuned


def loss_weights(model: Any) -> Any:
    """As they were given to `compile`."""
    return getattr(model._compile_loss, "_user_loss_weights", None)


def is_decayed(optimizer: Any, variable: Any) -> bool:
    """False if the variable is excluded from the optimizer's weight decay."""
    pattern = getattr(optimizer, "_exclude_from_weight_decay_pattern", None)
    is_listed = optimizer._var_key(variable) in getattr(optimizer, "_exclude_from_weight_decay", ())
    return not is_listed and not (pattern and pattern.search(variable.name))


def variable_index(optimizer: Any, variable: Any) -> int:
    """Raises KeyError for a variable that the optimizer does not train."""
    return int(optimizer._get_variable_index(variable))


@contextmanager
def untracked_indices(optimizer: Any) -> Iterator[None]:
    """TensorFlow copies a dict that it tracks at every insertion, which takes quadratic time."""
    name = "_trainable_variables_indices"
    plain = vars(optimizer)[name] = dict(getattr(optimizer, name))
    try:
        yield
    finally:
        setattr(optimizer, name, plain)


@dataclass(frozen=True)
class _LeftOut:
    """Freezes as a constant that has the tensor's shape and stores a single zero."""

    tensor: Any
    shape: tuple[int, ...]
    dtype: Any

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.zeros(1, self.dtype)


def with_constant_weights(traced: Any, leave_out: Callable[[Any], bool]) -> Any:
    """The function, its GraphDef with loops kept as functions, and the variables left out.

    Those are zeros in the function and the graph. Their tensors come uncopied, by node name.
    """
    import tensorflow as tf
    from tensorflow.python.framework import convert_to_constants as freezing

    def value_of(_: Any, source: Any) -> Any:
        if not (isinstance(source, tf.Variable) and leave_out(source)):
            return source.numpy()
        return _LeftOut(source.value(), tuple(source.shape), np.dtype(source.dtype.as_numpy_dtype))

    reader = type("Reader", (freezing._FunctionConverterData,), {"_eval": value_of})
    data = reader(traced, lower_control_flow=False, aggressive_inlining=True)
    graph, converted = freezing._replace_variables_by_constants(data)
    values = {name: each.numpy for name, each in data.tensor_data.items()}
    left_out = {name: x.tensor for name, x in values.items() if isinstance(x, _LeftOut)}
    return freezing._construct_concrete_function(traced, graph, converted), graph, left_out
