"""Calls functions in another process, so that a crash or exhausted memory ends only that one.

multiprocessing is of no use here: it either runs the caller's script again, which needs a
`__main__` guard, or forks a process that may hold TensorFlow's threads.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from dl4j_converters import progress

Result = TypeVar("Result")
# Importing TensorFlow takes seconds, and it never frees all that a model has used.
_CALLS_PER_PROCESS = 10
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerDiedError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(f"signal {-status}" if status < 0 else f"exit status {status}")


class Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._calls = 0
        self._group: Hashable = None

    def call(
        self, function: Callable[[], Result], listener: progress.Listener, group: Hashable = None
    ) -> Result:
        """Calls of different groups never share a process. `function` must be picklable."""
        if group != self._group or self._calls >= _CALLS_PER_PROCESS:
            self.close()
        self._group, was_used = group, self._calls > 0
        self._calls += 1
        self._process = self._process or _start()
        try:
            result: Result = _exchange(self._process, function, listener)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = self._process.wait()
            self.close()
            if not was_used:
                raise WorkerDiedError(status) from None
            # What earlier calls left in memory may be to blame.
            return self.call(function, listener, group)
        except BaseException:
            self.close()
            raise
        return result

    def close(self) -> None:
        process, self._process, self._calls = self._process, None, 0
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def _start() -> subprocess.Popen[bytes]:
    level = os.environ.get("TF_CPP_MIN_LOG_LEVEL", "3")
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if level == "0" else subprocess.DEVNULL,
        env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": level},
    )


def _exchange(process: Any, function: Callable[[], Any], listener: progress.Listener) -> Any:
    pickle.dump(function, process.stdin)
    process.stdin.flush()
    while True:
        is_result, value = pickle.load(process.stdout)
        if is_result:
            return value
        listener(*value)


def serve() -> None:
    """The other process. What libraries and plugins read or print stays off the two pipes."""
    with (
        os.fdopen(os.dup(0), "rb") as requests,
        os.fdopen(os.dup(1), "wb") as replies,
        suppress(EOFError),
    ):
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

        def send(is_result: bool, value: Any) -> None:
            replies.write(pickle.dumps((is_result, value)))
            replies.flush()

        with progress.listening(lambda *step: send(False, step)):
            while True:
                send(True, pickle.load(requests)())
