"""The worker's part: describes one model, writes its files and compares them with DL4J."""

from __future__ import annotations

import gc
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

from dl4j_converters import progress
from dl4j_converters.building import build
from dl4j_converters.errors import (
    Choice,
    ChoiceError,
    FileFormatError,
    ModelError,
    ModelWarning,
    located,
    warn,
)
from dl4j_converters.formats.table import describe_model, open_model
from dl4j_converters.limits import limits
from dl4j_converters.options import Options
from dl4j_import.api.exporting import export
from dl4j_import.api.normalizer_words import words_of
from dl4j_import.api.plugins import run_plugins
from dl4j_import.api.verifying import verify
from dl4j_import.inspection.drawing import boxes_of
from dl4j_import.inspection.report import Report, make_report
from dl4j_import.migration.job import SUFFIXES, Job
from dl4j_import.migration.naming import UNTRAINED
from dl4j_import.models.lineage import is_untrained_source, note_lineage
from dl4j_import.targets.companions import WEIGHTS_SUFFIX, data_beside
from dl4j_import.verifying.notes import SAME_OUTPUT

OUT_OF_MEMORY = "the model does not fit in this machine's memory"
UNEXPECTED = "an unexpected error"
_LAYERS_NOTE = (
    "every random input gave this file the same output, which shows little, so these figures are "
    "those of the converted model, compared layer by layer"
)
_SOURCE_NOTE = "DL4J was compared with the converted model, and that model with this source"
_LARGEST_PICTURE = 1000
_run_plugins_once = cache(run_plugins)


@dataclass
class Outcome:
    # Fields of `MigratedModel` that describe the network.
    facts: dict[str, Any] = field(default_factory=dict)
    # The releases that its file and its build leave.
    candidate_releases: tuple[str, ...] = ()
    choices: list[Choice] = field(default_factory=list)
    is_untrained: bool = False
    # Paths below the output folder, of files that are still among the drafts.
    outputs: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    # What kept DL4J from running.
    obstacles: list[str] = field(default_factory=list)


def draft_of(drafts: Path, output: str) -> Path:
    return drafts / PurePosixPath(output).name


def files_of(drafts: Path, output: str) -> list[str]:
    """Source code comes with its weights, and so may a large ONNX file."""
    if (data := data_beside(draft_of(drafts, output))).exists():
        return [output, str(PurePosixPath(output).with_name(data.name))]
    return [output, output.removesuffix(".py") + WEIGHTS_SUFFIX] if _is_source(output) else [output]


def _is_source(output: str) -> bool:
    return output.endswith(SUFFIXES["py"])


def convert(job: Job, drafts: Path) -> Outcome:
    outcome = Outcome()
    with _working(job, drafts, outcome.errors.append, outcome.warnings.append):
        try:
            _convert(job, drafts, outcome)
        except ChoiceError as error:
            outcome.choices += error.choices
    return outcome


def _convert(job: Job, drafts: Path, outcome: Outcome) -> None:
    _run_plugins_once(job.plugins)
    source = _model_source(job)
    options = Options(
        **_reading(job),
        dl4j_version=job.correction.release,
        build_releases=job.build_releases,
        normalize=_normalizer(job),
    )
    progress.report("Reading")
    stored, description = describe_model(source, options)
    with located(stored.name):
        report = make_report(stored, description)
    outcome.facts, outcome.candidate_releases = _facts(report), description.candidate_releases
    outcome.is_untrained = is_untrained_source(stored) and report.parameter_count != 0
    outcome.choices += [*report.choices, *job.choices]
    # Loading a model that is not supported gives the refusal.
    if outcome.choices and not report.unsupported:
        return
    progress.report("Building the model")
    model = _load(source, options)
    labels = _source(job, "labels") or job.correction.labels
    for kind in job.formats:
        output = job.name + (UNTRAINED if outcome.is_untrained else "") + SUFFIXES[kind]
        dtype = job.correction.dtype if kind in ("onnx", "tflite") else None
        try:
            export(model, draft_of(drafts, output), format=kind, dtype=dtype, labels=labels)
            outcome.outputs.append(output)
        except ModelError as error:
            outcome.errors.append(_without_places(f"{kind}: {error}", job, drafts))


