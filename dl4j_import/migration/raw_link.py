"""Calls a recorded model ready only if its way makes Java's very arrays of the raw files."""

from __future__ import annotations

import warnings
from dataclasses import replace

from dl4j_converters.errors import Candidate, Choice
from dl4j_converters.lowering.origin import origin_of
from dl4j_import.inspection.report import Report
from dl4j_import.migration.readiness import Readiness
from dl4j_import.migration.recorded import Link, Recorded
from dl4j_import.migration.recorded_examples import Journal, examples_of, java_calls
from dl4j_import.models.signature import signature_of
from dl4j_import.pipeline import compared_with_java
from dl4j_import.pipeline.evidence import Evidence, RecordedData
from dl4j_import.pipeline.labels import scores_of
from dl4j_import.pipeline.matching import Outcome

_WRITE_PREPARE = "a project's test shows where, and holds your own `prepare` to those arrays"
_THRESHOLD = Choice(
    "threshold",
    "The model gives one score, and the program's own code chose the class from it.",
    (Candidate("NUMBER", "the second label is chosen above this score, often 0.5"),),
    "Look for the number that the Java program compares the score with.",
)


def checked(recorded: Recorded, found: Readiness, report: Report) -> tuple[Readiness, Link]:
    """Gives `found` with a project's test data, and without its loader unless that is proven."""
    axes = report.inputs[0].axes or ()
    time_axis = axes.index("time") + 1 if "time" in axes else None
    journal = Journal(recorded.folder, recorded.network, time_axis)
    files = {name: recorded.folder / name for name in journal.raw_files}
    examples = examples_of(journal) if len(report.inputs) == 1 and files else []
    # Those that the recording ties to no file may have come from any.
    anywhere = tuple(each if each.files else replace(each, files=tuple(files)) for each in examples)
    evidence = Evidence(anywhere, files, journal.step_axis)
    way, first = found.way, None
    if len(report.inputs) != 1:
        link = Link("not provable", "a loader feeds only one input, and the network has several")
    elif not files:
        link = Link("not recorded", "the recording holds no raw file to check a loader with")
    elif not examples:
        link = Link("not recorded", "the network got no array but zeros or ones")
    elif found.pipeline is None:
        link = Link("not provable", f"{way.not_ready}")
    else:
        link, first = _compared(found, evidence, journal)
        if first is not None and not examples[first].files and journal.knows_origins:
            link = Link("failed", "the network also got arrays that no recorded raw file explains")
    # The one that differs comes first, so that the bound on a project's data never drops it.
    order = sorted(range(len(examples)), key=lambda number: number != first)
    tested = tuple(anywhere[n] for n in order if examples[n].files or not journal.knows_origins)
    data = RecordedData(
        replace(evidence, examples=tested),
        tuple(java_calls(journal)),
        may_use_helpers=recorded.network.helpers is not False,
        is_stepped=journal.is_stepped,
    )
    way = replace(way, recorded=data)
    reason = _other_answers(journal, found) if link.state == "proven" else link.reason
    if not reason and _lacks_threshold(found):
        reason = "its corrections do not state the threshold, which no recording shows"
        found = replace(found, choices=(*found.choices, _THRESHOLD))
    if reason and way.loader is not None:
        way = replace(way, loader=None, not_ready=reason)
    return replace(found, way=way), link


def _compared(found: Readiness, evidence: Evidence, journal: Journal) -> tuple[Link, int | None]:
    """Also gives the number of the first example that differs."""
    assert found.pipeline is not None
    evidence = replace(evidence, scaling=signature_of(found.model).inputs[0].scaling)
    try:
        # What a loader says may quote the data, which must not reach the report.
        with warnings.catch_warnings(action="ignore"):
            outcome = compared_with_java(found.pipeline, evidence)
    except MemoryError:
        raise
    except Exception as error:
        cause = f"its loader raised {type(error).__name__} on a recorded raw file"
        return Link("failed", f"{cause}; {_WRITE_PREPARE}"), None
    first = evidence.examples.index(outcome.difference.example) if outcome.difference else None
    return _verdict(outcome, journal, len(evidence.examples)), first


def _verdict(outcome: Outcome, journal: Journal, count: int) -> Link:
    if journal.starts_with_state:
        return Link("not provable", "rnnTimeStep began with a state that no recorded step made")
    if difference := outcome.difference:
        cause = f"its loader and normalizer do not give the recorded arrays ({difference.kind})"
        if journal.is_stepped:
            cause += ", or the program kept rnnTimeStep's state from one sequence to the next"
        return Link("failed", f"{cause}; {_WRITE_PREPARE}")
    if not outcome.whole:
        return Link("not recorded", "the recording ends before rnnTimeStep has read one sequence")
    return Link("proven", f"the loader and the normalizer give every recorded example ({count})")


def _lacks_threshold(found: Readiness) -> bool:
    """Without labels, the answer is the score itself, and nothing is decided."""
    if found.way.threshold is not None or len(found.way.labels or ()) != 2:
        return False
    return scores_of(found.model) == 1


def _other_answers(journal: Journal, found: Readiness) -> str | None:
    """Why the model would answer otherwise than the program did."""
    if journal.missed_last_state:
        return journal.missed_last_state
    origin = origin_of(found.model)
    reverts = bool(origin and origin.output_scalings)
    if journal.network.reverts_labels and not reverts:
        return "the program scaled its answers back with revertLabels, and its normalizer does not"
    if reverts and journal.answering and not journal.network.reverts_labels:
        return (
            "its normalizer scales the answers back to the labels' units, and the program did not "
            "call revertLabels; state a normalizer without the labels' statistics"
        )
    return None
