"""Takes a trained model's weights, optimizer state and counters back into DL4J's terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import ExportError, ModelError
from dl4j_converters.fit.compiled_model import center_slots
from dl4j_converters.fit.optimizers import holds_state_of, is_dl4j_updater, state_variables
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.settings import Settings, read_settings
from dl4j_converters.formats.dl4j.training.state import state_layout
from dl4j_converters.formats.dl4j.writing.like_source import Progress
from dl4j_converters.lowering.bindings import Binding, is_large_matrix, row_blocks
from dl4j_converters.lowering.origin import epoch_counter, origin_of
from dl4j_converters.network.parameters import initial_parameters
from dl4j_layers.training.schedules import value_at

WITHOUT_LIKE = "to write a model whose layers have changed, call `save` without `like`"


def progress_of(
    model: Any, bindings: Sequence[Binding], source: Dl4jModel
) -> tuple[Progress, list[str]]:
    bound = {id(binding.variable) for binding in bindings}
    for layer in model.layers:
        if any(id(variable) not in bound for variable in layer.trainable_weights):
            raise ExportError(
                f"the layer {layer.name!r} has weights for which it has no place; {WITHOUT_LIKE}"
            )
    start = initial_parameters(source.network) if source.parameters is None else source.parameters
    flat = start.copy()
    for binding in bindings:
        store(binding, binding.variable, binding.slot.view(flat), is_weight=True)
    for centers, slot in zip(getattr(model, "centers", ()), center_slots(source), strict=False):
        slot.view(flat)[...] = centers.numpy()

    optimizer = getattr(model, "optimizer", None)
    if optimizer is None:
        return Progress(flat), []
    if not is_dl4j_updater(optimizer):
        warning = (
            f"{type(optimizer).__name__}'s state is not written: DL4J's updater starts afresh, "
            "and the iteration and epoch counts stay those of the source"
        )
        return Progress(flat, keeps_state=False), [warning]
    settings, iteration = read_settings(source), int(optimizer.iterations.numpy())
    epoch = getattr(epoch_counter(model), "epochs", settings.epoch)
    # A copy with a new optimizer counts from 0, and can reach the source's count by training.
    counts_on = origin_of(model) is not None or np.array_equal(flat, start, equal_nan=True)
    if counts_on and iteration == settings.iteration and epoch == settings.epoch:
        return Progress(flat), []
    state = _state(optimizer, bindings, source, settings, flat.dtype)
    return Progress(flat, state, iteration, epoch, _saved_rates(settings, iteration)), []


def store(binding: Binding, variable: Any, target: NDArray[Any], is_weight: bool) -> None:
    values = keras.ops.convert_to_numpy(variable)
    if is_large_matrix(binding):
        # An index for each of its values would take several times the model's memory.
        for rows, stored_rows in row_blocks(binding):
            target[stored_rows] = _checked(binding, values[rows], target[stored_rows])
        return
    places = binding.rearranged(np.arange(target.size).reshape(target.shape))
    stored = target.flatten()
    if is_weight and binding.conversion:
        # Converting back would change the last bits of values that training has not touched.
        old = stored[places].astype(np.float64)
        is_same = binding.conversion.to_keras(old).astype(values.dtype) == values
        values = np.where(is_same, old, binding.conversion.to_source(values.astype(np.float64)))
    stored[places] = _checked(binding, values, stored[places])
    target[...] = stored.reshape(target.shape)


def _checked(binding: Binding, values: NDArray[Any], old: NDArray[Any]) -> NDArray[Any]:
    """`values` in the type of those that they replace."""
    if (~np.isfinite(values) & np.isfinite(old)).any():
        raise ExportError(f"vertex {binding.slot.vertex!r}: training left NaN or infinite values")
    with np.errstate(over="ignore"):
        new = values.astype(old.dtype)
    if (np.isinf(new) & np.isfinite(values)).any():
        raise ExportError(f"vertex {binding.slot.vertex!r}: some values overflow {old.dtype}")
    return new


def _state(
    optimizer: Any, bindings: Sequence[Binding], source: Dl4jModel, settings: Settings, dtype: Any
) -> NDArray[Any]:
    places, old = state_layout(settings), source.updater_state
    state = np.empty(places.size, dtype)
    if old is None or isinstance(old, ModelError) or old.size != state.size:
        for offset, slots in places.slots.items():
            for slot in slots:
                slot.view(state)[...] = places.starts[offset]
    else:
        state[:] = old
    kinds = {rule.slot.offset: rule.updater["kind"] for rule in settings.rules}
    for binding in bindings:
        offset = binding.slot.offset
        if not holds_state_of(optimizer, binding.variable, kinds[offset]):
            raise ExportError(
                f"vertex {binding.slot.vertex!r} is not trained with {kinds[offset]}, the updater "
                "that `like` names, so its state has no place there"
            )
        variables = state_variables(optimizer, binding.variable, kinds[offset])
        for variable, slot in zip(variables, places.slots.get(offset, ()), strict=False):
            store(binding, variable, slot.view(state), is_weight=False)
    return state


def _saved_rates(settings: Settings, iteration: int) -> dict[tuple[str, str], float]:
    """Up to 0.9.1 a file holds the rate that its policy has reached."""
    return {
        (rule.slot.vertex, rule.slot.parameter.name): float(
            value_at(rule.updater["rate"], iteration - 1, 0, "float64")
        )
        for rule in settings.rules
        if "saved_rate" in rule.updater
        and isinstance(rule.updater["rate"], dict)
        and iteration > settings.iteration
    }
