"""Takes one model from what was found to its entry in the manifest."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dl4j_converters import progress
from dl4j_converters.errors import ExportError, ModelError
from dl4j_import.migration import converting
from dl4j_import.migration.converting import Outcome
from dl4j_import.migration.corrections import Correction
from dl4j_import.migration.found import File, FoundModel
from dl4j_import.migration.job import Job, Settings, found_files, make_job
from dl4j_import.migration.manifest import MigratedModel, Status
from dl4j_import.migration.output_folder import OutputFolder
from dl4j_import.migration.questions import choice_row
from dl4j_import.migration.worker import Worker, WorkerDiedError

DIED = "the process that worked on it was ended"
NOT_ASKED = "that was not asked for"
_NO_PARAMETERS = "it has no trained parameters"
_NO_OUTPUT = "nothing was written"
_NOT_DL4J = "it is not a DL4J model"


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
        "corrections": correction.stated(),
    }
    try:
        job = make_job(found, correction, name, settings)
    except ModelError as error:
        files, errors = _rows(found_files(found)), [str(error)]
        return MigratedModel(
            status="refused", errors=errors, files=files, not_compared=_NO_OUTPUT, **known
        )
    known |= {"files": _rows(job.files), "fingerprint": job.fingerprint()}
    earlier = folder.earlier.get(known["source"])
    if earlier and _is_current(earlier, job) and folder.still_holds(earlier):
        return replace(earlier, reused=True, **known)
    outcome, hashes = _run(job, folder, partial(_call, worker, listener, job))
    choices = {each.option: each for each in (*outcome.choices, *job.choices)}
    if "dl4j_version" in choices:
        outcome.facts |= {"release": None, "release_source": None}
    model = MigratedModel(
        status=_status(outcome),
        outputs=list(hashes),
        output_hashes=hashes,
        errors=outcome.errors,
        choices=list(map(choice_row, choices.values())),
        warnings=list(dict.fromkeys([*_remarks(found, correction), *outcome.warnings])),
        release_found=_release_found(job, outcome),
        comparisons=outcome.comparisons,
        not_compared=_not_compared(job, outcome, hashes),
        **outcome.facts,
        **known,
    )
    return _with_standing_mismatch(model, earlier) if earlier else model


def _with_standing_mismatch(model: MigratedModel, earlier: MigratedModel) -> MigratedModel:
    """Writing the same model again, without comparing it, does not make it right."""

    def origin(each: MigratedModel) -> str:
        # A file is told by its hash, since the manifest does not keep every path as it is.
        hashes = {row["role"]: row["sha256"] for row in each.files}
        stated = {k: v for k, v in each.corrections.items() if k not in {*hashes, "labels"}}
        return json.dumps([hashes, stated, each.release])

    is_unproved = model.status == "converted" and model.not_compared
    if not (is_unproved and earlier.status == "mismatch" and origin(model) == origin(earlier)):
        return model
    failed = [row for row in earlier.comparisons if not row["ok"]]
    return replace(
        model,
        status="mismatch",
        comparisons=[*model.comparisons, *failed],
        warnings=[*model.warnings, "it differed from DL4J in an earlier run; compare it again"],
    )


def lacks_comparison(model: MigratedModel) -> bool:
    """Whether running DL4J can still tell something about it."""
    return model.status == "converted" and model.not_compared not in (None, _NOT_DL4J)


def _remarks(found: FoundModel, correction: Correction) -> Iterator[str]:
    """What the search said, less what a correction has settled."""
    for remark in found.warnings:
        if correction.weights is None or not remark.startswith("the weights "):
            yield remark


def _is_current(earlier: MigratedModel, job: Job) -> bool:
    if earlier.fingerprint != job.fingerprint() or earlier.status in ("refused", "undecided"):
        return False
    # Only a new comparison can clear a mismatch.
    return not (job.dl4j and (earlier.status == "mismatch" or lacks_comparison(earlier)))


def _call(worker: Worker, listener: progress.Listener, job: Job, function: Any) -> Outcome:
    try:
        # A plugin's classes stay registered, and must not reach a model that did not ask for them.
        outcome: Outcome = worker.call(function, listener, group=job.plugins)
    except WorkerDiedError as error:
        return Outcome(errors=[f"{DIED} ({error}); most often, that means too little memory"])
    if converting.OUT_OF_MEMORY in (*outcome.errors, *outcome.obstacles):
        worker.close()
    return outcome


def _run(
    job: Job, folder: OutputFolder, call: Callable[[Any], Outcome]
) -> tuple[Outcome, dict[str, str]]:
    hashes, ready = {}, []
    with folder.drafts() as drafts:
        outcome = call(partial(converting.convert, job, drafts))
        for output in outcome.outputs:
            try:
                for name in converting.files_of(drafts, output):
                    folder.require_free(name)
                if job.dl4j and job.is_dl4j_model and not outcome.is_untrained:
                    release = outcome.facts["release"]
                    proof = call(partial(converting.compare, job, drafts, output, release))
                    outcome.comparisons += proof.comparisons
                    outcome.obstacles += proof.obstacles + proof.errors
                ready += converting.files_of(drafts, output)
            except ExportError as error:
                outcome.errors.append(str(error))
        # Only now, so that a run that is killed during a comparison leaves no unrecorded file.
        for name in ready:
            try:
                hashes[name] = folder.keep(converting.draft_of(drafts, name), name)
            except ExportError as error:
                outcome.errors.append(str(error))
    return outcome, hashes


def _status(outcome: Outcome) -> Status:
    if not all(row["ok"] for row in outcome.comparisons):
        return "mismatch"
    if outcome.errors:
        return "refused"
    if outcome.choices:
        return "undecided"
    return "untrained" if outcome.is_untrained else "converted"


def _not_compared(job: Job, outcome: Outcome, hashes: Mapping[str, str]) -> str | None:
    if not hashes:
        return _NO_OUTPUT
    if not job.is_dl4j_model:
        return _NOT_DL4J
    if outcome.is_untrained:
        return _NO_PARAMETERS
    return ("\n".join(dict.fromkeys(outcome.obstacles)) or None) if job.dl4j else NOT_ASKED


def _release_found(job: Job, outcome: Outcome) -> str | None:
    if not (release := outcome.facts.get("release")):
        return None
    match outcome.facts["release_source"]:
        case "stated":
            return "stated in the corrections"
        case "build":
            return f"named in {job.build_releases[release]}, and the model's file allows it"
        case "file":
            return "told by the model's own file"
    found = f"assumed; its files allow {', '.join(outcome.candidate_releases)}"
    if outcome.outputs and not outcome.is_untrained:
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
