"""Turns what a network was fed into the cases that the checks run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError, ShapeError
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.masks import example_mask_shape
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import Types, infer_types
from dl4j_converters.network.traversal import holds
from dl4j_converters.network.types import Shape, TensorType
from dl4j_converters.nodes.recurrent import LSTM, Recurrent
from dl4j_converters.options import Options
from dl4j_import.checking.given_arrays import Array
from dl4j_import.migration.recorded import Recorded
from dl4j_import.recording.stored import Call, Fed, File, Step, files_of
from dl4j_import.verifying.case import Case

# A run of a model costs about as much as this many values, however small its arrays are.
_LEAST_VALUES = 1 << 16
_DAMAGED = "the recording is damaged: {}; record the program again"


def require_sound(recorded: Recorded, network: Network) -> None:
    """Reads every array once, so that a damaged recording is refused before anything is built."""
    total, inputs, outputs = 0, len(network.inputs), len(network.outputs)
    for fed in (*recorded.network.calls, *recorded.network.steps):
        assert isinstance(fed, Call | Step)
        results = fed.results if isinstance(fed, Call) else fed.labels
        is_whole = len(fed.inputs) == inputs and len(results) == outputs
        if not is_whole or len(fed.masks) > inputs or len(fed.label_masks) > outputs:
            raise FileFormatError(_DAMAGED.format("a call's arrays are not those of its network"))
        for name in files_of(replace(fed, model=None, origins=(), candidates=())):
            array = recorded.array(name)
            # A flat vector of parameters has its own limit.
            is_flat = isinstance(fed, Step) and name == fed.parameters
            total += _LEAST_VALUES if is_flat else max(array.size, _LEAST_VALUES)
            limits.require("tensor_values", total, "its recorded arrays count as {} values")
            if not (array.size and array.ndim):
                raise FileFormatError(_DAMAGED.format(f"{name} is empty"))


def plain(options: Options) -> Options:
    """For the network alone, which takes the arrays that DL4J's took."""
    return replace(options, normalize=False, data_format="source", swap_red_blue=False)


def read_state(
    recorded: Recorded, model: File, options: Options, with_state: bool = False
) -> Dl4jModel:
    options = replace(plain(options), weights=None, masks=False)
    return read_dl4j(recorded.folder / model, with_state=with_state, **vars(options))


def data_of(recorded: Recorded, fed: Fed, network: Network, types: Types) -> list[Array]:
    """The inputs, with the axes that DL4J lets a program leave out."""
    is_step = isinstance(fed, Call) and fed.method == "rnnTimeStep"
    pairs = zip(fed.inputs, map(types.known.get, network.inputs), strict=True)
    return [_with_all_axes(recorded.array(name), kind, is_step) for name, kind in pairs]


def _with_all_axes(array: Array, kind: TensorType | None, is_step: bool) -> Array:
    if array.ndim == 1:
        array = array[:, None] if kind and kind.shape == (1,) else array[None]
    if is_step and array.ndim == 2 and (kind is None or len(kind.shape) == 2):
        return np.expand_dims(array, 1 if kind and kind.channels_last else 2)
    return reshaped(array, kind.shape) if kind else array


def reshaped(array: Array, shape: Shape) -> Array:
    """An image may come as one row, and a row as an image."""
    sizes = [size or 0 for size in shape]
    if array.ndim != len(shape) + 1 and math.prod(sizes) == array[0].size:
        return array.reshape(-1, *sizes)
    return array


def case_of(recorded: Recorded, fed: Fed, model: Dl4jModel, options: Options) -> Case:
    network = model.network
    data = data_of(recorded, fed, network, infer_types(network, options.input_shapes))
    if errors := infer_types(network, [x.shape[1:] for x in data]).errors:
        raise ShapeError(f"the recorded inputs do not fit the network: {errors[0]}")
    masks = {index: recorded.array(name) for index, name in enumerate(fed.masks) if name}
    states = _states(recorded, fed, network) if isinstance(fed, Call) else []
    return Case(model, data, masks, plain(options), states)


def with_masks(case: Case, wanted: Sequence[int]) -> Case:
    """Ones stand in where DL4J had no mask. A mask of ones may be left out."""
    network, masks = case.checkpoint.network, {}
    types = infer_types(network, [x.shape[1:] for x in case.data])
    for index in sorted({*wanted, *case.masks}):
        if index not in case.masks:
            shape = example_mask_shape(network, types, network.inputs[index])
            masks[index] = np.ones((len(case.data[index]), *shape), np.float32)
        elif index in wanted or (case.masks[index] != 1).any():
            masks[index] = case.masks[index]
    return replace(case, masks=masks)


def _states(recorded: Recorded, call: Call, network: Network) -> list[Array]:
    """In the order of the state inputs of a model with `carry_state`. There are none at first."""
    given = {layer: arrays for layer, arrays in call.state.items() if arrays}
    if not given:
        return []
    layers = [name for name in network.order if holds(network.vertices[name], Recurrent)]
    if given.keys() == set(layers):
        ordered = [given[name] for name in layers]
    elif len(given) == len(layers) and all(map(str.isdecimal, given)):
        ordered = [given[key] for key in sorted(given, key=lambda key: (len(key), key))]
    else:
        raise ShapeError("the recorded state does not cover each recurrent layer")
    states = []
    for name, arrays in zip(layers, ordered, strict=True):
        keys = ["prevAct", "prevMem"] if holds(network.vertices[name], LSTM) else ["prevAct"]
        if not arrays.keys() >= set(keys):
            raise ShapeError(f"the recorded state of {name!r} is not whole")
        states += [recorded.array(arrays[key]) for key in keys]
    return states
