"""The other process, in which models are converted."""

import os
import sys
import time
from contextlib import closing
from functools import partial

import pytest

from dl4j_converters import progress
from dl4j_import.migration.worker import Worker, WorkerDiedError
from helpers import python


@pytest.mark.long
def test_a_process_is_reused_recycled_and_replaced_when_it_dies():
    steps = []
    with closing(Worker(calls_per_process=4)) as other:
        call = partial(other.call, listener=lambda *step: steps.append(step))
        first = call(os.getpid)
        call(partial(print, "a plugin's chatter", flush=True))
        call(partial(progress.report, "Reading", 1, 2))
        assert steps == [("Reading", 1, 2)]
        assert call(os.getpid) == first != os.getpid()
        with pytest.raises(WorkerDiedError, match=r"EXIT\(3\)"):
            call(partial(os._exit, 3))
        second = call(os.getpid)
        assert call(os.getpid, group="plugins") not in (first, second)


@pytest.mark.long
@pytest.mark.skipif(sys.platform == "win32", reason="asks for a process with signal 0")
def test_ctrl_c_ends_a_busy_process():
    def work():
        progress.report("Working", os.getpid())
        time.sleep(600)

    def interrupt(step, process, total):
        raise KeyboardInterrupt(process)

    with pytest.raises(KeyboardInterrupt) as stop:
        Worker().call(work, interrupt)
    with pytest.raises(ProcessLookupError):
        os.kill(stop.value.args[0], 0)


@pytest.mark.long
def test_no_module_of_the_working_folder_is_run(tmp_path):
    for name in ("loky", "queue", "signal"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w').close()")
    code = """
        import os, sys
        sys.path[:] = filter(None, sys.path)
        from dl4j_import.migration.worker import Worker
        os.chdir(sys.argv[1])
        worker = Worker()
        print(worker.call(int, print), "PYTHONSAFEPATH" in os.environ)
        worker.close()
    """
    assert python(code, tmp_path).split() == ["0", "False"]
    assert not (tmp_path / "ran").exists()
