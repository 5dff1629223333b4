"""How much a file may ask for, so that a damaged or hostile one is refused before it costs much."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Literal

from dl4j_converters.errors import FileFormatError, Remedy

Name = Literal[
    "configuration_bytes",
    "nesting",
    "vertices",
    "parameters",
    "inflated_bytes",
    "inflation_ratio",
    "pixels",
    "line_length",
    "tensor_values",
    "nested_archives",
]


@dataclass(frozen=True)
class Limits:
    configuration_bytes: float = 64 << 20
    nesting: float = 100
    vertices: float = 50_000
    parameters: float = 1 << 31
    inflated_bytes: float = 32 << 30
    inflation_ratio: float = 100
    pixels: float = 128_000_000
    line_length: float = 8 << 20
    tensor_values: float = 1 << 28
    nested_archives: float = 5_000


NAMES = tuple(each.name for each in fields(Limits))
_DEFAULTS = Limits()
_current: ContextVar[Limits] = ContextVar("limits", default=_DEFAULTS)


def current() -> Limits:
    return _current.get()


@contextmanager
def limits(**changes: float) -> Iterator[None]:
    """Change how much a file may ask for, inside a `with` block and for this thread.

    A file that exceeds a limit is refused with a `FileFormatError`, which names the limit. Raise a
    limit only for a file that you trust.

    Args:
        **changes: The new values of any of `configuration_bytes`, `nesting`, `vertices`,
            `parameters`, `inflated_bytes`, `inflation_ratio`, `pixels`, `line_length`,
            `tensor_values` and `nested_archives`. `math.inf` lifts a limit.

    Returns:
        A context manager, which restores the earlier limits at its end.

    Raises:
        TypeError: A name is not that of a limit.
        ValueError: A value is not a positive number.

    Examples:
        >>> with dl4j_import.limits(parameters=5e9):
        ...     report = dl4j_import.describe("samples/shapes/model.zip")
    """
    for name, value in changes.items():
        if name not in NAMES:
            raise TypeError(f"{name!r} is not a limit; choose from {', '.join(NAMES)}")
        if not (isinstance(value, Real) and value > 0):
            raise ValueError(f"the limit {name} must be a positive number, not {value!r}")
    token = _current.set(replace(current(), **changes))
    try:
        yield
    finally:
        _current.reset(token)


def require(name: Name, amount: float, found: str) -> None:
    """Refuse an `amount` above the limit. `found` says what it is: "it has {} layers"."""
    limit = getattr(current(), name)
    if amount > limit:
        raise FileFormatError(
            f"{found.format(f'{int(amount):,}')}, but the limit is {int(limit):,}. If the file is "
            f"sound, raise it with --limit {name}=N (in Python: with dl4j_import.limits({name}=N))",
            Remedy("set", "limits", name),
        )
