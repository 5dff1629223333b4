"""Turns the errors of Keras, converters and runtimes into short refusals."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from dl4j_converters.errors import ExportError, ModelError, located


class CannotCheckError(ExportError):
    """Nothing shows that the file is wrong, but nothing can show that it is right."""


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Raises an error of another library as an `ExportError` that starts with `what`."""
    try:
        with located(what):
            yield
    except (ModelError, OSError, MemoryError):
        raise
    except Exception as error:
        raise ExportError(f"{what}: {summary(error)}") from error


def summary(error: Exception) -> str:
    """Gives an error's message as one short line. Some are pages long."""
    text = re.sub(r"\x1b\[\d*m", "", str(getattr(error, "message", "") or error))
    text = " ".join(text.split()) or type(error).__name__
    return text if len(text) <= 400 else f"{text[:400]}..."
