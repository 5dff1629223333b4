"""`migrate`."""

from __future__ import annotations

from argparse import Namespace

import dl4j_import
from dl4j_converters.shell import shell_word
from dl4j_import.cli.terminal import Session, complain, printable
from dl4j_import.migration.corrections import FILE_NAME, read_corrections
from dl4j_import.migration.flag_notes import flag_notes
from dl4j_import.migration.manifest import outcome, unproved
from dl4j_import.migration.output_folder import PROPOSED, REPORT
from dl4j_import.migration.questions import questionnaire


def migrate(arguments: Namespace, session: Session) -> int:
    corrections = arguments.corrections or arguments.folder / FILE_NAME

    def show(model: dl4j_import.MigratedModel, number: int, count: int) -> None:
        session.end_progress()
        outputs = f" -> {', '.join(model.outputs)}" if model.outputs else ""
        line = f"[{number}/{count}] {outcome(model)}: {model.source}{outputs}"
        print(printable(f"{line} (unchanged)" if model.reused else line), flush=True)
        notes = list(flag_notes(model, corrections))
        said = {"warning": model.warnings, "error": model.errors, "note": notes}
        for level, messages in said.items():
            for message in messages:
                complain(level, f"{model.source}: {message}")

    migration = dl4j_import.migrate(
        arguments.folder,
        arguments.output,
        formats=arguments.format or "saved_model",
        dl4j=arguments.dl4j,
        corrections=arguments.corrections,
        plugins=arguments.plugin,
        on_model=show,
    )
    session.end_progress()
    for note in migration.notes:
        complain("note", note)
    for source in migration.skipped:
        print(printable(f"skipped: {source}"))
    stated = read_corrections(arguments.folder, arguments.corrections)
    if questions := "\n\n".join(questionnaire(migration.models, stated)):
        print(printable(f"\n{questions}\n"))
    if migration.models:
        ready = sum(model.ready for model in migration.models)
        print(f"Ready for raw data: {ready} of {len(migration.models)}.")
    print(migration.summary)
    for model in unproved(migration):
        print(printable(f"NOT COMPARED: {model.source}: {model.not_compared}"))
    proposed = arguments.output / PROPOSED
    has_proposals = any(row.get("key") for model in migration.models for row in model.proposals)
    if has_proposals and proposed.resolve() != corrections.resolve():
        print(printable(f"The Java source suggests settings, which are in {proposed}"))
        flag = f"--corrections {shell_word(str(proposed))}"
        print(printable(f"Check them, and then run this command again with {flag}"))
    print(printable(f"The next steps are in {arguments.output / REPORT}"))
    return 0 if migration.ok else 1