def _load(source: Any, options: Options) -> Any:
    with open_model(source, options) as stored:
        model, messages = build(stored, options)
    note_lineage(model, source, stored, options)
    warn(messages)
    return model


def compare(job: Job, drafts: Path, output: str, release: str) -> Outcome:
    outcome = Outcome()
    with _working(job, drafts, outcome.obstacles.append, lambda _: None):
        _run_plugins_once(job.plugins)
        options = {"dl4j": release, "normalize": _normalizer(job) or False, **_reading(job)}
        run = partial(verify, _source(job, "model"), **options)
        result = run(exported=None if _is_source(output) else draft_of(drafts, output))
        if result.ok and SAME_OUTPUT in result.notes:
            result = run()
            result = replace(result, notes=(*result.notes, _LAYERS_NOTE))
        error = result.largest_error
        outcome.comparisons.append(
            {
                "output": output,
                "reference": result.reference,
                "ok": result.ok,
                "largest_error": error if math.isfinite(error) else None,
                "tolerance": result.tolerance,
                "first_difference": result.first_difference,
                "notes": [*result.notes, _SOURCE_NOTE] if _is_source(output) else [*result.notes],
                "versions": result.compared["versions"],
            }
        )
    return outcome


@contextmanager
def _working(
    job: Job, drafts: Path, fail: Callable[[str], None], warn: Callable[[str], None]
) -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught, limits(**job.limits):
        warnings.simplefilter("always", ModelWarning)
        try:
            yield
        except (ModelError, OSError) as error:
            fail(_without_places(str(error), job, drafts))
        except MemoryError:
            fail(OUT_OF_MEMORY)
        except Exception as error:
            fail(f"{UNEXPECTED}: {type(error).__name__}: {str(error)[:1000]}")
    for each in caught:
        if issubclass(each.category, ModelWarning):
            warn(_without_places(str(each.message), job, drafts))
    if keras := sys.modules.get("keras"):
        keras.backend.clear_session()
    gc.collect()


def _without_places(message: str, job: Job, drafts: Path) -> str:
    """The report is read on other machines, and names the model already."""
    for place in (f"{job.root / job.files['model'].location.path}: ", drafts, job.root):
        message = message.replace(place if isinstance(place, str) else f"{place}{os.sep}", "")
    return message


def _source(job: Job, role: str) -> Any:
    return job.files[role].location.source(job.root) if role in job.files else None


def _model_source(job: Job) -> Any:
    source = _source(job, "model")
    # Given a path, `load` would pair it with a file that the search or the user has ruled out.
    is_alone = job.is_dl4j_model and job.is_loose and "weights" not in job.files
    return source.read_bytes() if is_alone and isinstance(source, Path) else source


def _normalizer(job: Job) -> Any:
    if (words := words_of(job.correction.normalizer, job.root)) is None:
        return _source(job, "normalizer") or job.correction.normalizer
    try:
        return words.starting_at(job.root).normalizer()
    except ValueError as error:
        raise FileFormatError(f"the normalizer in its corrections: {error}") from None


def _reading(job: Job) -> dict[str, Any]:
    return {
        "weights": _source(job, "weights"),
        "input_shapes": job.correction.input_shape,
        "pretrained_embeddings": job.correction.pretrained_embeddings,
        "helpers": job.correction.helpers is not False,
    }


def _facts(report: Report) -> dict[str, Any]:
    def rows(ports: Any) -> list[dict[str, Any]]:
        return [{"name": p.signature_name, "shape": p.shape, "axes": p.axes} for p in ports]

    is_drawn = len(report.layers) <= _LARGEST_PICTURE
    return {
        "kind": report.kind,
        "dtype": report.dtype,
        "parameter_count": report.parameter_count,
        "release": report.read_as,
        "release_source": report.release_source,
        "model_inputs": rows(report.inputs),
        "model_outputs": rows(report.outputs),
        "graph": list(map(asdict, boxes_of(report))) if is_drawn else [],
    }
