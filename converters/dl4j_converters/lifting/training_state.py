"""Hands the optimizer's state and its count of steps to DL4J."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.fit.write_back import store
from dl4j_converters.formats.dl4j.model import as_dl4j
from dl4j_converters.formats.dl4j.training.settings import read_settings
from dl4j_converters.formats.dl4j.training.state import state_layout
from dl4j_converters.formats.stored import Checkpoint
from dl4j_converters.lifting.arithmetic import numbers
from dl4j_converters.lifting.builder import Step
from dl4j_converters.lifting.training import without_updater
from dl4j_converters.lifting.training_updaters import dl4j_updater, inner_optimizer
from dl4j_converters.lowering.bindings import Binding
from dl4j_converters.network.graph import Network
from dl4j_layers.keras_internals import variable_index


def with_state(
    model: Any, network: Network, steps: Mapping[str, Step], bindings: Sequence[Binding]
) -> tuple[Network, NDArray[Any] | None]:
    optimizer = inner_optimizer(model)
    if optimizer is None or not (count := int(numbers(optimizer.iterations))):
        return network, None
    if without_updater(network):
        return network, None
    network = replace(
        network,
        settings={**network.settings, "iterationcount": count},
        spellings={**network.spellings, "iterationcount": "iterationCount"},
    )
    try:
        places = state_layout(read_settings(as_dl4j(Checkpoint(network, None))))
    except UnsupportedError:
        # An output has no loss, so DL4J cannot train the network at all.
        return network, None
    arrays = [
        [each for each in optimizer.variables if each.name.endswith(f"_{ending}")]
        for ending in dl4j_updater(optimizer).state
    ]
    state, waiting = np.zeros(places.size, network.dtype), dict[int, list[Any]]()
    for binding in bindings:
        slot = binding.slot
        sources = keras.tree.flatten(steps[slot.vertex].weights[slot.parameter.name])
        index = _index(optimizer, waiting.setdefault(slot.offset, sources).pop(0))
        for kind, place in zip(arrays, places.slots.get(slot.offset, ()), strict=False):
            if index is not None:
                values = numbers(kind[index]).reshape(binding.variable.shape)
                store(binding, values, place.view(state), is_weight=False)
    return network, state


def _index(optimizer: Any, source: Any) -> int | None:
    """None for a parameter that Keras has not trained, whose state starts from zero."""
    try:
        return variable_index(optimizer, source) if isinstance(source, keras.Variable) else None
    except KeyError:
        return None
