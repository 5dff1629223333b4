"""Reads, describes and builds a model, with the options as one value."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from dl4j_converters.building import build
from dl4j_converters.errors import located, require_settled, warn
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.stored import Checkpoint
from dl4j_converters.formats.table import describe_model, open_model, read_dl4j
from dl4j_converters.options import Options
from dl4j_import.inspection.report import Report, make_report
from dl4j_import.models.devices import mention_unused_gpu
from dl4j_import.models.lineage import note_lineage

if TYPE_CHECKING:
    import keras


def read_with(source: Source, options: Options) -> Checkpoint:
    checkpoint = read_dl4j(source, with_state=True, **vars(options))
    with located(checkpoint.name):
        checkpoint.require_usable()
        require_settled(checkpoint.choices)
    if checkpoint.parameters is not None:
        warn(checkpoint.warnings)
    return checkpoint


def describe_with(source: Source, options: Options) -> Report:
    stored, description = describe_model(source, options)
    with located(stored.name):
        return make_report(stored, description)


def load_with(source: Source, options: Options) -> keras.Model:
    options = replace(options, compile=options.compile and not options.carry_state)
    with open_model(source, options) as stored:
        model, messages = build(stored, options)
    note_lineage(model, source, stored, options)
    warn(messages)
    mention_unused_gpu()
    return model
