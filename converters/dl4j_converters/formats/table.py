"""The table of source formats, and the ways into it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from dl4j_converters.containers.entries import source_name
from dl4j_converters.containers.search import Container, NoModelError, Place
from dl4j_converters.errors import FileFormatError, Remedy, UnsupportedError, located
from dl4j_converters.formats.bigdl.format import BIGDL
from dl4j_converters.formats.clues import Role
from dl4j_converters.formats.description import Description
from dl4j_converters.formats.dl4j import reader as dl4j
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_converters.formats.dl4j.model import Dl4jModel, as_dl4j
from dl4j_converters.formats.dl4j.trees import too_deep
from dl4j_converters.formats.interface import Format, Parsed, Request, Source
from dl4j_converters.formats.java.format import JAVA
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.network.graph import Network
from dl4j_converters.options import Options

# The first that recognises a source reads it. DL4J's takes whatever is left.
FORMATS: tuple[Format[Any], ...] = (BIGDL, JAVA, DL4J)
_FILES_LOOKED_AT = 20


@contextmanager
def open_model(source: Source, options: Options) -> Iterator[StoredModel]:
    """For building a model: many parameters stay in their file until the block ends."""
    with ExitStack() as stack:
        with _reading(source) as (kind, place):
            request = _request(source, options, stack, options.compile, streams=True)
            model = _read_as(kind, place, request)
        yield model


def read_model(source: Source, options: Options) -> StoredModel:
    return _read(source, options)[1]


def describe_model(source: Source, options: Options) -> tuple[StoredModel, Description]:
    kind, model = _read(source, options)
    with located(model.name):
        return model, kind.describe(model, options)


def files_in_folder(folder: Path) -> list[Path]:
    """Where a model that is a folder has its structure and its weights."""
    return [folder / name for name in _format_of(Place(folder)).folder_files]


def is_dl4j(source: Source) -> bool:
    """Whether it is one of DL4J's files, or Java source for DL4J."""
    with _reading(source) as (kind, _):
        return kind in (DL4J, JAVA)


def read_dl4j(source: Source, *, with_state: bool = False, **options: Any) -> Dl4jModel:
    """For what works only with DL4J's own files. `options` are fields of `Options`."""
    with ExitStack() as stack, _reading(source, only_dl4j=True) as (kind, place):
        request = _request(source, Options(**options), stack, with_state)
        return as_dl4j(_read_as(kind, place, request))


def read_network(source: Source) -> Network:
    """Only a DL4J configuration, whatever is wrong with its graph."""
    with ExitStack() as stack, _reading(source, only_dl4j=True) as (kind, place):
        if kind is JAVA:
            return JAVA.read(place, _request(source, Options(), stack)).network
        return dl4j.read_network(place, stack)


@contextmanager
def dl4j_files(source: Source) -> Iterator[Container]:
    with ExitStack() as stack:
        with _reading(source, only_dl4j=True) as (kind, place):
            if kind is JAVA:
                raise UnsupportedError(
                    "it is Java source, and this needs a saved model. Convert it to a .zip first"
                )
            container = dl4j.files_of(place, stack)
        yield container


def _request(
    source: Source,
    options: Options,
    stack: ExitStack,
    with_state: bool = False,
    streams: bool = False,
) -> Request:
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    return Request(source_name(source), options, stack, with_state, streams, path)


def _read(source: Source, options: Options) -> tuple[Format[Any], StoredModel]:
    with ExitStack() as stack, _reading(source) as (kind, place):
        return kind, _read_as(kind, place, _request(source, options, stack))


def _read_as(kind: Format[Any], place: Any, request: Request) -> StoredModel:
    for name, flag in (("values", "--value"), ("line", "--line")):
        if kind is not JAVA and getattr(request.options, name) is not None:
            cause = f"{flag} ({name}=) applies only to a .java file; leave it out"
            raise UnsupportedError(cause, Remedy("omit", name))
    model: StoredModel = kind.read(place, request)
    return model


@contextmanager
def _reading(source: Source, only_dl4j: bool = False) -> Iterator[tuple[Format[Any], Any]]:
    """The source's format, and its Place. What is parsed already is DL4J's, and stays as it is."""
    with located(source_name(source)):
        place: Place | Parsed = (
            source if isinstance(source, Mapping | Network) else Place.of(source)
        )
        kind = _format_of(place) if isinstance(place, Place) else DL4J
        if isinstance(place, Place):
            kind.refuse_others(place)
        if only_dl4j and kind not in (DL4J, JAVA):
            raise UnsupportedError(
                f"it is a {kind.name} model, and this works only with DL4J's own files. A "
                f"{kind.name} model can be inspected (describe), converted for Keras or serving "
                "(load, export), and verified against arrays that it computed (--input and "
                "--expected). To get a DL4J zip, convert it to .zip, or `load` and `save` it"
            )
        try:
            yield kind, place
        except RecursionError:
            raise too_deep() from None
        except NoModelError as error:
            for path, entry in islice(error.files.items(), _FILES_LOOKED_AT):
                other = _format_of(Place(file=entry))
                if other is not kind and other.clues.role(entry) in (Role.MODEL, Role.STRUCTURE):
                    advice = f"{path} in it is a {other.name} model; pass that file by itself"
                    raise FileFormatError(advice) from None
            raise


def _format_of(place: Place) -> Format[Any]:
    return next(each for each in FORMATS if each.recognises(place))
