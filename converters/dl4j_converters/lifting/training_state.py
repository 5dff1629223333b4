"""Hands the optimizer's state and its count of steps to DL4J."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from dl4j_converters.fit.write_back import store
from dl4j_converters.formats.dl4j.model import as_dl4j
from dl4j_converters.formats.dl4j.training.settings import Settings, read_settings
from dl4j_converters.formats.dl4j.training.state import state_layout
from dl4j_converters.formats.stored import Checkpoint
from dl4j_converters.lifting.arithmetic import numbers
from dl4j_converters.lifting.builder import Step
from dl4j_converters.lifting.training_updaters import dl4j_updater, inner_optimizer
from dl4j_converters.lowering.bindings import Binding
from dl4j_converters.network.graph import Network
from dl4j_layers.keras_internals import variable_index


def settings_of(network: Network, release: int) -> Settings:
    """Raises where that release does not train the network by its true gradient."""
    return read_settings(replace(as_dl4j(Checkpoint(network, None)), release=release))


def with_state(
    model: Any,
    network: Network,
    release: int,
    steps: Mapping[str, Step],
    bindings: Sequence[Binding],
) -> tuple[Network, NDArray[Any] | None]:
    """For a network that has the model's training settings."""
    optimizer = inner_optimizer(model)
    updater, count = dl4j_updater(optimizer), int(numbers(optimizer.iterations))
    if count:
        network = replace(
            network,
            settings={**network.settings, "iterationcount": count},
            spellings={**network.spellings, "iterationcount": "iterationCount"},
        )
    elif not (updater.start or updater.surplus):
        return network, None
    places = state_layout(settings_of(network, release))
    arrays = [
        [each for each in optimizer.variables if each.name.endswith(f"_{ending}")]
        for ending in updater.state
    ]
    state, waiting = np.full(places.size, updater.start, network.dtype), dict[int, list[Any]]()
    for binding in bindings:
        slot = binding.slot
        sources = keras.tree.flatten(steps[slot.vertex].weights[slot.parameter.name])
        index = _index(optimizer, waiting.setdefault(slot.offset, sources).pop(0))
        for kind, place in zip(arrays, places.slots.get(slot.offset, ()), strict=False):
            if index is not None:
                values = numbers(kind[index]).reshape(binding.variable.shape)
                store(binding, values, place.view(state), is_weight=False)
    state += updater.surplus
    return network, state


def _index(optimizer: Any, source: Any) -> int | None:
    """None for a parameter that Keras has not trained, whose state is as it starts."""
    try:
        return variable_index(optimizer, source) if isinstance(source, keras.Variable) else None
    except KeyError:
        return None
