"""BigDL's row in the table of formats."""

from __future__ import annotations

from collections.abc import Iterator

from dl4j_converters.containers.entries import loose_file, source_name
from dl4j_converters.containers.search import Place
from dl4j_converters.containers.stream import JAVA_OBJECT_MAGIC
from dl4j_converters.errors import FileFormatError, UnsupportedError, located
from dl4j_converters.formats.bigdl.clues import CLUES, is_own
from dl4j_converters.formats.bigdl.model import BigDLModel, traced
from dl4j_converters.formats.bigdl.protobuf_reader import read_model
from dl4j_converters.formats.bigdl.support import module_classes
from dl4j_converters.formats.bigdl.tree import module_rows
from dl4j_converters.formats.bigdl.weight_file import WEIGHTS_MAGIC, read_weight_file
from dl4j_converters.formats.description import Description
from dl4j_converters.formats.interface import Format, Request
from dl4j_converters.network.shapes import Types
from dl4j_converters.options import Options


def read(place: Place, request: Request) -> BigDLModel:
    assert place.file is not None
    _refuse_other_files(place.head)
    options, storages = request.options, None
    if options.dl4j_version is not None:
        raise UnsupportedError(
            "it is a BigDL model, which no DL4J release can read; leave the release out"
        )
    if options.weights is not None:
        with located(source_name(options.weights) or "weights"):
            storages = read_weight_file(loose_file(options.weights).read())
    return traced(read_model(place.file.read(), storages), request.name, options.input_shapes)


def _refuse_other_files(head: bytes) -> None:
    if head.startswith(JAVA_OBJECT_MAGIC):
        raise FileFormatError(
            "it is a Java-serialized BigDL model, which is never opened because that can run "
            "code; load it in the BigDL that wrote it and save it again with saveModule"
        )
    if head.startswith(WEIGHTS_MAGIC):
        raise FileFormatError(
            "it is a BigDL weight file; pass the model file that saveModule wrote with it as the "
            "model, and this file as --weights (weights=)"
        )


def describe(stored: BigDLModel, options: Options) -> Description:
    model, problem, modules = stored.model, stored.problem, module_rows(stored)
    is_listed = stored.unsupported and isinstance(problem, UnsupportedError)
    return Description(
        kind=f"BigDL {modules[0].type}",
        dtype=model.dtype,
        possible_releases=(model.release,),
        read_as=model.release,
        parameter_count=modules[0].parameter_count,
        has_parameters=not model.lacks_weights,
        warnings=stored.warnings,
        unsupported=stored.unsupported,
        problems=(str(problem),) if problem and not is_listed else (),
        types=Types(stored.types, ()),
        vertices=tuple(stored.network.vertices),
        vertex_training=dict.fromkeys(stored.network.vertices, (0, "")),
        modules=modules,
    )


def classes() -> Iterator[tuple[str, str, str]]:
    for name in module_classes():
        yield "BigDL module", name, f"com.intel.analytics.bigdl.nn.{name}"


BIGDL = Format("BigDL", lambda place: is_own(place.head), read, describe, CLUES, classes)
