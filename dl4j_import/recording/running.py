"""Running the user's program with the agent, as if nothing stood between it and the shell."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dl4j_converters.errors import JavaError

_FROM_KEYS = ("SIGINT", "SIGQUIT", "SIGBREAK")
_PASSED_ON = (*_FROM_KEYS, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def find_program(name: str) -> str:
    """On Windows, this also finds `mvn.cmd` for `mvn`."""
    if found := (sys.platform == "win32" and shutil.which(f"{name}.cmd")) or shutil.which(name):
        return found
    advice = "Give the command that starts your program, with each word as an argument of its own."
    if Path(name).stem == "java":
        advice = "Install Java, or give its full path."
    raise JavaError(f"cannot start `{name}`: there is no such program. {advice}")


def agent_environment(jar: Path, journals: Path) -> dict[str, str]:
    """Every JVM that the command starts reads JAVA_TOOL_OPTIONS, however deep it is."""
    if "=" in str(jar):
        raise JavaError(
            f"Java cannot load an agent from {jar.parent}, because that path holds `=`. "
            "Set DL4J_IMPORT_CACHE to another folder."
        )
    option = f"-javaagent:{jar}={journals}".replace('"', '"\'"\'"')
    added = {
        "JAVA_TOOL_OPTIONS": f'"{option}"',
        # A daemon that runs already has no agent, and one that starts now would keep it.
        "GRADLE_OPTS": "-Dorg.gradle.daemon=false",
    }
    environment = dict(os.environ)
    for name, value in added.items():
        environment[name] = f"{environment.get(name, '')} {value}".lstrip()
    # Python sets this for itself in the C locale, and it would change how Java reads text.
    is_coerced = sys.flags.utf8_mode and "PYTHONUTF8" not in environment
    if is_coerced and environment.get("LC_CTYPE") == "C.UTF-8":
        del environment["LC_CTYPE"]
    return environment


class Program:
    """A command that shares this process's streams, and gets its signals."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None
        self.signals: list[int] = []

    @contextmanager
    def run(self, environment: dict[str, str]) -> Iterator[int]:
        """Yields the exit status as a shell gives it. No signal interrupts the block either."""
        with _handling_signals(self._pass_on):
            try:
                self._process = subprocess.Popen(self._command, env=environment, close_fds=False)
            except OSError as error:
                raise JavaError(f"cannot start {self._command[0]}: {error.strerror}") from None
            for number in self.signals[:]:
                self._process.send_signal(number)
            status = self._process.wait()
            yield status if status >= 0 else 128 - status

    def _pass_on(self, number: int, _: object) -> None:
        self.signals.append(number)
        has_it = signal.Signals(number).name in _FROM_KEYS and _is_in_foreground()
        if self._process is not None and not has_it:
            self._process.send_signal(number)


@contextmanager
def _handling_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for name in _PASSED_ON:
                number = getattr(signal, name, None)
                # One that is ignored, as under nohup, stays so for the program too.
                if number and signal.getsignal(number) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _is_in_foreground() -> bool:
    """There the terminal sends Ctrl-C to the program itself, which must not get it twice."""
    if sys.platform == "win32":
        return True
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
