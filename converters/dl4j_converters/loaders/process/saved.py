"""An object of a saved process, in either dialect."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from dl4j_converters.errors import FileFormatError, UnsupportedError
from dl4j_converters.loaders.process.values import NUMBERS, Value, to_double, to_float, to_text

T = TypeVar("T")
WAY_OUT = "Do this step in a function of your own, which can be the loader, or save Java's rows"
_WRITABLES: dict[str, Callable[[Value], Value]] = {
    "Text": to_text,
    "IntWritable": NUMBERS["Integer"],
    "ByteWritable": NUMBERS["Integer"],
    "LongWritable": NUMBERS["Long"],
    "FloatWritable": to_float,
    "DoubleWritable": to_double,
    "BooleanWritable": lambda value: to_text(value) == "true",
}


def unsupported(what: str) -> UnsupportedError:
    return UnsupportedError(f"{what} is not supported. {WAY_OUT}")


class Saved:
    """1.0.0-alpha wraps the fields in the class's name, and later releases add `@class`."""

    def __init__(self, tree: Any, kind: str | None = None) -> None:
        if kind is None and isinstance(tree, dict):
            if "@class" in tree:
                kind = str(tree["@class"])
                # A user's own class can have the name of one of DataVec's, and do anything.
                if kind.startswith("org.datavec."):
                    kind = kind.rpartition(".")[2]
            elif len(tree) == 1:
                ((kind, tree),) = tree.items()
        if kind is None or not isinstance(tree, dict):
            raise FileFormatError(f"expected an object with its class, not {tree!r:.60}")
        self.kind, self._fields = kind[:200], tree

    def has(self, key: str) -> bool:
        return self._fields.get(key) is not None

    def get(self, key: str, kind: Any = str | int | float) -> Any:
        if not self.has(key):
            raise FileFormatError(f"{self.kind} lacks {key!r}")
        if not isinstance(value := self._fields[key], kind):
            raise FileFormatError(f"{key!r} of {self.kind} cannot be {value!r:.60}")
        return value

    def text(self, key: str) -> str:
        return to_text(self.get(key))

    def number(self, key: str, kind: str = "Double") -> Any:
        return NUMBERS[kind](self.get(key))

    def limit(self, key: str, kind: str) -> Any:
        return self.number(key, kind) if self.has(key) else None

    def texts(self, key: str) -> list[str]:
        return [_scalar(key, each) for each in self.get(key, list)]

    def mapping(self, key: str) -> dict[str, str]:
        return {name: _scalar(key, each) for name, each in self.get(key, dict).items()}

    def part(self, key: str) -> Saved:
        return Saved(self.get(key, dict))

    def choice(self, key: str, table: Mapping[str, T]) -> T:
        if (name := self.text(key)) not in table:
            raise unsupported(f"the {key} {name[:40]!r}, which is none of {', '.join(table)},")
        return table[name]

    def constant(self, key: str) -> Value:
        writable = self.part(key)
        if writable.kind == "NullWritable":
            return None
        if writable.kind not in _WRITABLES:
            raise unsupported(f"a constant of the class {writable.kind}")
        if writable.kind == "Text" and writable.has("bytes"):
            return writable._decoded()
        return _WRITABLES[writable.kind](writable.get("value"))

    def _decoded(self) -> str:
        """Text is saved as its buffer, which may be longer than it."""
        return b64decode(self.text("bytes"))[: self.number("length", "Integer")].decode()


def _scalar(key: str, value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise FileFormatError(f"{key!r} cannot hold {value!r:.60}")
    return to_text(value)
