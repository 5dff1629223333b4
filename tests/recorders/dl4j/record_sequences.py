"""Record DataVec's batches of sequence files, and DL4J's training on them. Needs Java and Maven."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from run_programs import ROOT, run

LENGTHS = (4, 7, 2, 5, 6, 3, 7, 5, 2, 6, 4, 4)


def write_files(root: Path) -> None:
    random = np.random.default_rng(28)
    for number, steps in enumerate(LENGTHS):
        inline = random.normal(3, 2, (steps, 4))
        inline[:, 1] = random.integers(4, size=steps)
        tables = {
            "files/features": random.normal((5, -20, 0.5), (2, 9, 0.3), (steps, 3)),
            "files/labels": random.integers(4, size=(1, 1)),
            "files/uneven": random.normal((40, -3), (8, 1), (random.integers(1, 9), 2)),
            "inline": inline,
        }
        for folder, rows in tables.items():
            (root / folder).mkdir(parents=True, exist_ok=True)
            np.savetxt(root / folder / f"{number}.csv", rows, "%.5g", ",")
    days = random.normal((12, 300), (4, 50), (40, 2))
    lines = [f"{np.datetime64('2024-01-01') + n},{a:.2f},{b:.1f}" for n, (a, b) in enumerate(days)]
    (root / "series.csv").write_text("\n".join(["day,warmth,sold", *lines, ""]))


def write_sample(root: Path, sample: Path) -> None:
    for name in ("features", "labels"):
        shutil.copytree(root / "files" / name, sample / "data" / name, dirs_exist_ok=True)
    shutil.copy(root / "series.csv", sample)
    shutil.copy(root / "recorded" / "end" / "model.zip", sample)
    shutil.copy(root / "recorded" / "windows_end" / "model.zip", sample / "forecast.zip")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch))
        iterators = "org.deeplearning4j:deeplearning4j-datavec-iterators"
        run("SequenceRecords", scratch, artifacts=[iterators])
        shutil.make_archive(str(ROOT / "tests" / "data" / "sequences"), "zip", scratch)
        write_sample(Path(scratch), ROOT / "samples" / "sequences")
