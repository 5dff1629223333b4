"""What the agent of `record` costs a program after its first calls. Needs Java and Maven.

Two JVMs, one with the agent, take turns, so that a busy machine slows both alike.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from dl4j_import.checking.java.jvm import compile_java, find_tool, resolve_classpath
from dl4j_import.recording.building import agent_jar

_WORK = ("output", "fit", "fit and output in turn")
_ALLOWED = 0.05
# Turns that take the program past the calls that the agent copies at any cost.
_WARM_UP = 90


def _start(*options: str) -> subprocess.Popen[str]:
    jars = resolve_classpath("1.0.0-M2.1")
    classes = compile_java([Path(__file__).parent / "recorded" / "Busy.java"], jars)
    classpath = os.pathsep.join(map(str, [classes, *jars]))
    return subprocess.Popen(
        [str(find_tool("java")), *options, "-cp", classpath, "Busy"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        text=True,
    )


def _seconds(program: subprocess.Popen[str], work: str) -> float:
    print(work, file=program.stdin, flush=True)
    assert program.stdout is not None
    return float(program.stdout.readline())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=80, help="of 50 calls each")
    turns = parser.parse_args().turns
    costs = []
    with (
        tempfile.TemporaryDirectory() as folder,
        _start() as alone,
        _start(f"-javaagent:{agent_jar()}={folder}") as watched,
    ):
        for work in _WORK:
            pairs = [
                (_seconds(alone, work), _seconds(watched, work)) for _ in range(_WARM_UP + turns)
            ]
            without, with_agent = map(sum, zip(*pairs[_WARM_UP:], strict=True))
            costs.append(with_agent / without - 1)
            print(f"{work}: {without:.2f} s alone, {with_agent:.2f} s recorded, {costs[-1]:+.1%}")
        (journal,) = Path(folder).glob("*/events.jsonl")
        if '"fault"' in journal.read_text():
            raise SystemExit("The recording stopped early, so these times say nothing.")
    return int(max(costs) > _ALLOWED)


if __name__ == "__main__":
    raise SystemExit(main())
