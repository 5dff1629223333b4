"""What a source format provides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.containers.search import Place
from dl4j_converters.formats.clues import Clues
from dl4j_converters.formats.description import Description
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.network.graph import Network
from dl4j_converters.options import Options

Parsed = Mapping[str, Any] | Network
Source = FileSource | Parsed
Model = TypeVar("Model", bound=StoredModel)


@dataclass(frozen=True)
class Request:
    name: str
    options: Options
    # Files may stay open until this is closed.
    stack: ExitStack
    # Whether the optimizer's state is wanted too.
    with_state: bool = False
    # Whether many parameters may stay in their file, to be sliced while a model is built.
    streams: bool = False
    # Where the source lies, if it was given by its path. Its surroundings are evidence too.
    path: Path | None = None


@dataclass(frozen=True)
class Format(Generic[Model]):
    name: str
    # True also for a file of this format that is no model, so that it can say what it is.
    recognises: Callable[[Place], bool]
    read: Callable[[Place, Request], Model]
    describe: Callable[[Model, Options], Description]
    clues: Clues
    # The kind, name and full name of each class that it reads and that is not in the registry.
    classes: Callable[[], Iterable[tuple[str, str, str]]] = tuple
    # Raises for a file that it recognises and that is no model, saying what it is.
    refuse_others: Callable[[Place], None] = lambda _: None
    # What a model's structure and its weights are called where the model is a folder.
    folder_files: tuple[str, ...] = ()
