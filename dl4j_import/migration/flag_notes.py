"""Messages are written for the commands that take one model, and name flags that migrate lacks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from dl4j_import.api.settings import SETTINGS
from dl4j_import.migration.manifest import MigratedModel

_ROWS = {row.flag: row for row in SETTINGS if row.flag and "migrate" not in row.commands}
_ROWS["--no-normalize"] = _ROWS["--normalize"]
_COMMAND_OF_FLAG = {
    **{flag: row.commands[0] for flag, row in _ROWS.items()},
    **dict.fromkeys(("--classpath", "--input", "--expected", "--tolerance"), "verify"),
    **dict.fromkeys(("--no-check", "--xla"), "convert"),
}


def flag_notes(model: MigratedModel, corrections: Path) -> Iterator[str]:
    """Says what takes the place of each flag that its messages advise."""
    notes = [note for row in model.comparisons for note in row["notes"]]
    text = " ".join([*model.errors, *model.warnings, model.not_compared or "", *notes])
    to_omit = {row["option"] for row in model.remedies if row["action"] == "omit"}
    for flag in dict.fromkeys(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text)):
        row = _ROWS.get(flag)
        if row and row.key:
            change = f"remove `{row.key}` from" if row.name in to_omit else f"set `{row.key}` in"
            yield f"migrate has no {flag}; {change} {corrections}"
        elif command := _COMMAND_OF_FLAG.get(flag):
            yield f"migrate has no {flag}; give it to `dl4j-import {command}`, with this model"
