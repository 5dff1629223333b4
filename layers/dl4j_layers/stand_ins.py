"""Sets other methods on a model's layers, at any depth, while it is traced, checked or trained."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from keras import layers

from dl4j_layers.keras_internals import all_layers

# For a layer, the functions of (layer, ...) that take the place of its methods, by name.
StandIns = Callable[[Any], dict[str, Callable[..., Any]]]


@contextmanager
def standing_in(roots: Iterable[Any], stand_ins: StandIns) -> Iterator[None]:
    changed = []
    try:
        for layer in (layer for root in roots for layer in all_layers(root)):
            for name, function in stand_ins(layer).items():
                # A method that a user has replaced, in any way, does something of its own.
                is_ours = getattr(type(layer), name).__module__.startswith(
                    ("keras.", "dl4j_layers")
                )
                if is_ours and name not in vars(layer):
                    vars(layer)[name] = partial(function, layer)
                    changed.append((layer, name))
        yield
    finally:
        for layer, name in changed:
            del vars(layer)[name]


def for_any_cpu(layer: Any) -> dict[str, Callable[..., Any]]:
    """An LSTM that sees a GPU would put cuDNN's operation in the graph, which no CPU runs."""
    return {"inner_loop": layers.RNN.inner_loop} if isinstance(layer, layers.RNN) else {}
