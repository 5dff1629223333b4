"""The weights by layer name: their file, and the code that reads it."""

from __future__ import annotations

import inspect
import io
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np

from dl4j_converters.errors import ExportError

_LOAD = '''\
def load_model(path=WEIGHTS, skip_mismatch=False):
    """Build the network, and give each layer the weights that have its name.

    It fails if any weights are missing or left over. With `skip_mismatch`, a layer
    that has none of its shapes in the file keeps its random start instead.
    """
    model = build_model()
    with contextlib.redirect_stdout(None):  # Keras would print the file's name.
        stored = keras.saving.KerasFileEditor(str(path)).weights_dict
    wanted = WANTED
    missing = []
    for name, variables in wanted.items():
        arrays = [array for _, array in sorted(stored.get(name, {}).items())]
        if [a.shape for a in arrays] != [tuple(v.shape) for v in variables]:
            missing.append(name)
            continue
        for index, array in enumerate(arrays):
            variables[index].assign(array)
        stored.pop(name, None)
    if (missing or stored) and not skip_mismatch:
        raise ValueError(
            f"Weights are missing for {missing}, and left over for {list(stored)}. "
            "If you have edited the network, call load_model(skip_mismatch=True)."
        )
    return model
'''
_OPTIMIZER_STATE = """
    if model.compiled:
        optimizer = model.optimizer
        optimizer.build(model.trainable_variables)
        state = [v for v in optimizer.variables if v.name != "learning_rate"]
        wanted[f"{type(optimizer).__name__} state"] = state"""


def loader(model: keras.Model, has_state: bool) -> str:
    """The source of `load_model`, and of `named_layers` if the model needs it."""
    is_nested = [layer for _, layer in named_layers(model)] != model.layers
    wanted, helper = "{layer.name: layer.weights for layer in model.layers}", ""
    if is_nested:
        wanted = "{name: layer.weights for name, layer in named_layers(model)}"
        helper = f"\n\n{inspect.getsource(named_layers)}"
    if has_state:
        wanted += _OPTIMIZER_STATE
    return _LOAD.replace("WANTED", wanted) + helper


def write_weights(model: keras.Model, state: list[Any], path: Path) -> None:
    """Writes a group for each layer, and one for the optimizer's `state` if there is any."""
    groups = [(name, layer.weights) for name, layer in named_layers(model)]
    if state:
        groups.append((f"{type(model.optimizer).__name__} state", state))
    # In memory, since HDF5 crashes the process when a write fails.
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for name, weights in groups:
            if not weights:
                continue
            if name in file:
                raise ExportError(f"the weights of a layer cannot be stored as {name!r}; rename it")
            group = file.create_group(name)
            for index, weight in enumerate(weights):
                values = keras.ops.convert_to_numpy(weight)
                # HDF5 has no bfloat16. The key sorts as its number does.
                group[f"{index:0{len(str(len(weights)))}}"] = (
                    values.astype(np.float32) if weight.dtype == "bfloat16" else values
                )
    path.write_bytes(buffer.getbuffer())


# Generated source gets a copy of this, so it may use nothing but `keras`.
def named_layers(model: keras.Model, prefix: str = "") -> list[tuple[str, keras.Layer]]:
    """List the layers by name. Those of an inner model are named `outer:inner`."""
    pairs = []
    for layer in model.layers:
        inner = getattr(layer, "dynamics", layer)
        if isinstance(inner, keras.Model):
            pairs += named_layers(inner, f"{prefix}{layer.name}:")
        else:
            pairs.append((prefix + layer.name, layer))
    return pairs
