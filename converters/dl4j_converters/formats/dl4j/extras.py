"""The entries beside a model's configuration and parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits
from dl4j_converters.containers.entries import Entry
from dl4j_converters.containers.inflating import check_inflation
from dl4j_converters.containers.search import Container
from dl4j_converters.containers.signatures import refuse_placeholder
from dl4j_converters.errors import FileFormatError, ModelError, UnsupportedError, located
from dl4j_converters.formats.dl4j.entry_names import CONFIGURATION, PARAMETERS, UPDATER_STATE
from dl4j_converters.formats.dl4j.vectors import StoredVector
from dl4j_converters.normalizers.serializer import Scalings, read_normalizer

# AMSGrad keeps three arrays for each parameter, and no updater keeps more.
_MOST_STATE_ARRAYS = 3
_STATE_SLACK = 1 << 20
NORMALIZER_ENTRIES = ("normalizer.bin", "preprocessor.bin")
_MODEL_ENTRIES = (CONFIGURATION, PARAMETERS, UPDATER_STATE, "updater.bin", "noParams.marker")


def normalizer_in(entry: Entry) -> Scalings:
    with entry.guarded():
        refuse_placeholder(entry.head())
        limits.require("configuration_bytes", entry.size, "the normalizer takes {} bytes")
        return read_normalizer(entry.read())


def stored_normalizer(container: Container) -> Scalings | ModelError | None:
    entries = container.entries
    try:
        if "normalizer.bin" in entries:
            return normalizer_in(entries["normalizer.bin"])
    except ModelError as error:
        return error
    if "preprocessor.bin" in entries:
        cause = "preprocessor.bin is a Java-serialized object, which is never opened"
        return UnsupportedError(cause)
    if container.lost:
        return FileFormatError(f"{container.lost}, and may have been normalizer.bin")
    return None


def updater_state(
    container: Container, parameter_count: int, is_wanted: bool
) -> NDArray[Any] | ModelError | None:
    """Of a state that is not wanted, only the header is read, to find out if it is damaged."""
    entries = container.entries
    if (entry := entries.get("updaterState.bin")) is None:
        if container.lost:
            return FileFormatError(f"{container.lost}, and may have been updaterState.bin")
        cause = "updater.bin is a Java-serialized object, which is never opened"
        return UnsupportedError(cause) if "updater.bin" in entries else None
    if not entry.size:
        return None
    try:
        most = _MOST_STATE_ARRAYS * limits.current().parameters
        with ExitStack() as stack, limits.limits(parameters=most), located(entry.name):
            vector = StoredVector(entry, stack)
            if vector.size > _MOST_STATE_ARRAYS * parameter_count + _STATE_SLACK:
                raise FileFormatError(
                    f"it holds {vector.size} values, more than any updater keeps for "
                    f"{parameter_count} parameters"
                )
            return vector.whole() if is_wanted else None
    except ModelError as error:
        return error


def warnings_about(normalizer: object, state: object) -> Iterator[str]:
    if isinstance(normalizer, Scalings) and not normalizer.is_finite:
        yield "NaN or infinite statistics in normalizer.bin"
    if isinstance(state, FileFormatError):
        yield f"any further training starts afresh: {state}"
    if isinstance(state, np.ndarray) and not np.isfinite(state).all():
        yield "NaN or infinite values in updaterState.bin, which would spoil further training"


def other_entries(container: Container, is_all: bool) -> tuple[dict[str, bytes], list[str]]:
    """The entries besides the model itself, and the fault of each that cannot be read.

    Without `is_all`, only those of a normalizer are read.
    """
    # The other files of a folder or an app are not the model's.
    is_own_zip = container.is_zipped and not container.is_part
    found, faults = dict[str, bytes](), [container.lost] if container.lost else []
    size = packed_size = 0
    for name, entry in {**container.entries, **container.deeper}.items():
        is_carried = name.startswith("objects/") or (is_own_zip and name not in _MODEL_ENTRIES)
        if name in NORMALIZER_ENTRIES or (is_all and is_carried):
            try:
                with entry.guarded():
                    check_inflation(size + entry.size, packed_size + _packed_size(entry))
                    if not is_all:
                        limits.require("configuration_bytes", entry.size, "it takes {} bytes")
                found[name] = entry.read()
            except ModelError as error:
                faults.append(str(error))
            else:
                size, packed_size = size + entry.size, packed_size + _packed_size(entry)
    return found, faults


def object_names(entries: Mapping[str, Entry]) -> tuple[str, ...]:
    """Their content is Java-serialized, so it is never opened."""
    return tuple(name.removeprefix("objects/") for name in entries if name.startswith("objects/"))


def _packed_size(entry: Entry) -> int:
    return entry.size if entry.packed_size is None else entry.packed_size
