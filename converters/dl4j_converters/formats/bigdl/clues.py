"""Tells BigDL's files from others, and which weight file belongs to which model."""

from __future__ import annotations

import re

from dl4j_converters.containers.entries import Entry
from dl4j_converters.containers.stream import JAVA_OBJECT_MAGIC
from dl4j_converters.formats.bigdl.java_objects import MODEL, PREPROCESSING, java_object
from dl4j_converters.formats.bigdl.protobuf_reader import read_model
from dl4j_converters.formats.bigdl.spark_folder import METADATA_BEGINNING, remarks
from dl4j_converters.formats.bigdl.weight_file import WEIGHTS_MAGIC, read_weight_file
from dl4j_converters.formats.clues import Clues, Marks, Role

_PACKAGE = b"com.intel.analytics."
# A protobuf has no magic number, but this one starts with one of a module's fields.
_MODULE = rb"\x12|[\x0a\x1a\x22\x3a].*\x12"


def is_own(head: bytes) -> bool:
    if head.startswith(JAVA_OBJECT_MAGIC):
        return java_object(head) is not None
    has_words = _PACKAGE in head or b"module_numerics" in head
    is_module = has_words and re.match(_MODULE, head, re.DOTALL) is not None
    return is_module or head.startswith(WEIGHTS_MAGIC)


def _role(entry: Entry) -> Role | None:
    if re.match(METADATA_BEGINNING, head := entry.head()):
        return Role.COMPANION
    if found := java_object(head):
        return {MODEL: Role.MODEL, PREPROCESSING: Role.COMPANION}.get(found.kind)
    if not is_own(head):
        return None
    return Role.WEIGHTS if head.startswith(WEIGHTS_MAGIC) else Role.STRUCTURE


def _needs(entry: Entry) -> tuple[Marks, ...]:
    missing = read_model(entry.read()).missing_storages
    return (missing,) if missing else ()


def _offers(entry: Entry) -> Marks:
    return frozenset(read_weight_file(entry.read()))


CLUES = Clues(
    b"|".join((_MODULE, JAVA_OBJECT_MAGIC, WEIGHTS_MAGIC, METADATA_BEGINNING)),
    _role,
    _needs,
    _offers,
    marks_identify=True,
    remarks=remarks,
)
