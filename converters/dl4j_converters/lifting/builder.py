"""What a rule works with: it adds DL4J's layers and vertices, and says which values they get."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import keras

from dl4j_converters.authoring.factory import node, with_defaults
from dl4j_converters.authoring.input_types import sized_for_input
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting.held import Held
from dl4j_converters.lifting.refusals import why_not
from dl4j_converters.network.naming import ROLE_SEPARATOR, Names
from dl4j_converters.network.node import (
    Dropout,
    Layer,
    Operation,
    Preprocessor,
    checked_output_type,
)
from dl4j_converters.network.traversal import holds
from dl4j_converters.network.types import TensorType
from dl4j_layers.keras_internals import all_layers

Rule = TypeVar("Rule", bound=Callable[..., Any])
# By the name of a DL4J parameter, its values as the layer that `lowering` makes would hold them.
# A list stands for a parameter that lowering splits into several variables.
Weights = Mapping[str, Any]
_rules: dict[type | str, Callable[..., Any]] = {}


def rule(*classes: type | str) -> Callable[[Rule], Rule]:
    """Register `function(operation, lift, *arguments)` for exactly these classes.

    The classes behind `keras.ops` and `keras.applications` are private, and go by their names.
    """

    def add(function: Rule) -> Rule:
        _rules.update(dict.fromkeys(classes, function))
        return function

    return add


def rule_for(operation: Any) -> Callable[..., Any]:
    cls = type(operation)
    is_private = cls.__module__.startswith(("keras.src.ops", "keras.src.applications"))
    found = _rules.get(cls.__name__ if is_private else cls)
    if found is None:
        raise UnsupportedError(why_not(operation))
    if any(getattr(part, "quantization_mode", None) for part in all_layers(operation)):
        raise UnsupportedError("DL4J has no quantized layers; save the model before quantizing it")
    return found


@dataclass(frozen=True, eq=False)
class Step:
    """One of DL4J's layers, vertices or preprocessors."""

    operation: Operation
    inputs: tuple[Held, ...]
    weights: Weights
    # The Keras layer that it computes; None for a step that only helps to.
    origin: Any


@dataclass
class Draft:
    """What all rules of one model share."""

    # Prefer layers to vertices, which a MultiLayerNetwork lacks.
    wants_chain: bool
    # Prefer what DL4J can train, even if that takes vertices.
    wants_training: bool = False
    names: Names = field(default_factory=lambda: Names(()))
    steps: dict[str, Step] = field(default_factory=dict)
    # By input, its axis that the model first takes for the channels.
    channel_axes: dict[str, int] = field(default_factory=dict)
    training_differences: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Lift:
    draft: Draft
    # The Keras layer or operation in hand, and the name that its vertices are given.
    source: Any
    name: str
    # It was called with `training=False`.
    never_trains: bool = False

    def add(
        self, operation: Any, *inputs: Held, weights: Weights | None = None, role: str | None = None
    ) -> Held:
        """The result is laid out like the first input, unless it has another rank."""
        first = inputs[0]
        sized = operation
        if isinstance(operation, Layer):
            sized = sized_for_input(with_defaults(operation, {}), first.type)
        result = checked_output_type(sized, [x.type for x in inputs])
        kind = TensorType(result.shape, rows=result.rows)
        name = self.draft.names.fresh(f"{self.name}{ROLE_SEPARATOR}{role}" if role else self.name)
        is_own = isinstance(self.source, keras.layers.Layer) and not role
        step = Step(operation, inputs, weights or {}, self.source if is_own else None)
        self.draft.steps[name] = step
        if len(kind.shape) != first.rank:
            return Held(name, kind, tuple(range(len(kind.shape))))
        return replace(first, vertex=name, type=kind)

    def add_constant(self, layer: Any, x: Held, weights: Weights, role: str = "constant") -> Held:
        """A layer whose parameters must not be trained."""
        frozen = node("FrozenLayerWithBackprop", underlying=layer)
        return self.add(frozen, x, weights=weights, role=role)

    def copy(self, x: Held) -> Held:
        return self.add(node("ScaleVertex", scale_factor=1.0), x, role="copy")

    def writable(self, x: Held) -> Held:
        """DL4J's activation layers overwrite a network input, which other vertices may yet read."""
        source = x
        while step := self.draft.steps.get(source.vertex):
            passes_on = isinstance(step.operation, Preprocessor) or (
                type(step.operation).__name__ in ("DropoutLayer", "ReshapeVertex")
            )
            if not passes_on:
                return x
            source = step.inputs[0]
        return x if self.draft.wants_chain else self.copy(x)

    def input_behind(self, x: Held) -> str:
        """The network input that is reached by going back through each step's first input."""
        while step := self.draft.steps.get(x.vertex):
            x = step.inputs[0]
        return x.vertex

    def follows_training(self, x: Held) -> bool:
        """Whether DL4J's backward pass reaches `x`, as after a trainable variable or dropout."""
        waiting, seen = [x.vertex], set[str]()
        while waiting:
            if (name := waiting.pop()) not in seen and (step := self.draft.steps.get(name)):
                sources = keras.tree.flatten(dict(step.weights))
                is_random = self.draft.wants_training and holds(step.operation, Dropout)
                if is_random or any(getattr(each, "trainable", False) for each in sources):
                    return True
                seen.add(name)
                waiting += [each.vertex for each in step.inputs]
        return False

    def inside(self, layer: Any) -> Lift:
        """For the layer that a wrapper holds."""
        return replace(self, source=layer)

    def trains_otherwise(self, message: str) -> None:
        """The outputs are exact, but DL4J would train otherwise, so the zip gets no loss."""
        self.draft.training_differences.append(f"layer {self.name!r}: {message}")
