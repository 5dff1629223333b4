"""Shows where one row of speed.py spends its time: in which operations, or outside them.

    python benchmarks/operations.py FOLDER lstm 32 training converted twin

FOLDER is the one that `speed.py --keep` filled.
"""

from __future__ import annotations

import argparse
import json
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

_SHOWN = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("folder", type=Path)
    add("model")
    add("batch", type=int)
    add("task", choices=["inference", "training"])
    add("names", nargs="+", choices=["saved_model", "onnx", "converted", "twin"])
    add("--release", default="1.0.0-M2.1", help="that wrote the models")
    add("--threads", type=int, default=1, help="with one, the times add up (default: 1)")
    add("--calls", type=int, default=10)
    arguments = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import contestants

    contestants.use_threads(arguments.threads)
    source = arguments.folder / f"{arguments.model}.zip"
    ours = contestants.Contestants(arguments.model, source, arguments.release, arguments.threads)
    x, y = contestants.data(arguments.model, arguments.batch)
    calls = ours.inference(x) if arguments.task == "inference" else ours.training(x, y)
    for name in arguments.names:
        if name == "onnx":
            found = profile_onnx(ours.paths[name], x, arguments.threads, arguments.calls)
        else:
            found = profile(calls[name], arguments.calls)
        print(name, found, sep="\n")


def profile(call: Callable[[], Any], count: int) -> str:
    import tensorflow as tf
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

    call()
    # The default level leaves out the operations that TensorFlow takes to be cheap.
    options = tf.profiler.experimental.ProfilerOptions(host_tracer_level=3)
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder, options):
            start = time.perf_counter()
            for _ in range(count):
                call()
            total = 1000 * (time.perf_counter() - start) / count
        space = XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    times: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for plane in space.planes:
        for event in (event for line in plane.lines for event in line.events):
            # An operation's event is named `node:Kind`.
            node, _, kind = plane.event_metadata[event.metadata_id].name.rpartition(":")
            if node and ":" not in node and " " not in kind:
                times[kind] += event.duration_ps
                counts[kind] += 1
    return _summary(total, times, counts, count)


def profile_onnx(path: Path, x: Any, threads: int, count: int) -> str:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_profiling = threads, True
    with tempfile.TemporaryDirectory() as folder:
        options.profile_file_prefix = f"{folder}/profile"
        session = onnxruntime.InferenceSession(path, options)
        for _ in range(1 + count):
            session.run(None, {session.get_inputs()[0].name: x})
        events = json.loads(Path(session.end_profiling()).read_text())
    _, *runs = (event for event in events if event["name"] == "model_run")
    times: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for event in events:
        if event["name"].endswith("_kernel_time") and event["ts"] >= runs[0]["ts"]:
            times[event["args"]["op_name"]] += event["dur"] * 10**6
            counts[event["args"]["op_name"]] += 1
    return _summary(sum(run["dur"] for run in runs) / 1000 / count, times, counts, count)


def _summary(total: float, times: Counter[str], counts: Counter[str], count: int) -> str:
    """`total` is the milliseconds of one call, and `times` the picoseconds of all `count`."""
    inside = times.total() / 1e9 / count
    lines = [
        f"  {total:9.2f} ms a call; {inside:.2f} ms in {counts.total() / count:.0f} operations"
    ]
    for kind, picoseconds in times.most_common(_SHOWN):
        lines.append(f"  {picoseconds / 1e9 / count:9.2f} ms {counts[kind] / count:6.0f} x {kind}")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
