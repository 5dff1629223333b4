"""Run the Java programs that make the sample, the fixtures, random graphs and zoo recordings.

Needs a JDK and Maven. Usage:

    run_programs.py sample
    run_programs.py blend-sample
    run_programs.py fixtures
    run_programs.py builder
    run_programs.py random-graphs OUT_DIR [--first-seed 0] [--count 500]
    run_programs.py random-training OUT_DIR [--first-seed 0] [--count 500]
    run_programs.py zoo OUT_DIR [NAME...]
    run_programs.py neural-ode CLASSES...
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from dl4j_converters.errors import JavaError
from dl4j_import.checking.java import jvm

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = Path(__file__).resolve().parent / "programs"
HARNESS = PROGRAMS.parent / "harness" / "Harness.java"
SPECS = [HARNESS.with_name("Api.java"), HARNESS.with_name("Spec.java")]
LATEST = "1.0.0-M2.1"
# The older releases have no half type on the CPU, and no integer arrays.
ARRAY_TYPES = {
    LATEST: ["half", "bfloat16", "float", "double", "int", "long"],
    "1.0.0-beta3": ["float", "double"],
    "0.9.1": ["float", "double"],
}


def run(
    main: str,
    *args: str | Path,
    release: str = LATEST,
    uses: Sequence[Path] = (),
    artifacts: Sequence[str] = (),
    options: Sequence[str] = (),
) -> None:
    """Compile one program, whose files start with its name, and run it."""
    sources = [
        *sorted(PROGRAMS.glob(f"{main}*.java")),
        PROGRAMS / "Fixtures.java",
        *uses,
        *jvm.recorder_sources(),
    ]
    jars = jvm.resolve_classpath(release, artifacts)
    print(f"{main} on DL4J {release}", flush=True)
    classpath = [jvm.compile_java(sources, jars), *jars]
    jvm.run_java(main, args, classpath, options=options, capture=False)


def write_sample_pictures(folder: Path) -> None:
    """The held-out images as PNG files, in one folder for each class."""
    images = np.load(folder / "images.npy").reshape(-1, 16, 16)
    for index, label in enumerate((folder / "labels.txt").read_text().split()):
        path = folder / "pictures" / label / f"{index:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.rint(255 * images[index]).astype("uint8")).save(path)


def write_fixtures(folder: Path) -> None:
    for release, types in ARRAY_TYPES.items():
        run("ArrayFixtures", folder / "arrays" / release, *types, release=release)
        run("ConfigFixtures", folder / "configs" / release, release=release)
    for release in (LATEST, "0.9.1"):
        run("NormalizerFixtures", folder / "normalizers" / release, release=release)
    shared = [PROGRAMS / "NormalizerFixtures.java"]
    run("ImageNormalizerFixtures", folder / "normalizers" / LATEST, uses=shared)
    run("InitialWeights", folder / "initial_weights.json.gz")
    for release in (LATEST, "1.0.0-beta7"):
        run("SameDiffFixture", folder / "samediff" / f"{release}.fb", release=release)
    write_built_graphs(folder)


def write_built_graphs(folder: Path) -> None:
    run("BuiltGraphs", folder / "builder.json.gz", uses=SPECS)
    run("EnumConstants", folder / "enum_constants.json")


def write_random_graphs(folder: Path, first_seed: int, count: int, trains: bool) -> None:
    """Start the generator again for as long as it crashes on a new draw."""
    main, uses = "RandomGraphs", [HARNESS]
    if trains:
        main = "RandomTraining"
        uses += [*sorted(PROGRAMS.glob("RandomGraphs*.java")), *SPECS]
        uses += [PROGRAMS.parent / "training" / f"{name}.java" for name in ("Batch", "Trainer")]
    # The networks are so small that the optimizing compiler costs more than it saves.
    options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch) / "state.json"
        previous = None
        while True:
            try:
                run(main, folder, str(first_seed), str(count), state, uses=uses, options=options)
                return
            except JavaError:
                if not state.exists() or state.read_bytes() == previous:
                    raise
                previous = state.read_bytes()


def write_neural_odes(folder: Path, library: Sequence[Path]) -> None:
    sources = [*sorted((PROGRAMS.parent / "neural_ode").glob("*.java")), *jvm.recorder_sources()]
    jars = [*library, *jvm.resolve_classpath("1.0.0-beta3")]
    classpath = [jvm.compile_java(sources, jars), *jars]
    for dtype in ("FLOAT", "DOUBLE"):
        jvm.run_java("NeuralOde", [folder, dtype], classpath, capture=False)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Run programs against the real DL4J.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("sample", help="train the model in samples/shapes")
    commands.add_parser("blend-sample", help="write the model in samples/blend")
    commands.add_parser("fixtures", help="rewrite tests/data/fixtures")
    commands.add_parser("builder", help="rewrite only tests/data/fixtures/builder.json.gz")
    for name, what in (("random-graphs", "layers"), ("random-training", "training steps")):
        graphs = commands.add_parser(name, help=f"record the {what} of seeded random networks")
        graphs.add_argument("out_dir", type=Path)
        graphs.add_argument("--first-seed", type=int, default=0)
        graphs.add_argument("--count", type=int, default=500)
    zoo = commands.add_parser("zoo", help="record DL4J's zoo with random parameters")
    zoo.add_argument("out_dir", type=Path)
    zoo.add_argument("names", nargs="*", help="architectures, such as LeNet (default: all)")
    ode = commands.add_parser("neural-ode", help="rewrite tests/data/ode_recordings")
    ode.add_argument("classes", nargs="+", type=Path, help="neuralODE4j's jar or class folder")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    if args.command == "sample":
        run("TrainSample", ROOT / "samples" / "shapes")
        write_sample_pictures(ROOT / "samples" / "shapes")
    elif args.command == "blend-sample":
        folder = ROOT / "samples" / "blend"
        run("BlendSample", folder, uses=[folder / "BlendVertex.java"])
    elif args.command == "fixtures":
        write_fixtures(ROOT / "tests" / "data" / "fixtures")
    elif args.command == "builder":
        write_built_graphs(ROOT / "tests" / "data" / "fixtures")
    elif args.command in ("random-graphs", "random-training"):
        trains = args.command == "random-training"
        write_random_graphs(args.out_dir, args.first_seed, args.count, trains)
    elif args.command == "neural-ode":
        write_neural_odes(ROOT / "tests" / "data" / "ode_recordings", args.classes)
    else:
        zoo = ["org.deeplearning4j:deeplearning4j-zoo"]
        run("Zoo", args.out_dir, *args.names, artifacts=zoo, options=["-Xmx8g"])


if __name__ == "__main__":
    try:
        main()
    except JavaError as error:
        sys.exit(str(error))
