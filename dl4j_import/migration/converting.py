"""The worker's part: describes one model, writes its files and compares them with DL4J."""

from __future__ import annotations

import gc
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from dl4j_converters import progress
from dl4j_converters.errors import (
    Advice,
    Choice,
    ChoiceError,
    FileFormatError,
    ModelError,
    ModelWarning,
    Remedy,
    located,
    remedy_of,
)
from dl4j_converters.formats.table import describe_model
from dl4j_converters.limits import limits
from dl4j_converters.loaders.normalizer_text import is_normalizer_text, parse_normalizer
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import stored_class
from dl4j_converters.network.registry import is_built_in
from dl4j_converters.network.traversal import named_nodes
from dl4j_converters.options import Options
from dl4j_import.api.converting import Conversion, Refused, Written, convert_model
from dl4j_import.api.plugins import run_plugins
from dl4j_import.api.settings import options_of
from dl4j_import.checking.results import Verification
from dl4j_import.inspection.drawing import boxes_of
from dl4j_import.inspection.report import Report, make_report
from dl4j_import.migration import raw_link
from dl4j_import.migration.job import EDIT_CORRECTIONS, Job
from dl4j_import.migration.naming import UNTRAINED
from dl4j_import.migration.proving import prove
from dl4j_import.migration.readiness import Readiness, readiness
from dl4j_import.migration.recorded import Link
from dl4j_import.migration.settling import settled
from dl4j_import.models.lineage import is_untrained_source
from dl4j_import.models.signature import Port
from dl4j_import.pipeline.way import DataWay
from dl4j_import.targets.table import MIGRATION_TARGETS, choose_target
from dl4j_import.targets.target import Target, WriteOptions
from dl4j_import.verifying.checks import run_checks
from dl4j_import.verifying.notes import GIVE_REAL_INPUTS
from dl4j_import.verifying.request import Request

FREE_MEMORY = Remedy("free_memory")
_LAYERS_NOTE = (
    "every random input gave this file the same output, which shows little, so these figures are "
    "those of the converted model, compared layer by layer"
)
_SOURCE_NOTE = "DL4J was compared with the converted model, and that model with this source"
_LARGEST_PICTURE = 1000
_run_plugins_once = cache(run_plugins)


