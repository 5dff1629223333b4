"""Takes one model from what was found to its entry in the manifest."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from dl4j_converters import progress
from dl4j_converters.errors import Advice, ExportError, ModelError, remedy_of
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_import.api.data_settings import DATA_KEYS
from dl4j_import.api.data_way import data_files
from dl4j_import.migration import converting
from dl4j_import.migration.converting import FREE_MEMORY, JobResult
from dl4j_import.migration.corrections import Correction
from dl4j_import.migration.found import File, FoundModel
from dl4j_import.migration.job import Job, Settings, found_files, make_job
from dl4j_import.migration.manifest import MigratedModel, Status
from dl4j_import.migration.output_folder import KEPT, OutputFolder
from dl4j_import.migration.pairing import NAME_WEIGHTS
from dl4j_import.migration.questions import choice_row, with_values_together
from dl4j_import.migration.recorded import LINKS, Link
from dl4j_import.migration.worker import Worker, WorkerDiedError

_NO_OUTPUT = "nothing was written"


def migrate_model(
    found: FoundModel,
    correction: Correction,
    name: str,
    settings: Settings,
    folder: OutputFolder,
    worker: Worker,
    listener: progress.Listener,
) -> MigratedModel:
    """Converts one model, or keeps its earlier outputs. The entry lacks its next step."""
    known: dict[str, Any] = {
        "source": str(found.location),
        "source_format": found.format,
        "copies": list(map(str, found.copies)),
        "nearby": _nearby(found),
        "corrections": dict(correction),
        "links": _links(found, {}),
        "is_recorded": found.recorded is not None,
    }
    try:
        job = make_job(found, correction, name, settings)
    except ModelError as error:
        files, errors = _rows(found_files(found)), [Advice(str(error), error.remedy)]
        return MigratedModel(
            status="refused", errors=errors, files=files, not_compared=_NO_OUTPUT, **known
        )
    known |= {"files": _rows(job.files), "fingerprint": job.fingerprint()}
    earlier = folder.earlier.get(known["source"])
    if earlier and _is_current(earlier, job) and folder.still_holds(earlier):
        if job.recorded:
            known |= {"links": earlier.links, "corrections": {**earlier.corrections, **correction}}
        return replace(_without_stale_ports(earlier), reused=True, **known)
    result, hashes = _run(job, folder, partial(_call, worker, listener, job))
    known |= {"links": _links(found, result.links), "corrections": correction | result.settled}
    if result.facts.get("release") and _is_release_recorded(job, result):
        result.facts["release_source"] = "recorded"
    asked = with_values_together([*result.choices, *job.choices], correction.get("values", {}))
    choices = {each.option: each for each in asked}
    if "dl4j_version" in choices:
        result.facts |= {"release": None, "release_source": None}
    remedies = dict.fromkeys(map(remedy_of, (*result.warnings, *result.errors)))
    model = MigratedModel(
        status=_status(result),
        ready=_status(result) == "converted" and result.not_ready is None,
        is_kept=set(map(remedy_of, result.errors)) == {KEPT},
        not_ready=result.not_ready,
        data_choices=list(map(choice_row, result.data_choices)),
        outputs=list(hashes),
        output_hashes=hashes,
        errors=result.errors,
        choices=list(map(choice_row, choices.values())),
        warnings=list(dict.fromkeys([*_remarks(found, correction), *result.warnings])),
        remedies=[asdict(each) for each in remedies if each],
        release_found=_release_found(job, result),
        comparisons=result.comparisons,
        not_compared=_not_compared(job, result, hashes),
        **result.facts,
        **known,
    )
    return _with_standing_mismatch(model, earlier) if earlier else model


def _links(found: FoundModel, proven: Mapping[str, Link]) -> dict[str, dict[str, str]]:
    other = Link("not recorded", "the model is not from a recording")
    if found.recorded:
        other = Link("not provable", "the model was not written and compared")
    return {name: asdict(proven.get(name, other)) for name in LINKS}


def _is_release_recorded(job: Job, result: JobResult) -> bool:
    seen = job.recorded.network.release if job.recorded else None
    return "release" in result.settled or result.facts["release"] == seen


def _with_standing_mismatch(model: MigratedModel, earlier: MigratedModel) -> MigratedModel:
    """Writing the same model again, without comparing it, does not make it right."""

    def origin(each: MigratedModel) -> str:
        # A file is told by its hash, since the manifest does not keep every path as it is.
        data = {*DATA_KEYS, *dict(data_files(each.corrections))}
        hashes = {row["role"]: row["sha256"] for row in each.files if row["role"] not in data}
        stated = {k: v for k, v in each.corrections.items() if k not in {*hashes, *data}}
        return json.dumps([hashes, stated, each.release], sort_keys=True)

    is_unproved = model.status == "converted" and model.not_compared
    if not (is_unproved and earlier.status == "mismatch" and origin(model) == origin(earlier)):
        return model
    failed = [row for row in earlier.comparisons if not row["ok"]]
    return replace(
        model,
        status="mismatch",
        ready=False,
        comparisons=[*model.comparisons, *failed],
        warnings=[*model.warnings, "it differed from DL4J in an earlier run; compare it again"],
    )


def lacks_comparison(model: MigratedModel) -> bool:
    """Whether running DL4J can still tell something about it."""
    is_dl4j_model = model.source_format == DL4J.name
    return is_dl4j_model and model.status == "converted" and model.not_compared is not None


def _remarks(found: FoundModel, correction: Correction) -> list[str]:
    """Lists what the search said, less what a correction has settled."""
    settled = [NAME_WEIGHTS] if "weights" in correction else []
    return [str(remark) for remark in found.warnings if remedy_of(remark) not in settled]


def _is_current(earlier: MigratedModel, job: Job) -> bool:
    if earlier.fingerprint != job.fingerprint() or earlier.status in ("refused", "undecided"):
        return False
    # Converting again to describe the written file would cost a comparison.
    if _describes_source(earlier) and not earlier.comparisons:
        return False
    if job.dl4j and job.recorded:
        return False
    # Only a new comparison can clear a mismatch.
    return not (job.dl4j and (earlier.status == "mismatch" or lacks_comparison(earlier)))


def _describes_source(earlier: MigratedModel) -> bool:
    """The first manifests describe the source's inputs and outputs, not the written file's."""
    return bool(earlier.model_inputs) and not earlier.source_shapes


def _without_stale_ports(earlier: MigratedModel) -> MigratedModel:
    if _describes_source(earlier) and earlier.corrections.keys() & {"data_format", "masks"}:
        shapes = [port["shape"] for port in earlier.model_inputs]
        return replace(earlier, model_inputs=(), model_outputs=(), source_shapes=shapes)
    return earlier


def _call(worker: Worker, listener: progress.Listener, job: Job, function: Any) -> JobResult:
    try:
        # A plugin's classes stay registered, and must not reach a model that did not ask for them.
        result: JobResult = worker.call(function, listener, group=job.plugins)
    except WorkerDiedError as error:
        cause = "the process that worked on it was ended" + (f" ({error})" if str(error) else "")
        advice = Advice(f"{cause}; most often, that means too little memory", FREE_MEMORY)
        return JobResult(errors=[advice])
    if FREE_MEMORY in map(remedy_of, (*result.errors, *result.obstacles)):
        worker.close()
    return result


def _run(
    job: Job, folder: OutputFolder, call: Callable[[Any], JobResult]
) -> tuple[JobResult, dict[str, str]]:
    hashes, ready = {}, []
    with folder.drafts() as drafts:
        result = call(partial(converting.convert, job, drafts))
        job = job.settled_by(result.settled)
        if job.recorded and result.outputs:
            names = [files[0] for files in result.outputs]
            proof = call(partial(converting.compare_with_recording, job, drafts, names))
            result.comparisons += proof.comparisons
            result.links |= proof.links
            result.errors += proof.errors
        for files in result.outputs:
            try:
                for name in files:
                    folder.require_free(name)
                if job.dl4j and job.is_dl4j_model and not result.is_untrained:
                    release = result.facts["release"]
                    proof = call(partial(converting.compare, job, drafts, files[0], release))
                    result.comparisons += proof.comparisons
                    result.obstacles += proof.obstacles + proof.errors
                ready += files
            except ExportError as error:
                result.errors.append(Advice(str(error), error.remedy))
        # Only now, so that a run that is killed during a comparison leaves no unrecorded file.
        for name in ready:
            try:
                hashes[name] = folder.keep(converting.draft_of(drafts, name), name)
            except ExportError as error:
                result.errors.append(Advice(str(error), error.remedy))
    return result, hashes


def _status(result: JobResult) -> Status:
    if not all(row["ok"] for row in result.comparisons):
        return "mismatch"
    if result.errors:
        return "refused"
    if result.choices:
        return "undecided"
    return "untrained" if result.is_untrained else "converted"


def _not_compared(job: Job, result: JobResult, hashes: Mapping[str, str]) -> str | None:
    if not hashes:
        return _NO_OUTPUT
    if job.project_sha256:
        return "it is Java source, and DL4J compares only saved files"
    if not job.is_dl4j_model:
        return "it is not a DL4J model"
    if result.is_untrained:
        return "it has no trained parameters"
    if job.recorded and not job.dl4j:
        link = result.links.get(
            "array_to_output", Link("not provable", "the comparison ended with an error")
        )
        return None if link.state in ("proven", "failed") else link.reason
    if not job.dl4j:
        return "that was not asked for"
    return "\n".join(dict.fromkeys(result.obstacles)) or None


def _release_found(job: Job, result: JobResult) -> str | None:
    if not (release := result.facts.get("release")):
        return None
    match result.facts["release_source"]:
        case "stated":
            return "stated in the corrections"
        case "recorded":
            return "told by the recording"
        case "build":
            return f"named in {job.build_releases[release]}, and the model's file allows it"
        case "file":
            return "told by the model's own file"
    found = f"assumed; its files allow {', '.join(result.candidate_releases)}"
    if result.outputs and not result.is_untrained:
        return f"{found}, which are not known to compute this model differently"
    return found


def _rows(files: Mapping[str, File]) -> list[dict[str, str]]:
    return [
        {"role": role, "path": str(file.location), "sha256": file.sha256}
        for role, file in files.items()
    ]


def _nearby(found: FoundModel) -> list[dict[str, str]]:
    seen = {
        "normalizer": [each.location for each in found.normalizers],
        "labels": found.labels,
        "word_vectors": found.word_vectors,
        "possible_weights": found.weight_candidates,
    }
    return [{"role": role, "path": str(each)} for role, group in seen.items() for each in group]
