"""Compiles a model so that `fit` goes on where DL4J stopped."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.errors import FileFormatError, ModelError, UnsupportedError
from dl4j_converters.fit.optimizers import make_optimizer, state_variables
from dl4j_converters.fit.plan import make_plan
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.settings import Settings, read_settings
from dl4j_converters.formats.dl4j.training.state import state_layout
from dl4j_converters.lowering.buffers import untouched_zeros
from dl4j_converters.lowering.driver import deep_recursion
from dl4j_converters.lowering.origin import (
    EpochCounter,
    Origin,
    layers_by_name,
    origin_of,
    remember,
)
from dl4j_converters.network.node import Loss
from dl4j_converters.network.parameters import Slot, layout
from dl4j_converters.normalizers.serializer import Scalings
from dl4j_layers.drivers import driver
from dl4j_layers.precision import with_floatx, working_dtype
from dl4j_layers.training.model import fit_counting_epochs
from dl4j_layers.training.plain_model import PlainModel


def compiled(
    model: Any, checkpoint: Dl4jModel, normalizer: Scalings | None
) -> tuple[Any, list[str]]:
    """The compiled model and its warnings. What cannot carry over leaves it uncompiled."""
    origin = origin_of(model)
    assert origin is not None
    try:
        if model.dtype_policy.name == "mixed_float16":
            raise UnsupportedError(
                "mixed_float16 needs loss scaling, which DL4J's step lacks. Use mixed_bfloat16, "
                "or compile it with a Keras optimizer, to which Keras adds the scaling"
            )
        if not model.trainable_variables:
            return model, []
        settings = read_settings(checkpoint)
        _require_readable_state(checkpoint, settings)
        plan = make_plan(model, origin, checkpoint, settings)
        losses = list(_losses(origin, checkpoint, settings, plan, normalizer, model.compute_dtype))
    except ModelError as error:
        return model, [
            f"training is not carried over, so the model is not compiled: {error}. Its outputs are "
            "not affected. To train it in Keras's own way, call `compile` with an optimizer and a "
            "loss"
        ]
    rules = {rule.slot.offset: rule for rule in settings.rules}
    updaters = {id(each.variable): rules[each.slot.offset].updater for each in origin.bindings}
    in_own_dtype = partial(with_floatx, working_dtype(model))
    optimizer = in_own_dtype(
        make_optimizer, [updaters[id(v)] for v in model.trainable_variables], model.compute_dtype
    )

    if _is_stock(model, plan, [optimizer, *losses]):
        _add_stock_penalties(model, plan, optimizer)
        counter = EpochCounter(settings.epoch)
        remember(model, replace(origin, epoch_counter=counter))
        # It adds only methods, so the graph need not be mapped again.
        model.__class__ = PlainModel
        model.fit = fit_counting_epochs(counter, model.fit)
        model.make_faster()
    else:
        model = _training_model(model, origin, plan)
    in_own_dtype(
        model.compile, optimizer, losses if len(losses) > 1 else losses[0], auto_scale_loss=False
    )
    with untouched_zeros(optimizer):
        optimizer.build(model.trainable_variables)
    optimizer.iterations.assign(settings.iteration)
    if isinstance(model, dl4j_layers.TrainingModel):
        model.epochs = settings.epoch
        for centers, slot in zip(model.centers, center_slots(checkpoint), strict=True):
            if checkpoint.parameters is not None:
                centers.assign(slot.view(checkpoint.parameters))
    return model, _restore_state(optimizer, origin, checkpoint, settings)


def center_slots(checkpoint: Dl4jModel) -> list[Slot]:
    slots = {
        slot.vertex: slot for slot in layout(checkpoint.network) if slot.parameter.name == "cL"
    }
    return [slots[name] for name in checkpoint.network.outputs if name in slots]


def _losses(
    origin: Origin,
    checkpoint: Dl4jModel,
    settings: Settings,
    plan: Mapping[str, Any],
    normalizer: Scalings | None,
    dtype: str,
) -> Iterator[Any]:
    dtype = "float32" if dtype == "float16" else dtype
    for index, (name, loss) in enumerate(
        zip(checkpoint.network.outputs, settings.losses, strict=True)
    ):
        if isinstance(loss, Loss):
            yield loss.keras_loss()
            continue
        kind, constants = loss["kind"], {key: value for key, value in loss.items() if key != "kind"}
        rank = len(origin.types[name].shape)
        if normalizer and index in normalizer.outputs:
            scaling = normalizer.outputs[index]
            center = scaling.center - scaling.floor * scaling.spread
            constants |= {"center": center.tolist(), "scale": (1 / scaling.spread).tolist()}
        is_plain = (
            rank == 1 and constants.keys() == {"clip", "softmax"} and origin.types[name].rows == 1
        )
        if (
            kind == "cross_entropy"
            and is_plain
            and "softmax_layer" in plan["outputs"][index]
            and "mask_layer" not in plan["outputs"][index]
            and dtype == "float32"
            # Elsewhere Keras's loss clips the probabilities, which drops a saturated gradient.
            and keras.backend.backend() == "tensorflow"
        ):
            yield keras.losses.CategoricalCrossentropy(dtype=dtype)
        else:
            axis = -1 if origin.edge_is_channels_last(name) else 1
            yield dl4j_layers.Loss(kind, constants, axis, dtype=dtype)


def _is_stock(model: Any, plan: Mapping[str, Any], parts: list[Any]) -> bool:
    """Whether Keras's own training step, with Keras's regularizers, is DL4J's."""
    layers = layers_by_name(model)

    def has_stock_penalties(entry: Mapping[str, Any]) -> bool:
        layer = layers[entry["layer"]]
        variable, terms = layer.weights[entry["index"]], entry.get("penalties", ())
        is_direct = vars(layer).get(f"{variable.name}_regularizer", False) is None
        is_simple = all(
            t["kind"] in ("l1", "l2") and isinstance(t["coefficient"], float) for t in terms
        )
        return not terms or (is_direct and is_simple and plan["order"] == "modern")

    return (
        all(type(part).__module__.startswith("keras.") for part in parts)
        and not isinstance(model, dl4j_layers.InferenceModel)
        # Keras's own step casts the data and the loss to this type.
        and model.compute_dtype == keras.config.floatx()
        and plan["order"] != "legacy"
        and plan["mini_batch"]
        and plan["repeats"] == 1
        and not (plan["normalizations"] or plan["dropout"] or plan["truncation"] or plan["stops"])
        and all(output.keys() <= {"softmax_layer", "masks_logits"} for output in plan["outputs"])
        and all(entry.keys() <= {"layer", "index", "penalties"} for entry in plan["variables"])
        and all(map(has_stock_penalties, plan["variables"]))
        and not driver().has_workers()
    )


