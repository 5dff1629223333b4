"""`record`."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dl4j_converters.containers.atomic import staged
from dl4j_converters.containers.plain_paths import plain_folder
from dl4j_converters.errors import ExportError
from dl4j_import.recording.building import agent_jar
from dl4j_import.recording.finishing import finish
from dl4j_import.recording.journals import await_journals, read_journals
from dl4j_import.recording.running import Program, agent_environment, find_program


@dataclass(frozen=True)
class RecordedRun:
    """What `record` returns.

    Attributes:
        status: The program's exit status. If a signal ended it, 128 plus the signal's number.
        folder: The recording, or `None` if no network was recorded.
        networks: The zip of each recorded network, in its latest state.
        notes: What the agent could not record, and why.
    """

    status: int
    folder: Path | None
    networks: tuple[Path, ...]
    notes: tuple[str, ...]


def record(
    command: Sequence[str | os.PathLike[str]], output: str | os.PathLike[str]
) -> RecordedRun:
    """Run a Java program unchanged, and record its networks for `migrate`.

    The program shares this process's standard streams. While it runs, Ctrl-C and other signals go
    to it. The recording holds real data from the program.

    Args:
        command: The program and its arguments, such as `["java", "-jar", "app.jar"]`.
        output: A new or empty folder.

    Returns:
        A `RecordedRun`, with the program's exit status and what was recorded.

    Raises:
        JavaError: The agent could not be built, or the command could not be started.
        ExportError: The folder is in use, or cannot be written.
    """
    if isinstance(command, str | os.PathLike) or not command:
        raise ValueError("command must be a list of words, such as ['java', '-jar', 'app.jar']")
    name, *arguments = [os.fspath(word) for word in command]
    folder = Path(output)
    _require_free(folder)
    program, jar = Program([find_program(name), *arguments]), agent_jar()
    # The journals lie elsewhere, where the program neither finds them nor cleans them away.
    with plain_folder() as scratch, program.run(agent_environment(jar, scratch)) as status:
        if program.signals:
            await_journals(scratch)
        journals = read_journals(scratch)
        notes = tuple(dict.fromkeys(journals.notes))
        if not any(trace.state for trace in journals.traces):
            return RecordedRun(status, None, (), notes)
        if folder.is_dir() and any(folder.iterdir()):
            # The program has put files of its own there.
            folder /= Path(tempfile.mkdtemp(prefix="recording-", dir=folder)).name
        with staged(folder, overwrite=False) as fresh:
            fresh.mkdir()
            recording = finish(journals, fresh)
    networks = tuple(folder / network.model for network in recording.networks)
    return RecordedRun(status, folder, networks, notes)


def _require_free(folder: Path) -> None:
    """Refuses before the program runs, which may take hours."""
    try:
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise ExportError(f"{folder} already exists; name a new or empty folder")
        # The recording is put together beside its folder.
        nearest = next((each for each in folder.resolve().parents if each.exists()), folder)
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ExportError(f"cannot write {folder}: {error.strerror}") from None
