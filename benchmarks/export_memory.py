"""Measures the memory that loading a model, exporting it and checking the export take together.

    python benchmarks/export_memory.py [--models vgg16 ...] [--formats onnx ...] [--keep FOLDER]

Each measurement runs in a fresh process. Memory is the peak resident size above the size after the
imports, as Linux reports it.
"""

from __future__ import annotations

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from loading import MEGABYTE, import_everything, model_file, resident_bytes, stored_count, vgg16

import dl4j_import
from dl4j_import import GraphBuilder, Network, node


def embedding() -> Network:
    builder = GraphBuilder(activation="identity", updater=node("Sgd", learning_rate=0.01))
    builder.add_inputs("word")
    builder.append_layer("table", node("EmbeddingLayer", n_in=100_000, n_out=300))
    builder.append_layer("out", node("OutputLayer", n_in=300, n_out=5, activation="softmax"))
    return builder.set_outputs("out").build()


MODELS = {"embedding": embedding, "vgg16": lambda: vgg16(1)}
IMPORTS = {
    "saved_model": ["dl4j_import.targets.saved_model.writer"],
    "onnx": ["dl4j_import.targets.onnx.writer"],
    "tflite": ["dl4j_import.targets.litert.writer", "ai_edge_litert.interpreter"],
}


def measure_here(source: Path, format: str) -> int:
    import_everything()
    for module in IMPORTS[format]:
        importlib.import_module(module)
    before = resident_bytes("VmRSS")
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        name = "model" if format == "saved_model" else f"model.{format}"
        dl4j_import.export(dl4j_import.load(source), Path(folder) / name)
    return resident_bytes("VmHWM") - before


def measure(source: Path, format: str) -> int:
    command = [sys.executable, __file__, "--measure", str(source), format]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return int(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--formats", nargs="+", choices=IMPORTS, default=list(IMPORTS))
    parser.add_argument("--keep", type=Path, help="keep the models (750 MB) here, and reuse them")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(measure_here(Path(arguments.measure[0]), arguments.measure[1]))
        return
    print("| Model | Weights, MB | Format | Peak, MB | Peak / weights |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.models:
            source = model_file(name, folder, MODELS)
            weights = 4 * stored_count(source) / MEGABYTE
            for format in arguments.formats:
                peak = measure(source, format) / MEGABYTE
                row = f"| {name} | {weights:.0f} | {format} | {peak:.0f} | {peak / weights:.1f} |"
                print(row, flush=True)


if __name__ == "__main__":
    main()
