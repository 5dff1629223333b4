"""The weights by layer name: their file, and the code that reads it."""

from __future__ import annotations

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np

from dl4j_converters.errors import ExportError

_LOAD = '''\
def load_model(path=WEIGHTS):
    """Build the network, and give each layer the weights that have its name.

    A layer that has none of its shapes there keeps its random start. A warning names
    such layers, and the weights that are left over.
    """
    model = build_model()
    with contextlib.redirect_stdout(None):  # Keras would print the file's name.
        stored = keras.saving.KerasFileEditor(str(path)).weights_dict
    missing = []
    for name, layer in LAYERS:
        arrays = [array for _, array in sorted(stored.get(name, {}).items())]
        if [a.shape for a in arrays] == [tuple(w.shape) for w in layer.weights]:
            layer.set_weights(arrays)
            stored.pop(name, None)
        else:
            missing.append(name)
    if missing:
        warnings.warn(f"Weights are missing for {missing}", stacklevel=2)
    if stored:
        warnings.warn(f"Weights are left over for {list(stored)}", stacklevel=2)
    return model
'''
_NAMED_LAYERS = '''

def named_layers(model, prefix=""):
    """The layers of an inner model are named `outer:inner`."""
    for layer in model.layers:
        inner = getattr(layer, "dynamics", layer)
        if isinstance(inner, keras.Model):
            yield from named_layers(inner, f"{prefix}{layer.name}:")
        else:
            yield prefix + layer.name, layer
'''


def loader(model: keras.Model) -> str:
    if any(isinstance(_inner(layer), keras.Model) for layer in model.layers):
        return _LOAD.replace("LAYERS", "named_layers(model)") + _NAMED_LAYERS
    plain = "for layer in model.layers:\n        name = layer.name"
    return _LOAD.replace("for name, layer in LAYERS:", plain)


def write_weights(model: keras.Model, path: Path) -> None:
    # In memory, since HDF5 crashes the process when a write fails.
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for name, layer in named_layers(model):
            if not (weights := layer.weights):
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


def named_layers(model: keras.Model, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for layer in model.layers:
        if isinstance(_inner(layer), keras.Model):
            yield from named_layers(_inner(layer), f"{prefix}{layer.name}:")
        else:
            yield prefix + layer.name, layer


def _inner(layer: Any) -> Any:
    return getattr(layer, "dynamics", layer)