def _add_stock_penalties(model: Any, plan: Mapping[str, Any], optimizer: Any) -> None:
    layers = layers_by_name(model)
    has_state = getattr(optimizer, "momentum", None) != 0
    for entry in plan["variables"]:
        layer, terms = layers[entry["layer"]], entry.get("penalties", ())
        variable = layer.weights[entry["index"]]
        l1, l2 = (sum(t["coefficient"] for t in terms if t["kind"] == k) for k in ("l1", "l2"))
        if l1 or l2:
            # DL4J's L2 is half the sum of squares, and Keras's the whole.
            variable.regularizer = keras.regularizers.L1L2(l1, l2 / 2)
        elif has_state and isinstance(layer, keras.layers.Embedding):
            # Keras's optimizers square the parts of a sparse gradient before adding those of a
            # repeated index. A penalty of zero makes the gradient dense, and is saved.
            variable.regularizer = keras.regularizers.L2(0.0)
        else:
            continue
        setattr(layer, f"{variable.name}_regularizer", variable.regularizer)


def _training_model(plain: Any, origin: Origin, plan: Mapping[str, Any]) -> Any:
    with deep_recursion(len(plain.layers)):
        model = dl4j_layers.TrainingModel(plain.input, plain.output, name=plain.name)
    model.dtype_policy = plain.dtype_policy
    remember(model, origin)
    model.follow(plan)
    return model


def _require_readable_state(checkpoint: Dl4jModel, settings: Settings) -> None:
    """DL4J would go on from this state, so a fresh optimizer would take other steps."""
    state = checkpoint.updater_state
    is_closed = isinstance(state, ModelError) and not isinstance(state, FileFormatError)
    if is_closed and state_layout(settings).size:
        raise UnsupportedError(
            f"the updater's state is not read: {state}. To take DL4J's steps from a fresh state, "
            "load a copy of the zip without that entry"
        )


def _restore_state(
    optimizer: Any, origin: Origin, checkpoint: Dl4jModel, settings: Settings
) -> list[str]:
    places, state = state_layout(settings), checkpoint.updater_state
    # DL4J cannot restore a damaged state either, and reading the file has warned of it.
    if state is None or isinstance(state, ModelError):
        return []
    if state.size != places.size:
        return [
            f"the optimizer starts afresh: updaterState.bin holds {state.size} values, but these "
            f"updaters keep {places.size}"
        ]
    kinds = {rule.slot.offset: rule.updater["kind"] for rule in settings.rules}
    for binding in origin.bindings:
        offset = binding.slot.offset
        variables = state_variables(optimizer, binding.variable, kinds[offset])
        for variable, slot in zip(variables, places.slots.get(offset, ()), strict=False):
            variable.assign(
                np.ascontiguousarray(binding.rearranged(slot.view(state)), variable.dtype)
            )
    return []
