"""What the library raises and warns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class ModelError(Exception):
    """A model was refused. The message gives the place, the cause and the way out."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self._places: list[str] = []

    def __str__(self) -> str:
        return ": ".join([*self._places, str(self.args[0])])


class FileFormatError(ModelError):
    """The file is damaged, or is not a DL4J model."""


class UnsupportedError(ModelError):
    """The model uses a class or an option that cannot be reproduced."""


class ShapeError(ModelError):
    """Sizes disagree, or an input's shape must be given."""


class ExportError(ModelError):
    """The output could not be written."""


class JavaError(ModelError):
    """The real DL4J could not be run."""


class ModelWarning(UserWarning):
    """The model was converted, with something that its user should know."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any ModelError raised inside."""
    try:
        yield
    except ModelError as error:
        if place and outermost_place(error) != place:
            error._places.insert(0, place)
        raise


def outermost_place(error: ModelError) -> str:
    return error._places[0] if error._places else ""


def first_few(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
