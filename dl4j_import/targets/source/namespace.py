"""The names in a generated module. Each comes from a class, and none from the model's file."""

from __future__ import annotations

import ast
import re
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import keras

import dl4j_layers
from dl4j_import.targets.source.constructors import snake_case
from dl4j_import.targets.source.copied import Copies
from dl4j_import.targets.source.syntax import INDENT, expression, wrapped

_PUBLIC = {
    "layers": keras.layers,
    "dl4j_layers": dl4j_layers,
    "keras.activations": keras.activations,
    "keras.constraints": keras.constraints,
    "keras.initializers": keras.initializers,
    "keras.losses": keras.losses,
    "keras.metrics": keras.metrics,
    "keras.optimizers": keras.optimizers,
    "keras.optimizers.schedules": keras.optimizers.schedules,
    "keras.regularizers": keras.regularizers,
}
_LONGEST_STEM = 24


class Namespace:
    def __init__(self) -> None:
        self.tables: list[str] = []
        # The lines that import further modules of Python's own.
        self.standard: list[str] = []
        self._counts = Counter[str]()
        self._used: set[str] = set()
        self._own_modules: set[str] = set()
        self._copies = Copies()

    def fresh(self, kind: str) -> ast.Name:
        """Makes a new variable. Its number keeps it apart from keywords, built-ins and imports."""
        stem = re.sub(r"[^a-z0-9_]", "", snake_case(kind))[:_LONGEST_STEM].strip("_") or "layer"
        self._counts[stem] += 1
        return ast.Name(f"{stem}_{self._counts[stem]}")

    def table(self, kind: str, numbers: Sequence[Any]) -> ast.Name:
        """Adds a constant whose lines are filled, where ruff would give each number its own."""
        name = self.fresh(kind).id.upper()
        rows = wrapped(ast.unparse(expression(list(numbers)))[1:-1] + ",", INDENT)
        self.tables += ["", "# fmt: off", f"{name} = [", *rows, "]", "# fmt: on"]
        return ast.Name(name)

    def of(self, thing: Any) -> ast.Name:
        """How the module refers to a class or a function."""
        name, module = thing.__name__, thing.__module__
        for prefix, public in _PUBLIC.items():
            if getattr(public, name, None) is thing:
                self._used.add(prefix)
                return ast.Name(f"{prefix}.{name}")
        home = sys.modules.get(module)
        is_importable = module != "__main__" and getattr(home, "__spec__", None) is not None
        is_named = all(part.isidentifier() for part in (*module.split("."), name))
        if not (is_importable and is_named and getattr(home, name, None) is thing):
            self._copies.add(thing)
            return ast.Name(name)
        self._own_modules.add(module)
        return ast.Name(f"{module}.{name}")

    def imports(self, standard: Sequence[str], packages: Sequence[str] = ()) -> list[str]:
        """The import lines. Those after Keras's stand apart, as projects sort them differently."""
        standard = sorted([*standard, *self.standard], key=lambda x: (x.startswith("from"), x))
        lines = [*standard, "", *sorted(["import keras", *packages])]
        if "layers" in self._used:
            lines.append("from keras import layers")
        modules = [*({"dl4j_layers"} & self._used), *sorted(self._own_modules)]
        for line in [*(f"import {each}" for each in modules), *self._copies.imports.values()]:
            if line not in lines:
                lines += ["", "# isort: split", line]
        return lines

    def definitions(self) -> list[str]:
        """The lines of the copied classes and functions, in their author's layout."""
        if not (texts := self._copies.definitions.values()):
            return []
        heading = ["", "", "# Copied from the file that defines it.", "# fmt: off"]
        return [*heading, "\n\n\n".join(texts), "# fmt: on"]
