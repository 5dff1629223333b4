"""The other process, in which models are converted."""

import os
from contextlib import closing
from functools import partial

import pytest

from dl4j_converters import progress
from dl4j_import.migration import worker
from dl4j_import.migration.worker import Worker, WorkerDiedError


@pytest.mark.long
def test_a_process_is_reused_recycled_and_replaced_when_it_dies(monkeypatch):
    monkeypatch.setattr(worker, "_CALLS_PER_PROCESS", 4)
    steps = []
    with closing(Worker()) as other:
        call = partial(other.call, listener=lambda *step: steps.append(step))
        first = call(os.getpid)
        call(partial(print, "a plugin's chatter", flush=True))
        call(partial(progress.report, "Reading", 1, 2))
        assert steps == [("Reading", 1, 2)]
        assert call(os.getpid) == first != os.getpid()
        with pytest.raises(WorkerDiedError, match="exit status 3"):
            call(partial(os._exit, 3))
        second = call(os.getpid)
        assert call(os.getpid, group="plugins") not in (first, second)
