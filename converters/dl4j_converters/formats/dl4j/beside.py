"""Finds the parameter file that lies beside a configuration."""

from __future__ import annotations

import filecmp
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dl4j_converters.containers.entries import Entry, file_entry, loose_file
from dl4j_converters.containers.inflating import GZIP_MAGIC, gunzipped
from dl4j_converters.containers.search import Container, is_litter
from dl4j_converters.containers.signatures import HEAD_BYTES, refuse_placeholder
from dl4j_converters.errors import Candidate, Choice, ModelError, first_few
from dl4j_converters.formats.clues import Marks, Role
from dl4j_converters.formats.dl4j import text, trees
from dl4j_converters.formats.dl4j.clues import CLUES
from dl4j_converters.formats.dl4j.codec import decode_network
from dl4j_converters.formats.dl4j.entry_names import CONFIGURATION, PARAMETERS
from dl4j_converters.network.graph import Network


def parameters_beside(configuration: Path) -> Path | Choice | None:
    """The one file in its folder that fits it, a choice if that is in doubt, or None."""
    usual = configuration.with_name(PARAMETERS)
    if configuration.name == CONFIGURATION and usual.is_file():
        return usual
    roles = dict(_roles_in(configuration.parent))
    # Those two are one model, unless this file is that model's configuration once more.
    owner = usual.with_name(CONFIGURATION)
    if owner in roles and not is_same_network(loose_file(configuration), loose_file(owner)):
        roles.pop(usual, None)
    arrays = [path for path, role in roles.items() if role is Role.WEIGHTS]
    needs = CLUES.needs(loose_file(configuration)) if arrays else ()
    fitting = _distinct([path for path in arrays if _fits(path, needs)])
    if not fitting:
        return next(filter(_is_placeholder, roles), None)
    others = (p for p, role in roles.items() if role is Role.STRUCTURE and p != configuration)
    rivals = [path for path in others if _is_rival(path, configuration, fitting)]
    if len(fitting) == 1 and not rivals:
        return fitting[0]
    why = f"{fitting[0].name} fits it, but also {first_few([each.name for each in rivals], 5)}"
    return Choice(
        "weights",
        "Which file holds this configuration's parameters? "
        + ("Several beside it have the right number." if len(fitting) > 1 else f"{why}."),
        tuple(Candidate(str(path), "the parameters in this file") for path in fitting),
        "Look at the Java code that calls Nd4j.write or Nd4j.read. For an untrained model, copy "
        "the configuration to a folder of its own.",
    )


def with_normalizer_beside(container: Container, parameters: Path | None) -> Container:
    """An unzipped model keeps its normalizer, also if only its configuration was named."""
    if parameters is None or parameters.name != PARAMETERS:
        return container
    paths = [parameters.with_name(name) for name in ("normalizer.bin", "preprocessor.bin")]
    found = {path.name: file_entry(path) for path in paths if path.is_file()}
    return replace(container, entries={**found, **container.entries})


def is_same_network(first: Entry, second: Entry) -> bool:
    """Whether two configurations have the same layers, whatever their counters and spelling."""
    with suppress(ModelError):
        one, other = _network_in(first), _network_in(second)
        return (one.vertices, one.links) == (other.vertices, other.links)
    return False


def _network_in(entry: Entry) -> Network:
    trees.check_tree(tree := text.read_configuration(entry))
    return decode_network(tree)


def _roles_in(folder: Path) -> Iterator[tuple[Path, Role | None]]:
    with suppress(OSError):
        yield from roles_of(sorted(folder.iterdir()))


def roles_of(paths: Iterable[Path]) -> Iterator[tuple[Path, Role | None]]:
    """Leaves out what is no file, or cannot be read."""
    for path in paths:
        with suppress(OSError, ModelError):
            if path.is_file() and not is_litter(path):
                yield path, CLUES.role(_beginning(file_entry(path)))


def _beginning(entry: Entry) -> Entry:
    """The file, or the start of what it unpacks to: a gzip nearby may be a whole data set."""
    if not entry.head(len(GZIP_MAGIC)).startswith(GZIP_MAGIC):
        return entry
    with entry.guarded(), entry.open() as file:
        start = loose_file(next(gunzipped(file), b"")[:HEAD_BYTES])
    return Entry(entry.name, start.size, start.open)


def _fits(path: Path, needs: Sequence[Marks] | None) -> bool:
    """A damaged file may be the one that is meant, so it fits, and is refused when it is read."""
    try:
        marks = CLUES.offers(loose_file(path))
    except ModelError:
        return needs != ()
    return bool(marks) if needs is None else any(each <= marks for each in needs)


def _is_placeholder(path: Path) -> bool:
    """Whether a failed checkout or copy may have left it for the parameters. Reading says how."""
    if path.suffix != ".bin" or "updater" in path.name.lower():
        return False
    try:
        refuse_placeholder(file_entry(path).head())
    except ModelError:
        return True
    return False


def _is_rival(other: Path, configuration: Path, fitting: Sequence[Path]) -> bool:
    with suppress(ModelError):
        entry = loose_file(other)
        is_fitted = any(_fits(path, CLUES.needs(entry)) for path in fitting)
        return is_fitted and not is_same_network(entry, loose_file(configuration))
    return False


def _distinct(paths: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not any(filecmp.cmp(path, each, shallow=False) for each in found):
            found.append(path)
    return found
