"""DL4J's row in the table of formats."""

from __future__ import annotations

from dl4j_converters.formats.description import Description
from dl4j_converters.formats.dl4j.choices import mask_notes, open_choices
from dl4j_converters.formats.dl4j.clues import CLUES
from dl4j_converters.formats.dl4j.custom_classes import custom_classes
from dl4j_converters.formats.dl4j.entry_names import CONFIGURATION, PARAMETERS
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.reader import read
from dl4j_converters.formats.dl4j.training.summary import summarize
from dl4j_converters.formats.interface import Format
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.support import unknown_classes
from dl4j_converters.normalizers.serializer import Scalings
from dl4j_converters.options import Options


def describe(model: Dl4jModel, options: Options) -> Description:
    network, flat, normalizer = model.network, model.parameters, model.normalizer
    types = infer_types(network, options.input_shapes)
    training, by_vertex = summarize(model)
    unknown = [each for each in unknown_classes(network) if each.changes_output]
    return Description(
        kind="MultiLayerNetwork" if network.is_sequential else "ComputationGraph",
        dtype=network.dtype if flat is None else flat.dtype.name,
        possible_releases=tuple(RELEASES[index] for index in model.releases),
        read_as=model.read_as,
        parameter_count=None if flat is None else flat.size,
        has_parameters=flat is not None,
        candidate_releases=tuple(RELEASES[index] for index in model.candidates),
        release_source=model.release_source,
        choices=open_choices(model, options),
        weights=None if model.weights_beside is None else str(model.weights_beside),
        warnings=(*model.warnings, *mask_notes(model, types)),
        unsupported=tuple(map(str, [*unknown, *model.refusals])),
        problems=tuple(map(str, types.errors)),
        types=types,
        vertices=network.order,
        normalizer=normalizer.kind if isinstance(normalizer, Scalings) else None,
        extra_entries=model.extra_entries,
        training=training,
        vertex_training=by_vertex,
        unknown_classes=custom_classes(model),
    )


DL4J = Format(
    "DL4J", lambda _: True, read, describe, CLUES, folder_files=(CONFIGURATION, PARAMETERS)
)
