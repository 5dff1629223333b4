"""Keeps a public dataclass's private fields out of `help` and of an editor's call tips."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)


class _PrintsInPart(dict[str, Any]):
    """`help` prints a class's tables of fields, which `dataclasses` needs whole."""

    def __init__(self, table: Mapping[str, Any], is_public: Callable[[str], bool]) -> None:
        super().__init__(table)
        self._is_public = is_public

    def __repr__(self) -> str:
        return repr({name: value for name, value in self.items() if self._is_public(name)})


def hides_private_fields(*others: str) -> Callable[[Class], Class]:
    """Hides the fields that begin with `_`, and `others`. They go on working as before."""

    def is_public(name: str) -> bool:
        return not name.startswith("_") and name not in others

    def hide(cls: Any) -> Any:
        signature = inspect.signature(cls.__init__)
        shown = [each for each in signature.parameters.values() if is_public(each.name)]
        cls.__init__.__signature__ = signature.replace(parameters=shown)
        cls.__match_args__ = tuple(takewhile(is_public, cls.__match_args__))  # type: ignore[misc]
        for table in ("__annotations__", "__dataclass_fields__"):
            setattr(cls, table, _PrintsInPart(getattr(cls, table), is_public))
        # `help` lists the defaults too. `__init__` has its own copy of them.
        for name in vars(cls).keys() & others:
            delattr(cls, name)
        return cls

    return hide
