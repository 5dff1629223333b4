"""Holds a Keras model to the limits: its weights while it is built, and its tensors afterwards."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dl4j_converters import limits
from dl4j_converters.containers.inflating import check_inflation
from dl4j_converters.errors import FileFormatError, ModelError

# So many weights cost little, and Keras itself then says which of them the file lacks.
_FREE_WEIGHTS = 1 << 22
# A loop keeps tensors for each step, which cost memory however few values they hold.
_VALUES_PER_STEP = 512


def stored_bytes(path: Path) -> int:
    """What a `.keras` or `.h5` file unpacks to, which must be within the limits."""
    import h5py

    sizes = []
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    else:
        with zipfile.ZipFile(path) as archive:
            sizes = [entry.file_size for entry in archive.infolist()]
            text = archive.getinfo("config.json").file_size
        limits.require("configuration_bytes", text, "the configuration takes {} bytes")
    check_inflation(sum(sizes), path.stat().st_size)
    return sum(sizes)


@contextmanager
def weights_within(stored: int) -> Iterator[None]:
    """Refuses a weight before it is made, once the layers ask for more than `stored` bytes hold."""
    from dl4j_layers.keras_internals import watching_new_weights

    count = 0
    refusals: list[ModelError] = []

    def admit(shape: tuple[int, ...]) -> None:
        nonlocal count
        count += abs(math.prod(shape))
        try:
            _require_weights(count, stored)
        except ModelError as error:
            refusals.append(error)
            raise

    try:
        with watching_new_weights(admit):
            yield
    finally:
        # Keras swallows some errors of a layer, and wraps others in its own.
        if refusals:
            raise refusals[0] from None


def _require_weights(count: int, stored: int) -> None:
    limits.require("parameters", count, "its layers ask for {} parameters or more")
    # A quantized weight takes one byte.
    if count > max(stored, _FREE_WEIGHTS):
        raise FileFormatError(
            f"its layers ask for {count:,} parameters or more, but the limit is what its "
            f"{stored:,} bytes can hold. The file is damaged; copy or save it again"
        )


def require_tensors_within_limits(model: Any) -> None:
    """Refuses a model that would cost too much to run on one example. An open size counts as 1."""
    import keras

    from dl4j_layers.keras_internals import all_layers, calls_last_to_first

    looping = (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed)
    for inner in all_layers(model):
        if not (isinstance(inner, keras.Model) and getattr(inner, "inputs", None)):
            continue
        for call in reversed(calls_last_to_first(inner)):
            name = call.operation.name
            for tensor in call.outputs:
                require_values(name, tensor.shape[1:])
            if isinstance(call.operation, looping):
                require_steps(name, call.input_tensors[0].shape[1])


def require_values(name: str, shape: tuple[int | None, ...]) -> None:
    values = math.prod(size or 1 for size in shape)
    limits.require("tensor_values", values, f"{_layer(name)} gives {{}} values for one example")


def require_steps(name: str, steps: int | None) -> None:
    if steps:
        found = f"{_layer(name)} runs for {steps:,} time steps, which count as {{}} values"
        limits.require("tensor_values", steps * _VALUES_PER_STEP, found)


def _layer(name: str) -> str:
    """The message is a template, in which a name's braces must be doubled."""
    return f"layer {name!r}".replace("{", "{{").replace("}", "}}")
