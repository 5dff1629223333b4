"""Runs one target of mutations.py for a long time, and prints each new kind of failure.

    python tests/support/fuzz.py json --minutes 10
    python tests/support/fuzz.py json --replay SEED

A failure is any exception but ModelError, more than 4 GB of memory, or more than 5 CPU seconds.
"""

import argparse
import random
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter

import mutations
from bigdl_mutations import bigdl_load_target, bigdl_target
from dl4j_import import ModelError, ModelWarning

TARGETS = mutations.TARGETS | {"bigdl": bigdl_target, "bigdl_load": bigdl_load_target}


class TooSlow(BaseException):
    pass


def interrupt(*_):
    raise TooSlow


def run(target, seed):
    data, read = target(random.Random(seed))
    signal.setitimer(signal.ITIMER_PROF, 5)
    try:
        read(data)
    except ModelError:
        return "refused"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--replay", type=int, metavar="SEED")
    arguments = parser.parse_args()
    target = TARGETS[arguments.target]
    if arguments.target.endswith("load"):
        import dl4j_converters.fit.compiled_model  # noqa: F401
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    signal.signal(signal.SIGPROF, interrupt)
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", ModelWarning)
    if arguments.replay is not None:
        print(run(target, arguments.replay))
        return
    outcomes, seed, start = Counter(), arguments.first_seed, time.process_time()
    try:
        while time.process_time() - start < 60 * arguments.minutes:
            try:
                outcomes[run(target, seed)] += 1
            except (Exception, TooSlow) as error:
                frames = traceback.extract_tb(error.__traceback__)
                last = ([each for each in frames if "dl4j_" in each.filename] or frames)[-1]
                kind = f"{type(error).__name__} at {last.filename}:{last.lineno}"
                if kind not in outcomes:
                    print(f"seed {seed}: {kind}: {str(error)[:200]!a}", flush=True)
                outcomes[kind] += 1
            seed += 1
    finally:
        failures = outcomes.total() - outcomes["read"] - outcomes["refused"]
        print(
            f"{outcomes.total()} inputs in {time.process_time() - start:.0f} CPU seconds: "
            f"{outcomes['read']} read, {outcomes['refused']} refused, {failures} failed"
        )
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()
