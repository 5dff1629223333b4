"""Which Python class stands for which DL4J class."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar, get_type_hints

from dl4j_converters.network.node import Node, Unknown, is_replaceable, kind_of

NodeClass = TypeVar("NodeClass", bound=type[Node])

_classes: dict[tuple[str, str], type[Node]] = {}
_annotations: dict[type[Node], dict[str, Any]] = {}
_BUILT_IN_MODULES = "dl4j_converters."


def register(*names: str) -> Callable[[NodeClass], NodeClass]:
    """Make a decorator that supplies the logic of a custom Java class.

    The decorated class subclasses `Layer`, `Vertex`, `Preprocessor`, `Activation` or `Loss`, and
    becomes a frozen dataclass by itself. Each annotated field is read from the JSON key of the same
    name, ignoring case and underscores.

    Args:
        *names: Each name that files give the class. That is its full Java name or, in files up to
            1.0.0-alpha, its simple name.

    Returns:
        The decorator, which registers a class for the rest of the process and returns it.

    Raises:
        TypeError: No name is given, or the class has none of the five bases.
        ValueError: A name belongs to a built-in class, or to a class with another Python name.

    Examples:
        >>> import keras
        >>> import numpy as np
        >>> @dl4j_import.register("com.example.ClipVertex")
        ... class ClipVertex(dl4j_import.Vertex):
        ...     upper_limit: float
        ...
        ...     def keras_layer(self, context):
        ...         return keras.layers.ReLU(max_value=self.upper_limit)
        >>> configuration = {
        ...     "networkInputs": ["x"],
        ...     "networkOutputs": ["clip"],
        ...     "vertices": {"clip": {"@class": "com.example.ClipVertex", "upperLimit": 2}},
        ...     "vertexInputs": {"clip": ["x"]},
        ... }
        >>> model = dl4j_import.load(configuration, input_shapes=(3,))
        >>> model.predict(np.array([[-1, 1, 3]]), verbose=0).tolist()
        [[0.0, 1.0, 2.0]]
    """
    if not names or not all(isinstance(name, str) and name for name in names):
        raise TypeError('register takes one or more class names: @register("com.example.MyLayer")')

    def add(cls: NodeClass) -> NodeClass:
        if not (isinstance(cls, type) and issubclass(cls, Node)) or kind_of(cls) == kind_of(Node):
            raise TypeError(
                f"{cls!r} must subclass dl4j_import.Layer, Vertex, Preprocessor, Activation or Loss"
            )
        for name in names:
            taken = _classes.get((kind_of(cls), name))
            # The same definition may come again, as when a notebook cell or a plugin is rerun.
            if taken and is_replaceable(taken):
                continue
            if taken and (is_built_in(taken) or taken.__qualname__ != cls.__qualname__):
                raise ValueError(f"{name} is already registered, as {taken.__qualname__}")
        if not is_built_in(cls):
            # A plugin that runpy ran is no longer a module when its class is first read.
            _annotations[cls] = get_type_hints(cls, localns=sys._getframe(1).f_locals)
        _classes.update({(kind_of(cls), name): cls for name in names})
        return cls

    return add


def in_package(package: str, *aliases: str) -> Callable[[NodeClass], NodeClass]:
    """Register a built-in class under its own name, and its aliases, in a Java package."""

    def add(cls: NodeClass) -> NodeClass:
        return register(*(f"{package}.{name}" for name in (cls.__name__, *aliases)))(cls)

    return add


def find(kind: type[Node], name: str) -> type[Node] | None:
    return _classes.get((kind_of(kind), name))


def full_name(kind: type[Node], name: str) -> str | None:
    """Old files leave the package out, and spell some names in another case."""
    for its_kind, candidate in _classes:
        if its_kind == kind_of(kind) and simple_name(candidate).lower() == name.lower():
            return candidate
    return None


def annotations_of(cls: type[Node]) -> dict[str, Any]:
    return _annotations[cls]


def simple_name(name: str) -> str:
    return name.rpartition(".")[2]


def is_built_in(cls: type[Node]) -> bool:
    return cls.__module__.startswith(_BUILT_IN_MODULES)


def registered() -> Iterator[tuple[str, type[Node]]]:
    return ((name, cls) for (_, name), cls in _classes.items())


@cache
def unknown_class(kind: type[Node]) -> type[Node]:
    """The opaque stand-in for an unregistered class of this kind."""
    return type(f"Unknown{kind.__name__}", (Unknown, kind), {"__module__": __name__})
