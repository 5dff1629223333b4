"""Keeps a `TrainingModel`'s plan true to its layers when the model is cloned or unfrozen."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import keras

Plan = Mapping[str, Any]


class CompileConfig(dict[str, Any]):
    """All that `clone_model` hands from a model to its clone. It is saved as a plain dict."""

    model: Any = None


def ordinary_plan(outputs: int) -> Plan:
    """The plan under which a step is that of any Keras model."""
    return {
        "order": "modern",
        "mini_batch": True,
        "score_per_example": False,
        "counts_labels": False,
        "repeats": 1,
        "variables": [],
        "normalizations": [],
        "outputs": [{} for _ in range(outputs)],
        "stops": [],
        "dropout": {},
        "truncation": None,
    }


def frozen_layers(model: Any) -> frozenset[str]:
    return frozenset(layer.name for layer in model.layers if not layer.trainable)


def after_unfreezing(plan: Plan, model: Any, once_frozen: Collection[str]) -> Plan:
    """DL4J's frozen layers stop the gradient, which would keep it from an unfrozen one."""
    if not once_frozen or frozen_layers(model).issuperset(once_frozen):
        return plan
    fed = [{k: v for k, v in entry.items() if k != "starved"} for entry in plan["variables"]]
    return {**plan, "stops": [], "variables": fed}


def fits_clone(plan: Plan, model: Any, clone: Any) -> bool:
    """Whether all that the plan and the optimizer rely on is the same in the clone."""

    def traits(layer: Any) -> Any:
        return (
            layer.name,
            type(layer),
            layer.compute_dtype,
            [(tuple(weight.shape), weight.trainable) for weight in layer.weights],
            getattr(layer, "activation", None) is keras.activations.softmax,
            layer.get_config() if layer.name in plan["dropout"] else None,
        )

    def outline(each: Any) -> Any:
        layers = [layer for layer in each.layers if not isinstance(layer, keras.layers.InputLayer)]
        return [*map(traits, layers), *each.output_names, *(len(y.shape) for y in each.outputs)]

    return bool(outline(model) == outline(clone))
