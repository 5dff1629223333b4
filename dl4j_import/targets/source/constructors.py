"""Finds the shortest arguments that make a layer, a loss or an optimizer again."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import keras
import numpy as np

from dl4j_layers.keras_internals import all_layers

_FIRST, _LAST = ("kernel_size", "pool_size", "strides"), ("trainable", "dtype", "name")


def arguments_of(thing: Any, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Gives its configuration, less each argument without which the class has the same one."""
    cls, is_layer = type(thing), isinstance(thing, keras.layers.Layer)
    inner = {(type(each).__name__, each.name): each for each in all_layers(thing)[1:]}
    config = {key: _deserialized(value, inner) for key, value in thing.get_config().items()}
    config |= changes or {}
    # These are stated against Keras's own defaults, whatever this process has set.
    stated = {}
    if is_layer:
        config["name"] = stated["name"] = thing.name
        config["dtype"] = thing.dtype_policy.name
        if {config["dtype"], keras.config.dtype_policy().name} != {"float32"}:
            stated["dtype"] = config["dtype"]
        if config.get("data_format") == "channels_first":
            stated["data_format"] = "channels_first"
        if cls.__module__.startswith("keras.") and not thing.weights:
            # It has nothing to freeze.
            config.pop("trainable", None)
    elif isinstance(thing, keras.optimizers.Optimizer | keras.losses.Loss):
        config.pop("name", None)
        if config.get("dtype") == "float32":
            del config["dtype"]
    if isinstance(config.get("learning_rate"), float):
        # Keras holds it in float32, so that 0.01 comes back as 0.009999999776482582.
        config["learning_rate"] = float(str(np.float32(config["learning_rate"])))
    parameters = inspect.signature(cls.__init__).parameters
    for key, parameter in parameters.items():
        if key in config and key not in stated and is_same(config[key], parameter.default):
            del config[key]
    wanted = cls(**config).get_config()
    for key in [key for key in config if key not in stated]:
        for simpler in _simpler_configs(config, key, key in required(cls)):
            # Whatever the class raises, it does not take this form.
            with suppress(Exception):
                if cls(**simpler).get_config() == wanted:
                    config = simpler
                    break
    if getattr(thing, "use_cudnn", None) is False and "use_cudnn" in parameters:
        # Keras does not save it.
        config["use_cudnn"] = False
    order = [*required(cls), *_FIRST, *(k for k in (*parameters, *config) if k not in _LAST)]
    return {key: config[key] for key in (*order, *_LAST) if key in config}


def required(cls: type) -> list[str]:
    parameters = inspect.signature(cls.__init__).parameters.values()  # type: ignore[misc]
    plain = [each for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    return [each.name for each in plain[1:] if each.default is each.empty]


def is_same(value: Any, default: Any) -> bool:
    is_plain = value is None or isinstance(value, str | int | float)
    return is_plain and type(value) is type(default) and bool(value == default)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _simpler_configs(
    config: dict[str, Any], key: str, is_required: bool
) -> Iterator[dict[str, Any]]:
    value = config[key]
    if not is_required:
        yield {k: v for k, v in config.items() if k != key}
    if isinstance(value, keras.initializers.Initializer):
        yield config | {key: snake_case(type(value).__name__)}
    while isinstance(value, list | tuple) and value and all(x == value[0] for x in value):
        value = value[0]
    if isinstance(value, int) and value is not config[key]:
        yield config | {key: value}


def _deserialized(value: Any, inner: Mapping[tuple[str, str], Any]) -> Any:
    """Puts objects in place of their configurations. A layer in `inner` stays the same object."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping) and {"class_name", "config"} <= value.keys():
        name = value["config"].get("name") if isinstance(value["config"], Mapping) else None
        if (key := (value["class_name"], str(name))) in inner:
            return inner[key]
        if value["class_name"] == "__lambda__":
            raise TypeError("a lambda has no name to import it by; write it as a layer class")
        revived = keras.saving.deserialize_keras_object(dict(value))
        is_tensor = keras.ops.is_tensor(revived)
        return _deserialized(keras.ops.convert_to_numpy(revived) if is_tensor else revived, inner)
    if isinstance(value, Mapping):
        return {key: _deserialized(each, inner) for key, each in value.items()}
    if isinstance(value, list | tuple):
        items = [_deserialized(each, inner) for each in value]
        return items if isinstance(value, list) else tuple(items)
    return value
