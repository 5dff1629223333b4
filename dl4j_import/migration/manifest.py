"""What `migrate` returns, and keeps in manifest.json for people, programs and its next run."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

Status = Literal["converted", "untrained", "undecided", "refused", "mismatch"]
# What people are told about a model that was found, from the best to the worst.
OUTCOMES = {
    "proven": "Written, and gives the same results as the real DL4J.",
    "converted": "Written, but not yet proven to give the same results.",
    "untrained": "Written with random weights, since none were found.",
    "undecided": "Not written until you answer a question.",
    "kept": "Not written again, since files of yours are in its place.",
    "refused": "Not written, or not in every format.",
    "mismatch": "Written, but gives other results than DL4J.",
    "skipped": "Left out, as the corrections ask.",
    "pending": "Not reached before the run was stopped.",
}
GENERATOR = "dl4j-import migrate"
Row = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class MigratedModel:
    """What became of one model in a `Migration`.

    The paths of outputs start at the output folder, and all other paths at the migrated folder.

    Attributes:
        source: The model's path. `!/` leads into an archive, as in `app.apk!/assets/m.zip`.
            One of several networks in a Java file has its line, as in `Nets.java:25`.
        source_format: "DL4J", "BigDL", or "Java" for builder code.
        status: "converted" if it was written with its trained parameters, "untrained" if with
            random ones, "undecided" if it waits for an answer to its `choices`, "refused" if it
            could not be written in every format, and "mismatch" if a written file gave other
            results than DL4J.
        ready: Whether it is "converted" and the whole way from raw data to its answers is stated:
            the loader, the scaling and, for a detector, the thresholds.
        outputs: The paths that were written.
        output_hashes: The SHA-256 of each output, by its path.
        next_step: What to do next about this model, in words.
        errors: The messages that say what went wrong.
        choices: What its files leave open. Each is a dict of the `key` that settles it in the
            corrections, the `option` of `load` that does, a `question`, a `look_up`, and
            `candidates`, each with a `value` and a `meaning`.
        warnings: The warnings about finding and converting it.
        files: The files that were read, each as a dict of its `role`, `path` and `sha256`.
        copies: The other paths at which the same model was found.
        nearby: Files near the model that may belong to it, such as labels, each as a dict of its
            `role` and `path`.
        corrections: What the corrections file states about this model.
        release: The release that the model was read as, or None.
        release_found: How that release was chosen, in words, or None.
        release_source: The same in one word, as in a `Report`, or "recorded". A comparison with a
            release that is "assumed" does not prove that the model computes what your application
            did.
        kind: The kind of network, as in a `Report`, or None if the model could not be read.
        dtype: The type of its numbers, such as "float32", or None.
        parameter_count: The number of its parameters, or None.
        model_inputs: What the written files take, each input as a dict of `name`, `shape` and
            `axes`, without the batch axis. If nothing was written, they are the source's.
        model_outputs: Its outputs, in the same form.
        comparisons: A dict for each output that was compared with DL4J, with the keys `output`,
            `reference`, `ok`, `largest_error`, `tolerance`, `first_difference`, `notes`,
            `versions` and `date`.
        not_compared: Why it was not compared with DL4J, or None if it was.
        links: What a recording proves, under the keys `raw_to_array`, `array_to_output` and
            `training`. Each is a dict of a `reason` and a `state`, which is "proven", "failed",
            "not provable" or "not recorded".
        reused: Whether an earlier run's outputs were still current, and were kept.
    """

    source: str
    source_format: str = ""
    status: Status
    ready: bool = False
    outputs: Sequence[str] = ()
    output_hashes: Mapping[str, str] = field(default_factory=dict)
    next_step: str = ""
    errors: Sequence[str] = ()
    choices: Sequence[Row] = ()
    warnings: Sequence[str] = ()
    files: Sequence[Row] = ()
    copies: Sequence[str] = ()
    nearby: Sequence[Row] = ()
    corrections: Row = field(default_factory=dict)
    release: str | None = None
    release_found: str | None = None
    release_source: str | None = None
    kind: str | None = None
    dtype: str | None = None
    parameter_count: int | None = None
    model_inputs: Sequence[Row] = ()
    model_outputs: Sequence[Row] = ()
    comparisons: Sequence[Row] = ()
    not_compared: str | None = None
    links: Mapping[str, Row] = field(default_factory=dict)
    is_recorded: bool = field(default=False, repr=False)
    # Whether it is "refused" only because files of the user's are in the place of its outputs.
    is_kept: bool = field(default=False, repr=False)
    graph: Sequence[Row] = field(default=(), repr=False)
    # Of its inputs, in the form that the correction `input_shape` takes.
    source_shapes: Sequence[Sequence[int | None] | None] = field(default=(), repr=False)
    # Whether its file shows that it takes images, as it can for a flat input too.
    takes_images: bool = field(default=False, repr=False)
    # Whether DL4J needs the application's own jar to run it.
    has_own_classes: bool = field(default=False, repr=False)
    # The `Remedy` of each message that has one, since a later run reads the messages as plain text.
    remedies: Sequence[Row] = field(default=(), repr=False)
    # Why it is not ready, as a clause, and the questions about its data, in the form of `choices`.
    not_ready: str | None = field(default=None, repr=False)
    data_choices: Sequence[Row] = field(default=(), repr=False)
    # The settings that the Java source suggests. None of them is in effect.
    proposals: Sequence[Row] = field(default=(), repr=False)
    # Of all that the result depends on.
    fingerprint: str = ""
    reused: bool = False

    @property
    def largest_error(self) -> float | None:
        """The largest error against DL4J.

        It is None if nothing was compared, and infinite where a shape differs.
        """
        errors = [row["largest_error"] for row in self.comparisons]
        return max((float("inf") if each is None else each for each in errors), default=None)


@dataclass(frozen=True, kw_only=True)
class Migration:
    """The result of `migrate`. In an `if`, it counts as its `ok`.

    Attributes:
        folder: The name of the migrated folder.
        formats: The formats that were asked for.
        version: The version of dl4j-import that ran.
        written: When it ran, as text in UTC.
        complete: False in the manifest of a run that was stopped.
        dl4j: Whether a comparison with the real DL4J was asked for.
        models: A `MigratedModel` for each model that was worked on.
        skipped: The paths of the models that the corrections leave out.
        pending: The paths of the models that a stopped run did not reach.
        notes: Remarks on the whole run, such as which files could not be searched.
        leftovers: The SHA-256, by path, of each file from an earlier run that is no longer the
            output of any model, and that nobody has changed.
    """

    folder: str
    formats: Sequence[str]
    version: str
    written: str
    complete: bool
    dl4j: bool = False
    models: Sequence[MigratedModel]
    skipped: Sequence[str] = ()
    pending: Sequence[str] = ()
    notes: Sequence[str] = ()
    leftovers: Mapping[str, str] = field(default_factory=dict)
    # The migrated folder, as the commands of the next steps spell it.
    folder_in_commands: str = field(default="", repr=False)
    # They tell the next run whether it migrates the same project.
    marks: Sequence[str] = field(default=(), repr=False)
    # Like `leftovers`, for the outputs that the user has changed and the files that go with those.
    spared: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def ok(self) -> bool:
        """True if every model was written, and every comparison that was asked for agrees."""
        if not self.complete:
            return False
        if self.dl4j and (unproved(self) or not any(each.comparisons for each in self.models)):
            return False
        return all(model.status in ("converted", "untrained") for model in self.models)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def summary(self) -> str:
        """A few sentences that count every model that was found, by what became of it."""
        counts = outcome_counts(self)
        if not (total := counts.total()):
            return "No models were found."
        parts = ", ".join(f"{n} {name}" for name, n in counts.items() if n or name == "proven")
        sentences = [f"Of {total} {'model' if total == 1 else 'models'}: {parts}."]
        compared = [each for each in self.models if each.comparisons]
        if not compared:
            sentences.append("None was compared with the real DL4J.")
        if assumed := sum(map(rests_on_assumption, compared)):
            sentences.append(
                f"For {assumed}, agreement with DL4J is no proof, since the release is assumed."
            )
        if missed := len(unproved(self)):
            sentences.append(f"{missed} could NOT be compared, although that was asked for.")
        elif self.dl4j and not compared:
            sentences.append("A comparison was asked for, so the run has failed.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain data.

        Returns:
            A dict with the keys of `manifest.json`.
        """
        return {"generator": GENERATOR, "ok": self.ok, **asdict(self)}


