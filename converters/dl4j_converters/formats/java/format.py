"""Java source's row in the table of formats. DL4J's reader takes the configuration from here."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from dl4j_converters.containers.search import Place
from dl4j_converters.errors import (
    Candidate,
    Choice,
    ChoiceError,
    FileFormatError,
    ModelError,
    Remedy,
    UnsupportedError,
    first_few,
)
from dl4j_converters.formats.clues import Clues
from dl4j_converters.formats.dl4j import reader
from dl4j_converters.formats.dl4j.format import describe
from dl4j_converters.formats.dl4j.legacy.builds import releases_in_build
from dl4j_converters.formats.dl4j.legacy.doubts import doubt_about
from dl4j_converters.formats.dl4j.legacy.helper_faults import as_helpers_compute
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.settings import read_settings
from dl4j_converters.formats.interface import Format, Request
from dl4j_converters.formats.java.entries import builders
from dl4j_converters.formats.java.networks import configuration, with_input_types
from dl4j_converters.formats.java.project import Project
from dl4j_converters.formats.java.project_files import SourceTree, tree_of
from dl4j_converters.formats.java.values import Constant, Instance, refusal
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.support import is_supported
from dl4j_converters.network.traversal import computation
from dl4j_converters.options import Options

OTHER_LANGUAGES = {".scala": "Scala", ".kt": "Kotlin", ".kts": "Kotlin", ".groovy": "Groovy"}
Trees = Mapping[int, dict[str, Any]]


def other_language(suffix: str) -> str:
    return (
        f"{OTHER_LANGUAGES[suffix]} source is not read, only Java. Run the program once with "
        "`dl4j-import record -o FOLDER -- COMMAND`, and migrate that folder"
    )


def read(place: Place, request: Request) -> Dl4jModel:
    options = request.options
    if request.path is None:
        raise FileFormatError("Java source is read with its project, so give the file's path")
    file = request.path.parent.resolve() / request.path.name
    in_build = releases_in_build(file) if options.build_releases is None else options.build_releases
    named = list(in_build) if options.dl4j_version is None else [options.dl4j_version]
    builder, trees = _chosen_network(file, named, options)
    releases = tuple(trees)
    doubts = doubt_about(
        "the network that this source builds, or in how it trains",
        "",
        releases,
        lambda release: (
            _outcome(trees[release], release, options),
            options.weights is None and _global_dtype(builder, release),
        ),
    )
    latest = replace(options, dl4j_version=RELEASES[releases[-1]])
    tree = _with_stored_arrays(trees[releases[-1]], builder, releases[-1])
    model = reader.read(tree, replace(request, options=latest, path=None))
    model = replace(
        model,
        network=with_input_types(model.network, builder, RELEASES[releases[-1]]),
        releases=releases,
        candidates=releases,
        doubts=(*doubts, *model.doubts),
    )
    dtype = _global_dtype(builder, releases[-1]) if options.weights is None else "float32"
    if dtype is None:
        raise refusal(
            builder.precisions[-1].place,
            "this call leaves the network's data type unclear. Set it once, to FLOAT or DOUBLE, "
            "before the network is built",
        )
    if dtype != "float32":
        model = replace(model, network=replace(model.network, dtype=dtype))
    if options.dl4j_version is not None:
        return model
    if len(releases) > 1:
        return replace(model, release_source="assumed")
    return replace(model, release_source="build" if named else "file")


def configurations(builder: Instance, named: Sequence[str]) -> Trees:
    """By release, for those of the named ones, or else of all, whose builders take these calls."""
    trees, refusals = {}, []
    for release in sorted(map(release_index, named or RELEASES)):
        try:
            trees[release] = configuration(builder, RELEASES[release])
        except ChoiceError:
            raise
        except ModelError as error:
            refusals.append(error)
    if not trees:
        raise refusals[-1]
    return trees


def as_read(tree: dict[str, Any], release: int) -> Dl4jModel:
    with ExitStack() as stack:
        return reader.read(tree, Request("", Options(dl4j_version=RELEASES[release]), stack))


@lru_cache(maxsize=1)
def _shared_project(tree: SourceTree, digest: str) -> Project:
    return Project(tree.root, tree.files())


def _chosen_network(file: Path, named: Sequence[str], options: Options) -> tuple[Instance, Trees]:
    tree, used = tree_of(file, options.source_boundary), set[str]()
    digest = options.source_sha256
    project = _shared_project(tree, digest) if digest else Project(tree.root, tree.files())
    found = builders(project, file, options.values, options.line, used)
    if not found:
        where = "in it" if options.line is None else f"at line {options.line}"
        raise FileFormatError(
            f"no NeuralNetConfiguration.Builder is made {where}. For a network from the model "
            "zoo, transfer learning or a library, use its saved file, or `dl4j-import record`",
            None if options.line is None else Remedy("omit", "line"),
        )
    if switching := project.containing(b"setDefaultCNN2DFormat("):
        raise UnsupportedError(
            f"{switching[0].name} calls setDefaultCNN2DFormat, which may change any network of the "
            "program. Remove that call, and pass the format to InputType.convolutional"
        )
    if len(places := dict.fromkeys(each.place for each in found)) > 1:
        candidates = tuple(Candidate(place.line, place.text[:100]) for place in places)
        question = "Which of the file's networks is meant?"
        raise ChoiceError(
            [Choice("line", question, candidates, "Each begins at one of these lines.")]
        )
    unused = sorted((options.values or {}).keys() - used)
    try:
        first, *others = (configurations(each, named) for each in found)
    except ChoiceError as error:
        _refuse_unused(
            unused, [name for each in error.choices for name in each.candidates[0].value]
        )
        raise
    _refuse_unused(unused, [])
    if any(each != first for each in others):
        raise refusal(
            found[0].place,
            "this code makes several different networks. If statements of this file call it, give "
            "the line of one as --line (line=). Otherwise, use `dl4j-import record`",
        )
    return found[0], first


def _global_dtype(builder: Instance, release: int) -> str | None:
    """What ND4J's data type makes of the network, or None if that is not known."""
    calls = builder.precisions
    # Later builders have a data type of their own.
    if not calls or release > release_index("beta3"):
        return "float32"
    given = [call.arguments[-1] for call in calls if call.arguments]
    names = {each.name if isinstance(each, Constant) else str(each).upper() for each in given}
    is_certain = any(call.order < builder.born and not call.is_conditional for call in calls)
    if len(names) != 1 or not (is_certain or names == {"FLOAT"}):
        return None
    return {"HALF": "float16", "FLOAT": "float32", "DOUBLE": "float64"}.get(names.pop())


