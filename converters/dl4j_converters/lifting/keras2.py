"""Rebuilds in Keras 3 what Keras 2 saved, so that it computes what Keras 2 did.

Keras 3's own reader changes the slope of `hard_sigmoid`, drops an `axis` that is a list, and
knows none of TensorFlow's operations.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np
from keras import ops

import dl4j_layers
from dl4j_converters.errors import UnsupportedError, located

Spec = Mapping[str, Any]

_MODELS = ("Sequential", "Functional", "Model")
_ACTIVATIONS = """
    elu exponential gelu leaky_relu linear log_softmax mish relu relu6 selu sigmoid silu softmax
    softplus softsign swish tanh
"""
# Options that change no output, by how their names end.
_IDLE_OPTIONS = (
    *("_initializer", "_regularizer", "_constraint", "batch_input_shape", "input_length"),
    *("implementation", "query_shape", "key_shape", "value_shape", "dtype", "seed"),
    *("rng_type", "softmax_robust_masking"),
)
# Keras 3 lacks these options for some layers, and behaves as they do at these values.
_PLAIN_OPTIONS = {"time_major": False, "groups": 1, "sparse": False}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "__operators__.add": lambda x, y: ops.add(x, y),
    "__operators__.getitem": lambda x, slice_spec: x[_key(slice_spec)],
    "math.add": lambda x, y: ops.add(x, y),
    "math.multiply": lambda x, y: ops.multiply(x, y),
    "math.subtract": lambda x, y: ops.subtract(x, y),
    "math.truediv": lambda x, y: ops.divide(x, y),
    "nn.bias_add": lambda x, bias, data_format=None: _with_bias(x, bias, data_format),
    "nn.relu": ops.relu,
}


def rebuilt(configuration: str | bytes, weights: Path, is_whole_model: bool) -> keras.Model:
    """The model, not compiled. `weights` is a whole .h5 model, or a `.keras` file's weights."""
    spec = json.loads(configuration, object_hook=_decoded)
    if spec["class_name"] not in _MODELS:
        raise UnsupportedError(f"it is a {spec['class_name']}, a subclass of Model")
    model = _model(spec)
    if is_whole_model:
        with h5py.File(weights) as file:
            _assign_by_layer(model, spec, file)
    else:
        _check_order(model, spec)
        model.load_weights(weights)
    for layer in _leaves(model, spec):
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()
    return model


def _decoded(tree: dict[str, Any]) -> Any:
    match tree.get("class_name"):
        case "__tuple__":
            return tree["items"] if "items" in tree else tree["config"]
        case "__ellipsis__":
            return ...
        case "__numpy__" | "__tensor__":
            return tree["config"]["value"]
    return tree


def _layer_specs(spec: Spec) -> list[Spec]:
    """Up to Keras 2.2.2, a Sequential's configuration is the list itself."""
    config = spec["config"]
    return config if isinstance(config, list) else list(config["layers"])


def _model(spec: Spec) -> keras.Model:
    specs, config = _layer_specs(spec), spec["config"]
    name = None if isinstance(config, list) else _name(config)
    if spec["class_name"] != "Sequential":
        graph = _Graph(specs, config["output_layers"])
        inputs, outputs = (graph.resolved(config[key]) for key in ("input_layers", "output_layers"))
        return keras.Model(_unwrapped(inputs), _unwrapped(outputs), name=name)
    layers = [_layer(each) for each in specs if each["class_name"] != "InputLayer"]
    if "batch_input_shape" in specs[0]["config"]:
        is_named = specs[0]["class_name"] == "InputLayer"
        layers.insert(0, _input(specs[0]["config"], is_named))
    return keras.Sequential(layers, name=name)


def _name(config: Spec) -> str:
    """Keras 3 allows no slash in a name."""
    return str(config["name"]).replace("/", "_")


def _input(config: Spec, is_named: bool = True) -> Any:
    dtype = config.get("dtype")
    return keras.Input(
        config["batch_input_shape"][1:],
        dtype=dtype if isinstance(dtype, str) else None,
        name=_name(config) if is_named else f"{_name(config)}_input",
    )


def _unwrapped(values: Any) -> Any:
    return values[0] if isinstance(values, list) and len(values) == 1 else values


class _Graph:
    """Calls each layer of a functional model as the file says, when its result is first needed."""

    def __init__(self, specs: list[Spec], outputs: Any) -> None:
        self.specs = {each["name"]: each for each in specs}
        self.layers: dict[str, Any] = {}
        self.results: dict[tuple[str, int], list[Any]] = {}
        # The calls of a nested model are numbered from 0 or from 1, depending on the release.
        self.first_calls: dict[str, int] = {}
        for name, call, *_ in self._references([[s["inbound_nodes"] for s in specs], outputs]):
            self.first_calls[name] = min(call, self.first_calls.get(name, call))
        # In the file's order, which keeps the recursion shallow.
        for name, spec in self.specs.items():
            if len(spec["inbound_nodes"]) == 1:
                self._result(name, 0)

    def _is_reference(self, value: Any) -> bool:
        """A tensor is given as a layer's name, a call's number, an output's number and options."""
        return (
            isinstance(value, list)
            and len(value) in (3, 4)
            and isinstance(value[0], str)
            and isinstance(value[1], int)
        )

    def _references(self, value: Any) -> Iterator[list[Any]]:
        if self._is_reference(value):
            yield value
            yield from self._references(value[3:])
        elif isinstance(value, list | dict):
            for each in value.values() if isinstance(value, dict) else value:
                yield from self._references(each)

    def resolved(self, value: Any) -> Any:
        """With tensors in the place of references."""
        if self._is_reference(value):
            name, call, index = value[:3]
            if name == "_CONSTANT_VALUE":
                return index
            return self._result(name, call - self.first_calls.get(name, 0))[index]
        if isinstance(value, dict):
            return {key: self.resolved(each) for key, each in value.items()}
        return list(map(self.resolved, value)) if isinstance(value, list) else value

    def _result(self, name: str, call: int) -> list[Any]:
        if (name, call) not in self.results:
            self.results[name, call] = keras.tree.flatten(self._called(self.specs[name], call))
        return self.results[name, call]

    def _called(self, spec: Spec, call: int) -> Any:
        if spec["class_name"] == "InputLayer":
            return _input(spec["config"])
        node = spec["inbound_nodes"][call]
        first = next(self._references(node))
        x, options = (
            _unwrapped(self.resolved(node)),
            self.resolved(first[3] if len(first) > 3 else {}),
        )
        if spec["class_name"] in ("TFOpLambda", "SlicingOpLambda"):
            return _applied(spec["config"]["function"], x, options)
        if spec["name"] not in self.layers:
            self.layers[spec["name"]] = _layer(spec)
        return self.layers[spec["name"]](x, **options)


