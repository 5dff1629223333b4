"""Tells whether a model is ready: whether the whole way from raw data to its answers is stated."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

from dl4j_converters.errors import Choice, ChoiceError, FileFormatError, ModelError, remedy_of
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.loaders.stated_width import require_stated_width
from dl4j_converters.options import Options
from dl4j_import.api.data_way import way_of
from dl4j_import.inspection.report import Report
from dl4j_import.migration.job import EDIT_CORRECTIONS, Job
from dl4j_import.pipeline import Pipeline
from dl4j_import.pipeline.deciding import detector_choices
from dl4j_import.pipeline.kept_settings import settings_to_keep
from dl4j_import.pipeline.way import DataWay

_DETECTOR = "Yolo2OutputLayer"
# Why a model is not ready although its whole way is stated.
ONLY_UNTRAINED = "it has no trained parameters"


@dataclass(frozen=True)
class Readiness:
    way: DataWay
    # What is open besides the loader and the scaling.
    choices: tuple[Choice, ...] = ()
    # The pipeline's, if the whole way is stated.
    model: Any = None
    pipeline: Pipeline | None = None
    # What a Keras file keeps, also of a way that is only partly stated.
    data_settings: dict[str, Any] | None = None


def readiness(
    job: Job, source: Any, options: Options, report: Report, is_untrained: bool
) -> Readiness:
    """Builds the pipeline that the corrections state, and refuses a setting that does not fit."""
    takes_sequences = any("time" in (port.axes or ()) for port in report.inputs)
    pipeline, choices = None, []
    try:
        way = way_of(job.correction, job.root, lambda: takes_sequences)
        if way.loader is not None:
            # The pipeline chooses the masks by its loader.
            keywords = {**vars(options), "masks": None}
            try:
                pipeline = Pipeline(source, **way.pipeline_keywords, **keywords)
                require_stated_width(pipeline.loader)
            except ChoiceError as error:
                choices += [each for each in error.choices if each.option != "normalize"]
            except ModelError as error:
                if not job.recorded:
                    raise
                # A program may cut or reshape what its loader gave, and its network is still good.
                cause = str(error).replace(f"{job.root}{os.sep}", "")
                reason = f"the way of its data does not fit the network ({cause})"
                return Readiness(replace(way, loader=None, not_ready=reason))
    except (ModelError, ValueError) as error:
        cause = f"the way of its data, as the corrections state it: {error}"
        raise FileFormatError(cause, remedy_of(error) or EDIT_CORRECTIONS) from None
    if any(layer.type == _DETECTOR for layer in report.layers):
        choices += detector_choices(way.threshold, way.overlap)
    kept = settings_to_keep(way.loader, way.encoding, way.threshold, way.overlap)
    by_option = {each.option: each for each in choices}
    missing = ["the loader"] if way.loader is None else []
    if "normalizer" not in job.correction and not isinstance(way.loader, Sentences):
        missing.append("the scaling")
    missing += [f"the {option.replace('_', ' ')}" for option in by_option]
    if missing or pipeline is None:
        *others, last = missing or ["the scaling"]
        named = f"{', '.join(others)} or {last}" if others else last
        reason = f"its corrections do not state {named}"
        unready = replace(way, loader=None, not_ready=reason)
        return Readiness(unready, tuple(by_option.values()), data_settings=kept)
    settled = replace(
        way,
        loader=way.loader if way.function else pipeline.loader,
        labels=pipeline.labels,
        not_ready=ONLY_UNTRAINED if is_untrained else None,
    )
    return Readiness(settled, model=pipeline.model, pipeline=pipeline, data_settings=kept)
