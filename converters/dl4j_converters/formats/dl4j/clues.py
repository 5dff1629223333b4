"""Tells DL4J's files from others, and which parameter file can belong to which configuration."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath

from dl4j_converters.containers.entries import Entry
from dl4j_converters.containers.search import Files
from dl4j_converters.containers.stream import JAVA_OBJECT_MAGIC, DataStream
from dl4j_converters.formats.clues import Clues, Marks, Role
from dl4j_converters.formats.dl4j import text, trees
from dl4j_converters.formats.dl4j.codec import decode_network
from dl4j_converters.formats.dl4j.entry_names import CONFIGURATION, LAYOUT, PARAMETERS
from dl4j_converters.formats.dl4j.legacy.arithmetic import as_release
from dl4j_converters.formats.dl4j.legacy.releases import possible_releases
from dl4j_converters.formats.dl4j.legacy.unknown_keys import with_unreleased_settings
from dl4j_converters.formats.dl4j.other_kinds import SAMEDIFF_ENTRY, SAMEDIFF_START
from dl4j_converters.nd4j_arrays import read_header
from dl4j_converters.network.parameters import parameter_count
from dl4j_converters.network.support import is_supported

_NORMALIZER = rb"(?:\xfe\xff)?\0\x0aNORMALIZER"
_ARRAY = rb"\0.(?:JAVACPP|HEAP|DIRECT|LONG_SHAPE|MIXED_DATA_TYPES)|\0\0\0.{,300}\0\x04real"
_NUMBER = rb" -?\d+[.,]\d+(?:[eE][-+]?\d+)?"
_WORD = rb"(?![-+.,\d]+ )[^\0- ]{1,100}+"
# With a line of counts, as text or binary; or as bare rows, where more numbers must show it.
_WORD_VECTORS = (
    rb"\d+ \d+(?: \d+)? *\r?\n%b(?:(?:%b){2}| .{,64}[\0-\x08\x80-\xff])|%b(?:%b){5}"
) % (_WORD, _NUMBER, _WORD, _NUMBER)
_JSON_OR_YAML = rb"(?:\xef\xbb\xbf)?\s*+(?:\{|---|#|\w++:)"
_EARLY_WORDS = rb"(?:.*backprop|.*confs|.*vertexInputs|.*networkInputs|.*deeplearning4j|.*nIn)"
_UTF_16 = rb"\xff\xfe|\xfe\xff|\{\0|\0\{"
_TOP_KEY = re.compile(
    rb'(?:"|^)(?:confs|vertexInputs|networkInputs|defaultConfiguration)"?\s*:', re.MULTILINE
)
_JAVA_NETWORK = re.compile(
    rb"org[./]deeplearning4j[./]nn[./](multilayer.MultiLayerNetwork|graph.ComputationGraph)"
    rb"|weka\.classifiers\.functions\.(Dl4j|Rnn)"
)
_JAVA_OTHERS = {
    rb"org\.deeplearning4j\.nn\.updater": None,
    rb"org\.deeplearning4j\.models\.": Role.WORD_VECTORS,
    rb"org\.nd4j\.linalg\.dataset\.api\.preprocessor": Role.NORMALIZER,
}


def _role(entry: Entry) -> Role | None:
    head = entry.head()
    if head.startswith(JAVA_OBJECT_MAGIC):
        for first_class, role in _JAVA_OTHERS.items():
            if re.match(b".{8}" + first_class, head, re.DOTALL):
                return role
        return Role.MODEL if _JAVA_NETWORK.search(head) else None
    if re.match(SAMEDIFF_START, head, re.DOTALL):
        # It will be refused, but a report without it would look complete.
        return Role.MODEL
    if re.match(_NORMALIZER, head):
        return Role.NORMALIZER
    if re.match(_ARRAY, head, re.DOTALL):
        # Some updaters keep just as many numbers as the network has parameters.
        return None if "updater" in PurePosixPath(entry.name).name.lower() else Role.WEIGHTS
    if re.match(_WORD_VECTORS, head, re.DOTALL):
        return Role.WORD_VECTORS
    return Role.STRUCTURE if _is_configuration(head) else None


def _is_configuration(head: bytes) -> bool:
    # Without its zeros and its mark, UTF-16 reads as ASCII.
    head = head.replace(b"\0", b"").lstrip(b"\xff\xfe")
    if not (re.match(_JSON_OR_YAML, head) and _TOP_KEY.search(head)):
        return False
    with suppress(ValueError, RecursionError):
        # An app's own JSON may hold a configuration further down.
        if not {"confs", "vertexInputs"} & json.loads(head).keys():
            return False
    return re.search(rb"backprop|deeplearning4j|\bn[iI]n\b|vertexInputs", head) is not None


def _archive_role(files: Files) -> Role | None:
    """An archive that holds a model's folder among other things is searched as a folder is."""
    if any(path.name in ("syn0.txt", "syn0.bin") and len(path.parts) == 1 for path in files):
        return Role.WORD_VECTORS
    if 0 < len(files) <= 3 and any(re.fullmatch(SAMEDIFF_ENTRY, str(path)) for path in files):
        return Role.MODEL
    named = {path.with_name(LAYOUT.aliases.get(path.name, path.name)): path for path in files}
    for path in named:
        if path.name == CONFIGURATION:
            has_parameters = path.with_name(PARAMETERS) in named
            is_own = has_parameters or _is_configuration(files[named[path]].head())
        else:
            # With no configuration under any name, the model is damaged.
            is_own = path.name == PARAMETERS and not any(
                _is_configuration(each.head()) for each in files.values()
            )
        if is_own and all(other.is_relative_to(path.parent) for other in files):
            return Role.MODEL
    return None


def _needs(entry: Entry) -> tuple[Marks, ...] | None:
    trees.check_tree(tree := text.read_configuration(entry))
    network = with_unreleased_settings(decode_network(tree))
    if not is_supported(network):
        return None
    releases = possible_releases(tree, None, None)
    counts = {parameter_count(as_release(network, release)) for release in releases}
    return tuple(frozenset([count]) for count in counts if count)


def _offers(entry: Entry) -> Marks:
    with entry.guarded(), entry.open() as file:
        header = read_header(DataStream(file, entry.size))
    # A matrix is an app's data.
    return frozenset([header.size] if header.size in header.shape else [])


CLUES = Clues(
    b"|".join(
        (
            _JSON_OR_YAML + _EARLY_WORDS,
            _UTF_16,
            JAVA_OBJECT_MAGIC,
            SAMEDIFF_START,
            _NORMALIZER,
            _ARRAY,
            _WORD_VECTORS,
        )
    ),
    _role,
    _needs,
    _offers,
    archive_role=_archive_role,
    layout=LAYOUT,
)