def _applied(function: str, x: Any, options: Spec) -> Any:
    if function not in _FUNCTIONS:
        raise UnsupportedError(f"it calls tf.{function}")
    return _FUNCTIONS[function](x, **{key: v for key, v in options.items() if key != "name"})


def _key(parts: Any) -> Any:
    if isinstance(parts, list):
        return tuple(map(_key, parts))
    return slice(parts["start"], parts["stop"], parts["step"]) if isinstance(parts, dict) else parts


def _with_bias(x: Any, bias: list[float], data_format: str | None) -> Any:
    after = len(x.shape) - 2 if (data_format or "").startswith("NC") else 0
    return ops.add(x, np.reshape(bias, (-1,) + (1,) * after).astype(x.dtype))


def _layer(spec: Spec) -> Any:
    kind, config = spec["class_name"], spec["config"]
    if kind in _MODELS:
        return _model(spec)
    with located(f"layer {config.get('name')!r} ({kind})"):
        if kind == "Lambda":
            raise UnsupportedError("it is Python code")
        if spec.get("registered_name") or not hasattr(keras.layers, kind):
            raise UnsupportedError("it is none of Keras 3's layers")
        dtype = "float64" if config.get("dtype") == "float64" else "float32"
        options = {
            key: _option(key, value, dtype)
            for key, value in config.items()
            if not key.endswith(_IDLE_OPTIONS) and (key, value) not in _PLAIN_OPTIONS.items()
        }
        if kind == "LeakyReLU":
            options["negative_slope"] = options.pop("alpha")
        return getattr(keras.layers, kind)(**options | {"name": _name(config), "dtype": dtype})


def _option(key: str, value: Any, dtype: str) -> Any:
    if isinstance(value, dict) and isinstance(value.get("config"), dict):
        return _layer(value)
    if key == "axis":
        return _unwrapped(value)
    if not key.endswith("activation") or value is None:
        return value
    if value == "hard_sigmoid":
        # Keras 2's has the slope 1/5, like DL4J's, and Keras 3's the slope 1/6.
        return dl4j_layers.Formula("hard_sigmoid", dtype=dtype)
    if value not in _ACTIVATIONS.split():
        name = value.get("config") if isinstance(value, dict) else value
        raise UnsupportedError(f"its activation {name!r} is Python code")
    return value


def _parts(model: Any, spec: Spec) -> Iterator[tuple[Any, Spec]]:
    """The layers that have weights, each with its specification, in the file's order."""
    layers = {layer.name: layer for layer in model.layers if layer.weights}
    for each in _layer_specs(spec):
        if layer := layers.get(_name(each["config"])):
            yield layer, each


def _leaves(layer: Any, spec: Spec) -> Iterator[Any]:
    if spec["class_name"] not in _MODELS:
        yield layer
        return
    for part in _parts(layer, spec):
        yield from _leaves(*part)


def _check_order(model: Any, spec: Spec) -> None:
    """A `.weights.h5` file knows a layer only by its class and its place in the model."""
    parts = list(_parts(model, spec))
    if [layer for layer, _ in parts] != [layer for layer in model.layers if layer.weights]:
        raise UnsupportedError(f"Keras 3 puts the layers of {model.name!r} in another order")
    for layer, own in parts:
        if own["class_name"] in _MODELS:
            _check_order(layer, own)


def _assign_by_layer(model: Any, spec: Spec, file: Any) -> None:
    """Each layer's group lists its trainable weights, and then the others."""
    for layer, own in _parts(model, spec):
        leaves, group = list(_leaves(layer, own)), file["model_weights"][own["config"]["name"]]
        variables = [each for leaf in leaves for each in leaf.trainable_weights]
        variables += [each for leaf in leaves for each in leaf.non_trainable_weights]
        names = [n.decode() if isinstance(n, bytes) else n for n in group.attrs["weight_names"]]
        pairs = list(zip(variables, names, strict=False))
        if len(variables) != len(names) or any(v.name not in name for v, name in pairs):
            raise UnsupportedError(f"layer {layer.name!r} has other weights in Keras 3")
        for variable, name in pairs:
            variable.assign(_values(file, group[name]))


def _values(file: Any, dataset: Any) -> Any:
    """HDF5 can point to other files, which a model must not make us read."""
    if dataset.file != file or dataset.external or dataset.is_virtual:
        raise UnsupportedError(f"its weights {dataset.name!r} are kept in another file")
    return dataset[()]