def _with_stored_arrays(tree: dict[str, Any], builder: Instance, release: int) -> Any:
    """Up to beta3, Nd4j.create rounds doubles, such as a loss's weights, to ND4J's data type."""
    if release > release_index("beta3") or _global_dtype(builder, release) != "float32":
        return tree
    return json.loads(
        json.dumps(tree),
        object_hook=lambda each: (
            each | {"dataType": "FLOAT"} if each.keys() == {"dataType", "shape", "data"} else each
        ),
    )


def _refuse_unused(unused: Sequence[str], needed: Sequence[str]) -> None:
    if unused:
        advice = f"; what is open is {first_few(needed)}" if needed else "; leave it out"
        raise ModelError(
            f"a value is given for {first_few(unused)}, but the source leaves no variable of that "
            f"name open{advice}",
            Remedy("edit", "values"),
        )


def _outcome(tree: dict[str, Any], release: int, options: Options) -> Any:
    """What the network computes in this release, how it starts, and how it trains."""
    model = as_read(tree, release)
    network, settings = model.network, None
    if not is_supported(network):
        return None
    with suppress(ModelError):
        output = infer_types(network).known.get(network.outputs[0])
        settings = replace(read_settings(model), has_blocks=False)
        if output and output.rows == 1:
            settings = replace(settings, counts_labels=False)
    if options.weights is not None and options.helpers and network.dtype == "float32":
        network = as_helpers_compute(network, release)[0]
    return computation(network), settings


def _refuse_other_languages(place: Place) -> None:
    if place.suffix in OTHER_LANGUAGES:
        raise UnsupportedError(other_language(place.suffix))


JAVA = Format(
    "Java",
    lambda place: place.suffix in (".java", *OTHER_LANGUAGES) and place.is_loose_file,
    read,
    describe,
    # `migrate` finds source by its name, and pairs nothing with it.
    Clues(rb"(?!)", lambda _: None, lambda _: (), lambda _: frozenset()),
    refuse_others=_refuse_other_languages,
)
