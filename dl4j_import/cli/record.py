"""`record`. It prints to stderr only, because stdout is the program's."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections import Counter

import dl4j_import
from dl4j_converters.shell import shell_word
from dl4j_import.cli.terminal import complain, printable
from dl4j_import.recording import stored

_NO_NETWORK = (
    "the program used no network, so nothing was recorded. It must call output, predict, "
    "rnnTimeStep or fit on a MultiLayerNetwork or ComputationGraph, in a JVM that this command "
    "starts on this machine, outside any container."
)


def record(arguments: Namespace) -> int:
    run = dl4j_import.record(arguments.program, arguments.output)
    for note in run.notes:
        complain("warning", note)
    if run.folder is None:
        complain("warning", "nothing was recorded" if run.notes else _NO_NETWORK)
        return run.status
    networks = stored.read(run.folder).networks
    lines = [
        f"Recorded {_counted(len(networks), 'network')} in {run.folder}:",
        *(line for network in networks for line in _described(network)),
        "The recording holds real data from your program. Guard it as you guard that data.",
        f"Next: dl4j-import migrate {shell_word(str(run.folder))} -o migrated --format project",
    ]
    print(printable("\n".join(lines)), file=sys.stderr)
    return run.status


def _described(network: stored.RecordedNetwork) -> list[str]:
    methods = Counter(call.method for call in network.calls)
    parts = [f"{_counted(count, 'call')} of {method}" for method, count in methods.items()]
    if network.steps:
        parts.append(f"{_counted(len(network.steps), 'step')} of fit")
    release = f" (DL4J {network.release})" if network.release else ""
    notes = [f"    {note}" for note in network.notes]
    return [f"  {network.model}{release}: {', '.join(parts) or 'no calls'}", *notes]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
