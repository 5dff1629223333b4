"""`migrate`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from dl4j_converters import progress
from dl4j_converters.errors import ExportError, FileFormatError
from dl4j_import.checking.java.jvm import require_jdk
from dl4j_import.migration.corrections import named_files, read_corrections
from dl4j_import.migration.finding import find_models
from dl4j_import.migration.job import Settings
from dl4j_import.migration.manifest import MigratedModel, Migration
from dl4j_import.migration.naming import output_names
from dl4j_import.migration.next_steps import next_step
from dl4j_import.migration.one_model import migrate_model
from dl4j_import.migration.output_folder import PROPOSED, OutputFolder
from dl4j_import.migration.proposing import Proposer, proposed_text
from dl4j_import.migration.recorded_corrections import corrected
from dl4j_import.migration.redaction import redacted
from dl4j_import.migration.work_area import work_area
from dl4j_import.migration.worker import Worker
from dl4j_import.targets.table import MIGRATION_TARGETS
from dl4j_import.version import __version__


def migrate(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    formats: str | Iterable[str] = "saved_model",
    dl4j: bool = False,
    corrections: str | os.PathLike[str] | None = None,
    plugins: Iterable[str | os.PathLike[str]] = (),
    on_model: Callable[[MigratedModel, int, int], None] | None = None,
) -> Migration:
    """Convert every model in a folder, and write a report on what became of each.

    A model that fails raises nothing: its status and errors are in the result. A second run keeps
    the outputs that are still current. The manifest and the report hold no absolute path, host or
    credential, while the messages in the result are whole.

    Args:
        folder: The folder to search, such as the root of a repository. The networks of each
            recording in it are compared with the recorded calls, which needs no Java.
        output: The folder that gets the converted models, `manifest.json`, `report.html` and
            `proposed.toml`. It may lie inside `folder`.
        formats: One or several of "saved_model", "keras", "onnx", "tflite", "h5", "py" and
            "project".
        dl4j: Compares each written file with the real DL4J of the model's release. This needs a JDK
            and Maven.
        corrections: A TOML file that states what the models' files leave open, such as an input's
            shape. By default `dl4j-import.toml` in `folder` is read, but the plugins that it names
            are not run.
        plugins: Python files that `register` your own classes, for every model. The models are
            converted in another process, which does not know the classes that your program has
            registered.
        on_model: A function to call after each model. It gets the `MigratedModel`, its number from
            1, and the number of models.

    Returns:
        A `Migration`, which is false if any model is undecided, was refused or differs from DL4J,
        or if a comparison that was asked for did not run.

    Raises:
        FileFormatError: `folder` is not a folder, a plugin is not a file, or the corrections have a
            mistake.
        ExportError: `output` is or holds `folder`, holds the migration of another project, is
            in use by another run or cannot be written, or a format is unknown or needs a package
            that is missing.
        JavaError: `dl4j` is True, and there is no JDK.
        TypeError: `dl4j` is not True or False.

    Examples:
        >>> migration = dl4j_import.migrate("samples/shapes", "migrated", formats="keras")
        >>> for model in migration.models:
        ...     print(model.source, model.status, *model.outputs)
        model.zip converted model.keras
    """
    root = Path(folder)
    if not root.is_dir():
        raise FileFormatError(f"{root} is not a folder; for a single model, use convert (load)")
    if not isinstance(dl4j, bool):
        raise TypeError("dl4j is True or False: each model is compared with its own release")
    settings = Settings(
        folder=root,
        output=Path(output),
        formats=tuple(dict.fromkeys([formats] if isinstance(formats, str) else formats)),
        dl4j=dl4j,
        corrections=read_corrections(root, None if corrections is None else Path(corrections)),
        plugins=tuple(map(Path, [plugins] if isinstance(plugins, str) else plugins)),
    )
    _check(settings)
    return run_migration(settings, Worker(), on_model)


def run_migration(
    settings: Settings,
    worker: Worker,
    on_model: Callable[[MigratedModel, int, int], None] | None = None,
) -> Migration:
    """Finds the models, has the worker convert each, and writes the manifest and the report."""
    root = settings.folder
    corrections = settings.corrections
    findings = find_models(root, [settings.output], named_files(corrections), corrections.by_source)
    found, stated = corrected(findings, corrections, root)
    names = output_names(list(found))
    skipped = [source for source, correction in stated.items() if correction.get("skip")]
    notes = list(findings.warnings)
    if settings.output.resolve().is_relative_to(root.resolve()):
        inside = settings.output.resolve().relative_to(root.resolve()).as_posix()
        notes.append(f"{inside} is the output folder, so it was not searched for models")
    sources = [source for source in found if source not in skipped]
    copies = {source: list(map(str, model.copies)) for source, model in found.items()}
    proposer = Proposer(root, findings.java_files, copies)
    notes += proposer.notes
    with work_area(settings.output) as area:
        target = OutputFolder(settings.output, root, findings.files, area)
        # Until its turn comes, a model keeps its earlier entry, so that a stopped run loses none.
        entries = {source: target.earlier.get(source) for source in sources}

        def result(complete: bool) -> Migration:
            return _migration(settings, entries, skipped, notes, target, complete)

        if not target.earlier:
            # From here on the folder is this project's, even if the run is killed.
            target.write_manifest(_shareable(result(complete=False), settings))
        is_complete = False
        try:
            with closing(worker):
                for index, source in enumerate(sources):
                    listener = _reporter(source, index, len(sources))
                    correction = stated.get(source, {})
                    model = migrate_model(
                        found[source], correction, names[source], settings, target, worker, listener
                    )
                    model = replace(model, proposals=proposer.rows(model, correction))
                    entries[source] = model = replace(model, next_step=next_step(model, settings))
                    if not model.reused:
                        target.write_manifest(_shareable(result(complete=False), settings))
                    if on_model:
                        on_model(model, index + 1, len(sources))
            models = [model for model in entries.values() if model]
            text = proposed_text(models, settings.corrections, root)
            notes += _write_proposals(text, settings, target)
            is_complete = True
        finally:
            migration = result(is_complete)
            target.finish(_shareable(migration, settings))
    return migration


def _write_proposals(text: str, settings: Settings, target: OutputFolder) -> list[str]:
    """Gives a note if the file had to stay as it was."""
    # New proposals in the file that is in use would take effect unread in the next run.
    if settings.corrections.path.resolve() == (settings.output / PROPOSED).resolve():
        return []
    if target.write_proposals(text):
        return []
    return [f"{PROPOSED} is not as migrate wrote it, so it was kept; move it away to get a new one"]


def _check(settings: Settings) -> None:
    """Refuses, before any work, what would fail for every model."""
    if settings.folder.resolve().is_relative_to(settings.output.resolve()):
        raise ExportError(
            f"the output folder {settings.output} is or holds the migrated folder; choose one of "
            f"its own, such as {settings.output / 'migrated'}"
        )
    if not settings.formats or not set(settings.formats) <= set(MIGRATION_TARGETS):
        raise ExportError(
            f"the formats must be among {', '.join(MIGRATION_TARGETS)}, not "
            f"{list(settings.formats)}"
        )
    for kind in settings.formats:
        MIGRATION_TARGETS[kind].require_installed()
    for path in settings.plugins:
        if not path.is_file():
            raise FileFormatError(f"the plugin {path} is not a file")
    if settings.dl4j:
        require_jdk()


def _reporter(source: str, index: int, count: int) -> progress.Listener:
    def report(step: str, *_: int | None) -> None:
        progress.report(f"{index + 1}/{count} {source}: {step}")

    report("Starting")
    return report


def _shareable(migration: Migration, settings: Settings) -> Migration:
    others = (settings.output, settings.corrections.path, *settings.plugins)
    return redacted(migration, settings.folder, others)


def _migration(
    settings: Settings,
    entries: Mapping[str, MigratedModel | None],
    skipped: Sequence[str],
    notes: Sequence[str],
    target: OutputFolder,
    complete: bool,
) -> Migration:
    models = [model for model in entries.values() if model]
    leftovers, spared = target.unused(models)
    return Migration(
        folder=settings.folder.resolve().name,
        formats=settings.formats,
        version=__version__,
        written=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        complete=complete,
        dl4j=settings.dl4j,
        models=models,
        skipped=skipped,
        pending=[source for source, model in entries.items() if not model],
        notes=notes,
        leftovers=leftovers,
        marks=target.marks,
        spared=spared,
    )
