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
from dl4j_converters.errors import FileFormatError, ModelError, ModelWarning
from dl4j_converters.limits import limits
from dl4j_import.api import describe, load
from dl4j_import.drawing import boxes_of
from dl4j_import.exporters import export
from dl4j_import.exporters.companions import WEIGHTS_SUFFIX, data_beside
from dl4j_import.migration.job import SUFFIXES, Job
from dl4j_import.migration.naming import UNTRAINED
from dl4j_import.normalizer_words import words_of
from dl4j_import.plugins import run_plugins
from dl4j_import.report import Report
from dl4j_import.verify import verify
from dl4j_import.verify.notes import SAME_OUTPUT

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
    possible_releases: tuple[str, ...] = ()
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
        _convert(job, drafts, outcome)
    return outcome


def _convert(job: Job, drafts: Path, outcome: Outcome) -> None:
    source, options = _source(job, "model"), _options(job)
    progress.report("Reading")
    report = describe(source, **options)
    outcome.facts, outcome.possible_releases = _facts(report), report.possible_releases
    outcome.is_untrained = not report.has_parameters and report.parameter_count != 0
    progress.report("Building the model")
    model = load(source, compile=False, normalize=_normalizer(job), **options)
    labels = _source(job, "labels") or job.correction.labels
    for kind in job.formats:
        output = job.name + UNTRAINED * outcome.is_untrained + SUFFIXES[kind]
        dtype = job.correction.dtype if kind in ("onnx", "tflite") else None
        try:
            export(model, draft_of(drafts, output), format=kind, dtype=dtype, labels=labels)
            outcome.outputs.append(output)
        except ModelError as error:
            outcome.errors.append(_without_places(f"{kind}: {error}", job, drafts))


def compare(job: Job, drafts: Path, output: str, release: str) -> Outcome:
    outcome = Outcome()
    with _working(job, drafts, outcome.obstacles.append, lambda _: None):
        options = {"dl4j": release, "normalize": _normalizer(job) or False, **_options(job)}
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
                "notes": [*result.notes, *[_SOURCE_NOTE] * _is_source(output)],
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
            _run_plugins_once(job.plugins)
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


def _normalizer(job: Job) -> Any:
    if (words := words_of(job.correction.normalizer, job.root)) is None:
        return _source(job, "normalizer") or job.correction.normalizer
    try:
        return words.starting_at(job.root).normalizer()
    except ValueError as error:
        raise FileFormatError(f"the normalizer in its corrections: {error}") from None


def _options(job: Job) -> dict[str, Any]:
    return {
        "weights": _source(job, "weights"),
        "input_shapes": job.correction.input_shape,
        "dl4j_version": job.release,
        "pretrained_embeddings": job.correction.pretrained_embeddings,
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
        "model_inputs": rows(report.inputs),
        "model_outputs": rows(report.outputs),
        "graph": list(map(asdict, boxes_of(report))) if is_drawn else [],
    }
