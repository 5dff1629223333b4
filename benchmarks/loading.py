"""Measures the time and memory that loading takes, and how both grow.

    python benchmarks/loading.py [--runs 3] [--keep FOLDER] [--profile vgg16]

Each measurement runs in a fresh process, after its imports. Memory is the peak resident size above
the size after those imports, as Linux reports it.
"""

from __future__ import annotations

import argparse
import cProfile
import json
import pstats
import re
import subprocess
import sys
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import dl4j_import
from dl4j_converters.containers.stream import DataStream
from dl4j_converters.nd4j_arrays import read_header, write_vector
from dl4j_import import GraphBuilder, Network, node

MEGABYTE = 1e6


def vgg16(width: float) -> Network:
    """With `width` 1 it has VGG16's 138 million parameters."""
    builder = GraphBuilder(activation="relu", updater=node("Nesterovs", learning_rate=0.01))
    builder.add_inputs("image").set_input_type("image", (3, 224, 224))
    for block, (layers, filters) in enumerate([(2, 64), (2, 128), (3, 256), (3, 512), (3, 512)]):
        for index in range(layers):
            sizes = {"n_out": round(filters * width), "kernel_size": [3, 3], "padding": [1, 1]}
            builder.append_layer(f"conv{block}_{index}", node("ConvolutionLayer", **sizes))
        pool = node("SubsamplingLayer", kernel_size=[2, 2], stride=[2, 2])
        builder.append_layer(f"pool{block}", pool)
    for name in ("fc1", "fc2"):
        builder.append_layer(name, node("DenseLayer", n_out=round(4096 * width)))
    builder.append_layer("out", node("OutputLayer", n_out=1000, activation="softmax"))
    return builder.set_outputs("out").build()


def chain(layers: int) -> Network:
    builder = GraphBuilder(activation="tanh", updater=node("Sgd", learning_rate=0.01))
    builder.add_inputs("x")
    for index in range(layers - 1):
        builder.append_layer(f"dense{index}", node("DenseLayer", n_in=4, n_out=4))
    builder.append_layer("out", node("OutputLayer", n_in=4, n_out=3, activation="softmax"))
    return builder.set_outputs("out").build()


MODELS: dict[str, Callable[[], Network]] = {
    "vgg16": lambda: vgg16(1),
    "vgg16-tenth": lambda: vgg16(0.306),
    "chain-2000": lambda: chain(2000),
    "chain-200": lambda: chain(200),
}


def model_file(
    name: str, folder: Path, models: Mapping[str, Callable[[], Network]] = MODELS
) -> Path:
    """Random normal parameters, deflated at zlib's default level as DL4J does."""
    path = folder / f"{name}.zip"
    if not path.exists():
        configuration, partial = folder / f"{name}.json", folder / f"{name}.partial"
        dl4j_import.write(models[name](), configuration, overwrite=True)
        count = dl4j_import.describe(configuration).parameter_count or 0
        values = np.random.default_rng(0).standard_normal(count, np.float32)
        values *= 0.01
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(configuration, "configuration.json")
            with archive.open("coefficients.bin", "w") as file:
                write_vector(file, values, "MIXED_DATA_TYPES")
        partial.rename(path)
    return path


def stored_count(path: Path) -> int:
    with zipfile.ZipFile(path) as archive, archive.open("coefficients.bin") as file:
        return read_header(DataStream(file, archive.getinfo(file.name).file_size)).size


def inflate(path: Path) -> None:
    with zipfile.ZipFile(path) as archive, archive.open("coefficients.bin") as file:
        while file.read(1 << 20):
            pass


def resident_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def import_everything() -> None:
    import dl4j_converters.fit.compiled_model  # noqa: F401

    warnings.simplefilter("ignore")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    memory: float


def measure_here(task: str, path: Path) -> Cost:
    if task == "load":
        import_everything()
    memory, wall, cpu = resident_bytes("VmRSS"), time.perf_counter(), time.process_time()
    (dl4j_import.load if task == "load" else inflate)(path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return Cost(wall, cpu, resident_bytes("VmHWM") - memory)


def measure(task: str, path: Path) -> Cost:
    command = [sys.executable, __file__, "--measure", task, str(path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(**json.loads(done.stdout))


def median(costs: list[Cost]) -> Cost:
    return Cost(*np.median([list(vars(each).values()) for each in costs], axis=0).tolist())


def report(folder: Path, runs: int) -> None:
    files = {name: model_file(name, folder) for name in MODELS}
    samples = {name: [measure("load", path)] for name, path in files.items()}
    samples["inflate"] = [measure("inflate", files["vgg16"])]
    for _ in range(runs - 1):
        samples["vgg16"].append(measure("load", files["vgg16"]))
        samples["inflate"].append(measure("inflate", files["vgg16"]))
    costs = {name: median(each) for name, each in samples.items()}
    counts = {name: stored_count(path) for name, path in files.items()}
    print("| Run | Parameters | Seconds | CPU seconds | Memory, MB |\n|---|---|---|---|---|")
    for name, cost in costs.items():
        label = f"load {name}" if name in files else "inflate vgg16 with zipfile"
        print(
            f"| {label} | {counts.get(name, counts['vgg16']):,} | {cost.seconds:.2f} "
            f"| {cost.cpu_seconds:.2f} | {cost.memory / MEGABYTE:.0f} |"
        )
    whole = costs["vgg16"]
    ratios = [
        ("Loading time against inflating", whole.seconds / costs["inflate"].seconds),
        ("Peak memory against the weights", whole.memory / (4 * counts["vgg16"])),
    ]
    for what, large, small in (
        ("parameters", whole, costs["vgg16-tenth"]),
        ("vertices", costs["chain-2000"], costs["chain-200"]),
    ):
        ratios.append((f"Ten times the {what}: time", large.seconds / small.seconds))
        ratios.append((f"Ten times the {what}: memory", large.memory / small.memory))
    print("\n| Measure | Ratio |\n|---|---|")
    for label, ratio in ratios:
        print(f"| {label} | {ratio:.2f} |")


def profile(path: Path) -> None:
    import_everything()
    with cProfile.Profile(time.process_time) as profiler:
        dl4j_import.load(path)
    pstats.Stats(profiler).sort_stats("tottime").print_stats(20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=3, help="of vgg16; the median is reported")
    parser.add_argument("--keep", type=Path, help="keep the models (600 MB) here, and reuse them")
    parser.add_argument("--profile", choices=MODELS, help="show where loading this one spends time")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        task, path = arguments.measure
        print(json.dumps(vars(measure_here(task, Path(path)))))
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        if arguments.profile:
            profile(model_file(arguments.profile, folder))
        else:
            report(folder, arguments.runs)


if __name__ == "__main__":
    main()
