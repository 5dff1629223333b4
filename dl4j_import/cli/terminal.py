"""Warnings and progress on stderr, and TensorFlow's chatter nowhere."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import Any

from dl4j_converters import progress
from dl4j_converters.errors import ModelError, ModelWarning


def printable(text: str) -> str:
    """Names come from the file, and must not steer the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or _is_spelling(c) else ascii(c)[1:-1] for c in text)


def _is_spelling(character: str) -> bool:
    """Line breaks, spaces of any width, and the joiners inside Persian words and emoji."""
    return character in "\n\u200c\u200d" or unicodedata.category(character) == "Zs"


def complain(level: str, message: str) -> None:
    print(f"{level}: {printable(message)}", file=sys.stderr, flush=True)


class Session:
    def __init__(self, strict: bool) -> None:
        self._strict, self.warning_count = strict, 0
        self._bar: Any = None
        # The model that warnings are about, where there are several.
        self.subject = ""

    def show_warning(self, message: Warning | str, category: type[Warning], *_: Any) -> None:
        if issubclass(category, ModelWarning):
            self.warning_count += 1
            complain("warning", f"{self.subject}: {message}" if self.subject else str(message))

    def check_warnings(self) -> None:
        if self._strict and self.warning_count:
            raise ModelError("stopped by --strict, because of the warnings above")

    @contextmanager
    def stopping_at_warnings(self) -> Iterator[None]:
        """With --strict, a warning before or while writing must leave no output."""
        self.check_warnings()
        with warnings.catch_warnings():
            warnings.simplefilter("error" if self._strict else "always", ModelWarning)
            try:
                yield
            except ModelWarning as warning:
                raise ModelError(f"stopped by --strict: {warning}") from None

    def show_progress(self, step: str, done: int, total: int | None) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

            columns = (
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TextColumn("{task.fields[count]}"),
                TimeElapsedColumn(),
            )
            console = Console(file=sys.stderr)
            self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
            self._bar.start()
        task = self._bar.tasks[0] if self._bar.tasks else None
        if task is None or task.description != printable(step):
            if task:
                self._bar.remove_task(task.id)
            self._bar.add_task(printable(step), total=total, count="")
        else:
            # Without a total the bar cannot show how far the step is.
            count = f"{done:,}" if done and total is None else ""
            self._bar.update(task.id, completed=done, count=count)

    def end_progress(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


@contextmanager
def session(strict: bool) -> Iterator[Session]:
    current = Session(strict)
    if hasattr(sys.stdout, "reconfigure"):
        # Windows gives a file or a pipe its code page, which lacks most of the world's letters.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with ExitStack() as stack:
        stack.enter_context(_native_output_hidden())
        stack.enter_context(_signals_as_exits())
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", ModelWarning)
        warnings.showwarning = current.show_warning  # type: ignore[assignment]
        logging.disable(logging.WARNING)
        stack.callback(logging.disable, logging.NOTSET)
        if sys.stderr.isatty():
            stack.enter_context(progress.listening(current.show_progress))
        stack.callback(current.end_progress)
        yield current


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    """Being told to stop then clears a partial output away."""

    received: list[int] = []

    def leave(number: int, _: Any) -> None:
        received.append(number)
        leave_if_told()

    def leave_if_told() -> None:
        if received:
            raise SystemExit(128 + received[0])

    with ExitStack() as stack:
        # A library that is being imported may turn the exit into an error of its own.
        stack.callback(leave_if_told)
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                # One that is ignored, as under nohup, stays so.
                if number and signal.getsignal(number) == signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, leave))
        yield


@contextmanager
def _native_output_hidden() -> Iterator[None]:
    """TensorFlow's C++ logs to descriptor 2 before it reads its log level."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if sys.stderr is not sys.__stderr__ or os.environ["TF_CPP_MIN_LOG_LEVEL"] == "0":
        yield
        return
    encoding = getattr(sys.stderr, "encoding", None)
    with (
        open(os.dup(2), "w", 1, encoding, "backslashreplace") as real,  # noqa: PTH123
        open(os.devnull, "w") as nowhere,  # noqa: PTH123
        redirect_stderr(real),
    ):
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(real.fileno(), 2)
