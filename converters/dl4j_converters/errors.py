"""What the library raises and warns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class ModelError(Exception):
    """The base of every refusal. Its message gives the place, the cause and the way out.

    Args:
        cause: The message. The file and the layer at fault are put in front of it.

    Examples:
        >>> try:
        ...     dl4j_import.describe("missing.zip")
        ... except dl4j_import.ModelError as error:
        ...     print(error)  # doctest: +ELLIPSIS
        missing.zip: cannot open it: ...
    """

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self._places: list[str] = []

    def __str__(self) -> str:
        return ": ".join([*self._places, str(self.args[0])])


class FileFormatError(ModelError):
    """A `ModelError` for a file that is missing, damaged, too large or of the wrong kind."""


class UnsupportedError(ModelError):
    """A `ModelError` for a class or an option that cannot be reproduced."""


class ShapeError(ModelError):
    """A `ModelError` for sizes that disagree, or for an input whose shape must be given."""


class ExportError(ModelError):
    """A `ModelError` for an output that could not be written, or that failed its check."""


class JavaError(ModelError):
    """A `ModelError` for a failure to run the real DL4J."""


class ModelWarning(UserWarning):
    """The category of every warning from `dl4j_import`. It is a `UserWarning`.

    The work was done, but there is something that you should know about the result. To make each
    such warning an error, call `warnings.simplefilter("error", dl4j_import.ModelWarning)`.
    """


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
