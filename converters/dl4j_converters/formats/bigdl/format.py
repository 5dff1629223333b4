"""BigDL's row in the table of formats."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dl4j_converters.containers.entries import Entry, FileSource, loose_file, source_name
from dl4j_converters.containers.search import Place
from dl4j_converters.errors import FileFormatError, UnsupportedError, first_few, located
from dl4j_converters.formats.bigdl.clues import CLUES, is_own
from dl4j_converters.formats.bigdl.java_objects import java_object
from dl4j_converters.formats.bigdl.model import BigDLModel, traced
from dl4j_converters.formats.bigdl.protobuf_reader import read_model
from dl4j_converters.formats.bigdl.ready_made import READY_MADE
from dl4j_converters.formats.bigdl.spark_folder import MODULE, WEIGHT, heads_in, remarks
from dl4j_converters.formats.bigdl.support import module_classes
from dl4j_converters.formats.bigdl.tree import module_rows
from dl4j_converters.formats.bigdl.weight_file import WEIGHTS_MAGIC, read_weight_file
from dl4j_converters.formats.description import Description
from dl4j_converters.formats.interface import Format, Request
from dl4j_converters.network.shapes import Types
from dl4j_converters.options import Options


def recognises(place: Place) -> bool:
    if place.folder:
        return _holds_module(place.folder) or bool(_stages(place.folder))
    return is_own(place.head)


def _holds_module(folder: Path) -> bool:
    return is_own(heads_in(folder, MODULE).get(MODULE, b""))


def _stages(folder: Path) -> list[str]:
    """The folders of the networks in a saved PipelineModel."""
    found = sorted(filter(_holds_module, folder.glob("stages/*")))
    return [f"stages/{each.name}" for each in found]


def read(place: Place, request: Request) -> BigDLModel:
    if request.options.dl4j_version is not None:
        raise UnsupportedError(
            "it is a BigDL model, which no DL4J release can read; leave the release out"
        )
    if place.folder:
        return _read_folder(place.folder, request)
    assert place.file is not None
    path = Path(request.name)
    notes = tuple(remarks(heads_in(path.parent))) if path.name == MODULE else ()
    return _read_file(place.file, request.options.weights, request, notes)


def _read_folder(folder: Path, request: Request) -> BigDLModel:
    weights = request.options.weights
    if weights is None and heads_in(folder, WEIGHT):
        weights = folder / WEIGHT
    with located(MODULE):
        refuse_other_files(place := Place.of(folder / MODULE))
    assert place.file is not None
    return _read_file(place.file, weights, request, tuple(remarks(heads_in(folder))))


def _read_file(
    file: Entry, weights: FileSource | None, request: Request, notes: tuple[str, ...]
) -> BigDLModel:
    storages = None
    if weights is not None:
        with located(source_name(weights) or "weights"):
            storages = read_weight_file(loose_file(weights).read())
    model = replace(read_model(file.read(), storages), remarks=notes)
    return traced(model, request.name, request.options.input_shapes)


def refuse_other_files(place: Place) -> None:
    if place.folder and not _holds_module(place.folder):
        raise FileFormatError(
            "it is a Spark ML pipeline, whose other stages are not converted; pass the folder of "
            f"its network ({first_few(_stages(place.folder))})"
        )
    if found := java_object(place.head):
        raise FileFormatError(found.refusal)
    if place.head.startswith(WEIGHTS_MAGIC):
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
    for name in READY_MADE:
        yield "BigDL module", name.rpartition(".")[2], name


BIGDL = Format(
    "BigDL", recognises, read, describe, CLUES, classes, refuse_other_files, (MODULE, WEIGHT)
)
