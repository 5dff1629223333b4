"""Record DL4J's Evaluation and RegressionEvaluation in tests/data/evaluations.json.

Needs a JDK and Maven. Each figure is kept as Java's text, since JSON has no NaN.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from run_programs import LATEST, PROGRAMS, ROOT

from dl4j_import.checking.java import jvm

# These stand on both sides of each change. 0.9.0 depends on a snapshot that is gone.
RELEASES = ("0.6.0", "0.7.2", "0.8.0", "0.9.1", "1.0.0-alpha", "1.0.0-beta")
RELEASES += ("1.0.0-beta7", LATEST)
RANDOM = np.random.default_rng(28)


def classes(count, actual, predicted):
    actual, predicted = (np.eye(count)[list(map(int, each))] for each in (actual, predicted))
    return ["Evaluation", None, actual, 0.5 * predicted + 0.5 / count]


def cases():
    actual, score = np.array([[0, 1, 1, 0, 1, 1, 0, 1, 1, 1, 0]]).T, RANDOM.random((11, 1))
    score[:2, 0] = 0.5, 0.25
    pair = np.hstack([1 - actual, actual]), np.hstack([1 - score, score])
    truth = RANDOM.normal([3, -20, 0.5], [2, 9, 1], (13, 3))
    guess = truth * [1, -0.5, 0.9] + RANDOM.normal(size=truth.shape)
    constant = np.array([[2.0, 0, 1], [2, 0, 2], [2, 0, 4], [2, 0, 7]])
    return {
        "three": classes(3, "00001112222", "00121102221"),
        "never-predicted": classes(3, "0001122", "0011100"),
        "absent": classes(4, "0001133", "0021130"),
        "never-right": classes(3, "000112", "002110"),
        "all-wrong": classes(3, "000", "112"),
        "two": classes(2, "0000111111", "0001001111"),
        "second-never-predicted": classes(2, "00011", "00000"),
        "second-absent": classes(2, "00000", "00011"),
        "second-nowhere": classes(2, "000", "000"),
        "sigmoid": ["Evaluation", None, actual, score],
        "sigmoid-threshold": ["Evaluation", 0.25, actual, score],
        "two-threshold": ["Evaluation", 0.25, *pair],
        "regression": ["RegressionEvaluation", None, truth, guess],
        "constant": ["RegressionEvaluation", None, constant, constant * [0, 1, 0] + [3, 0, 2]],
    }


def as_text(array):
    return ";".join(",".join(f"{cell:.4f}" for cell in row) for row in array)


def main(scratch):
    given = {name: [*case[:2], *map(as_text, case[2:])] for name, case in cases().items()}
    lines = (" ".join(map(str, [name, *case])) for name, case in given.items())
    (scratch / "cases").write_text("\n".join(lines))
    figures = {}
    for release in RELEASES:
        jars = jvm.resolve_classpath(release, ())
        classpath = [jvm.compile_java([PROGRAMS / "Evaluations.java"], jars), *jars]
        jvm.run_java("Evaluations", [scratch / "cases", scratch / "figures"], classpath)
        figures[release] = found = {}
        for line in (scratch / "figures").read_text().splitlines():
            name, figure, values = line.split(" ", 2)
            found.setdefault(name, {})[figure] = values
        print(release, flush=True)
    text = json.dumps({"cases": given, "figures": figures}, indent=0)
    (ROOT / "tests" / "data" / "evaluations.json").write_text(text + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
