"""Lowers a module's vertex. Where weights are tied, it calls the owner's Keras layers again.

A shared layer, unlike a shared variable, is still shared after the model is saved and loaded.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.network.tensors import Value
from dl4j_converters.nodes.dense import DenseLayer, PReLULayer
from dl4j_converters.nodes.traced import TracedVertex


@dataclass(frozen=True)
class _Recording(Builder):
    made: list[tuple[Any, Any]] = field(default_factory=list)

    def layer(self, cls: Any, *arguments: Any, role: str | None = None, **options: Any) -> Any:
        self.made.append((cls, super().layer(cls, *arguments, role=role, **options)))
        return self.made[-1][1]


@dataclass(frozen=True)
class _Reusing(Builder):
    waiting: list[tuple[Any, Any]] = field(default_factory=list)

    def layer(self, cls: Any, *arguments: Any, role: str | None = None, **options: Any) -> Any:
        if self.waiting and self.waiting[0][0] is cls:
            return self.waiting.pop(0)[1]
        return super().layer(cls, *arguments, role=role, **options)

    def bind(self, *arguments: Any, **options: Any) -> None:
        """The owner has bound these variables."""


@rule(TracedVertex)
def lower_module(node: TracedVertex, build: Builder, *inputs: Value) -> Value:
    if node.owner is None:
        return build.lower(node.operation, *inputs)
    # Every call needs the same layout, so none is folded into the weights.
    (x,) = inputs
    x = layout.with_source_columns(build, x)
    if isinstance(node.operation, PReLULayer):
        x = layout.channels_last(build, x, False)
    elif not isinstance(node.operation, DenseLayer):
        x = layout.plain(build, x)
    shared = build.graph.shared_layers
    if not node.is_owner:
        return _Reusing(**vars(build), waiting=list(shared[node.owner])).lower(node.operation, x)
    recording = _Recording(**vars(build))
    y = recording.lower(node.operation, x)
    shared[node.owner] = [(cls, layer) for cls, layer in recording.made if layer.weights]
    return y
