"""Calls functions in another process, so that a crash or exhausted memory ends only that one.

loky starts it, because multiprocessing either runs the caller's script again, which needs a
`__main__` guard, or forks a process that may hold TensorFlow's threads.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import Pipe
from typing import Any, TypeVar

import loky

from dl4j_converters import progress

Result = TypeVar("Result")
# Importing TensorFlow takes seconds, and it never frees all that a model has used.
_CALLS_PER_PROCESS = 10
_UNTIL_EXIT = ExitStack()


class WorkerDiedError(Exception):
    """Its message names the signal or the exit status."""


class Worker:
    def __init__(self, calls_per_process: int = _CALLS_PER_PROCESS) -> None:
        self._executor: Any = None
        self._steps, self._sender = Pipe()
        self._calls, self._calls_per_process = 0, calls_per_process
        self._group: Hashable = None

    def call(
        self, function: Callable[[], Result], listener: progress.Listener, group: Hashable = None
    ) -> Result:
        """Calls the function. Calls of different groups never share a process."""
        if group != self._group or self._calls >= self._calls_per_process:
            self.close()
        self._group, was_used = group, self._calls > 0
        self._calls += 1
        try:
            with _no_imports_from_working_folder():
                self._executor = self._executor or loky.ProcessPoolExecutor(
                    1, initializer=_prepare, initargs=(self._sender,)
                )
                future = self._executor.submit(function)
            while not future.done() or self._steps.poll():
                if self._steps.poll(0.02):
                    listener(*self._steps.recv())
            result: Result = future.result()
        except loky.BrokenProcessPool as error:
            self.close()
            if not was_used:
                raise WorkerDiedError(*re.findall(r"\w+\(-?\d+\)", str(error))) from None
            # What earlier calls left in memory may be to blame.
            return self.call(function, listener, group)
        except BaseException:
            self.close(kill=True)
            raise
        return result

    def close(self, kill: bool = False) -> None:
        executor, self._executor, self._calls = self._executor, None, 0
        if executor:
            executor.shutdown(kill_workers=kill)


@contextmanager
def _no_imports_from_working_folder() -> Iterator[None]:
    """loky runs `python -m`, which would import a `queue.py` of the project that is migrated."""
    was_unset = "PYTHONSAFEPATH" not in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if was_unset:
            os.environ.pop("PYTHONSAFEPATH", None)


def _prepare(sender: Any) -> None:
    """Sends the worker's progress to its parent, and keeps all else off the terminal."""
    _UNTIL_EXIT.enter_context(progress.listening(lambda *step: sender.send(step)))
    threading.Thread(target=_end_with_parent, args=(sender,), daemon=True).start()
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "0":
        os.dup2(nowhere, 2)
    os.dup2(2, 1)


def _end_with_parent(pipe: Any) -> None:
    """A worker whose parent was killed must not go on writing in the output folder."""
    # The parent sends nothing, so this waits until its end of the pipe is gone.
    with suppress(EOFError, OSError):
        pipe.recv()
    os._exit(1)
