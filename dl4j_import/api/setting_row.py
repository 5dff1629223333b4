"""`Setting`, a row of the table of settings."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

from dl4j_import.api import setting_parsers as parsers

READING = "Reading the model (an error says when you need these)"
# The commands that run a model on raw data, and all that build one.
RUNNING = ("predict", "evaluate")
BUILDING = ("convert", *RUNNING, "verify")


@dataclass(frozen=True)
class Setting:
    """One row. A setting that has two flags has two rows, and the later one wins."""

    # The keyword in Python. If `Options` has such a field, the value goes there.
    name: str
    # Empty for a setting that only the corrections take.
    flag: str
    # The key in the corrections of `migrate`, if they take it.
    key: str | None
    parsers: parsers.Parsers
    help: str
    _: KW_ONLY
    heading: str = READING
    commands: tuple[str, ...] = ("inspect", *BUILDING)
    # The kinds of loader that have this setting, if it is a loader's.
    loaders: tuple[str, ...] = ()

    @property
    def argparse_keywords(self) -> dict[str, Any]:
        """A flag that is not given leaves None."""
        return {"dest": self.name, "default": None, "help": self.help, **self.parsers.flag}
