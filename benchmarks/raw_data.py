"""Times the reading of tables against `np.loadtxt` on the same numbers.

    python benchmarks/raw_data.py [--rounds 3] [CASE ...]

The two take turns, and each figure is the least CPU time of its rounds.
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import dl4j_import

Read = Callable[[], np.ndarray]
_RANDOM = np.random.default_rng(0)
_KINDS = ("setosa", "versicolor", "virginica")
_LONG = 200_000


def pixels(folder: Path) -> tuple[Read, Read]:
    """10,000 rows of a class and 784 pixels."""
    file = folder / "pixels.csv"
    values = _RANDOM.integers(256, size=(10_000, 785)) * (_RANDOM.random((10_000, 785)) < 0.2)
    np.savetxt(file, values, "%d", ",")
    return _ours(dl4j_import.Table(0), file), _numpy(file, range(1, 785))


def _long(file: Path, width: int, separator: str = ",", quote: str = "", rows: int = _LONG) -> Read:
    """Writes a header, and rows of fractions that end in a class's name."""
    lines = [separator.join([*(f"x{index}" for index in range(width)), "kind"])]
    for index, row in enumerate(_RANDOM.normal(size=(rows, width)).round(4).tolist()):
        lines.append(separator.join([*map(str, row), f"{quote}{_KINDS[index % 3]}{quote}"]))
    file.write_text("\n".join(lines) + "\n")
    return _numpy(file, range(width), delimiter=separator, skiprows=1, quotechar=quote or None)


def narrow(folder: Path, width: int, quote: str = "") -> tuple[Read, Read]:
    file = folder / "narrow.csv"
    return _ours(dl4j_import.Table("kind"), file), _long(file, width, quote=quote)


def decimal_commas(folder: Path) -> tuple[Read, Read]:
    """NumPy reads the same table with decimal points."""
    points, commas = folder / "points.csv", folder / "commas.csv"
    theirs = _long(points, 10, ";")
    commas.write_text(points.read_text().replace(".", ","))
    return _ours(dl4j_import.Table("kind"), commas), theirs


def process(folder: Path) -> tuple[Read, Read]:
    """The process only removes the column of names."""
    file, saved = folder / "raw.csv", folder / "process.json"
    theirs = _long(file, 10, rows=_LONG // 4)
    columns = [{"Double": {"name": f"x{index}"}} for index in range(10)]
    schema = {"Schema": {"columns": [*columns, {"String": {"name": "kind"}}]}}
    step = {"transform": {"RemoveColumnsTransform": {"columnsToRemove": ["kind"]}}}
    saved.write_text(json.dumps({"actionList": [step], "initialSchema": schema}))
    return _ours(dl4j_import.Table(process=saved), file), theirs


def sequences(folder: Path) -> tuple[Read, Read]:
    """1,000 files of 60 steps."""
    files = [folder / f"{index}.csv" for index in range(1000)]
    for file in files:
        np.savetxt(file, _RANDOM.normal(size=(60, 6)), "%.4f", ",")
    readers = [_numpy(file, range(6)) for file in files]
    return _ours(dl4j_import.Sequences(), folder), lambda: np.stack([each().T for each in readers])


def _ours(loader: dl4j_import.Table | dl4j_import.Sequences, path: Path) -> Read:
    return lambda: loader.arrays(path)[0]


def _numpy(file: Path, columns: range, delimiter: str = ",", **more: object) -> Read:
    return partial(np.loadtxt, file, np.float32, delimiter=delimiter, usecols=columns, **more)


CASES = {
    "pixels": pixels,
    "4-columns": partial(narrow, width=4),
    "30-columns": partial(narrow, width=30),
    "quotes": partial(narrow, width=10, quote='"'),
    "decimal-commas": decimal_commas,
    "process": process,
    "sequences": sequences,
}


def timed(read: Read) -> tuple[float, np.ndarray]:
    start = time.process_time()
    result = read()
    return time.process_time() - start, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("| Table | dl4j-import | `np.loadtxt` | Ratio |\n|---|---|---|---|")
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            readers, seconds = CASES[name](Path(folder)), []
            for _ in range(arguments.rounds):
                times, results = zip(*map(timed, readers), strict=True)
                np.testing.assert_array_equal(*results)
                seconds.append(times)
        ours, theirs = np.min(seconds, axis=0)
        print(f"| {name} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
