"""The `dl4j-import` command."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress

from dl4j_converters.errors import ModelError, with_flags
from dl4j_converters.limits import limits
from dl4j_import.api.plugins import run_plugins
from dl4j_import.cli import commands, terminal
from dl4j_import.cli.arguments import parse_arguments
from dl4j_import.cli.record import record


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 when done and 1 for a refusal or a mismatch; wrong usage exits with 2."""
    try:
        arguments = parse_arguments(argv)
        if arguments.command == "record":
            # A session would hide the program's stderr, and change its environment.
            return record(arguments)
        changes = dict(getattr(arguments, "limit", ()))
        with terminal.session(arguments.strict) as session, limits(**changes):
            run_plugins(arguments.plugin)
            status = commands.COMMANDS[arguments.command](arguments, session)
            sys.stdout.flush()
            session.check_warnings()
            return status
    except ModelError as error:
        terminal.complain("error", with_flags(error))
    except MemoryError:
        terminal.complain("error", "the model does not fit in this machine's memory")
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if not _has_reader_left(error):
            terminal.complain("error", str(error))
        _drop_unwritten_output()
    return 1


def _has_reader_left(error: OSError) -> bool:
    """As `head` does. Windows reports its closed pipe as an invalid argument."""
    if error.errno == errno.EINVAL and error.filename is None:
        with suppress(OSError):
            return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


def _drop_unwritten_output() -> None:
    """Keeps Python from complaining when it flushes on its way out."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