def outcome(model: MigratedModel) -> str:
    """One of `OUTCOMES`."""
    is_compared = bool(model.comparisons) and not model.not_compared
    if model.status == "converted" and is_compared and not rests_on_assumption(model):
        return "proven"
    if model.status == "refused" and model.is_kept:
        return "kept"
    return model.status


def rests_on_assumption(model: MigratedModel) -> bool:
    """Whether it agrees with a release that its application may not have used."""
    agrees = bool(model.comparisons) and model.status != "mismatch"
    if model.links.get("array_to_output", {}).get("state") == "proven":
        return False
    # The first manifests say so only in words.
    return agrees and (model.release_source or model.release_found or "").startswith("assumed")


def outcome_counts(migration: Migration) -> Counter[str]:
    """Has all of `OUTCOMES`, in their order."""
    counts = Counter(dict.fromkeys(OUTCOMES, 0))
    counts.update(map(outcome, migration.models))
    counts.update(skipped=len(migration.skipped), pending=len(migration.pending))
    return counts


def unproved(migration: Migration) -> list[MigratedModel]:
    """The models with a trained output that lacks the comparison that was asked for."""
    written = (each for each in migration.models if each.outputs and each.status != "untrained")
    return [each for each in written if migration.dl4j and each.not_compared]


def parse_manifest(data: bytes) -> Migration | None:
    """None for a file that `migrate` did not write. Keys of later releases are passed over."""

    def known(cls: type, tree: Any) -> dict[str, Any]:
        return {each.name: tree[each.name] for each in fields(cls) if each.name in tree}

    try:
        tree = json.loads(data)
        models = [MigratedModel(**known(MigratedModel, row)) for row in tree["models"]]
        migration = Migration(**known(Migration, {**tree, "models": models}))
        return migration if tree["generator"] == GENERATOR else None
    except (ValueError, TypeError, KeyError):
        return None
