"""The folder that `record` writes and `migrate` reads. Every later release must open it.

`recording.json` holds a `Recording`, field by field. A key that is missing takes its default, and
an unknown one is passed over. The folder may be anyone's, so `read` checks each type and path.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, is_dataclass
from functools import cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NewType, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError, located

FILE_NAME = "recording.json"
# A network with these words in a note is neither proven nor ready. Stored recordings have them.
EARLIER_STATE = "an earlier state"
FORMAT = 1
# A file's path from the recording's folder, with forward slashes. Arrays are `.npy` files.
File = NewType("File", str)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where one example of an input came from."""

    # The copy of a raw file.
    file: File
    # Of a table: the example's number among the file's records, from 0, after the skipped lines.
    row: int | None = None


@dataclass(frozen=True, kw_only=True)
class Fed:
    """What a network was given, in DL4J's own order of axes, and where in the program."""

    java_file: str | None = None
    line: int | None = None
    inputs: tuple[File, ...]
    # One for each input, or none at all.
    masks: tuple[File | None, ...] = ()
    label_masks: tuple[File | None, ...] = ()
    # For each input, the origin of each of its examples. Empty where that is not known.
    origins: tuple[tuple[Origin, ...], ...] = ()
    # Where origins are not known: the copies of the raw files that the program read just before.
    candidates: tuple[File, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Call(Fed):
    # "output", "predict" or "rnnTimeStep".
    method: str
    # The zip with the parameters that it ran with, or None if those were not kept.
    model: File | None
    # One for each output. `predict` gives the numbers of the classes.
    results: tuple[File, ...]
    # Whether it ran as in training, with dropout and the batch's own statistics.
    training: bool = False
    # Before `rnnTimeStep`: by the layer's name or index, its arrays by DL4J's key ("prevAct").
    state: Mapping[str, Mapping[str, File]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Step(Fed):
    """One batch of `fit`."""

    # The zip before the step, with its updater's state. None if it follows on the step before it.
    model: File | None = None
    labels: tuple[File, ...]
    # The flat vector of parameters after the step.
    parameters: File


@dataclass(frozen=True, kw_only=True)
class RecordedNetwork:
    # The zip of its latest known state. This is the model that `migrate` lists.
    model: File
    release: str | None = None
    # Whether DL4J's helpers ran, or None if that is not known.
    helpers: bool | None = None
    calls: tuple[Call, ...] = ()
    steps: tuple[Step, ...] = ()
    # Whether the program had its normalizer scale the results back, as `revertLabels` does.
    reverts_labels: bool = False
    # What the user should know about it. They go into the report, so they hold no data.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Recording:
    networks: tuple[RecordedNetwork, ...]


def write(recording: Recording, folder: Path) -> None:
    text = json.dumps({"format": FORMAT, **asdict(recording)}, indent=1)
    (folder / FILE_NAME).write_text(text + "\n", encoding="utf-8")


def read(folder: Path) -> Recording:
    """Refuses a recording that is damaged, or that names a file outside its folder."""
    path = _inside(folder, FILE_NAME)
    with located(FILE_NAME):
        limits.require("configuration_bytes", path.stat().st_size, "it has {} bytes")
        try:
            tree = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError):
            raise FileFormatError("it is not whole JSON; record the program again") from None
        if not isinstance(tree, dict) or tree.get("format") != FORMAT:
            raise FileFormatError(
                f"it is not a recording of format {FORMAT}; if a later dl4j-import made it, upgrade"
            )
        recording: Recording = _typed(tree, Recording, "the recording")
        for name in set(files_of(recording)):
            _inside(folder, name)
    return recording


def read_array(folder: Path, name: File) -> NDArray[Any]:
    path = _inside(folder, name)
    with located(name):
        try:
            # A map costs nothing, and fails if the header claims more than the file holds.
            mapped = np.lib.format.open_memmap(path, mode="r")
        except Exception:
            raise FileFormatError("it is not a whole .npy file; record the program again") from None
        if mapped.dtype.kind not in "biuf":
            raise FileFormatError("it does not hold numbers")
        limits.require("tensor_values", math.prod(mapped.shape), "it has {} values")
        return np.array(mapped, mapped.dtype.newbyteorder("="), order="C")


def files_of(value: Any, kind: Any = None) -> Iterator[File]:
    """Every file that a recording, or a part of one, names."""
    holder: type = type(value)
    if is_dataclass(value):
        for name, hint in _hints(holder).items():
            yield from files_of(getattr(value, name), hint)
    elif isinstance(value, tuple):
        for item in value:
            yield from files_of(item, get_args(kind)[0])
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from files_of(item, get_args(kind)[1])
    elif isinstance(value, str) and File in (kind, *get_args(kind)):
        yield File(value)


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    is_plain = not PureWindowsPath(name).anchor and ".." not in PureWindowsPath(name).parts
    try:
        is_plain = is_plain and PurePosixPath(name).as_posix() == name
        is_inside = is_plain and path.resolve().is_relative_to(folder.resolve())
        if is_inside and path.is_file():
            return path
    except (OSError, ValueError, RuntimeError):
        is_inside = False
    if not is_inside:
        raise FileFormatError("it names a file outside the recording's folder, or a link to one")
    raise FileFormatError("one of the recording's files is missing; record the program again")


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _typed(value: Any, kind: Any, key: str) -> Any:
    """Turns JSON into a value of the annotated type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if type(None) in arguments:
        return None if value is None else _typed(value, arguments[0], key)
    if origin is tuple and isinstance(value, list):
        return tuple(_typed(item, arguments[0], key) for item in value)
    if origin is Mapping and isinstance(value, dict):
        return {name: _typed(item, arguments[1], key) for name, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        for each in fields(kind):
            if each.name not in value and each.default is each.default_factory is MISSING:
                raise FileFormatError(f"{each.name} is missing in {key}; record the program again")
        hints = _hints(kind)
        return kind(**{k: _typed(v, hints[k], k) for k, v in value.items() if k in hints})
    if type(value) is (str if kind is File else kind):
        return value
    raise FileFormatError(f"{key} has a value of the wrong type; record the program again")