@dataclass
class JobResult:
    """What the worker sends back. A message that has a remedy is an `Advice`."""

    # Fields of `MigratedModel` that describe the network.
    facts: dict[str, Any] = field(default_factory=dict)
    # The releases that its file and its build leave.
    candidate_releases: tuple[str, ...] = ()
    choices: list[Choice] = field(default_factory=list)
    is_untrained: bool = False
    # What keeps it from being ready, and the questions among that.
    not_ready: str | None = None
    data_choices: tuple[Choice, ...] = ()
    # For each format, the output and any file that goes with it. These are paths below the output
    # folder, of files that are still among the drafts.
    outputs: list[list[str]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    # What kept DL4J from running.
    obstacles: list[str] = field(default_factory=list)
    # What a recording adds to the corrections, and what it proves.
    settled: dict[str, Any] = field(default_factory=dict)
    links: dict[str, Link] = field(default_factory=dict)


def draft_of(drafts: Path, output: str) -> Path:
    return drafts / PurePosixPath(output).name


def convert(job: Job, drafts: Path) -> JobResult:
    result = JobResult()
    with _working(job, drafts, result.errors, result.warnings):
        try:
            if job.recorded:
                result.settled = settled(job.recorded, job.correction, _options(job))
            _convert(job.settled_by(result.settled), drafts, result)
        except ChoiceError as error:
            result.choices += error.choices
    return result


def _convert(job: Job, drafts: Path, result: JobResult) -> None:
    source, options = _model_source(job), _options(job)
    progress.report("Reading")
    stored, description = describe_model(source, options)
    with located(stored.name):
        report = make_report(stored, description)
    result.facts, result.candidate_releases = _facts(report), description.candidate_releases
    result.facts["has_own_classes"] = _has_own_classes(stored.network)
    result.is_untrained = is_untrained_source(stored) and report.parameter_count != 0
    result.choices += [*report.choices, *job.choices]
    # Loading a model that is not supported gives the refusal.
    if result.choices and not report.unsupported:
        return
    progress.report("Building the model")
    name = PurePosixPath(job.name + UNTRAINED if result.is_untrained else job.name)
    targets = [MIGRATION_TARGETS[kind] for kind in job.formats]
    outputs = {drafts / f"{name.name}{target.suffix}": target for target in targets}
    if report.unsupported or report.problems:
        # Its own refusal says more than one about its data would.
        found = Readiness(DataWay())
    else:
        trains = any("way" in target.options for target in targets)
        found = readiness(
            job, source, replace(options, compile=trains), report, result.is_untrained
        )
        if job.recorded:
            found, result.links["raw_to_array"] = raw_link.checked(job.recorded, found, report)
    result.not_ready, result.data_choices = found.way.not_ready, found.choices
    for outcome in _outcomes(job, source, options, found, outputs):
        if isinstance(outcome, Written):
            result.outputs.append([str(name.with_name(path.name)) for path in outcome.paths])
            if signature := outcome.signature:
                result.facts["model_inputs"] = _written_ports(signature.inputs)
                result.facts["model_outputs"] = _written_ports(signature.outputs)
        elif outcome.target is None:
            raise outcome.error
        else:
            kind, remedy = outcome.target.name, outcome.error.remedy
            if remedy and remedy.option == "check":
                # migrate always checks, so the way out is to give this format to `convert`.
                remedy = Remedy("set", "format", kind)
            message = Advice(f"{kind}: {outcome.error}", remedy)
            result.errors.append(_without_places(message, job, drafts))


def _outcomes(
    job: Job, source: Any, options: Options, found: Readiness, outputs: dict[Path, Target]
) -> Iterator[Written | Refused]:
    """A project holds the pipeline's model, which may differ from the others', and can train."""
    labels = _source(job, "labels") or job.correction.get("labels")
    writing = WriteOptions(
        dtype=job.correction.get("dtype"), labels=labels, data_settings=found.data_settings
    )
    plain = Conversion(source, options, writing, encoding=found.way.encoding)
    project = replace(
        plain,
        options=replace(options, compile=True),
        writing=replace(writing, way=found.way, labels=found.way.labels),
        built=found.model,
    )
    for takes_way, group in groupby(outputs.items(), lambda pair: "way" in pair[1].options):
        yield from convert_model(project if takes_way else plain, dict(group))


def compare_with_recording(job: Job, drafts: Path, outputs: Sequence[str]) -> JobResult:
    assert job.recorded
    result, files = JobResult(), {name: draft_of(drafts, name) for name in outputs}
    with _working(job, drafts, result.errors, []):
        proof = prove(job.recorded, files, _options(job))
        result.comparisons, result.links = proof.comparisons, proof.links
    return result


def compare(
    job: Job,
    drafts: Path,
    output: str,
    release: str,
    verify: Callable[[Request], Verification] = run_checks,
) -> JobResult:
    """Compares one of the drafts with this release of the real DL4J."""
    result, draft = JobResult(), draft_of(drafts, output)
    with _working(job, drafts, result.obstacles, []):
        can_be_run = bool(choose_target(draft, None, MIGRATION_TARGETS).opener)
        options = _options(job)
        options = replace(options, dl4j_version=None, normalize=options.normalize or False)
        request = Request(_source(job, "model"), options, dl4j=release, masks=bool(options.masks))
        proof = verify(replace(request, exported=draft if can_be_run else None))
        if proof.ok and GIVE_REAL_INPUTS in map(remedy_of, proof.notes):
            proof = verify(request)
            proof = replace(proof, notes=(*proof.notes, _LAYERS_NOTE))
        error = proof.largest_error
        result.comparisons.append(
            {
                "output": output,
                "reference": proof.reference,
                "ok": proof.ok,
                "largest_error": error if math.isfinite(error) else None,
                "tolerance": proof.tolerance,
                "first_difference": proof.first_difference,
                "notes": [*proof.notes] if can_be_run else [*proof.notes, _SOURCE_NOTE],
                "versions": proof.compared["versions"],
                "date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
            }
        )
    return result


@contextmanager
def _working(job: Job, drafts: Path, errors: list[str], cautions: list[str]) -> Iterator[None]:
    """Applies the job's limits, collects what is raised and warned, and frees the memory."""
    with warnings.catch_warnings(record=True) as caught, limits(**job.limits):
        warnings.simplefilter("always", ModelWarning)
        try:
            yield
        except (ModelError, OSError) as error:
            errors.append(_without_places(error, job, drafts))
        except MemoryError:
            errors.append(Advice("the model does not fit in this machine's memory", FREE_MEMORY))
        except Exception as error:
            cause = f"an unexpected error: {type(error).__name__}: {str(error)[:1000]}"
            errors.append(Advice(cause, Remedy("report")))
    for each in caught:
        if isinstance(each.message, ModelWarning):
            cautions.append(_without_places(each.message.args[0], job, drafts))
    if keras := sys.modules.get("keras"):
        keras.backend.clear_session()
    gc.collect()


def _without_places(message: str | Exception, job: Job, drafts: Path) -> Advice:
    """Drops the folders and the model's name, since the report is read on other machines."""
    text, model = str(message), job.root / job.files["model"].location.path
    for place in (f"{model}: ", f"{drafts}{os.sep}", f"{job.root}{os.sep}"):
        text = text.replace(place, "")
    return Advice(text, remedy_of(message))


def _source(job: Job, role: str) -> Any:
    return job.files[role].location.source(job.root) if role in job.files else None


def _model_source(job: Job) -> Any:
    source = _source(job, "model")
    # Given a path, `load` would pair it with a file that the search or the user has ruled out.
    is_alone = job.is_dl4j_model and job.is_loose and "weights" not in job.files
    return source.read_bytes() if is_alone and isinstance(source, Path) else source


def _options(job: Job) -> Options:
    """Runs the job's plugins, and opens the files that its options name."""
    _run_plugins_once(job.plugins)
    normalizer = _source(job, "normalizer") or job.correction.get("normalizer")
    if is_normalizer_text(normalizer, job.root):
        try:
            encoding, process, columns = map(job.correction.get, ("encoding", "process", "columns"))
            normalizer = parse_normalizer(str(normalizer), encoding, job.root, process, columns)
        except ValueError as error:
            cause = f"the normalizer in its corrections: {error}"
            raise FileFormatError(cause, EDIT_CORRECTIONS) from None
    opened = {"weights": _source(job, "weights"), "normalize": normalizer}
    return options_of(
        job.correction,
        build_releases=job.build_releases,
        source_boundary=job.root,
        source_sha256=job.project_sha256,
        **opened,
    )


def _facts(report: Report) -> dict[str, Any]:
    def rows(ports: Any) -> list[dict[str, Any]]:
        return [{"name": p.signature_name, "shape": p.shape, "axes": p.axes} for p in ports]

    return {
        "kind": report.kind,
        "dtype": report.dtype,
        "parameter_count": report.parameter_count,
        "release": report.read_as,
        "release_source": report.release_source,
        "model_inputs": rows(report.inputs),
        "model_outputs": rows(report.outputs),
        "source_shapes": [port.shape for port in report.inputs],
        "takes_images": any(port.image_shape for port in report.inputs),
        "graph": list(map(asdict, boxes_of(report, _LARGEST_PICTURE))),
    }


def _written_ports(ports: Iterable[Port]) -> list[dict[str, Any]]:
    return [{"name": p.served_name, "shape": p.shape[1:], "axes": p.axes[1:]} for p in ports]


def _has_own_classes(network: Network) -> bool:
    """Whether it names a Java class that DL4J's jars do not hold."""
    for _, node in named_nodes(network, deep=True):
        name = stored_class(node)
        # Early releases store a class's name without its package.
        is_foreign = "." in name or not is_built_in(type(node))
        if is_foreign and not name.startswith(("org.deeplearning4j.", "org.nd4j.")):
            return True
    return False
